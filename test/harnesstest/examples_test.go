//go:build harnesses

package harnesstest

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// runExample prepares a project with a script, and then types the commands that
// the example's own text gives.
func runExample(t *testing.T, name, prepare string, model mockmodel.Handler) string {
	t.Helper()
	t.Parallel()
	text, err := os.ReadFile(e2e.RepoPath(t, "examples/workflows/"+name))
	if err != nil {
		t.Fatal(err)
	}
	m := newMachine(t, programs[0], model)
	m.Write(name, string(text))
	m.Write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
	akm := m.Command()
	typed := regexp.MustCompile(`(?m)^    akm .*\n`).FindAllString(string(text), -1)
	shell := exec.Command("/bin/sh", "-ec", fmt.Sprintf("akm() { %q \"$@\"; }\n%s\n%s", akm.Path, prepare, strings.Join(typed, "")))
	shell.Dir, shell.Env = m.Dir, akm.Env
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func calls(tool, arguments string) mockmodel.Reply {
	return mockmodel.Reply{Call: &mockmodel.ToolCall{Name: tool, Arguments: arguments}}
}

func TestFixTestsExampleRunsAsItSays(t *testing.T) {
	out := runExample(t, "fix-tests.md", `printf 'test:\n\t@cat fixed\n' > Makefile`, func(r mockmodel.Request) mockmodel.Reply {
		replies := []mockmodel.Reply{
			calls("Write", `{"file_path": "fixed", "content": "The tests pass."}`), calls("Bash", `{"command": "make test"}`), {Text: "Done."},
		}
		return replies[min(r.Index, len(replies)-1)]
	})
	if !strings.Contains(out, "The tests pass.") || strings.Contains(out, "refused") {
		t.Error(out)
	}
}

func TestReviewChangesExampleRunsAsItSays(t *testing.T) {
	const prepare = `git init -q; echo old > a.go; git add .; git commit -qm one; git checkout -qb topic; echo new > a.go`
	out := runExample(t, "review-changes.md", prepare, func(r mockmodel.Request) mockmodel.Reply {
		answer := `{"decision": "approve", "blockers": [], "summary": "All is sound."}`
		if strings.Contains(r.User, "## Rubric") {
			answer = `{"complete": true, "missing": [], "feedback": ""}`
		} else if strings.Contains(r.User, "+new") {
			answer = `{"file": "a.go", "findings": []}`
		}
		if slices.Contains(r.Tools, "StructuredOutput") && len(r.ToolResults) == 0 {
			return calls("StructuredOutput", answer)
		}
		return mockmodel.Reply{Text: answer}
	})
	if !strings.Contains(out, "All is sound.") {
		t.Error(out)
	}
}
