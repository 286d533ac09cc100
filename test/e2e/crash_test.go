package e2e_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"akm/internal/diag"
	"akm/internal/pack/packtest"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

const once = "start a, end a, start b, end b, start c, end c"

func TestResumeAfterEveryProcessDiedUsesTheFrozenPromptAndModel(t *testing.T) {
	b := newBench(t)
	never := make(chan struct{})
	server := b.model(func(r mockmodel.Request) mockmodel.Reply {
		if r.Index == 1 {
			return mockmodel.Reply{Stall: never}
		}
		return mockmodel.Reply{Text: fmt.Sprint("reply ", r.Index)}
	})
	b.Write(e2e.ModelsFile, `{"version": 1, "aliases": {"careful": {"mock": "exact-7"}}}`)
	b.Write("~/akm/workflows/flow.md", markdown("defaults: {model: careful}", "a", "b, inputs: [steps.a.output]", "c"))
	driver := b.Start("workflow", "run", "workflows/flow")
	b.WaitFor("step b's request", func() bool { return len(server.Requests()) == 2 })
	id := b.onlyRun()

	b.crash(driver)
	b.remove("~/akm")
	b.Write(e2e.ConfigFile, "{ not json")
	b.Write(e2e.ModelsFile, "nor this")
	b.OK("workflow", "status", id).Want("run.status", "active").Want("run.activity", "interrupted").Want("run.currentStepId", "b")
	b.OK("workflow", "resume", id[:12]).Want("done", "true").Want("resumed", "true").Want("stepsProcessed", "2").
		Want("workflow.steps.0.evidence.output", "reply 0").Want("workflow.steps.1.evidence.output", "reply 2")

	requests := server.Requests()
	if len(requests) != 4 || string(requests[2].Body) != string(requests[1].Body) || requests[3].Model != "exact-7" {
		t.Errorf("%d requests; interrupted:\n%s\nrepeated:\n%s", len(requests), requests[1].Body, requests[2].Body)
	}
	b.OK("workflow", "resume", id).Want("done", "true").Want("stepsProcessed", "0")
}

func TestALostStepsProcessesAreGoneBeforeItRunsAgain(t *testing.T) {
	b := newBench(t)
	driver, id := b.threeSteps()
	b.crash(driver)
	leftovers := b.stepProcesses()
	b.remove("holding-b")

	resumed := b.Start("workflow", "resume", id)
	b.WaitForFile("holding-b")
	if len(leftovers) == 0 || slices.ContainsFunc(b.stepProcesses(), func(pid int) bool { return slices.Contains(leftovers, pid) }) {
		t.Errorf("the crash left %v, and now there are %v", leftovers, b.stepProcesses())
	}
	b.release("b")
	resumed.Wait().WantExit(0)
	b.wantLedger("start a, end a, start b, start b, end b, start c, end c")
}

func TestOnInterruptBlockWaitsForASecondResume(t *testing.T) {
	b := newBench(t)
	b.workflow("", "deploy, unit: {exec: {command: [work]}, on_interrupt: block}")
	driver, id := b.startHolding("deploy")
	b.crash(driver)

	b.Run("workflow", "resume", id).WantExit(1).Want("run.status", "blocked").Want("workflow.steps.0.failureReason", "interrupted")
	b.wantLedger("start deploy")
	b.release("deploy")
	b.OK("workflow", "resume", id)
	b.wantLedger("start deploy, start deploy, end deploy")
}

func TestAStepOutlivesItsDriver(t *testing.T) {
	// Under nohup, akm would inherit an ignored SIGHUP. One that is handled is not inherited.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	t.Cleanup(func() { signal.Stop(hangups) })
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGHUP} {
		t.Run(signal.String()+", and resume re-attaches", func(t *testing.T) {
			b := newBench(t)
			driver, id := b.threeSteps()
			driver.Signal(signal)
			driver.Wait()
			resumed := b.Start("workflow", "resume", id)
			b.waitForStderr(resumed, "resumed")
			b.OK("workflow", "status", id, "--units").Want("run.activity", "running").Want("units.1.status", "running")
			b.release("b")
			resumed.Wait().WantExit(0).Want("workflow.steps.1.evidence.output", "output of b")
			b.wantLedger(once)
		})
		t.Run(signal.String()+", and resume collects the result", func(t *testing.T) {
			b := newBench(t)
			driver, id := b.threeSteps()
			driver.Signal(signal)
			driver.Wait()
			b.release("b")
			b.WaitUntilIdle()
			b.wantLedger("start a, end a, start b, end b")
			b.OK("workflow", "resume", id).Want("workflow.steps.1.evidence.output", "output of b")
			b.wantLedger(once)
		})
	}
}

