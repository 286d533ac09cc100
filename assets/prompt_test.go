package assets

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/ir"
)

func parse(adapter Adapter, kind Kind, text string) (*Prompt, error) {
	source := ir.Source{Ref: "b//" + string(kind) + "/x", Adapter: string(adapter)}
	return parsePrompt(kind, &File{SourceFile: ir.SourceFile{Source: source, Path: "x.md"}, Text: text}, "")
}

func mustParse(t *testing.T, adapter Adapter, kind Kind, head string) *Prompt {
	t.Helper()
	p, err := parse(adapter, kind, "---\n"+head+"\n---\nBody.\n")
	if err != nil {
		t.Fatalf("%q: %v", head, err)
	}
	return p
}

// faults returns "line:code" for each diagnostic in err.
func faults(err error) string {
	var list []string
	if coded, ok := errors.AsType[*diag.Error](err); ok {
		for _, d := range coded.Diagnostics {
			list = append(list, fmt.Sprintf("%d:%s", d.Line, d.Code))
		}
	}
	return strings.Join(list, " ")
}

func show[T any](s Setting[T]) string {
	if s.Value.IsZero() {
		return "omitted"
	}
	data, _ := ir.Encode(s.Value)
	return fmt.Sprintf("%s@%d", data, s.Line)
}

func TestAnAgentWithAColonInItsDescriptionKeepsItsTools(t *testing.T) {
	for _, description := range []string{
		"Checks two things: spelling and links",
		"Examples: see below\nuser: \"one\"\nassistant: \"two\"\n<example>\nuser: \"three\"",
	} {
		p := mustParse(t, adapterClaude, Agents, "description: "+description+"\ntools: Read, Grep")
		if tools, _ := p.Settings.Tools.Value.Get(); !reflect.DeepEqual(tools.Allow, []string{"Read", "Grep"}) {
			t.Errorf("description %q, tools %+v", description, tools)
		}
	}
}

func TestArgumentHintIsAlwaysText(t *testing.T) {
	for written, want := range map[string]string{
		"[city] [days: 3]": "[city] [days: 3]", "[city]": "[city]", "[a] | --b": "[a] | --b",
		"issue #12": "issue #12", `"<path>"`: "<path>", "{a: b}": "{a: b}", "*": "*",
	} {
		p := mustParse(t, adapterClaude, Commands, "argument-hint: "+written+"\nmodel: m")
		if got := p.Extensions["claude.argument-hint"]; got != want || show(p.Settings.Model) != `"m"@3` {
			t.Errorf("%s: hint %q, model %s", written, got, show(p.Settings.Model))
		}
	}
}

func TestToolsAreReadInEveryForm(t *testing.T) {
	for written, want := range map[string]string{
		" Read, Bash(git add:*, -p),":      `{"allow":["Read","Bash(git add:*, -p)"]}`,
		" [Read, Bash(a, b)]":              `{"allow":["Read","Bash(a, b)"]}`,
		` ["a,b", c]`:                      `{"allow":["a,b","c"]}`,
		"\n  - Read\n  - Bash(npm run: *)": `{"allow":["Read","Bash(npm run: *)"]}`,
		"\n- Read\n- Grep":                 `{"allow":["Read","Grep"]}`,
		" Bash(echo: x), Read":             `{"allow":["Bash(echo: x)","Read"]}`,
		" *":                               `{"allow":["*"]}`,
		" [Read, *]":                       `{"allow":["Read","*"]}`,
		"Read":                             `{"allow":["Read"]}`,
		" []":                              `{}`,
		` ""`:                              `{}`,
		" null":                            `null`,
		"\n  write: false\n  read: true":   `{"allow":["read"],"deny":["write"]}`,
		"\n  write: deny\n  bash: {\"rm *\": ask}": `{"rules":{"bash":{"rm *":"ask"},"write":"deny"}}`,
	} {
		// The description decides whether the head is YAML, which must make no difference.
		for _, description := range []string{"plain", "has: a colon"} {
			p := mustParse(t, adapterClaude, Agents, "description: "+description+"\ntools:"+written)
			if got := show(p.Settings.Tools); got != want+"@3" {
				t.Errorf("tools:%s after %q: got %s, want %s", written, description, got, want)
			}
		}
	}
}

func TestToolsThatCannotBeReadRefuseTheFile(t *testing.T) {
	for head, want := range map[string]string{
		"tools: [Read, Grep":                   "2:invalid-frontmatter-value",
		"tools: Bash(git, Read":                "2:invalid-frontmatter-value",
		"tools: Read\nand then some prose":     "2:invalid-frontmatter-value",
		"tools:\n  read: true\n write: false":  "2:invalid-frontmatter-value",
		"tools: 3":                             "2:invalid-frontmatter-value",
		"description: x\n  tools: Read":        "3:unreadable-tools",
		"  tools: Read\ndescription: a: b":     "2:unreadable-tools",
		"tools: Read\nmodel: m\ntools: Bash":   "4:duplicate-key",
		"tools: Read\nname: a: b\ntools: Bash": "4:duplicate-key",
	} {
		if _, err := parse(adapterClaude, Agents, "---\n"+head+"\n---\nBody."); faults(err) != want {
			t.Errorf("%q: got %q (%v), want %q", head, faults(err), err, want)
		}
	}
}

