package e2e_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

func (b bench) wantIn(text string, parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// onlyShell leaves on PATH the sandbox's own programs, and sh.
func (b bench) onlyShell() {
	if err := os.Symlink("/bin/sh", b.Bin+"/sh"); err != nil {
		b.t.Fatal(err)
	}
	b.Setenv("PATH", b.Bin)
}

func (b bench) runTask(body string) e2e.Result {
	b.Write("~/akm/tasks/t.yml", "version: 4\n"+body+"\n")
	return b.Run("task", "run", "t")
}

func (b bench) runScript(name, text string) e2e.Result {
	b.Write("~/akm/scripts/"+name, text)
	return b.runTask("uses: scripts/" + name)
}

func (b bench) wantLog(task e2e.Result, want string) {
	b.t.Helper()
	if got := b.Read(task.WantExit(0).Get("result.log")); got != want {
		b.t.Errorf("the log is %q, want %q", got, want)
	}
}

func TestRunTextIsBashAndStopsAtAFailingLine(t *testing.T) {
	b := newBench(t)
	b.Write("BROKEN", "")
	b.Write("~/akm/BROKEN", "")
	for _, text := range []string{`if [[ -f BROKEN ]]; then exit 1; fi; touch ~/shipped`, `false\ntouch ~/shipped`} {
		b.Write("flow.yml", "on: workflow_dispatch\njobs: {a: {runs-on: self-hosted, steps: [{run: \""+text+"\"}]}}\n")
		b.Run("workflow", "run", "flow.yml").WantExit(1).Want("run.status", "failed")
		b.runTask(`run: "`+text+`"`).WantExit(1).Want("result.detail.exitCode", "1")
	}
	b.runTask("shell: sh\n"+`run: "false\ntouch ~/shipped"`).WantExit(1).Want("result.detail.exitCode", "1")
	b.runTask("shell: bash\nrun: false | true; touch ~/shipped").WantExit(1).Want("result.detail.exitCode", "1")
	b.runScript("guard.sh", "if [[ -f BROKEN ]]; then exit 1; fi; touch ~/shipped\n").WantExit(1).Want("result.detail.exitCode", "1")
	if b.Exists("~/shipped") {
		t.Error("a guard was skipped")
	}
	b.wantLog(b.runTask("run: false | echo piped"), "piped\n")
}

func TestPowerShellTextStopsAtAFailingLine(t *testing.T) {
	pwsh, err := exec.LookPath("pwsh")
	if err != nil {
		t.Skip("pwsh is not installed")
	}
	b := newBench(t)
	b.Program("pwsh", "#!/bin/sh\nexec '"+pwsh+"' \"$@\"\n")
	for _, line := range []string{"Get-Item missing", "sh -c 'exit 3'"} {
		b.runTask("shell: pwsh\nrun: |\n  "+line+"\n  New-Item shipped").WantExit(1).Want("result.detail.reason", "non_zero_exit")
	}
	if b.Exists("~/akm/shipped") {
		t.Error("it went on after a failure")
	}
	b.wantLog(b.runTask("shell: pwsh\nrun: |\n  # Greets.\n  Write-Output \"a  b\""), "a  b\n")
}

func TestWithoutBashRunTextFallsBackToShAndSaysSo(t *testing.T) {
	b := newBench(t)
	b.onlyShell()
	b.runTask(`run: "echo $0 >ran; false; echo more >ran"`).WantExit(1).Want("result.notices.0.code", "fallback-program")
	if got := b.Read("~/akm/ran"); got != "sh\n" {
		t.Errorf("it wrote %q", got)
	}
	b.runTask("shell: bash\nrun: echo").WantExit(1).Want("result.detail.reason", "spawn_failed")
}

func TestAScriptsFirstLineChoosesItsProgram(t *testing.T) {
	b := newBench(t)
	mine := b.Program("mine", "#!/bin/sh\nwhile [ $# -gt 1 ]; do echo \"<$1>\"; shift; done; echo mine\n")
	for line, want := range map[string]string{
		"#!/usr/bin/env mine":             "mine\n",
		"\ufeff#! " + mine + " -a -b\r":   "<-a>\n<-b>\nmine\n",
		`#!/usr/bin/env -S mine -a "b c"`: "<-a>\n<b c>\nmine\n",
		"#!/usr/bin/env A=b mine":         "mine\n",
	} {
		b.wantLog(b.runScript("s.py", line+"\nprint(1)\n"), want)
	}
	b.runScript("s.sh", "#!/bin/sh -e\nfalse\ntrue\n").WantExit(1).Want("result.detail.exitCode", "1")
	b.wantIn(b.runScript("s.sh", "#!/no/such/shell\ntrue\n").WantExit(1).Get("result.detail.error"), "/no/such/shell")
	b.wantIn(b.runScript("s.sh", "#!\ntrue\n").WantExit(diag.TaskSourceInvalid.Exit()).Stderr, "names no program")
}

func TestAScriptFindsItsInterpreterUnderEitherName(t *testing.T) {
	b := newBench(t)
	b.onlyShell()
	b.wantIn(b.runScript("s.py", "text\n").WantExit(1).Get("result.detail.error"), "python3")
	// Of two that are installed, the later one here wins.
	for _, c := range [][2]string{{"s.py", "python"}, {"s.py", "python3"}, {"s.js", "node"}, {"s.js", "bun"}, {"s.R", "Rscript"}} {
		b.Program(c[1], "#!/bin/sh\necho "+c[1]+"\n")
		b.wantLog(b.runScript(c[0], "text\n"), c[1]+"\n")
	}
}