func TestAnOrphanedWorkerStillEnforcesTheTimeout(t *testing.T) {
	b := newBench(t)
	b.workflow("", "slow, unit: {exec: {command: [work]}, timeout: 2s}")
	b.Write("hold-slow", "")
	driver := b.Start("workflow", "run", "flow.md")
	b.WaitForFile("ledger")
	b.Kill(driver.PID())
	b.WaitUntilIdle()
	b.Run("workflow", "run", b.onlyRun()).WantExit(1).Want("run.status", "failed")
	b.OK("workflow", "status", "flow.md", "--units").Want("units.0.failureReason", "timeout").Want("units.0.attempts", "1")
}

func TestARunCarriesOnWhenItsHostOrWorkerIsKilled(t *testing.T) {
	t.Run("host", func(t *testing.T) {
		b := newBench(t)
		driver, _ := b.threeSteps()
		b.Kill(b.PIDs(e2e.Host)...)
		b.release("b")
		driver.Wait().WantExit(0).Want("run.status", "completed")
		b.wantLedger(once)
	})
	t.Run("worker", func(t *testing.T) {
		b := newBench(t)
		driver, _ := b.threeSteps()
		b.remove("holding-b")
		b.Kill(b.PIDs(e2e.Worker)...)
		b.WaitForFile("holding-b")
		b.release("b")
		driver.Wait().WantExit(0)
		b.wantLedger("start a, end a, start b, start b, end b, start c, end c")
	})
}

func TestALiveRunHasOneOwner(t *testing.T) {
	b := newBench(t)
	driver, id := b.threeSteps()
	first, second := b.Start("workflow", "resume", id), b.Start("workflow", "run", "flow.md")
	first.Wait().WantError(diag.RunLeaseHeld)
	second.Wait().WantError(diag.RunLeaseHeld)
	b.OK("workflow", "run", "flow.md", "--skip-if-locked").Want("skipped.reason", "lock-held")

	driver.Signal(syscall.SIGSTOP)
	b.OK("workflow", "status", id).Want("run.activity", "running")
	b.Run("workflow", "resume", id).WantError(diag.RunLeaseHeld)
	driver.Signal(syscall.SIGCONT)
	b.release("b")
	driver.Wait().WantExit(0)
	b.wantLedger(once)
}

func TestForceTakesARunFromASuspendedDriverWithoutRepeatingItsStep(t *testing.T) {
	b := newBench(t)
	driver, id := b.threeSteps()
	driver.Signal(syscall.SIGSTOP)
	forced := b.Start("workflow", "resume", id, "--force")
	b.waitForStderr(forced, "resumed")
	b.release("b")
	forced.Wait().WantExit(0)
	driver.Signal(syscall.SIGCONT)
	driver.Wait().WantExit(75)
	b.wantLedger(once)
}

func TestTwentyRunsStartAtOnceOnAnEmptyDataDirectory(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working, "b, "+working)
	var drivers []*e2e.Running
	for range 20 {
		drivers = append(drivers, b.Start("workflow", "run", "flow.md", "--new"))
	}
	for _, driver := range drivers {
		driver.Wait().WantExit(0).Want("done", "true")
	}
	b.OK("workflow", "list").Want("runs.#", "20")
	if n := strings.Count(b.ledger(), "start"); n != 40 {
		t.Errorf("%d steps started", n)
	}
}

func TestRacingStartsMakeOneRun(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working)
	b.Write("hold-a", "")
	var drivers []*e2e.Running
	for range 6 {
		drivers = append(drivers, b.Start("workflow", "run", "flow.md"))
	}
	b.WaitFor("five to give up", func() bool { return len(b.PIDs("workflow")) == 1 && b.Exists("holding-a") })
	b.release("a")
	exits := map[int]int{}
	for _, driver := range drivers {
		exits[driver.Wait().Exit]++
	}
	if exits[0] != 1 || exits[75] != 5 {
		t.Errorf("exit statuses: %v", exits)
	}
	b.wantLedger("start a, end a")
}

