package e2e_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

func exampleWorkflow(t *testing.T, name string) string {
	return e2e.RepoPath(t, "examples/workflows/"+name+".md")
}

// exampleProject returns a sandbox whose directory a shell script has prepared.
// It skips the test if one of the programs is not on the sandbox's PATH.
func exampleProject(t *testing.T, script string, programs ...string) *e2e.Sandbox {
	t.Helper()
	s := e2e.New(t)
	for _, program := range programs {
		if projectShell(s, "command -v "+program).Run() != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	s.Write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
	inProject(t, s, script)
	return s
}

func projectShell(s *e2e.Sandbox, script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = s.Dir, s.Command().Env
	return cmd
}

func inProject(t *testing.T, s *e2e.Sandbox, script string) string {
	t.Helper()
	out, err := projectShell(s, script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// answerWith makes a mock both the default engine and the judge.
func answerWith(t *testing.T, s *e2e.Sandbox, reply func(prompt string) string) *mockmodel.Server {
	model := mockmodel.Start(t, func(r mockmodel.Request) mockmodel.Reply { return mockmodel.Reply{Text: reply(r.User)} })
	s.Write(e2e.ConfigFile, fmt.Sprintf(`{"defaults": {"engine": "mock"}, "workflow": {"judgeEngine": "mock"}, "execution": {"allowedTools": ["*"]},
		"engines": {"mock": {"kind": "llm", "endpoint": %q, "model": "m", "concurrency": 4}}}`, model.Endpoint()))
	return model
}

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	squeezed := regexp.MustCompile(` +`).ReplaceAllString(text, " ")
	for _, line := range lines {
		if !strings.Contains(squeezed, line) {
			t.Errorf("%q is not in:\n%s", line, text)
		}
	}
}

func TestRepoReportDescribesAnyDirectoryWithNoConfig(t *testing.T) {
	t.Parallel()
	s := exampleProject(t, "true", "git")
	report := func() string {
		return s.OK("workflow", "run", exampleWorkflow(t, "repo-report")).Get("run.outputs.report")
	}
	wantLines(t, report(), "kind files lines", "There is no git history here.")

	inProject(t, s, `mkdir src .cache; printf 'a\n// FIXME\nc\n' > 'src/a "b": $(c).go'; echo x > ./-v.go; echo x > é.md; echo x > .cache/x.go`)
	counts := []string{".go 2 4 1 src/a ?b?: $(c).go (3)\n", ".md 1 1 0 é.md (1)\n"}
	wantLines(t, report(), counts...)

	inProject(t, s, `rm -r .cache; mv src/* src/a.go; git init -q; git add .; git commit -qm one; echo y >> é.md; git commit -qam two; echo x > untracked.go`)
	wantLines(t, report(), ".go 2 4 1 src/a.go (3)\n", "Commits: 2, ", " 2 é.md\n")
}

func TestRepoReportCanBeKilledInItsPauseAndResumed(t *testing.T) {
	t.Parallel()
	s := exampleProject(t, "echo x > a.go")
	s.Program("sleep", "#!/bin/sh\necho $1 >> ~/slept\nuntil [ -e ~/woken ]; do /bin/sleep 0.05; done\n")
	run := s.Start("workflow", "run", exampleWorkflow(t, "repo-report"), "--pause", "20")
	s.WaitForFile("~/slept")
	s.Kill(run.PID())
	s.Write("later.go", "x\n")
	s.Write("~/woken", "")
	id := s.OK("workflow", "list").Get("runs.0.id")
	wantLines(t, s.OK("workflow", "resume", id).Get("run.outputs.report"), ".go 1 1 0 a.go (1)")
	if slept := s.Read("~/slept"); slept != "20\n" {
		t.Errorf("sleep was given %q", slept)
	}
}

func TestReleaseTagsTheTestedCommitOnlyAfterApproval(t *testing.T) {
	t.Parallel()
	s := exampleProject(t, `git init -q; printf 'test:\n\ttrue\n' > Makefile; git add .; git commit -qm old; git tag v1
		git commit -q --allow-empty -m 'the feature'`, "git", "make")
	release := exampleWorkflow(t, "release")
	s.Run("workflow", "run", release, "--version", "v1").WantExit(1)

	id := s.Run("workflow", "run", release, "--version", "v2").WantExit(3).Want("run.activity", "waiting").Get("run.id")
	if tags := inProject(t, s, "git tag; git commit -q --allow-empty -m untested"); tags != "v1\n" {
		t.Fatalf("before the approval the tags are %q", tags)
	}
	s.OK("workflow", "approve", id, "confirm").Want("run.status", "completed")
	if got := inProject(t, s, `git log -1 --format=%s v2; git tag -l --format='%(body)' v2`); got != "the feature\n- the feature\n\n" {
		t.Errorf("the tag's commit and notes are %q", got)
	}
}

func TestEveryWorkflowInTheManualRuns(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	pages := s.Read(e2e.RepoPath(t, "docs/workflows.md")) + s.Read(e2e.RepoPath(t, "docs/yaml.md"))
	blocks := regexp.MustCompile("(?ms)^```(markdown|yaml)\n(.*?)^```$").FindAllStringSubmatch(pages, -1)
	if len(blocks) == 0 {
		t.Fatal("the pages have no workflow")
	}
	answerWith(t, s, func(string) string { return `{"complete": true, "missing": [], "feedback": ""}` })
	for i, block := range blocks {
		file := s.Write(fmt.Sprint("example", i, map[string]string{"markdown": ".md", "yaml": ".yml"}[block[1]]), block[2])
		s.OK("workflow", "plan", file).Want("warnings", "[]")
		result := s.Run("workflow", "run", file)
		if strings.Contains(block[2], "approval:") {
			result = s.OK("workflow", "approve", result.WantExit(3).Get("run.id"), "confirm")
		}
		result.WantExit(0).Want("run.status", "completed")
	}
}

func TestShellStepsStopAndFailAsOnGitHub(t *testing.T) {
	t.Parallel()
	s := exampleProject(t, "true", "bash")
	for step, exit := range map[string]int{
		`{run: "false | true"}`:                       0,
		`{run: "false | true", shell: bash}`:          1,
		`{run: "false\ntrue"}`:                        1,
		`{run: 'test "$LAND" = no', env: {LAND: no}}`: 0,
	} {
		file := s.Write("w.yml", "on: {workflow_dispatch: {}}\njobs: {main: {runs-on: self-hosted, steps: ["+step+"]}}\n")
		s.Run("workflow", "run", file, "--new").WantExit(exit)
	}
}
