package e2e_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"akm/internal/diag"
	"akm/test/e2e"
)

func (p gitProject) wantText(text string, parts ...string) {
	p.t.Helper()
	bench(p).wantText(text, parts...)
}

func (p gitProject) text(args ...string) string {
	p.t.Helper()
	return p.OK(append(args, "--format", "text")...).Stdout
}

// twoEdits writes a workflow whose first step edits notes, and whose second runs a script.
func (p gitProject) twoEdits(second string) string {
	return writeFlow(p.Sandbox, "w", `
workspace: worktree
steps:
  - {id: a, `+runs("sed s/1/one/ notes > next; mv next notes")+`}
  - {id: b, `+runs(second)+`}`, "a", "b")
}

func TestChangesGivesAPatchThatGitApplies(t *testing.T) {
	p := newGitProject(t)
	run := p.OK("workflow", "run", p.twoEdits(`printf "caf\351\r\n" > latin; printf "\0\1" > blob`))
	id, branch := run.Get("run.id"), run.Get("run.workspace.branch")
	p.wantText(p.text("workflow", "status", id), run.Get("run.workspace.path"), branch, "3 files changed, +2 -1", "workflow apply "+id)
	p.wantText(p.text("workflow", "changes", id, "--stat"), "binary", "3 files changed, +2 -1")
	step := p.OK("workflow", "changes", id, "--step", "a").Want("files", `[{"path":"notes","added":1,"deleted":1}]`)
	p.wantText(step.Get("patch"), "-1\n+one\n")
	p.OK("workflow", "show", id).Want("changes.#", "2").Want("changes.1.stepId", "b").Want("changes.1.files.1.path", "latin")
	p.wantText(p.text("workflow", "show", id, "--step", "a"), "Attempt 1, of a, changed:\n  notes  +1 -1")
	p.Run("workflow", "changes", id, "--step", "c").WantExit(2)

	patch := p.text("workflow", "changes", id)
	if got := p.OK("workflow", "changes", id).Get("patchBase64"); got != base64.StdEncoding.EncodeToString([]byte(patch)) {
		t.Errorf("the JSON has another patch: %s", got)
	}
	if left := p.sh("git apply --whitespace=nowarn --index " + p.Write("~/run.patch", patch) + "; git diff --cached " + branch); left != "" {
		t.Errorf("the patch left this undone:\n%s", left)
	}
}

func TestApplyMergesWithTheUsersEditsOrChangesNothing(t *testing.T) {
	p := newGitProject(t)
	id := p.OK("workflow", "run", p.twoEdits("echo b > made")).Get("run.id")
	p.Write("notes", "mine\n2\n3\n4\n5\n6\n7\n")
	p.wantText(p.Run("workflow", "apply", id).WantError(diag.RunStateInvalid).Stderr, "notes")
	if p.Exists("made") || !strings.HasPrefix(p.Read("notes"), "mine\n") {
		t.Error("a conflict changed the files")
	}
	p.Write("notes", "1\n2\n3\n4\n5\n6\nmine\n")
	p.OK("workflow", "apply", id).Want("files.#", "2")
	wantFile(t, p.Sandbox, "notes", "one\n2\n3\n4\n5\n6\nmine\n")
	wantFile(t, p.Sandbox, "made", "b\n")
	if staged := p.sh("git diff --cached --name-only"); staged != "" {
		t.Errorf("apply staged %s", staged)
	}
	p.OK("workflow", "apply", id).Want("files.#", "0")
}

func TestCleanAndPruneKeepWhatNoCheckpointHoldsUnlessForced(t *testing.T) {
	p := newGitProject(t)
	flow := p.twoEdits("echo x > build.log")
	first := p.OK("workflow", "run", flow)
	id, dir := first.Get("run.id"), first.Get("run.workspace.path")
	p.Run("workflow", "clean", id).WantExit(1).Want("kept.0.path", dir).Want("kept.0.unsaved", `["build.log"]`)
	p.sh("test -e " + dir + "/build.log")
	p.OK("workflow", "clean", id, "--force").Want("removed.0", dir)
	p.sh("test ! -e " + dir)
	p.OK("workflow", "changes", id).Want("files.0.path", "notes")

	kept := p.OK("workflow", "run", flow).Get("run.workspace.path")
	bench(p).waitUntilOlderThanASecond()
	p.wantText(p.text("journal", "prune", "--older-than", "1s", "--yes"), "Kept 1 checkout", kept)
	forced := p.OK("workflow", "run", flow).Get("run.workspace.path")
	bench(p).waitUntilOlderThanASecond()
	p.OK("journal", "prune", "--older-than", "1s", "--yes", "--force").Want("runs.#", "1")
	p.sh("test -e " + kept + "/build.log; test ! -e " + forced)
	if refs, branches := p.sh("git for-each-ref refs/akm"), p.sh("git branch --list 'akm/*' | grep -c ."); refs != "" || branches != "3" {
		t.Errorf("%s branches are left, and these checkpoints:\n%s", branches, refs)
	}
}

