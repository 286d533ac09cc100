package testcase_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"akm/assets/testcase"
	"akm/internal/diag"
	"akm/ir"
)

const everyKey = `description: All of it.
workflow: workflows/fix
worktree: true
params: {issue: 12345678901234567890, tags: [a, "1"]}
budget: {max_units: 3, max_tokens: 9, max_cost_usd: 0.5}
resumes: 2
stubs:
  test:
    - {reason: timeout, fail: slow, transient: true, systemic: true}
    - {fail: true, exit_code: 2, output: "12", takes: 90000ms}
    - {}
    - {reason: spawn_failed, down: true}
  each[0]/fix#2/edit:judge: {reject: Too long., items: [1], cost: 0.25, tokens: 7}
  plan~l2:approval: [{approve: true, by: ada}, {unanswered: true}]
  each:merge: {conflict: a.go}
expect:
  status: blocked
  reason: merge_conflict
  ran: [test, 'edit:check']
  skipped: []
  outputs:
    notes: |-
      one
      two
  prompts:
    fix: [slow]
`

func TestACaseIsWrittenAsItIsRead(t *testing.T) {
	c, err := testcase.Parse("c.yml", []byte(everyKey))
	if err != nil {
		t.Fatal(err)
	}
	want := ir.Stub{Reason: ir.ReasonNonZeroExit, ExitCode: new(2), Output: ir.JSON(`"12"`), TakesMs: 90_000}
	if got := c.Stubs[0].Answers[1]; !reflect.DeepEqual(got.Stub, want) || got.Line != 10 {
		t.Errorf("the second answer is %+v", got)
	}
	if text, err := c.Format(); err != nil || string(text) != everyKey {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestEachFaultHasItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"stubs: {}": "1 missing-key",
		"workflow: w\nstub: {}\nexpect: {run: []}":              "2 unknown-key, 3 unknown-key",
		"workflow: w\nstubs:\n  a: ok":                          "3 invalid-value",
		"workflow: w\nstubs:\n  a:":                             "3 invalid-value",
		"workflow: w\nstubs:\n  a: []":                          "3 invalid-value",
		"workflow: w\nstubs:\n  a:gate: {}\n  b#0: {}":          "3 invalid-name, 4 invalid-name",
		"workflow: w\nstubs:\n  a: {approve: false}":            "3 invalid-value",
		"workflow: w\nstubs:\n  a: {approve: no}":               "3 invalid-value",
		"workflow: w\nstubs:\n  a: {approve: true, reject: x}":  "3 stub-conflict",
		"workflow: w\nstubs:\n  a: {reason: slow}":              "3 invalid-value",
		"workflow: w\nstubs:\n  a: {transient: true}":           "3 stub-conflict",
		"workflow: w\nstubs:\n  a: {unanswered: true, by: ada}": "3 stub-conflict",
		"workflow: w\nstubs:\n  a: {takes: soon, cost: -1}":     "3 invalid-value, 3 invalid-value",
		"workflow: w\nexpect:\n  status: done":                  "3 invalid-value",
		"workflow: w\nexpect:\n  ran:":                          "3 invalid-value",
		"workflow: w\n---\nworkflow: v":                         "2 yaml-multiple-documents",
	} {
		_, err := testcase.Parse("c.yml", []byte(text))
		var got []string
		if refusal, ok := errors.AsType[*diag.Error](err); ok {
			for _, d := range refusal.Diagnostics {
				got = append(got, fmt.Sprint(d.Line, " ", d.Code))
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestABrokenCaseIsToldFromOtherYAML(t *testing.T) {
	for text, want := range map[string]bool{
		"workflow: [": true, "\ufeffWorkflow: w": true, "workfow: w\r\nexpect:\r\n": true, `{"workflow": "w"}`: true, "  workflow: w\n  stubs:\n": true,
		"\xff\xfew\x00o\x00r\x00k\x00f\x00l\x00o\x00w\x00:\x00": true, "description: d\rworkflow: w": true, "services:\n  workflow: x": false, "": false,
	} {
		if testcase.Recognize([]byte(text)) != want {
			t.Errorf("%q is a case: %t", text, !want)
		}
	}
}

func TestANameMatchesWhatItLeavesOut(t *testing.T) {
	parse := func(text string) testcase.Name {
		name, ok := testcase.ParseName(text)
		if !ok || name.String() != text {
			t.Fatalf("%q reads as %q", text, name)
		}
		return name
	}
	matching := strings.Fields("test test~l1 fix/test fix#3/test each/fix/test each[2]/fix/test each~l2[2]/fix#3/test")
	others := strings.Fields("est fix test:check test~l2 test[2] each/test fix#2/test each[3]/fix/test each~l1/fix/test top/each/fix/test")
	whole := parse("each~l2[2]/fix#3/test")
	var index testcase.Index[string]
	for _, text := range slices.Concat(matching, others) {
		if index.Add(parse(text), text); parse(text).Matches(whole) != slices.Contains(matching, text) {
			t.Errorf("%s matches: %t", text, parse(text).Matches(whole))
		}
	}
	if got := index.Find(whole); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(matching))) {
		t.Errorf("the index finds %q", got)
	}
}

// FuzzCase checks that any file is refused with faults that point into it, or gives
// a case that reads the same when it is written out, and when it is saved on Windows.
func FuzzCase(f *testing.F) {
	for _, seed := range []string{everyKey, "workflow: w\nstubs:\n  a: {output: {k: [1.50, ~, 0x10]}}\n", "workflow: ./w.md\nexpect:\n", "stubs: ["} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := testcase.Parse("c.yml", data)
		if err != nil {
			refusal, _ := errors.AsType[*diag.Error](err)
			if refusal == nil || len(refusal.Diagnostics) == 0 {
				t.Fatalf("refused without a fault: %v", err)
			}
			for _, d := range refusal.Diagnostics {
				if d.Line < 1 || d.Code == "" {
					t.Fatalf("a fault has no place in the file: %+v", d)
				}
			}
			return
		}
		text, err := c.Format()
		if err != nil || !testcase.Recognize(text) {
			t.Fatalf("%v\n%s", err, text)
		}
		windows := append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
		for _, form := range [][]byte{text, windows} {
			again, err := testcase.Parse("c.yml", form)
			if err != nil {
				t.Fatalf("%v\n%s", err, form)
			}
			if second, _ := again.Format(); !bytes.Equal(second, text) {
				t.Fatalf("written as\n%s\nand then as\n%s", text, second)
			}
		}
	})
}

