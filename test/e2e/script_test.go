package e2e_test

import (
	"testing"

	"akm/test/e2e"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	e2e.RunScripts(t, "testdata")
}