func TestPruningARestoredStoreLeavesTheOriginalsCheckpoints(t *testing.T) {
	p := newGitProject(t)
	p.OK("workflow", "run", p.twoEdits("true"))
	refs := p.sh("git for-each-ref refs/akm")
	p.OK("journal", "backup", p.Path("~/all.gz"))
	p.Setenv("AKM_DATA_DIR", p.Path("~/other"))
	p.OK("journal", "restore", p.Path("~/all.gz"))
	p.OK("journal", "prune", "--older-than", "1ms", "--yes").Want("runs.#", "1")
	if left := p.sh("git for-each-ref refs/akm"); left != refs || refs == "" {
		t.Errorf("of the checkpoints\n%s\nthese are left:\n%s", refs, left)
	}
}

func TestDiffNamesTheFilesThatTwoRunsChangedDifferently(t *testing.T) {
	p := newGitProject(t)
	flow := p.twoEdits("cat ~/word > made")
	p.Write("~/word", "old\n")
	first := p.OK("workflow", "run", flow).Get("run.id")
	p.Write("~/word", "new\n")
	second := p.OK("workflow", "run", flow).Get("run.id")
	diff := p.OK("workflow", "diff", first, second).Want("changes.#", "1").Want("firstCause.kind", "file").Want("firstCause.field", "made")
	p.wantText(diff.Get("changes.0.diff"), "-old\n+new\n")
	p.OK("workflow", "diff", first, first).Want("changes.#", "0")
}

func TestAnApprovalShowsTheChangeSoFar(t *testing.T) {
	p := newGitProject(t)
	flow := writeFlow(p.Sandbox, "w", `
steps:
  - {id: a, `+runs(`echo "<b>bold</b>" > a; seq 300000 > long`)+`}
  - {id: ask, approval: {}}`, "a", "ask")
	terminal := p.StartOnTerminal("workflow", "run", flow, "--worktree")
	p.WaitFor("the question", func() bool { return strings.Contains(terminal.Stdout(), "Approve?") })
	p.wantText(terminal.Stdout(), "2 files changed", "+<b>bold</b>", "has all of it")
	terminal.Type("\n")
	terminal.Wait().WantExit(3)
	id := p.OK("workflow", "status", flow).Want("change.files.#", "2").Want("change.cut", "true").Get("run.id")
	p.wantText(p.text("workflow", "status", id), "+<b>bold</b>")

	const token = "a-token-for-this-test"
	b := bench(p)
	serve := b.supervisor("--listen", "127.0.0.1:0", "--token-file", p.Write("~/token", token))
	defer stopScheduler(serve)
	for _, path := range []string{"", "/steps/a", "/steps/ask"} {
		_, page := b.scrape(serve, "/runs/"+id+path, token)
		if !strings.Contains(page, "&lt;b&gt;bold") || strings.Contains(page, "<b>bold") || !strings.Contains(page, "2 files changed") || len(page) > 200<<10 {
			t.Errorf("%q has %d bytes, and should show the start of the patch as text:\n%.2000s", path, len(page), page)
		}
	}
	if _, patch := b.scrape(serve, "/runs/"+id+"?text=changes", token); len(patch) > 1<<20+200 || !strings.Contains(patch, "cut at 1 MiB") {
		t.Errorf("the plain patch has %d bytes, and should be cut", len(patch))
	}
}

func TestAWorkspaceThatCannotBeMadeIsRefusedAtTheFreeze(t *testing.T) {
	p := newGitProject(t)
	plain := "steps: [{id: a, " + runs("true") + "}]"
	writeFlow(p.Sandbox, "callee", "\nworkspace: worktree\n"+plain, "a")
	for frontmatter, want := range map[string]string{
		"workspace: {base: nowhere}\n" + plain:                                `"nowhere" is no commit`,
		"workspace: {copy: [../secret]}\n" + plain:                            "must stay inside the repository",
		"workspace: {copy: [.git/config]}\n" + plain:                          "git's own files",
		"workspace: {copy: [notes]}\n" + plain:                                `git tracks "notes"`,
		"workspace: /srv\n" + plain:                                           "--cwd",
		"steps: [{id: a, " + runs("true", "queue: gpu") + "}]\nworkspace: {}": `runs on queue "gpu"`,
		"steps: [{id: a, unit: {uses: workflows/callee}}]":                    "needs a workspace",
		"steps: [{id: a, if: run.workspace.name, " + runs("true") + "}]":      `no member "name"`,
		"steps: [{id: a, isolation: worktree, " + runs("true") + "}]":         `Move it under "unit"`,
	} {
		refused := p.Run("workflow", "run", writeFlow(p.Sandbox, "w", "\n"+frontmatter, "a"), "--format", "text").WantExit(2)
		p.wantText(refused.Stderr, "w.md:2:", want)
	}
	flow := writeFlow(p.Sandbox, "w", "\n"+plain, "a")
	p.Run("workflow", "run", flow, "--worktree", "--detach", "--queue", "gpu").WantError(diag.InvalidFlagValue)
	p.sh("rm -rf .git")
	p.wantText(p.Run("workflow", "run", flow, "--worktree").WantError(diag.InvalidFlagValue).Stderr, "not in a git repository")
	p.wantText(p.Run("workflow", "run", "workflows/callee.md", "--format", "text").WantExit(2).Stderr, "callee.md:2:", "not in a git repository")
	p.OK("workflow", "list").Want("runs.#", "0")
}