// FuzzRecordedText checks that whatever a step printed comes back from a case, byte for byte.
func FuzzRecordedText(f *testing.F) {
	for _, seed := range []string{
		"", "null", "1e3", "0o7", "true", "a: b", "a #b", "! x", "<<", " lead", "trail ", "a\n", "a\n\n", "\na", "a\n \nb", "a \nb", "a\n\tb\n",
		"a\r\nb", "\x00\x1b[1m", "\ufeffa", "a\u2028b\u0085", "---\nx\n...", "😀\n😀", "a, [b]", strings.Repeat("long line  ", 30),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		output, _ := ir.Canonical(map[string]any{text: []string{text}, "": text})
		want := ir.Stub{Output: output, Reason: ir.ReasonTimeout, Message: text}
		name, _ := testcase.ParseName("a")
		c := testcase.Case{Workflow: testcase.Text{Text: "w"}, Stubs: []testcase.Stubs{{Step: testcase.Step{Name: name}, Answers: []testcase.Answer{{Stub: want}}}}}
		c.Expect.Status.Text = "completed"
		data, err := c.Format()
		if err != nil {
			t.Fatal(err)
		}
		if again, err := testcase.Parse("c.yml", data); err != nil || !reflect.DeepEqual(again.Stubs[0].Answers[0].Stub, want) {
			t.Fatalf("%q does not come back (%v) from\n%s", text, err, data)
		}
	})
}
