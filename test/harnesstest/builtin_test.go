//go:build harnesses

package harnesstest

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// project is an empty home with the real Claude Code, and a git repository with one commit.
type project struct {
	machine
	t *testing.T
}

var stepLine = regexp.MustCompile(`(?m)^Step: (?:.*/)?(.*)$`)

// newProject scripts the model. For each step's id, script gives its turns, of which the last is repeated.
func newProject(t *testing.T, prepare string, script func(step, prompt string) []mockmodel.Reply) project {
	t.Parallel()
	p := project{newMachine(t, programs[0], func(r mockmodel.Request) mockmodel.Reply {
		turns := script(stepLine.FindStringSubmatch(r.User)[1], r.User)
		return turns[min(len(r.ToolResults), len(turns)-1)]
	}), t}
	p.sh(`git init -q -b main; echo old > a.txt; ` + prepare + `; git add .; git -c user.name=t -c user.email=t@example.com commit -qm start`)
	return p
}

func (p project) sh(script string) string {
	p.t.Helper()
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = p.Dir, p.Command().Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// builtin runs a workflow as a newcomer does: once to be refused, and again after the line that this prints.
func (p project) builtin(name string, args ...string) e2e.Result {
	p.t.Helper()
	args = append([]string{"workflow", "run", "builtin//" + name, "--engine", "claude"}, args...)
	var refusal struct{ Hint string }
	if err := json.Unmarshal([]byte(p.Run(args...).WantExit(78).Stderr), &refusal); err != nil {
		p.t.Fatal(err)
	}
	_, line, _ := strings.Cut(refusal.Hint, "run: ")
	p.sh(line)
	return p.Run(args...)
}

// wantBranch checks what a command prints of a completed run's branch, that the user's files
// are as they were, that no tool was refused, and that the run makes a case.
func (p project) wantBranch(run e2e.Result, command, want string) {
	p.t.Helper()
	if got := p.sh("branch=" + run.WantExit(0).Get("run.workspace.branch") + "; " + command); got != want {
		p.t.Errorf("%s gives %q, want %q", command, got, want)
	}
	if status := p.sh("git status --porcelain"); status != "" {
		p.t.Errorf("the user's checkout has changed: %s", status)
	}
	if shown := p.OK("workflow", "show", run.Get("run.id")).Stdout; strings.Contains(shown, "permission-denied") {
		p.t.Errorf("a tool was refused: %s", shown)
	}
	p.OK("workflow", "test", "--from-run", run.Get("run.id"))
}

func calls(tool, arguments string, values ...any) mockmodel.Reply {
	return mockmodel.Reply{Call: &mockmodel.ToolCall{Name: tool, Arguments: fmt.Sprintf(arguments, values...)}}
}

// edits reads a file, replaces a word in it, and goes on with the other turns.
func edits(file, old, replacement string, then ...mockmodel.Reply) []mockmodel.Reply {
	return slices.Concat([]mockmodel.Reply{
		calls("Read", `{"file_path": %q}`, file), calls("Edit", `{"file_path": %q, "old_string": %q, "new_string": %q}`, file, old, replacement),
	}, then, []mockmodel.Reply{{Text: "Edited " + file}})
}

func answers(value string) []mockmodel.Reply {
	return []mockmodel.Reply{calls("StructuredOutput", "%s", value), {Text: "Answered."}}
}

func TestAnAgentWithNoToolsEditsItsWorkspace(t *testing.T) {
	p := newProject(t, "true", func(string, string) []mockmodel.Reply {
		return edits("a.txt", "old", "new", calls("Write", `{"file_path": "sub/b.txt", "content": "made\n"}`))
	})
	flow := p.Write("~/w.md", "---\nworkspace: worktree\nsteps: [{id: edit}]\n---\n## edit\nEdit.\n")
	p.wantBranch(p.Run("workflow", "run", flow, "--engine", "claude"), "git grep -h '' $branch", "new\nmade")
}

func TestBuiltinFixTests(t *testing.T) {
	p := newProject(t, "true", func(string, string) []mockmodel.Reply {
		return edits("a.txt", "old", "new", calls("Bash", `{"command": "cp a.txt b.txt"}`))
	})
	p.wantBranch(p.builtin("fix-tests", "--test", "grep new b.txt"), "git grep -h '' $branch", "new\nnew")
}

func TestBuiltinImplement(t *testing.T) {
	p := newProject(t, "true", func(step, prompt string) []mockmodel.Reply {
		switch {
		case step == "plan" && strings.Contains(prompt, "Keep it small."):
			return []mockmodel.Reply{{Text: "Edit one word."}}
		case step == "change" && strings.Contains(prompt, "Edit one word."):
			return edits("a.txt", "old", "nwe")
		case step == "review" && strings.Contains(prompt, "+nwe") && strings.Contains(prompt, "(index 1)"):
			return answers(`{"problems": ["a.txt:1: a typo"]}`)
		case step == "review":
			return answers(`{"problems": []}`)
		case step == "fix" && strings.Contains(prompt, "a typo"):
			return edits("a.txt", "nwe", "new")
		}
		return []mockmodel.Reply{{Text: "Rewrite it all."}}
	})
	id := p.builtin("implement", "--request", "Renew a.txt", "--test", "! grep old a.txt").WantExit(3).Get("run.id")
	p.Run("workflow", "reject", id, "plan", "--comment", "Keep it small.").WantExit(3)
	p.wantBranch(p.Run("workflow", "approve", id, "plan"), "git grep -h '' $branch", "new")
}

func TestBuiltinReview(t *testing.T) {
	p := newProject(t, "true", func(step, prompt string) []mockmodel.Reply {
		if step == "verdict" && strings.Contains(prompt, "a.txt:1: it is lost") {
			return answers(`{"summary": "No.", "findings": [{"file": "a.txt", "line": 1, "severity": "blocker", "problem": "It is lost."}]}`)
		} else if strings.Contains(prompt, "+changed") {
			return []mockmodel.Reply{calls("Read", `{"file_path": "a.txt"}`), {Text: "a.txt:1: it is lost"}}
		}
		return []mockmodel.Reply{{Text: "None."}}
	})
	p.sh("git checkout -qb topic; echo changed > a.txt")
	p.builtin("review").WantExit(0).Want("run.outputs.decision", "request-changes")
	for _, call := range p.mock.Requests() {
		if slices.Contains(call.Tools, "Edit") || slices.Contains(call.Tools, "Bash") {
			t.Fatalf("a reviewer was offered %q", call.Tools)
		}
	}
}

func TestBuiltinMigrate(t *testing.T) {
	p := newProject(t, "echo old > b.txt", func(_, prompt string) []mockmodel.Reply {
		if strings.Contains(prompt, `"b.txt"`) {
			return edits("b.txt", "old", "new b")
		}
		return edits("a.txt", "old", "new a")
	})
	run := p.builtin("migrate", "--files", "*.txt", "--instruction", "Renew it", "--check", `test "$(grep -l new *.txt)" = "$1"`)
	p.wantBranch(run, "git grep -h '' $branch", "new a\nnew b")
}

func TestBuiltinBacklog(t *testing.T) {
	p := newProject(t, `printf -- '- [ ] Make one\n- [ ] Make two\n' > TODO.md`, func(_, prompt string) []mockmodel.Reply {
		file := regexp.MustCompile(`\] Make (one|two)`).FindStringSubmatch(prompt)[1]
		return append([]mockmodel.Reply{calls("Write", `{"file_path": %q, "content": "made"}`, file)}, answers(`{"done": true, "summary": "Made."}`)...)
	})
	p.wantBranch(p.builtin("backlog"), "git log --format=%s --name-only main..$branch | xargs; git show $branch:TODO.md",
		"Make two TODO.md two Make one TODO.md one\n- [x] Make one\n- [x] Make two")
}
