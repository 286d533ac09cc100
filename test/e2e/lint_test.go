package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

func flaggedIn(r e2e.Result) []string {
	var result struct {
		Flagged []struct {
			File, Issue string
			Line        int
		}
	}
	r.Decode(&result)
	var list []string
	for _, f := range result.Flagged {
		list = append(list, fmt.Sprintf("%s:%d %s", f.File, f.Line, f.Issue))
	}
	return list
}

func TestLintReportsEveryFaultOfEveryFile(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Write("commands/a.md", "---\nmodel: [x]\nagent: agents/nobody\n---\nUse $1")
	s.Write("commands/b.md", "\xff")
	s.Write("commands/sound.md", "Fix $ARGUMENTS")
	s.Write("agents/a.md", "---\nname: never closed\n")
	s.Write("workflows/a.md", "---\nsteps: [{id: a, colour: red}]\n---\n## a\nGo.")
	s.Write("workflows/b.md", "---\nsteps:\n  - {id: a, unit: {uses: commands/none}}\n  - {id: b, unit: {uses: commands/sound}}\n---\n## a\nOne.\n## b\nTwo.")
	s.Write("tasks/t.yaml", "version: 4\nrun: date\n")
	s.Write("env/lab.env", "A=${secret:none}\nLD_PRELOAD=hidden-value\n")
	s.Write(".claude/commands/hint.md", "---\nargument-hint: [city] [days: 3]\n---\nVisit $ARGUMENTS")

	r := s.OK("lint").Want("checked", "8")
	want := []string{
		"commands/a.md:2 invalid-frontmatter-value", "commands/a.md:3 missing-ref", "commands/a.md:5 unsupported-template",
		"commands/b.md:1 not-utf8", "agents/a.md:1 unterminated-frontmatter",
		"workflows/a.md:2 invalid-workflow-structure", "workflows/b.md:3 missing-ref", "tasks/t.yaml:0 invalid-task-yaml",
		"env/lab.env:1 missing-ref", "env/lab.env:2 dangerous-env-key",
	}
	if got := flaggedIn(r); !slices.Equal(got, want) || strings.Contains(r.Stdout, "hidden-value") {
		t.Errorf("got %q\nwant %q\n%s", got, want, r)
	}
	s.Run("lint", "--dir", ".", "--type", "workflows", "--fail-on-flagged").WantExit(1).Want("summary.flagged", "2")
	s.OK("lint", "commands/sound.md", ".claude", "--fail-on-flagged").Want("checked", "2").Want("flagged", "[]")
	s.Run("lint", "--dir", "nowhere").WantError(diag.FileNotFound)
}
