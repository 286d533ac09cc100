package expr_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"akm/ir"
	"akm/ir/expr"
)

// scope holds values by their keys, joined with dots. Its run has failed.
type scope map[string]expr.Value

func (s scope) Lookup(keys []string) (expr.Value, int, error) {
	for used := len(keys); used > 0; used-- {
		if v, ok := s[strings.Join(keys[:used], ".")]; ok {
			return v, used, nil
		}
	}
	return expr.Value{}, 0, fmt.Errorf("unknown %s", strings.Join(keys, "."))
}

func (scope) Status(function string) bool { return function == "failure" || function == "always" }

var sample = scope{
	"steps.plan.output": {
		JSON: []byte(`{"z": 1.50, "files": [{"name": "a\u003c", "size": 1}, {"name": "b"}], "id": 1234567890123456789,
			"Key": 1, "KEY": 2, "Note": "other", "twice": 1, "twice": 2, "none": null, "7": "seven"}`),
		Schema: []byte(`{"properties": {"note": {}, "extra": {"type": "object"},
			"files": {"items": {"properties": {"name": {"type": "string"}, "size": {}}}}}}`),
	},
	"steps.skipped.output": {JSON: []byte("null")},
	"steps.cut.output":     {JSON: []byte(`{"list": ["x"]}`), Altered: "was cut"},
	"params.step":          {JSON: []byte(`"plan"`)},
	"params.big":           {JSON: []byte(`"1234567890123456789"`)},
}

// outcome gives an expression's JSON, or else "error: " and the message.
func outcome(t *testing.T, text string, s expr.Scope, m expr.Mode) string {
	t.Helper()
	v, err := parse(t, text).Eval(s, m)
	if err != nil {
		return "error: " + err.Error()
	}
	return string(v.JSON)
}

func TestEachModeGivesItsValueOrError(t *testing.T) {
	// P stands for steps.plan.output. An empty lenient is the same as strict.
	for _, c := range []struct{ text, strict, lenient string }{
		{"P.z", "1.50", ""},
		{"P.files[0]", `{"name": "a\u003c", "size": 1}`, ""},
		{"P.twice", "2", ""},
		{"P[7]", `"seven"`, ""},
		{"steps[params.step].output.id", "1234567890123456789", ""},
		{"steps.nope.output", "error: unknown steps.nope.output", ""},

		{"P.KEY", "2", ""},
		{"P.ID", "1234567890123456789", ""},
		{"P.key", "error: differ from it only in case", "2"},
		{"P.note", "null", `"other"`},

		{"P.filez", `error: steps.plan.output.filez does not resolve: steps.plan.output has no field "filez" (did you mean "files"?); it has "z", "files", "id"`, "null"},
		{"!P.filez", "error: no field", "true"},
		{"false && P.filez", "false", ""},
		{"P.files[2]", "error: steps.plan.output.files has 2 items", "null"},
		{"P.files.length", "error: is a list", "null"},
		{"P.files[0.5].size", "error: whole number", "1"},
		{"P.files[P.none].size", "error: steps.plan.output.none is null", "1"},
		{"P.files[0].name.x", "error: is a string", "null"},
		{`fromJSON('{"a":{}}').a.b`, `error: fromJSON('{"a":{}}').a has no field "b"; it has no fields`, "null"},
		{"P.files[1].size", "null", ""},
		{"P.EXTRA.any[0]", "null", ""},
		{"(steps.skipped.output || P).extra", "null", ""},
		{"steps.skipped.output.a[0].b", "null", ""},

		{"P.files.*.size", "[1]", ""},
		{"(null || P.files.*).size", "[1]", ""},
		{"P.files.*.title", "error: steps.plan.output.files[0] has no field", "[]"},
		{"P.id.*", "error: is a number", "[]"},
		{"steps.skipped.output.*.a", "[]", ""},

		{"P.id == 1234567890123456788", "false", "true"},
		{"P.id > 1234567890123456788", "true", "false"},
		{"params.big == 1234567890123456788", "false", "true"},
		{"P.id == 1.234567890123456789e18", "true", ""},
		{"-1e400 < -1e399", "true", "false"},
		{"!1e-400", "false", ""},
		{"format('{0} {1} {{{2}}}', P.id, P.z, 1e30)", `"1234567890123456789 1.5 {1e30}"`, ""},
		{"NaN", "error: JSON cannot hold", ""},
		{"-Infinity", "error: JSON cannot hold", ""},

		{"1 < 2 == true && !0 == true || P.filez", "true", ""},
		{"failure() && always() && !success() && !cancelled()", "true", ""},
		{"endsWith('a.GO', '.go') && !endsWith('a.go', 'a')", "true", ""},
		{"contains(toJSON(P.files), 'a<')", "true", ""},
		{"contains(P.files, P.files[1])", "true", ""},
		{"contains(P, 'id')", "error: steps.plan.output is an object", "false"},
		{"format('{0}', P.files)", "error: use toJSON()", `"Array"`},
		{"join(fromJSON('[1,{}]'))", "error: use toJSON()", `"1,Object"`},
		{"join(fromJSON('{}'))", "error: takes a list", `""`},
		{"format(case(true, '{0}', ''))", "error: no {0}", ""},
		{"fromJSON(params.step)", "error: params.step is not", ""},
		{"case(true, 1, P.filez)", "1", ""},
	} {
		text := strings.ReplaceAll(c.text, "P", "steps.plan.output")
		if c.lenient == "" {
			c.lenient = c.strict
		}
		for mode, want := range map[expr.Mode]string{expr.Strict: c.strict, expr.Lenient: c.lenient} {
			got := outcome(t, text, sample, mode)
			part, fails := strings.CutPrefix(want, "error: ")
			if got != want && (!fails || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
				t.Errorf("%s, in mode %d, gives %s, want %s", c.text, mode, got, want)
			}
		}
	}
}

