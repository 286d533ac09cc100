package lint_test

import (
	"os"
	"path/filepath"
	"testing"

	"akm/assets"
	"akm/cmd/akm/internal/app/lint"
)

func TestASkillsFolderIsCheckedAsItsCommand(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte("Compare $1."), 0o600); err != nil {
		t.Fatal(err)
	}
	l := &lint.Linter{Library: &assets.Library{}}
	if err := l.Path(dir); err != nil || len(l.Findings) != 1 || l.Findings[0].Code != "unsupported-template" {
		t.Errorf("got %+v, %v", l.Findings, err)
	}
}
