package expr_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"akm/ir/expr"
)

type generator struct{ *rand.Rand }

func seeded() generator { return generator{rand.New(rand.NewPCG(1, 2))} }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// fill replaces each "_" of a template with what part makes.
func fill(template string, part func() string) string {
	pieces := strings.Split(template, "_")
	for i := range len(pieces) - 1 {
		pieces[i] += part()
	}
	return strings.Join(pieces, "")
}

func (g generator) expression(depth int) string {
	if depth == 0 || g.IntN(5) == 0 {
		return g.pick("x", "x", "x.a", "x[0]", "null", "true", "0", "-1.5", "NaN", "-Infinity", "1e999", "''", "'a'", "'}}'''", "'[1]'", "failure()")
	}
	return fill(g.pick("!_", "(_)", "_ && _", "_||_", "_ == _", "_ != _", "_<_", "_ >= _", "(_).a", "x.*[_]", "x[_].*", "contains(_, _)",
		"startsWith(_,_)", "format('{0}{{', _)", "format(_, _)", "join(_, _)", "toJSON(_)", "fromJSON(_)", "case(!_, _, _)"),
		func() string { return g.expression(depth - 1) })
}

func (g generator) document(depth int) string {
	if depth == 0 || g.IntN(4) == 0 {
		return g.pick("null", "true", "0", "-12.5", `""`, `"a"`, `"\"]},:\\"`, "[]", "{ }")
	}
	return fill(g.pick("[_]", "[ _ ,\n_ ]", `{"a":_}`, `{ "A" : _, "}" : _ }`), func() string { return g.document(depth - 1) })
}

func TestAnyTextIsRefusedOrReadsBackAndEvaluatesToJSON(t *testing.T) {
	g, parsed := seeded(), 0
	const trials = 20000
	for range trials {
		text := fill(g.pick("_", " ${{ _ }}"), func() string { return g.expression(4) })
		for range g.IntN(3) {
			at := g.IntN(len(text) + 1)
			text = text[:at] + g.pick("", "'", "(", ")", "[", ".", "*", "}}", "${{", "é", "\xff", "\n", "-", ",") + text[min(at+g.IntN(2), len(text)):]
		}
		if readsBackAndEvaluates(t, text, g.document(3)) {
			parsed++
		}
	}
	if parsed < trials/4 {
		t.Errorf("only %d of %d texts parse", parsed, trials)
	}
}

func FuzzExpression(f *testing.F) {
	g := seeded()
	for range 30 {
		f.Add(g.expression(3), g.document(3))
	}
	f.Fuzz(func(t *testing.T, text, document string) {
		if json.Valid([]byte(document)) && utf8.ValidString(document) {
			readsBackAndEvaluates(t, text, strings.TrimSpace(document))
		}
	})
}

// readsBackAndEvaluates reports whether the text parses. If so, it checks it with the document as x.
func readsBackAndEvaluates(t *testing.T, text, document string) bool {
	t.Helper()
	e, err := expr.Parse(text)
	if err != nil {
		return false
	}
	again := parse(t, e.String())
	if again.String() != e.String() || fmt.Sprint(again.Paths()) != fmt.Sprint(e.Paths()) {
		t.Fatalf("%q reads back as %q", text, again)
	}
	for _, path := range e.Paths() {
		if back, _ := parse(t, path.String()).IsPath(); back.String() != path.String() {
			t.Fatalf("the path %s reads back as %s", path, back)
		}
	}
	for _, mode := range []expr.Mode{expr.Strict, expr.Lenient} {
		s := scope{"x": {JSON: []byte(document)}}
		got := outcome(t, text, s, mode)
		if got != outcome(t, e.String(), s, mode) || !strings.HasPrefix(got, "error: ") && !json.Valid([]byte(got)) {
			t.Fatalf("%q gives %s for %s", text, got, document)
		}
		// Bytes that are not JSON break the contract, but must not panic.
		cut := []byte(document[len(text)%len(document):])
		_, _ = e.Eval(scope{"x": {JSON: cut, Schema: cut}}, mode)
	}
	return true
}

func TestToJSONAgreesWithTheStandardLibrary(t *testing.T) {
	g := seeded()
	for range 2000 {
		document := g.document(4)
		var want bytes.Buffer
		var got string
		if err := json.Indent(&want, []byte(document), "", "  "); err != nil {
			t.Fatal(err)
		}
		err := json.Unmarshal([]byte(outcome(t, "toJSON(x)", scope{"x": {JSON: []byte(document)}}, expr.Strict)), &got)
		if err != nil || got != want.String() {
			t.Fatalf("%s gives %s and error %v", document, got, err)
		}
	}
}

func TestNumbersCompareAsRationalsDo(t *testing.T) {
	g := seeded()
	number := func() (string, *big.Rat) {
		text := g.pick("", "-") + g.pick("0", "1", "10", "9007199254740992", "9007199254740993") +
			g.pick("", ".0", ".1", ".10000000000000000001") + g.pick("", "", "e1", "E-1", "e+400")
		r, _ := new(big.Rat).SetString(text)
		return text, r
	}
	for range 5000 {
		a, x := number()
		b, y := number()
		s := scope{"a": {JSON: []byte(a)}}
		for op, want := range map[string]bool{"<": x.Cmp(y) < 0, "==": x.Cmp(y) == 0, ">=": x.Cmp(y) >= 0} {
			if got := outcome(t, "a"+op+b, s, expr.Strict); got != strconv.FormatBool(want) {
				t.Fatalf("%s %s %s gives %s", a, op, b, got)
			}
		}
	}
}
