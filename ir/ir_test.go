package ir_test

import (
	"strings"
	"testing"
	"time"

	"akm/internal/opt"
	"akm/ir"
)

func TestCanonicalJSONSortsKeysAndKeepsTextAndDigits(t *testing.T) {
	got, err := ir.Canonicalize([]byte(` {"b": [9007199254740993], "a": "\u003cé>"} `))
	if want := `{"a":"<é>","b":[9007199254740993]}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	for _, bad := range []string{"", "1 2", "{}}", "{"} {
		if _, err := ir.Canonicalize([]byte(bad)); err == nil {
			t.Errorf("%q passed as one value", bad)
		}
	}
}

func TestAReferenceSelectsOrSaysWhereItStopped(t *testing.T) {
	root := ir.JSON(`{"files":[{"name":"a"},null]}`)
	for ref, want := range map[ir.Expression]string{
		"steps.x.output.files[0].name": `"a"`,
		"params.p.files[1]":            `null`,
		"steps.x.output.files[2]":      "steps.x.output.files has 2 items",
		"steps.x.output.files.name":    "steps.x.output.files is not an object",
		"steps.x.output.other":         `steps.x.output has no key "other"`,
		"steps.x.outputs":              "is not a reference",
	} {
		value, err := ref.Select(root)
		got := string(value)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasSuffix(got, want) {
			t.Errorf("%s gave %s, want %s", ref, got, want)
		}
	}
}

func TestOnlyAnOmittedTimeoutTakesTheEntryPointsDefault(t *testing.T) {
	for _, c := range []struct {
		ms      opt.Value[int64]
		want    time.Duration
		limited bool
	}{{opt.Value[int64]{}, time.Second, true}, {opt.Null[int64](), 0, false}, {opt.Of[int64](0), 0, true}} {
		r := ir.Request{TimeoutMs: c.ms, Context: ir.Context{DefaultTimeoutMs: 1000}}
		if got, limited := r.Timeout(); got != c.want || limited != c.limited {
			t.Errorf("%v gave %v, %v", c.ms, got, limited)
		}
	}
}