func TestEachAdapterReadsItsOwnKeys(t *testing.T) {
	const head = `engine: top
timeout: 2m
allowed-tools: Read
tools: Grep
temperature: 0
akm:
  engine: nested
  timeout: 45s
  inference: {temperature: 1, since: 2026-01-02}
  schema: {type: object}`
	for adapter, want := range map[Adapter]string{
		AKM:             `"top"@2 120000@3 {"allow":["Grep"]}@5`,
		adapterClaude:   `"nested"@8 45000@9 {"allow":["Read","Grep","Glob"]}@4`,
		adapterOpenCode: `"nested"@8 45000@9 {"allow":["Grep"]}@5`,
	} {
		s := mustParse(t, adapter, Commands, head).Settings
		want += ` {"since":"2026-01-02","temperature":0}@10 {"type":"object"}@11`
		got := strings.Join([]string{show(s.Engine), show(s.TimeoutMs), show(s.Tools), show(s.Inference), show(s.OutputSchema)}, " ")
		if got != want || s.InferenceLines["temperature"] != 6 {
			t.Errorf("%s:\n got %s\nwant %s\nlines %v", adapter, got, want, s.InferenceLines)
		}
	}
}

func TestOmittedNullAndZeroStayApart(t *testing.T) {
	s := mustParse(t, AKM, Commands, "model: inherit\nagent: null\ntimeout: 0\nharness: codex").Settings
	got := strings.Join([]string{show(s.Model), show(s.Agent), show(s.TimeoutMs), show(s.Engine), show(s.Tools)}, " ")
	if want := `omitted null@3 0@4 "codex"@5 omitted`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEveryFaultOfAFileIsReportedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"---\nmodel: m\nBody":                                  "1:unterminated-frontmatter",
		"---\rtools: Read\r---\rBody":                          "1:unterminated-frontmatter",
		"\n---\nname: x\ndescription: a: b\n---\n":             "4:invalid-yaml",
		"---\nname: x\n...\ntools: Read\n---\n":                "3:invalid-yaml",
		"---\n\u00a0tools: Read\nmodel:\u00a0m\n---\n":         "2:non-breaking-space 3:non-breaking-space",
		"---\n- a\n---\n":                                      "2:frontmatter-not-a-mapping",
		"---\nname: &n x\nother: *n\n---\n":                    "3:yaml-alias",
		"---\ntemperature: 1\nakm: {inference: null}\n---\n":   "2:inference-conflict",
		"---\nworkspace: /\nakm:\n  environment: {}\n---\n":    "2:host-only-key 4:host-only-key",
		"---\nmodel: 4\ntimeout: 25d\nx: 1\nx: 2\n---\n":       "2:invalid-frontmatter-value 3:invalid-frontmatter-value 5:duplicate-key",
		"---\ntemperature: hot\nschema: [a]\nakm: yes\n---\n":  "2:invalid-frontmatter-value 3:invalid-frontmatter-value 4:invalid-frontmatter-value",
		"---\nx: " + strings.Repeat("y", 300_000) + "\n---\nB": "1:frontmatter-size-limit",
	} {
		if _, err := parse(AKM, Commands, text); faults(err) != want {
			t.Errorf("%.60q: got %q (%v), want %q", text, faults(err), err, want)
		}
	}
}

func TestFrontmatterWithNoEffectYieldsANotice(t *testing.T) {
	p := mustParse(t, adapterOpenCode, Agents, "description: d\ncolor: red\nmode: subagent\npermissionMode: acceptEdits\nallowed-tools: Read")
	var got []string
	for _, n := range p.Notices {
		got = append(got, n.Code+" "+string(n.Severity))
	}
	if want := []string{"unenforced-frontmatter warning", "unenforced-frontmatter warning", "unused-frontmatter info"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", p.Notices, want)
	}
	if p.Extensions["opencode.mode"] != "subagent" {
		t.Errorf("extensions: %v", p.Extensions)
	}
}

func FuzzFrontmatter(f *testing.F) {
	f.Add("description: a: b\ntools: [Read, Bash(a, b)]\nakm: {timeout: 1s, inference: {a: 1}}")
	f.Add("tools:\n  - *\nargument-hint: [a] [b]\n? [x]\n: y")
	f.Add("a: &a [*a]\ntools: *a\nakm:\n  inference: !!map x")
	f.Fuzz(func(t *testing.T, head string) {
		const body = "The body.\n"
		text := "---\n" + head + "\n---\n" + body
		for _, adapter := range []Adapter{AKM, adapterClaude, adapterOpenCode} {
			p, err := parse(adapter, Commands, text)
			if err != nil && faults(err) == "" {
				t.Errorf("an error with no place: %v", err)
			}
			if !strings.Contains(head, "---") && p.Body.Text != body {
				t.Errorf("the body is %q", p.Body.Text)
			}
		}
	})
}
