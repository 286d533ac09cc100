package rig

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// EditingFlow maps an isolated block of edit, test and fix over items, between two
// edits in the workspace itself. An edit that is repeated without a rewind shows in the tree.
func EditingFlow(name string, items int) Flow {
	list := strings.TrimSuffix(strings.Repeat("1,", items), ",")
	block := List("edit, "+Editor, "test, "+Exec("0 flaky edits", Retries), "fix, "+Exec("10 child edits"))
	return Flow{Name: name, Workspace: true, Steps: []string{
		"first, " + Exec("10 edits"),
		fmt.Sprintf(`each, map: {over: "fromJSON('[%s]')", concurrency: 3, isolation: worktree, %s}`, list, block),
		"last, " + Exec("10 edits"),
	}}
}

// makeRepository makes the rig's directory one, which ignores the rig's own files.
func (r *Rig) makeRepository() {
	r.Write(".gitignore", "*\n!.gitignore\n!item-*\n")
	r.git("init", "--quiet")
	r.git("add", ".gitignore")
	r.git("-c", "user.name=rig", "-c", "user.email=rig@example.com", "commit", "--quiet", "--message", "Start")
}

func (r *Rig) git(args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = r.Dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.Path("~/"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.tb.Errorf("git %v: %v: %s", args, err, out)
	}
	return string(out)
}
