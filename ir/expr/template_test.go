package expr_test

import (
	"fmt"
	"testing"

	"akm/ir/expr"
)

func TestSplitEndsAnExpressionOutsideItsStrings(t *testing.T) {
	got := fmt.Sprint(expr.Split("a ${{ format('}}{0}''', b) }}${{c}} }} ${{ 'open"))
	if want := "[{a  false} {${{ format('}}{0}''', b) }} true} {${{c}} true} { }}  false} {${{ 'open true}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// echoScope has only the context "in", in which "empty" is null and any other member is its own name.
type echoScope struct{}

func (echoScope) Lookup(keys []string) (expr.Value, int, error) {
	if keys[1] == "empty" {
		return expr.Value{}, 2, nil
	}
	return expr.Value{JSON: fmt.Appendf(nil, "%q", keys[1])}, 2, nil
}

func (echoScope) Status(string) bool { return true }

func TestSourcesAreWhatGoesIntoTheResult(t *testing.T) {
	for text, want := range map[string]string{
		"in.a":                                       "in.a ",
		"in.a == 'a' && '--all --now' || in.b":       "",
		"in.empty || in.b || in.c":                   "in.b ",
		"format('{0} {1}', in.a, toJSON(in.b))":      "in.a in.b ",
		"case(in.a == 'b', in.b, !in.c, in.d, in.e)": "in.e ",
		`fromJSON('{"a": "x y"}')[in.a]`:             "",
		"join(in.a, contains(in.b, 'b'))":            "in.a ",
	} {
		e, err := expr.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		sources, err := e.Sources(echoScope{}, expr.Lenient)
		got := ""
		for _, source := range sources {
			got += source.Path.String() + " "
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q (%v), want %q", text, got, err, want)
		}
	}
}
