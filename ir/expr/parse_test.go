package expr_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"akm/ir/expr"
)

func parse(t testing.TB, text string) *expr.Expr {
	t.Helper()
	e, err := expr.Parse(text)
	if err != nil {
		t.Fatalf("%.100s: %v", text, err)
	}
	return e
}

func TestAFaultSaysWhereItIsAndWhatToDo(t *testing.T) {
	for _, c := range []struct {
		text      string
		character int
		want      string
	}{
		{" ", 2, "nothing to evaluate"},
		{"${{ }}", 5, "nothing to evaluate"},
		{"${{ a", 6, `add an operator or "}}"`},
		{"${{ a }} && ${{ b }}", 10, "write one expression"},
		{"v${{ a }}", 2, "format("},
		{"'é' = b", 5, "with == or !="},
		{`a == "b"`, 6, "single quotes"},
		{"a and b", 3, "&& or ||"},
		{"a + 1", 3, "no arithmetic"},
		{"a == 'b", 6, "not closed"},
		{"a == 1.2.3", 6, "not a number"},
		{"a.0", 3, "[0]"},
		{"a[0", 4, `add "]"`},
		{"a == True", 6, "write true"},
		{"a && canceled()", 6, "write cancelled"},
		{"length(a)", 1, "use one of contains, "},
		{"hashFiles('go.sum')", 1, "hash them in a step"},
		{"contains(a)", 1, "cannot take 1 argument"},
		{"contains(a,)", 12, "write a value"},
		{"failure('a')", 1, "write failure()"},
		{"case(a, 1, b, 2)", 1, "default"},
		{"format('{1}', a)", 1, "no {1}"},
		{"format('{a}', a)", 1, "stray {"},
		{"'a\xff'", 3, "UTF-8"},
		{"'" + strings.Repeat("a", expr.MaxLength-1) + "'", 1, "limit is 21000"},
		{strings.Repeat("(", 20000), 51, "limit of 50"},
		{"1" + strings.Repeat("==1", 6000), 151, "limit of 50"},
	} {
		_, err := expr.Parse(c.text)
		var fault *expr.SyntaxError
		if !errors.As(err, &fault) || fault.Character != c.character || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s: got %v, want %q at %d", c.text, err, c.want, c.character)
		}
	}
	parse(t, "'"+strings.Repeat("a", expr.MaxLength-2)+"'")
}

func TestStringDropsTheWrapper(t *testing.T) {
	for text, want := range map[string]string{
		" a.b\r\n": "a.b", "${{a}}": "a", " ${{ a ==\n'}} ${{' }}\n": "a ==\n'}} ${{'",
	} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestPathsGoAsFarAsTheyAreStatic(t *testing.T) {
	for _, c := range []struct {
		text, want string
		isPath     bool
	}{
		{"item", "[item]", true},
		{"${{ Steps.A-b['output'].x[007]['it''s'][''] }}", "[steps.A-b.output.x[7]['it''s']['']]", true},
		{"(a.b).c", "[a.b.c]", true},
		{"a.b.*.c", "[a.b]", false},
		{"a.b[c.d].e[f]", "[a.b c.d f]", false},
		{"a[-1]", "[a]", false},
		{"!a && fromJSON(b.c).d == 'e.f'", "[a b.c]", false},
		{"true", "[]", false},
	} {
		e := parse(t, c.text)
		path, isPath := e.IsPath()
		if got := fmt.Sprint(e.Paths()); got != c.want || isPath != c.isPath || isPath && "["+path.String()+"]" != c.want {
			t.Errorf("%s has the paths %s, and is the path %v, %v; want %s, %v", c.text, got, path, isPath, c.want, c.isPath)
		}
	}
}

func TestCallsFindsAFunctionAnywhere(t *testing.T) {
	e := parse(t, "a[!Failure()] || always || 'success()'")
	if !e.Calls("failure") || e.Calls("always") || e.Calls("success") {
		t.Error("want a call of failure, and of nothing else")
	}
}