func TestAStopLeavesNoProcessAndAResumableRun(t *testing.T) {
	signal := func(s syscall.Signal) func(bench, *e2e.Running, string) {
		return func(_ bench, driver *e2e.Running, _ string) { driver.Signal(s); driver.Wait() }
	}
	command := func(name string) func(bench, *e2e.Running, string) {
		return func(b bench, _ *e2e.Running, id string) { b.OK("workflow", name, id).Want("run.status", "failed") }
	}
	for name, c := range map[string]struct {
		stop   func(bench, *e2e.Running, string)
		exit   int
		status string
	}{
		"SIGINT":  {signal(syscall.SIGINT), 130, "active"},
		"SIGTERM": {signal(syscall.SIGTERM), 143, "active"},
		"cancel":  {command("cancel"), 1, "failed"},
		"abandon": {command("abandon"), 1, "failed"},
		"cancel with no driver": {func(b bench, driver *e2e.Running, id string) {
			b.Kill(driver.PID())
			command("cancel")(b, driver, id)
		}, -9, "failed"},
		"cancel after a crash": {func(b bench, driver *e2e.Running, id string) {
			b.crash(driver)
			command("cancel")(b, driver, id)
		}, -9, "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			driver, id := b.threeSteps()
			c.stop(b, driver, id)
			if left := b.stepProcesses(); len(left) > 0 {
				t.Errorf("processes %v are left", left)
			}
			driver.Wait().WantExit(c.exit)
			b.WaitUntilIdle()
			b.OK("workflow", "status", id).Want("run.status", c.status)
			b.release("b")
			b.OK("workflow", "resume", id).Want("done", "true")
			b.wantLedger("start a, end a, start b, start b, end b, start c, end c")
		})
	}
}

func TestCtrlCOnATerminalSaysHowToGoOn(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working, "b, "+working)
	b.Write("hold-b", "")
	driver := b.StartOnTerminal("workflow", "run", "flow.md")
	b.WaitForFile("holding-b")
	driver.Type("\x03")
	screen := driver.Wait().WantExit(130).Stdout
	for _, want := range []string{"✓", "interrupted at step b", "akm workflow resume " + b.onlyRun()} {
		if !strings.Contains(screen, want) {
			t.Errorf("no %q in:\n%s", want, screen)
		}
	}
}

func TestARunTimeoutLeavesTheRunActive(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working)
	b.Write("hold-a", "")
	b.Run("workflow", "run", "flow.md", "--timeout", "300ms").WantExit(1).Want("timedOut", "true").Want("run.status", "active")
	b.release("a")
	b.OK("workflow", "run", "flow.md").Want("resumed", "true").Want("done", "true")
}

func TestARebuiltBinaryResumes(t *testing.T) {
	b := newBench(t)
	driver, id := b.threeSteps()
	b.crash(driver)
	binary, err := os.ReadFile(e2e.Binary(t))
	if err != nil {
		t.Fatal(err)
	}
	resume := b.Command("workflow", "resume", id)
	resume.Path = b.Program("akm-next", string(binary)+"another build")
	b.release("b")
	b.StartCommand(resume).Wait().WantExit(0).Want("done", "true")
}

func TestAnAPIKeyIsInNoStoredFileAndNoOutput(t *testing.T) {
	b := newBench(t)
	server := b.model(func(r mockmodel.Request) mockmodel.Reply {
		echo := mockmodel.Reply{Text: "you sent " + r.Header.Get("Authorization")}
		if r.Index > 0 {
			echo.Status = 401
		}
		return echo
	})
	b.Program("leak", "#!/bin/sh\nprintf %.9s $MOCK_CREDENTIAL; sleep 0.2; echo ${MOCK_CREDENTIAL#?????????}; echo $MOCK_CREDENTIAL >&2")
	b.workflow("", "echo", "leak, unit: {exec: {command: [leak], pass_env: [MOCK_CREDENTIAL]}}", "refused")

	seen := []e2e.Result{b.Run("workflow", "run", "flow.md", "--verbose").WantExit(1)}
	seen = append(seen, b.OK("workflow", "status", "flow.md", "--units").Want("units.2.failureReason", "auth_failed"),
		b.OK("workflow", "plan", "flow.md", "--show-request"))
	if got := server.Requests()[0].Header.Get("Authorization"); got != "Bearer "+apiKey {
		t.Fatalf("the model got %q", got)
	}
	for _, result := range seen {
		if strings.Contains(result.Stdout+result.Stderr, apiKey[:12]) {
			t.Errorf("the key is in:\n%s", result)
		}
	}
	b.WaitUntilIdle()
	var stored strings.Builder
	err := filepath.WalkDir(b.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			stored.WriteString(packtest.Text(path))
		}
		return err
	})
	if err != nil || strings.Contains(stored.String(), apiKey[9:]) || !strings.Contains(stored.String(), "you sent") {
		t.Errorf("the store must hold the reply, and not the key (%v)", err)
	}
}
