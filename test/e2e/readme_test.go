package e2e_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

// readmeBlocks returns the README's shell commands: the block that runs a built-in workflow, and all the others.
func readmeBlocks(t *testing.T) (builtin, others string) {
	page, err := os.ReadFile(e2e.RepoPath(t, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?ms)^```sh\n(.*?)^```$").FindAllStringSubmatch(string(page), -1) {
		if strings.Contains(block[1], "workflow run builtin//") {
			builtin += block[1]
		} else {
			others += block[1]
		}
	}
	return builtin, others
}

func TestTheREADMELeadsToAnAgentsChangeOnABranch(t *testing.T) {
	p := newGitProject(t)
	p.Program("make", "#!/bin/sh\ngrep -q json flags\n")
	p.agent(`plan) echo Edit flags. ;; change) echo json > flags ;; review) echo '{"problems": []}' ;;`)
	script, _ := readmeBlocks(t)
	shell := p.Command("-ec", script)
	shell.Path, shell.Args[0] = "/bin/sh", "sh"
	terminal := p.StartCommandOnTerminal(shell)
	for _, question := range []string{"Allow them?", "Approve?"} {
		p.WaitFor(question, func() bool { return strings.Contains(terminal.Stdout(), question) })
		terminal.Type("y\n")
	}
	wantLines(t, terminal.Wait().WantExit(0).Stdout, "Read, Grep, Glob, Edit, Write, Bash", "Edit flags.", "+json")
	p.wantBranch(p.OK("workflow", "status", "builtin//implement"), "flags:json")
	// The tools are asked for once.
	p.StartOnTerminal("workflow", "run", "builtin//fix-tests", "--engine", "claude", "--test", "true").Wait().WantExit(0)
}

func TestTheREADMEsCommandsRunInOrder(t *testing.T) {
	t.Parallel()
	_, script := readmeBlocks(t)
	s := exampleProject(t, "cp -R '"+e2e.RepoPath(t, "examples")+"' .")
	s.Program("go", "#!/bin/sh\nif [ \"$1 $2\" = 'run ./cmd/akm' ]; then shift 2; exec akm \"$@\"; fi\n")
	s.Program("claude", `#!/bin/sh
cat > ~/prompt
echo '{"type": "result", "subtype": "success", "result": "It is a module."}'
`)
	// The two waits end on what they wait for, and not on the clock.
	s.Program("sleep", `#!/bin/sh
case $1 in
5) until [ -e ~/paused ]; do /bin/sleep 0.05; done ;;
15) echo $1 >> ~/paused; until akm workflow list | grep -q interrupted; do /bin/sleep 0.05; done; touch ~/seen ;;
esac
`)
	script = strings.Replace(script, "kill -9 $!\n", "kill -9 $!\nuntil [ -e ~/seen ]; do /bin/sleep 0.05; done\n", 1)
	wantLines(t, inProject(t, s, script), `"resumed": true`, `"parentRunId"`, "It is a module.", `"times"`)
	if paused := s.Read("~/paused"); paused != "15\n" {
		t.Errorf("the step in flight at the kill ran as %q, want once", paused)
	}
	wantLines(t, s.Read("~/prompt"), "Read go.mod, and")
	if table := s.Read("~/crontab"); strings.Contains(table, "weekly-report") || !s.Exists("~/akm/tasks/weekly-report.yml") {
		t.Errorf("want a task and no row, but the table is %q", table)
	}
}

func TestAWorkflowStandsForItsLatestRun(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	file := s.Write("~/akm/workflows/w.md", "---\nsteps: [{id: a, unit: {exec: {command: [date]}}}]\n---\n## a\nPrints the date.\n")
	s.Run("workflow", "show", file).WantError(diag.RunNotFound)
	s.OK("workflow", "run", "w")
	id := s.OK("workflow", "run", "w").Get("run.id")
	for _, target := range []string{"w", "workflows/w", "stash//workflows/w", file} {
		s.OK("workflow", "show", target).Want("run.id", id)
	}
	s.Run("workflow", "show", "other").WantError(diag.RunNotFound)
}

func TestATaskTakesAWorkflowsPathOnceItsBundleIsRegistered(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Write("kit/workflows/w.md", "---\nsteps: [{id: a, unit: {exec: {command: [date]}}}]\n---\n## a\nPrints the date.\n")
	add := []string{"task", "add", "t", "--schedule", "@daily", "--workflow", "kit/workflows/w.md"}
	wantLines(t, s.Run(add...).WantError(diag.InvalidFlagValue).Stderr, "akm bundle add")
	s.OK("bundle", "add", "kit")
	s.OK(add...).Want("target.ref", "kit//workflows/w")
}