func TestAnAlteredValueIsHandedOnAndNeverComputedWith(t *testing.T) {
	for _, mode := range []expr.Mode{expr.Strict, expr.Lenient} {
		eval := func(text string) (expr.Value, error) {
			return parse(t, strings.ReplaceAll(text, "X", "steps.cut.output.list")).Eval(sample, mode)
		}
		for _, text := range []string{"X", "X[0]", "true && X", "null || '' || X", "(null || X)[0]", "case(true, X, 1)"} {
			if v, err := eval(text); err != nil || v.Altered != "was cut" {
				t.Errorf("%s gives the mark %q and error %v", text, v.Altered, err)
			}
		}
		for _, text := range []string{
			"!X", "X == 1", "1 < X", "X && 1", "X || 1", "(true && X) || 1", "X.*", "steps.plan.output[X]",
			"contains(X, 1)", "toJSON(X)", "fromJSON(X)", "join(X)", "format('{0}', X)", "case(X, 1, 2)",
		} {
			var altered *expr.AlteredError
			if _, err := eval(text); !errors.As(err, &altered) || *altered != (expr.AlteredError{Path: "steps.cut.output.list", Why: "was cut"}) {
				t.Errorf("%s gives the error %v", text, err)
			}
		}
		if v, err := eval("1 || X"); err != nil || v.Altered != "" {
			t.Errorf("an operand that is not reached gives the mark %q and error %v", v.Altered, err)
		}
	}
}

// asked records the keys of the last lookup.
type asked struct {
	scope
	keys []string
}

func (a *asked) Lookup(keys []string) (expr.Value, int, error) {
	a.keys = keys
	return a.scope.Lookup(keys)
}

func TestLookupIsGivenEveryKeyThatNamesOneMember(t *testing.T) {
	for text, want := range map[string][]string{
		"STEPS[params.step].output.files[01].Name": {"steps", "plan", "output", "files", "1", "Name"},
		"steps.plan.output.files.*.name":           {"steps", "plan", "output", "files"},
		"steps.plan.output.files[' 0x1'].name":     {"steps", "plan", "output", "files"},
	} {
		s := &asked{scope: sample}
		if outcome(t, text, s, expr.Lenient); !slices.Equal(s.keys, want) {
			t.Errorf("%s asks for %q, want %q", text, s.keys, want)
		}
	}
}

