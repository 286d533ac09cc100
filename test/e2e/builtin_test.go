package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

// agent installs a claude that runs the branch of a shell's case for its step. That has the
// prompt in $prompt and the map's item, as JSON, in $item. What it prints is the reply.
func (p gitProject) agent(branches string) {
	p.Program("claude", `#!/bin/sh
[ "$1" = --version ] && { echo '2.1.0 (Claude Code)'; exit; }
prompt=$(cat)
step=$(printf '%s\n' "$prompt" | sed -n 's,^Step: \(.*/\)*,,p')
item=$(printf '%s\n' "$prompt" | sed -n '/^## Item/{n;n;n;p;}')
printf '%s\n' "$prompt" >> ~/prompts
reply=$(case $step in `+branches+` esac)
printf '{"type":"result","subtype":"success","result":"%s"}\n' "$(printf %s "${reply:-Done.}" | sed 's/["\]/\\&/g')"
`)
}

func (p gitProject) allowTools() { p.Write(e2e.ConfigFile, `{"execution": {"allowedTools": ["*"]}}`) }

func (p gitProject) commit() {
	p.sh("git add -A; git -c user.name=t -c user.email=t@example.com commit -qm more")
}

func (p gitProject) builtin(name string, args ...string) e2e.Result {
	return p.Run(append([]string{"workflow", "run", "builtin//" + name, "--engine", "claude"}, args...)...)
}

func TestBuiltinsAreListedAndHideNothingOfTheUsers(t *testing.T) {
	b := newBench(t)
	b.OK("bundle", "list").Want("builtin.#", "5").Want("totalSources", "0")
	b.wantText(b.OK("__complete", "workflow", "create", "--from", "builtin//f").Stdout, "builtin//fix-tests\n")
	b.wantText(b.OK("__complete", "workflow", "run", "builtin//implement", "--re").Stdout, "--request\n")
	b.wantText(b.Run("workflow", "run", "review").WantError(diag.AssetNotFound).Stderr, "builtin//review")
	b.wantText(b.Run("workflow", "run", "builtin//nothing").WantError(diag.AssetNotFound).Stderr, "backlog, fix-tests")
	b.Run("workflow", "create").WantError(diag.MissingArgument)
	b.OK("workflow", "create", "mine", "--from", "builtin//workflows/review")
	wantFile(t, b.Sandbox, "workflows/mine.md", b.Read(e2e.RepoPath(t, "assets/builtin/workflows/review.md")))

	b.Write("builtin/workflows/review.md", markdown("", "own, "+trivial))
	b.OK("bundle", "add", "builtin")
	b.OK("workflow", "plan", "builtin//review").Want("steps.#", "1")
}

func TestABuiltinPrintsOneLineThatAllowsAllItsTools(t *testing.T) {
	p := newGitProject(t)
	p.agent("*) ;;")
	run := func() e2e.Result { return p.builtin("implement", "--request", "x", "--test", "true") }
	var refusal struct{ Hint string }
	if err := json.Unmarshal([]byte(run().WantError(diag.NotAuthorized).Stderr), &refusal); err != nil {
		t.Fatal(err)
	}
	_, line, _ := strings.Cut(refusal.Hint, "run: ")
	inProject(t, p.Sandbox, line)
	wantLines(t, p.builtin("implement").WantError(diag.InputBindingInvalid).Stderr, "--request (What to build or change) and --test (")
	run().WantExit(3)
	if again := run().WantExit(3); strings.Contains(again.Stderr, "changed after") {
		t.Errorf("a built-in workflow is taken for changed: %s", again)
	}
	wantLines(t, p.Run("workflow", "approve", "builtin//implement", "plan").WantExit(1).Stdout, "The agent changed nothing.")
}

func TestFixTestsTakesAnyCommandAndTrustsNoReport(t *testing.T) {
	p := newGitProject(t)
	p.allowTools()
	p.agent(`fix) case $prompt in *'All pass.'*) printf '%s\n' 'a "b" \c' > fixed ;; *) echo All pass. ;; esac ;;`)
	run := p.builtin("fix-tests", "--test", `test "$(cat fixed)" = 'a "b" \c' &&`+"\n"+`test -z "$AKM_PARAM_other"`).WantExit(0)
	p.wantBranch(run, `fixed:a "b" \c`)
	wantLines(t, record(p.Sandbox, run.Get("run.id")), "workflow: builtin//workflows/fix-tests", "ran: [test, fix, test, fix, test]")
}