func TestAYAMLWorkspaceStartsFromItsBaseWithItsCopies(t *testing.T) {
	p := newGitProject(t)
	p.sh("git tag start; echo later > notes; git -c user.name=t -c user.email=t@example.com commit -qam later")
	p.Write("sub/.env", "key\n")
	p.Write("workflows/w.yml", `on: workflow_dispatch
workspace: {base: start, copy: [.env]}
jobs: {j: {runs-on: self-hosted, steps: [{run: 'cat .env > seen; head -1 ../notes >> seen'}]}}
`)
	p.OK("workflow", "plan", "workflows/w.yml", "--cwd", "sub").Want("workspace", `{"base":"start","copy":["sub/.env"]}`)
	run := p.OK("workflow", "run", "workflows/w.yml", "--cwd", "sub")
	p.wantBranch(run, "sub/seen:key sub/seen:1")
	p.wantText(run.Get("warnings.0"), "stay behind")
}

func TestAnIsolatedCallAndItsChecksSeeTheirOwnFiles(t *testing.T) {
	p := newGitProject(t)
	writeFlow(p.Sandbox, "callee", "\nsteps: [{id: in, "+runs("pwd > ~/where; echo c > called")+"}]", "in")
	flow := writeFlow(p.Sandbox, "w", `
outputs: {branch: {from: run.workspace.branch}}
steps:
  - {id: call, unit: {uses: workflows/callee, isolation: worktree}}
  - {id: own, gate: {check: [test, -e, checked]}, `+runs("cat called > checked", "isolation: worktree")+`}`, "own")
	run := p.OK("workflow", "run", flow, "--worktree")
	p.wantBranch(run.Want("run.outputs.branch", run.Get("run.workspace.branch")), "called:c checked:c")
	if where := p.Read("~/where"); !strings.HasSuffix(where, "-call\n") {
		t.Errorf("the call ran in %s", where)
	}
}

func TestInAWorkspaceAnAgentWithNoToolsMayEdit(t *testing.T) {
	p := newGitProject(t)
	engine := func(platform, args string) string {
		return `{"kind": "agent", "platform": "` + platform + `", "args": [` + args + `], "bin": "` + p.Program(platform, "#!/bin/sh\necho \"$@\" > ~/argv; exit 1\n") + `"}`
	}
	p.Write(e2e.ConfigFile, `{"execution": {"allowedTools": ["Read"]}, "engines": {"c": `+engine("claude", "")+`, "x": `+engine("codex", "")+
		`, "own": `+engine("codex", `"--sandbox", "read-only"`)+`}}`)
	for _, c := range []struct {
		unit, flag, permission string
		granted                bool
	}{
		{"engine: c", "--worktree", "--allowedTools Edit,Write", true},
		{"engine: x", "--worktree", "--sandbox workspace-write", true},
		{"engine: own", "--worktree", "workspace-write", false},
		{"engine: c, tools: [Read]", "--worktree", "Edit", false},
		{"engine: c", "--worktree=false", "Edit", false},
	} {
		flow := writeFlow(p.Sandbox, "w", "\nsteps: [{id: a, unit: {"+c.unit+"}}]", "a")
		plan := p.text("workflow", "plan", flow, c.flag)
		p.sh("rm -f ~/argv")
		p.Run("workflow", "run", flow, c.flag, "--new").WantExit(1)
		if argv := p.Read("~/argv"); strings.Contains(argv, c.permission) != c.granted || strings.Contains(plan, "may use Edit, Write") != c.granted || strings.Contains(plan, "warning") {
			t.Errorf("%+v ran with %s from this plan:\n%s", c, argv, plan)
		}
	}
}

func TestForkTakesOnlyItsOwnChoicesForFiles(t *testing.T) {
	p := newGitProject(t)
	p.editingAgent()
	p.Write("workflows/w.md", "---\nsteps: [{id: a}]\n---\n## a\nDO echo a >> out\nThat is all.\n")
	id := p.OK("workflow", "run", "workflows/w.md").Get("run.id")
	p.OK("workflow", "changes", id).Want("files.0.path", "out")
	p.Run("workflow", "apply", id).WantError(diag.RunStateInvalid)
	p.Run("workflow", "fork", "--files", "undo", id, "--from", "a").WantError(diag.InvalidFlagValue)
	own := p.OK("workflow", "fork", id, "--from", "a", "--worktree")
	p.wantBranch(own, "out:a")
	p.Run("workflow", "fork", own.Get("run.id"), "--files", "keep").WantError(diag.InvalidFlagValue)
	p.OK("workflow", "fork", id, "--from", "a", "--files", "keep")
	wantFile(t, p.Sandbox, "out", "a\na\n")
}

// waitUntilOlderThanASecond waits until all that has happened so far is.
func (b bench) waitUntilOlderThanASecond() {
	since := time.Now()
	b.WaitFor("the runs to age", func() bool { return time.Since(since) > time.Second })
}
