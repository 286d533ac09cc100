package web_test

import (
	"os/exec"
	"strings"
	"testing"

	"akm/test/e2e"
)

// agentRun starts, in a git repository, an agent that tells of its edit as Claude Code would.
// It stops in the middle until there is a file "~/go". An approval follows it, another edit, and a step that
// waits for "~/end". Each call of git adds a line to "~/git.log".
func agentRun(tb testing.TB, box *e2e.Sandbox) (*served, string) {
	git, err := exec.LookPath("git")
	if err != nil {
		tb.Fatal(err)
	}
	home := strings.TrimSuffix(box.Path("~/"), "/")
	box.Program("git", "#!/bin/sh\necho \"$*\" >>"+home+"/git.log\nexec "+git+" \"$@\"\n")
	box.Write("notes.txt", "one\ntwo\n")
	setup := exec.CommandContext(tb.Context(), "sh", "-ec", "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm start")
	setup.Dir, setup.Env = box.Dir, []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "PATH=/usr/bin:/bin:" + strings.TrimSuffix(git, "/git")}
	if out, err := setup.CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, out)
	}
	agent := box.Program("claude", `#!/bin/sh
cat >/dev/null
echo '{"type":"assistant","message":{"id":"m1","content":[{"type":"text","text":"I will edit <b>the notes</b>."},{"type":"tool_use","name":"Bash","input":{"command":"sed -i s/two/three/ notes.txt"}}]}}'
`+until(home+"/go")+`
printf 'one\nthree\n' >notes.txt
echo '{"type":"user","message":{"content":[{"type":"tool_result","content":"1 line changed"}]}}'
echo '{"type":"assistant","message":{"id":"m2","content":[{"type":"text","text":"The notes are right now."}]}}'
echo '{"type":"result","subtype":"success","is_error":false,"result":"The notes are right now."}'
`)
	box.Write(e2e.ConfigFile, `{"engines": {"a": {"kind": "agent", "platform": "claude", "bin": "`+agent+`"}}, "defaults": {"engine": "a"}}`)
	s := serve(tb, box)
	path := flow(box, "edit", "edit, unit: {}", "ask, approval: {}", "more, "+shell("echo new >other.txt"), "idle, "+shell(until(home+"/end")))
	return s, "/runs/" + s.OK("workflow", "run", path, "--detach", "--worktree").Get("run.id")
}

func TestAnAgentsTurnsAndEachStepsPatchAreShownAndAnOpenPageRunsNoGit(t *testing.T) {
	t.Parallel()
	s, run := agentRun(t, e2e.New(t))
	turns := s.follow(run + "/steps/edit")
	turns("I will edit <b>the notes</b>. → Bash sed -i s/two/three/ notes.txt")
	s.Write("~/go", "")
	turns("notes.txt 1 line changed The notes are right now.")
	const patch = "Changes 1 file changed, +1 -1 Plain text notes.txt @@ -1,2 +1,2 @@ one -two +three"
	s.waitForWords(run, "ask needs your approval steps.edit.output Plain text The notes are right now. "+patch+" About ask. Approve")
	page := s.get(run + "/steps/edit").says(patch).lacks(`"type"`)
	s.get(page.link("Raw events")).says(`"type":"tool_use"`)
	s.get(run + "/attempts/1/turns").says("→ Bash sed").lacks(`"type"`)
	s.get(run + "/steps/edit?attempt=1&text=changes").says("diff --git a/notes.txt b/notes.txt")

	s.post(run+"/steps/ask/approve", "")
	s.waitForWords(run+"/steps/idle", "Nothing has been printed yet")
	s.get(run+"/steps/more").says("1 file changed, +1 -0", "other.txt").lacks("notes.txt")
	await := s.follow(run)
	await("2 files changed, +2 -1")
	diffs := func() int { return strings.Count(s.Read("~/git.log"), "diff-tree") }
	before := diffs()
	await("Duration")
	await("Duration")
	if after := diffs(); before == 0 || after != before {
		t.Errorf("two updates with no new checkpoint took git from %d diffs to %d", before, after)
	}
	s.Write("~/end", "")
	s.waitForWords(run, "Steps 4 of 4")
}
