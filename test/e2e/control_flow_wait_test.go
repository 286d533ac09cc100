//go:build linux

package e2e_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"akm/engine/view"
	"akm/internal/diag"
	"akm/test/e2e"
)

func TestASignalIsCheckedKeptIfEarlyAndDrivesTheRunOn(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	flow := writeFlow(s, "deploy", `
outputs: { got: { from: "format('{0} {1}', steps.built.output.version, steps.tested.output)" } }
steps:
  - { id: built, wait: { signal: built }, output: { type: object, required: [version], properties: { version: { type: string } } } }
  - { id: tested, wait: { signal: tested } }`)
	id := s.Run("workflow", "run", flow).WantExit(3).Want("run.next.0.action", "signal").Get("run.id")
	s.Run("workflow", "signal", id, "built", "--data", "1.4.0").WantExit(2).WantError(diag.InvalidFlagValue)
	s.Run("workflow", "signal", id, "built", "--data", "{}").WantError(diag.RunStateInvalid)
	s.Run("workflow", "signal", id, "bilt").WantError(diag.RunStateInvalid)
	s.Run("workflow", "signal", id, "tested", "--data", `"green"`).WantExit(3).Want("run.currentStepId", "built")
	s.OK("workflow", "signal", id, "built", "--data", `{"version": "1.4"}`).Want("run.outputs.got", "1.4 green")
	s.Run("workflow", "signal", id, "built", "--data", `{"version": "1.5"}`).WantError(diag.RunStateInvalid)
}

func TestASignalAfterItsTimeoutFailsTheStep(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	started := s.Run("workflow", "run", writeFlow(s, "late", "\nsteps: [{ id: go, wait: { signal: go, timeout: 1s } }]")).WantExit(3)
	deadline := waitingUntil(t, started)
	s.WaitFor("the timeout", func() bool { return time.Since(deadline) > 10*time.Millisecond })
	s.Run("workflow", "signal", started.Get("run.id"), "go").WantExit(1).Want("workflow.steps.0.failureReason", "timeout")
}

func TestATaskThatWaitsForASignalExitsWith3UnlessItIsAFiring(t *testing.T) {
	b := newBench(t)
	b.Write("~/akm/workflows/flow.md", "---\nsteps: [{ id: go, wait: { signal: go } }]\n---\n")
	b.schedule("a", dailyAt(hoursAgo(3)), "uses: workflows/flow")
	b.startFiring("a").Wait().WantExit(0).Want("result.status", "active")
	b.Run("task", "run", "a").WantExit(3)
}

func waitingUntil(t *testing.T, r e2e.Result) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, r.Get("run.waitingUntil"))
	if err != nil {
		t.Fatal(err)
	}
	return at
}

func TestAResumeKeepsTheDeadlineOfATimedWait(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	flow := writeFlow(s, "nap", "\nsteps: [{ id: nap, wait: { for: 1h } }]")
	deadline := func(args ...string) string {
		run := s.Start(args...)
		var status e2e.Result
		s.WaitFor("the wait", func() bool {
			status = s.Run("workflow", "status", flow)
			return strings.Contains(status.Stdout, `"waitingUntil"`) && status.Get("run.activity") == "waiting"
		})
		run.Signal(syscall.SIGINT)
		run.Wait().WantExit(130)
		return status.Get("run.waitingUntil")
	}
	if first, second := deadline("workflow", "run", flow), deadline("workflow", "resume", flow); first != second {
		t.Errorf("the deadline moved from %s to %s", first, second)
	}
}

func TestServeParksATimedWaitAndWakesItAfterARestart(t *testing.T) {
	b := newBench(t)
	flow := writeFlow(b.Sandbox, "nap", `
steps:
  - { id: nap, wait: { for: 11s } }
  - { id: after, unit: { exec: { command: [echo, awake] } } }`, "after")
	serve := b.startScheduler()
	id := b.OK("workflow", "run", flow, "--detach").Get("run.id")
	b.waitForStderr(serve, "run waits")
	stopScheduler(serve)
	deadline := waitingUntil(t, b.OK("workflow", "status", id).Want("run.activity", "waiting").Want("run.stoppedBy", string(view.ByWait)))

	serve = b.startScheduler()
	logs := b.Start("workflow", "logs", id, "--follow")
	b.OK("workflow", "watch", id).Want("run.status", "completed")
	if early := time.Until(deadline); early > 0 {
		t.Errorf("the run ended %v early", early)
	}
	b.wantText(logs.Wait().WantExit(0).Stdout, "awake")
	stopScheduler(serve)
}

func TestAParkedFiringIsStillLive(t *testing.T) {
	b := newBench(t)
	b.Write("~/akm/workflows/flow.md", "---\nsteps: [{ id: nap, wait: { for: 1h } }]\n---\n")
	cron := dailyAt(hoursAgo(4))
	b.schedule("a", cron, "uses: workflows/flow")
	b.servedUntil(hoursAgo(5), cron, "a")
	serve := b.startScheduler()
	b.waitForStderr(serve, "run waits")
	b.schedule("a", dailyAt(hoursAgo(3)), "uses: workflows/flow")
	b.startFiring("a").Wait().WantExit(0)
	b.wantFirings("a", "active wait, skipped overlap")
	stopScheduler(serve)
	if log := serve.Stderr(); strings.Contains(log, "run stopped") {
		t.Errorf("serve took the run for ended:\n%s", log)
	}
}

func TestASecondCtrlCStopsTheHandlers(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	flow := writeFlow(s, "slow", `
steps:
  - { id: slow, unit: { exec: { command: [sh, -c, 'touch begun; exec sleep 600'] } } }
  - { id: undo, if: cancelled(), unit: { exec: { command: [sh, -c, 'touch undoing; exec sleep 600'] } } }
  - { id: tidy, if: always(), unit: { exec: { command: [touch, tidied] } } }`, "slow", "undo", "tidy")
	run := s.Start("workflow", "run", flow)
	s.WaitForFile("begun")
	run.Signal(syscall.SIGINT)
	s.WaitForFile("undoing")
	run.Signal(syscall.SIGINT)
	run.Wait().WantExit(130).Want("run.stoppedBy", string(view.ByInterrupt))
	if s.WaitUntilIdle(); s.Exists("tidied") {
		t.Error("a handler began after the second Ctrl-C")
	}
}