func TestAReferenceIsAnExpressionWithTheSameValue(t *testing.T) {
	for _, c := range [][3]string{
		{"params.x", "", `{"b": 1.0, "a": 12345678901234567890123}`},
		{"params.null", "[0][01]", `[[1, [ 2 ]]]`},
		{"steps.true.output", ".NaN.a-1._", `{"NaN": {"a-1": {"_": "\u0041"}}}`},
		{"steps.a-.output", ".output", `{"Output": 1, "outp\u0075t": "]}\"\\", "OUTPUT": 3}`},
		{"steps.a.output", strings.Repeat("[0]", 200), strings.Repeat("[", 200) + "7" + strings.Repeat("]", 200)},
	} {
		text := c[0] + c[1]
		want, err := ir.Expression(text).Select(ir.JSON(c[2]))
		if err != nil {
			t.Fatal(err)
		}
		for _, mode := range []expr.Mode{expr.Strict, expr.Lenient} {
			if got := outcome(t, text, scope{c[0]: {JSON: []byte(c[2])}}, mode); got != string(want) {
				t.Errorf("%s gives %s, want %s", text, got, want)
			}
		}
	}
}

func TestTruthy(t *testing.T) {
	for want, values := range map[bool][]string{
		false: {"", "null", " false\n", "0", "-0.0e5", `""`},
		true:  {"true", "-1", "1e-999", `"0"`, `"false"`, "[]", "{}"},
	} {
		for _, raw := range values {
			if expr.Truthy(expr.Value{JSON: []byte(raw)}) != want {
				t.Errorf("%q is not %v", raw, want)
			}
		}
	}
}

func TestAnExpressionCannotBuildWithoutBound(t *testing.T) {
	s := scope{
		"text": {JSON: []byte(`"` + strings.Repeat("a", 1<<20) + `"`)},
		"deep": {JSON: []byte(strings.Repeat("[", 9000) + strings.Repeat("]", 9000))},
		"list": {JSON: []byte("[" + strings.Repeat("0,", 100) + "0]")},
	}
	for _, text := range []string{"format('" + strings.Repeat("{0}", 5000) + "', text)", "toJSON(deep)", "join(list, text)"} {
		if got := outcome(t, text, s, expr.Strict); !strings.Contains(got, "limit of 64 MiB") {
			t.Errorf("%.20s gives %.100s", text, got)
		}
	}
}

func BenchmarkSelectFromALargeValue(b *testing.B) {
	raw := `{"files": [` + strings.Repeat(`{"name": "some/file.go", "size": 12345},`, 100_000) + `{"name": "last"}]}`
	e, s := parse(b, "item.files[100000].name"), scope{"item": {JSON: []byte(raw)}}
	b.SetBytes(int64(len(raw)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := e.Eval(s, expr.Strict); err != nil {
			b.Fatal(err)
		}
	}
}

func TestStrictModeComparesListsAndObjectsByTheirContents(t *testing.T) {
	for text, want := range map[string]string{
		`fromJSON('{"a": [1.0, null], "b": "x"}') == fromJSON('{"b":"\u0078","a":[1e0,null]}')`: "true",
		`contains(fromJSON('[[1], {"a": 1}]'), fromJSON('{"a": 1}'))`:                           "true",
		`fromJSON('[1, 2]') != fromJSON('[2, 1]')`:                                              "true",
		`fromJSON('["a"]') == fromJSON('["A"]')`:                                                "false",
		`fromJSON('[1]') == fromJSON('["1"]')`:                                                  "false",
		`fromJSON('[null]') == fromJSON('[[]]')`:                                                "false",
		`fromJSON('{"a": null}') == fromJSON('{}')`:                                             "false",
		`fromJSON('[9007199254740993]') == fromJSON('[9007199254740992]')`:                      "false",
	} {
		e, err := expr.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := e.Eval(scope{}, expr.Strict); err != nil || string(got.JSON) != want {
			t.Errorf("%s is %s (%v), want %s", text, got.JSON, err, want)
		}
	}
}
