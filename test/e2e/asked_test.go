package e2e_test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"akm/internal/diag"
)

func (b bench) wantText(text string, parts ...string) {
	b.t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			b.t.Fatalf("want %q, in that order, in:\n%s", parts, text)
		}
	}
}

func TestARunIsJoinedOnlyByTheCommandThatWouldStartIt(t *testing.T) {
	b := newBench(t)
	b.Write(".akm/config.json", "{}")
	b.workflow("params: {target: {type: string, default: staging}}", "a, "+working, "ship, "+working)
	root, flow := b.Dir, b.Path("flow.md")
	here, sibling := filepath.Dir(b.Write("here/file", "")), filepath.Dir(b.Write("sibling/file", ""))
	b.Dir = here
	id := b.OK("workflow", "run", flow, "--target", "prod", "--max-steps", "1").Get("run.id")

	refused := b.Run("workflow", "run", flow).WantError(diag.InvalidFlagValue)
	b.wantText(refused.Stderr, `--target: \"prod\" in that run, \"staging\" now`, "workflow resume "+id, "--new")
	b.Dir = sibling
	refused = b.Run("workflow", "run", flow, "--target", "prod").WantError(diag.InvalidFlagValue)
	b.wantText(refused.Stderr, "directory: "+here+" in that run, "+sibling+" now")

	b.Dir = root
	b.OK("workflow", "run", flow, "--target", "prod", "--cwd", "here").Want("run.id", id).Want("run.status", "completed")
}

func TestAForkAsksAgainIfAnythingAfterAnApprovalWillRun(t *testing.T) {
	b := newBench(t)
	write := func(deploy string) {
		b.workflow("", "build, "+working, "ask, approval: {}", "prepare, "+working, "deploy, unit: {exec: {command: [work, "+deploy+"]}}",
			"other, needs: [build], approval: {}", "lint, "+working)
	}
	write("gently")
	id := b.Run("workflow", "run", "flow.md").WantExit(3).Get("run.id")
	b.Run("workflow", "approve", id, "ask").WantExit(3)
	b.OK("workflow", "approve", id, "other")
	b.OK("workflow", "fork", id).Want("run.status", "completed")
	b.remove("ledger")

	write("violently")
	b.OK("workflow", "fork", id, "--refreeze", "--dry-run").Want("steps.stepId=ask.action", "rerun").Want("steps.stepId=other.action", "reuse")
	fork := b.Run("workflow", "fork", id, "--refreeze").WantExit(3).Want("run.currentStepId", "ask").Get("run.id")
	b.Run("workflow", "fork", id, "--from", "deploy").WantExit(3).Want("run.currentStepId", "ask")
	b.wantLedger("")
	b.OK("workflow", "approve", fork, "ask").Want("run.status", "completed")
	b.wantLedger("start deploy, end deploy")
}

func TestEveryCommandThatLeavesARunWaitingExits3(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+trivial, "first, approval: {}", "second, approval: {}")
	id := b.OK("workflow", "run", "flow.md", "--max-steps", "1").Get("run.id")
	for _, args := range [][]string{
		{"workflow", "run", "flow.md"}, {"workflow", "resume", id}, {"workflow", "watch", id},
		{"workflow", "approve", id, "first"}, {"workflow", "fork", id},
	} {
		b.Run(args...).WantExit(3).Want("ok", "false").Want("run.activity", "waiting").Want("run.next.0.action", "answer")
	}
	b.OK("workflow", "status", id)
	b.OK("workflow", "run", "flow.md", "--scheduled").Want("run.activity", "waiting")
}

func TestATaskThatWaitsExits3UnlessItIsScheduled(t *testing.T) {
	b := newBench(t)
	b.Write("bundle/workflows/ask.md", markdown("", "ask, approval: {}"))
	b.Write("bundle/tasks/ask.yml", "version: 4\nuses: workflows/ask\n")
	b.OK("bundle", "add", "./bundle")
	b.Run("task", "run", "ask").WantExit(3).Want("exitCode", "3").Want("next.0.action", "answer")
	b.OK("task", "run", "ask", "--scheduled").Want("result.status", "active")
}

func TestAnApprovalShowsItsInputsAboveTheQuestion(t *testing.T) {
	b := newBench(t)
	b.workflow("", `plan, unit: {exec: {command: [printf, 'drop table\nkeep index']}}`, "ask, inputs: [steps.plan.output], approval: {}")
	shown := []string{"steps.plan.output:\n", "    drop table\n    keep index\n", "Do ask."}

	terminal := b.StartOnTerminal("workflow", "run", "flow.md")
	b.WaitFor("the question", func() bool { return strings.Contains(terminal.Stdout(), "Approve?") })
	b.wantText(terminal.Stdout(), append(shown, "Approve?")...)
	terminal.Type("\n")
	terminal.Wait().WantExit(3)

	b.wantText(b.OK("workflow", "status", "flow.md", "--format", "text").Stdout, shown...)
	b.wantText(b.OK("workflow", "show", "flow.md", "--format", "text").Stdout, shown...)
	b.OK("workflow", "status", "flow.md").Want("workflow.steps.1.inputs", `{"steps.plan.output":"drop table\nkeep index"}`)
}

func TestOnlyAResumeRepeatsAStoppedStepThatBlocks(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			b := newBench(t)
			b.workflow("", "pay, "+blocking, "ask, needs: [], approval: {}", "tell, "+working)
			driver, id := b.startHolding("pay")
			driver.Signal(signal)
			driver.Wait().WantExit(128+int(signal)).Want("run.status", "blocked")
			b.release("pay")

			again := b.Run("workflow", "run", "flow.md", "--format", "text").WantExit(1)
			b.wantText(again.Stdout, id, "outcome is unknown", "workflow resume "+id)
			b.Run("workflow", "approve", id, "ask").WantExit(1).Want("run.status", "blocked")
			b.wantLedger("start pay, start tell, end tell")
			b.OK("workflow", "resume", id)
			b.wantLedger("start pay, start tell, end tell, start pay, end pay")
		})
	}
}

func TestARejectionStartsNothing(t *testing.T) {
	b := newBench(t)
	b.workflow("", "slow, "+working, "ask, needs: [], approval: {}")
	driver, id := b.startHolding("slow")
	driver.Signal(syscall.SIGINT)
	driver.Wait()
	b.release("slow")
	b.Run("workflow", "reject", id, "ask").WantExit(1).Want("run.status", "failed")
	b.wantLedger("start slow")
}
