package expr_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"akm/ir/expr"
)

// leftOut has the groups of GitHub's cases, one case each, that akm answers differently.
var leftOut = map[string]string{
	"basic.json/empty_expression":      "an empty expression is refused, since as null it would silently skip a step",
	"syntax-errors.json/memory-errors": "the case makes under 1 MB of text, and a step's result alone may have 8 MiB",
}

// strictRefuses has the files of filters and of join(), where Strict mode may fail on what GitHub passes over.
var strictRefuses = []string{"op_idx_star.json", "join.json"}

// strictEquals compare two values with the same contents, which GitHub tells apart.
var strictEquals = []string{"object1 == object2", "array1 == array2"}

type githubCase struct {
	Expr     string
	Contexts map[string]json.RawMessage
	Result   struct{ Value json.RawMessage }
	Err      *struct{ Kind, Value string }
}

func TestGitHubsCases(t *testing.T) {
	files, _ := filepath.Glob("../../../shared/corpus/github-expressions/*.json")
	if len(files) == 0 {
		t.Skip("GitHub's cases are not here")
	}
	ran, skipped := 0, 0
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var groups map[string][]githubCase
		if err := json.Unmarshal(data, &groups); err != nil {
			t.Fatal(err)
		}
		for group, cases := range groups {
			name := filepath.Base(file) + "/" + group
			if why, ok := leftOut[name]; ok {
				t.Logf("%s is left out: %s", name, why)
				skipped += len(cases)
				continue
			}
			for _, c := range cases {
				ran++
				c.check(t, name, expr.Lenient)
				c.check(t, name, expr.Strict)
			}
		}
	}
	if t.Logf("%d cases ran, and %d are left out", ran, skipped); skipped != len(leftOut) {
		t.Errorf("want %d left out", len(leftOut))
	}
}

func (c githubCase) check(t *testing.T, group string, mode expr.Mode) {
	t.Helper()
	s := scope{}
	for name, raw := range c.Contexts {
		s[strings.ToLower(name)] = expr.Value{JSON: raw}
	}
	e, err := expr.Parse(c.Expr)
	if err == nil && slices.ContainsFunc(e.Paths(), func(p expr.Path) bool { return s[p[0].Key].JSON == nil }) {
		err = errors.New("unknown context")
	}
	if refused := c.Err != nil && c.Err.Kind != "evaluation"; refused || err != nil {
		if refused != (err != nil) {
			t.Errorf("%s: %s parses with error %v, want %v", group, c.Expr, err, c.Err)
		}
		return
	}
	got, err := e.Eval(s, mode)
	switch {
	case err != nil && mode == expr.Strict && slices.Contains(strictRefuses, filepath.Dir(group)):
	case c.Err != nil || err != nil:
		if c.Err == nil || err == nil {
			t.Errorf("%s: %s, in mode %d, has error %v, want %v", group, c.Expr, mode, err, c.Err)
		}
	case mode == expr.Strict && slices.Contains(strictEquals, c.Expr) && strings.HasPrefix(group, "op_eq.json/"):
		if string(got.JSON) != "true" {
			t.Errorf("%s: %s is %s in Strict mode, want true", group, c.Expr, got.JSON)
		}
	case !sameJSON(t, got.JSON, c.Result.Value):
		t.Errorf("%s: %s, in mode %d, is %s, want %s", group, c.Expr, mode, got.JSON, c.Result.Value)
	}
}

func sameJSON(t *testing.T, a, b []byte) bool {
	t.Helper()
	var x, y any
	if err := json.Unmarshal(a, &x); err != nil {
		t.Fatalf("%q: %v", a, err)
	}
	if b != nil {
		if err := json.Unmarshal(b, &y); err != nil {
			t.Fatal(err)
		}
	}
	return reflect.DeepEqual(x, y)
}
