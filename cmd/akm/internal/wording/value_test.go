package wording_test

import (
	"testing"

	"akm/cmd/akm/internal/wording"
	"akm/ir"
)

func TestAReadableValueHasNoEscapesAndLosesNothing(t *testing.T) {
	for value, want := range map[string]string{
		`"a \"b\"\nc"`: "a \"b\"\nc",
		`{"body":"one\ntwo","empty":"","list":[],"n":12345678901234567890,"none":null}`: "body:\n  one\n  two\nempty: \"\"\nlist: []\nn: 12345678901234567890\nnone: null",
		`[{"file":"a.go","notes":["x\ny",true]},{}]`:                                    "- file: a.go\n  notes:\n    - x\n      y\n    - true\n- {}",
	} {
		if got := wording.Readable(ir.JSON(value)); got != want {
			t.Errorf("%s reads as\n%s\nwant\n%s", value, got, want)
		}
	}
}
