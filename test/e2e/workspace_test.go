package e2e_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

// gitProject is a sandbox whose directory is a repository with one commit.
type gitProject struct {
	*e2e.Sandbox
	t *testing.T
}

func newGitProject(t *testing.T) gitProject {
	t.Parallel()
	p := gitProject{e2e.New(t), t}
	p.Write("notes", "1\n2\n3\n4\n5\n6\n7\n")
	p.Write(".gitignore", "workflows\n*.log\n")
	p.sh("git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm start")
	return p
}

func (p gitProject) sh(script string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = p.Dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.Path("~/"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// wantBranch compares every file on the run's branch but the first two, as "name:line" words.
func (p gitProject) wantBranch(run e2e.Result, want string) {
	p.t.Helper()
	branch := run.Want("run.status", "completed").Get("run.workspace.branch")
	got := p.sh("git grep '' " + branch + " -- ':!.gitignore' ':!notes' | cut -d: -f2- | tr '\\n' ' '")
	if got != want {
		p.t.Errorf("the branch has %q, want %q", got, want)
	}
}

func runs(script string, more ...string) string {
	return "unit: {" + strings.Join(append([]string{"exec: {command: [sh, -ec, '" + script + "']}"}, more...), ", ") + "}"
}

// editingAgent configures an agent that runs the line of its prompt which begins with "DO".
func (p gitProject) editingAgent() {
	program := p.Program("claude", `#!/bin/sh
prompt=$(cat; echo; echo "$@")
echo "$prompt" > ~/prompt
echo "$prompt" | sed -n 's/^DO //p' | sh -e >&2 || exit 1
echo '{"type":"result","subtype":"success","is_error":false,"result":"done"}'
`)
	p.Write(e2e.ConfigFile, `{"engines": {"a": {"kind": "agent", "platform": "claude", "bin": "`+program+`"}}, "defaults": {"engine": "a"}}`)
}

func TestAWorkspaceHasTheWorkAndTheUsersCheckoutIsUntouched(t *testing.T) {
	p := newGitProject(t)
	p.Write("sub/draft", "uncommitted\n")
	flow := writeFlow(p.Sandbox, "w", `
workspace: worktree
outputs: {seen: {from: steps.b.output}}
steps:
  - {id: a, `+runs("test ! -e draft; echo a > made")+`}
  - {id: b, `+runs("cat made")+`}`, "a", "b")
	run := p.OK("workflow", "run", flow, "--cwd", "sub").Want("run.outputs.seen", "a").Want("run.workspace.change.files", "1")
	p.wantBranch(run, "sub/made:a")
	if status := p.sh("git status --porcelain -uall"); status != "?? sub/draft" {
		t.Errorf("the user's checkout has %q", status)
	}
	p.OK("workflow", "replay", run.Get("run.id"))
}

func TestAnAttemptThatStartsAgainFindsTheFilesAsTheyWere(t *testing.T) {
	p := newGitProject(t)
	flow := writeFlow(p.Sandbox, "w", `
workspace: worktree
steps:
  - {id: a, `+runs("echo a >> out; echo x > build.log")+`}
  - {id: b, `+runs("echo b >> out; test -e ~/go")+`}`, "a", "b")
	failed := p.Run("workflow", "run", flow).WantExit(1)
	id, dir := failed.Get("run.id"), failed.Get("run.workspace.path")

	// A fix by hand outlasts the rewind, and the next checkpoint brings it through a deletion.
	p.sh("echo mine > " + dir + "/fix")
	p.Run("workflow", "resume", id).WantExit(1)
	p.sh("rm -r " + dir + "; touch ~/go")
	run := p.OK("workflow", "resume", id)
	p.wantBranch(run, "fix:mine out:a out:b")
	if !strings.Contains(run.Stdout+run.Stderr, "files that git ignores") {
		t.Errorf("nothing says that the ignored files are gone:\n%s", run)
	}
}

func TestFilesStayWhereOtherStepsWorkedMeanwhileAndTheAgentIsTold(t *testing.T) {
	p := newGitProject(t)
	p.editingAgent()
	p.Write("workflows/w.md", "---\nworkspace: worktree\nsteps:\n  - {id: a}\n  - {id: tidy, if: failure(), "+runs("echo t >> tidied")+"}\n---\n"+
		"## a\nDO echo a >> out; test -e ~/go\n## tidy\nTidy.\n")
	id := p.Run("workflow", "run", "workflows/w.md").WantExit(1).Get("run.id")
	p.Write("~/go", "")
	p.wantBranch(p.OK("workflow", "resume", id), "out:a out:a tidied:t")
	if prompt := p.Read("~/prompt"); !strings.Contains(prompt, "were left in place") {
		t.Errorf("the agent was told:\n%s", prompt)
	}
}

func TestIsolatedItemsMergeInOrderAndAConflictBlocksOnlyItsItem(t *testing.T) {
	p := newGitProject(t)
	// Item 0 ends last, and it and item 2 both write "shared".
	script := `echo $AKM_ITEM >> ~/ran; echo x > own-$AKM_ITEM; case $AKM_ITEM in 0) until [ -e ~/2 ]; do sleep 0.05; done;; esac; [ $AKM_ITEM = 1 ] || echo $AKM_ITEM >> shared; touch ~/$AKM_ITEM`
	p.Write(e2e.ConfigFile, `{"workflow": {"maxConcurrency": 4}}`)
	flow := writeFlow(p.Sandbox, "w", `
workspace: worktree
steps:
  - {id: each, map: {over: "fromJSON('[0,1,2]')", concurrency: 3, `+runs(script, "isolation: worktree")+`}}`, "each")
	blocked := p.Run("workflow", "run", flow).WantExit(1).Want("run.status", "blocked")
	if !strings.Contains(blocked.Stdout, "item 2: shared") {
		t.Errorf("the conflict is not named:\n%s", blocked)
	}
	p.wantBranch(p.OK("workflow", "resume", blocked.Get("run.id")), "own-0:x own-1:x own-2:x shared:0 shared:2")
	if ran, left := p.sh("sort ~/ran | tr -d '\\n'"), p.sh("git worktree list | grep -c each || true"); ran != "0122" || left != "1" {
		t.Errorf("items %s ran, and %s of their checkouts are left, want only the one in conflict", ran, left)
	}
}

func TestAVoteMergesOnlyItsWinner(t *testing.T) {
	p := newGitProject(t)
	flow := writeFlow(p.Sandbox, "w", `
workspace: worktree
steps:
  - {id: each, map: {over: "fromJSON('[1,2,2]')", reducer: vote, `+runs("echo $AKM_ITEM_INDEX > by; echo $AKM_ITEM", "isolation: worktree")+`}}`, "each")
	p.wantBranch(p.OK("workflow", "run", flow), "by:1")
}

func TestAForkHasExactlyTheFilesThatItsReusedStepsLeft(t *testing.T) {
	p := newGitProject(t)
	write := func(last string) string {
		return writeFlow(p.Sandbox, "w", `
workspace: worktree
steps:
  - {id: a, `+runs("echo a >> out; echo a >> ~/ran")+`}
  - id: again
    gate: {max_loops: 2, check: [sh, -c, '[ $(wc -l < loops) -eq 2 ]']}
    steps: [{id: add, `+runs("echo l >> loops; echo l >> ~/ran")+`}]
  - id: each
    map: {over: "fromJSON('[1,2]')", isolation: worktree, steps: [{id: own, `+runs("echo x > own-$AKM_ITEM; echo o >> ~/ran")+`}]}
  - {id: alone, `+runs("echo i >> out; echo i >> ~/ran", "isolation: worktree")+`}
  - {id: b, `+runs("echo b >> out; echo b > "+last)+`}`, "a", "add", "own", "alone", "b")
	}
	const kept = "loops:l loops:l %s out:a out:i out:b own-1:x own-2:x"
	first := p.OK("workflow", "run", write("old"))
	p.wantBranch(first, strings.Replace(kept, "%s", "old:b", 1))
	write("new")
	second := p.OK("workflow", "fork", first.Get("run.id"), "--refreeze")
	p.wantBranch(second, strings.Replace(kept, "%s", "new:b", 1))
	write("newer")
	p.wantBranch(p.OK("workflow", "fork", second.Get("run.id"), "--refreeze"), strings.Replace(kept, "%s", "newer:b", 1))
	if ran := p.sh("tr -d '\\n' < ~/ran"); ran != "allooi" {
		t.Errorf("the steps ran as %s", ran)
	}
}

func TestAForkInPlaceStopsAtTheChangesThatItWouldDiscard(t *testing.T) {
	p := newGitProject(t)
	p.editingAgent()
	write := func(edit string) {
		p.Write("workflows/w.md", "---\nsteps: [{id: a}, {id: b}]\n---\n## a\nDO echo a >> kept\n## b\nDO "+edit+"\n")
	}
	write("sed -i.log s/1/old/ notes")
	id := p.OK("workflow", "run", "workflows/w.md").Get("run.id")
	write("echo new > new")
	if refused := p.Run("workflow", "fork", id, "--refreeze").WantError(diag.RunStateInvalid); !strings.Contains(refused.Stderr, "b: notes") {
		t.Errorf("the files are not named:\n%s", refused)
	}

	p.wantBranch(p.OK("workflow", "fork", id, "--refreeze", "--worktree"), "kept:a new:new")
	p.sh("sed -i.log s/old/mine/ notes")
	p.Run("workflow", "fork", id, "--refreeze", "--files", "rewind").WantError(diag.RunStateInvalid)
	p.sh("sed -i.log 's/mine/old/; s/7/mine/' notes")
	p.OK("workflow", "fork", id, "--refreeze", "--files", "rewind")
	wantFile(t, p.Sandbox, "notes", "1\n2\n3\n4\n5\n6\nmine\n")
	wantFile(t, p.Sandbox, "kept", "a\n")
}

func TestWithNoWorkspaceAnIsolatedStepFollowsTheOneBeforeAndLosesNothing(t *testing.T) {
	p := newGitProject(t)
	const isolated = "isolation: worktree"
	flow := writeFlow(p.Sandbox, "w", `
outputs: {seen: {from: steps.build.output}}
steps:
  - {id: look, `+runs("cat notes", isolated)+`}
  - {id: report, `+runs("echo r > only.log", isolated)+`}
  - {id: edit, `+runs("echo e > edited", isolated)+`}
  - {id: between, `+runs("test ! -e edited")+`}
  - {id: build, `+runs("cat edited", isolated)+`}`, "look", "report", "edit", "between", "build")
	id := p.OK("workflow", "run", flow).Want("run.outputs.seen", "e").Get("run.id")
	if got := p.sh("cd " + p.Path(e2e.DataDir) + "/checkouts/" + id + "; ls | tr '\\n' ' '; cat *-report/only.log"); got != "2-report 3-edit 4-build r" {
		t.Errorf("the checkouts are %q", got)
	}
}

func TestAskingForAWorkspaceDoesNotJoinARunThatHasNone(t *testing.T) {
	p := newGitProject(t)
	flow := writeFlow(p.Sandbox, "w", "\nsteps: [{id: a, "+runs("true")+"}, {id: b, "+runs("touch made")+"}]", "a", "b")
	p.OK("workflow", "run", flow, "--max-steps", "1")
	if p.Run("workflow", "run", flow, "--worktree").WantError(diag.InvalidFlagValue); p.Exists("made") {
		t.Error("the step ran in the user's checkout")
	}
}