func TestReviewSeesTheWholeBranchAndChecksItsVerdict(t *testing.T) {
	p := newGitProject(t)
	p.allowTools()
	p.agent(`verdict) file=absent; case $prompt in *'There is no file absent.'*) file=notes ;; esac
		echo '{"summary": "No.", "findings": [{"file": "'$file'", "line": 1, "severity": "blocker", "problem": "It is gone."}]}' ;;`)
	p.sh("git branch -M master")
	wantLines(t, p.builtin("review").WantExit(1).Stdout, "Nothing differs from master.")
	wantLines(t, p.builtin("review", "--base", "nowhere").WantExit(1).Stdout, "HEAD shares no commit with nowhere.")
	p.sh("git checkout -qb topic; git rm -q notes; mkdir sub; echo one > sub/a")
	p.commit()
	p.Write("sub/a", "uncommitted\n")
	p.builtin("review", "--cwd", "sub", "--angles", "Any").WantExit(0).Want("run.outputs.decision", "request-changes").Want("run.outputs.findings.0.file", "notes")
	wantLines(t, p.Read("~/prompts"), "commit: more", "--- a/notes", "+uncommitted")
}

func TestMigrateEditsAndChecksEachFileAlone(t *testing.T) {
	p := newGitProject(t)
	p.allowTools()
	for _, name := range []string{`a "b" $(c).js`, "é,.js", "left.min.js"} {
		p.Write(name, "old\n")
	}
	p.commit()
	p.agent(`edit) case $item in *é*) echo new > é,.js ;; *) for f in a*.js; do echo new > "$f"; done ;; esac ;;`)
	flags := []string{"--instruction", "Renew it", "--check", `test "$(grep -l new *.js)" = "$1"`, "--test", `test $(grep -l new *.js | wc -l) = 2`}
	wantLines(t, p.builtin("migrate", append(flags, "--files", "*.js *.ts")...).WantExit(1).Stdout, "*.ts")
	branch := p.builtin("migrate", append(flags, "--files", "*.js :!*.min.js")...).WantExit(0).Get("run.outputs.branch")
	if got := p.sh("git grep -h '' " + branch + " -- '*.js'"); got != "new\nold\nnew" {
		t.Errorf("the files have %q", got)
	}
}

func TestBacklogCommitsEachItemAndStopsAtOneThatIsNotDone(t *testing.T) {
	p := newGitProject(t)
	p.allowTools()
	wantLines(t, p.builtin("backlog").WantExit(1).Stdout, "Found no line such as")
	const list = "\ufeff- [?] Say \"a\\b\"\t$(now) \r\n  - [ ] a detail\r\n- [x] Done before\r\n1. [?] Say [ ] more\r\n"
	p.Write("TODO.md", strings.ReplaceAll(list, "?", " "))
	p.commit()
	p.agent(`work) case $item in *more*) [ -e ~/helped ] || { echo '{"done": false, "summary": "No access."}'; exit; } ;; esac
		echo x >> said; echo '{"done": true, "summary": "Said."}' ;;`)
	branch := p.builtin("backlog", "--test", "test -s said").WantExit(1).Want("run.status", "blocked").Get("run.workspace.branch")
	if got := p.sh("git show " + branch + ":TODO.md"); !strings.HasSuffix(got, "1. [ ] Say [ ] more") {
		t.Errorf("an item that is not done was ticked: %q", got)
	}
	p.Write("~/helped", "")
	p.OK("workflow", "resume", "builtin//backlog")
	if got := p.sh("git log --format=%s --name-only HEAD.." + branch); got != "Say [ ] more\n\nTODO.md\nsaid\nSay \"a\\b\" $(now)\n\nTODO.md\nsaid" {
		t.Errorf("the commits are %q", got)
	}
	if got := p.sh("git show " + branch + ":TODO.md"); got != strings.TrimSpace(strings.ReplaceAll(list, "?", "x")) {
		t.Errorf("the list is %q", got)
	}
}
