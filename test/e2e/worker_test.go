package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

const queued = "unit: {queue: gpu, exec: {command: [work]}}"

func (b bench) worker(args ...string) *e2e.Running {
	w := b.Start(append([]string{"worker", "--queue", "gpu"}, args...)...)
	b.waitForStderr(w, "worker started")
	return w
}

func TestAUnitWaitsInPlainSightUntilItsQueueHasAWorker(t *testing.T) {
	b := newBench(t)
	b.workflow("", "here, "+working, "there, "+queued)
	driver := b.Start("workflow", "run", "flow.md")
	b.waitForStderr(driver, "akm worker --queue gpu")
	id := b.onlyRun()
	b.OK("workflow", "status", id).Want("run.activity", "waiting").Want("workflow.steps.id=there.waitingForQueue", "gpu")
	wantProblem(t, b.Run("health", "--no-probe").WantExit(4), "advisories.name=workers", "akm worker --queue gpu")

	b.Write("root/keep", "")
	b.Write(e2e.ConfigFile, "{ not json")
	w := b.worker("--root", "root")
	driver.Wait().WantExit(0)
	b.wantLedger("start here, end here")
	if got := b.Read("root/ledger"); got != "start there\nend there\n" {
		t.Errorf("in the worker's root: %q", got)
	}
	b.remove(e2e.ConfigFile)
	b.OK("health", "--no-probe").Want("workers.#", "1").Want("workers.0.queue", "gpu").Want("workers.0.pid", fmt.Sprint(w.PID()))
	b.Kill(w.PID())
	b.OK("health", "--no-probe").Want("workers", "[]")
}

func TestOneSignalDrainsAWorkerAndASecondStopsItsSteps(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+queued, "b, "+queued)
	b.Write("hold-b", "")
	first := b.worker()
	driver, id := b.startHolding("a")
	first.Signal(syscall.SIGTERM)
	b.WaitFor("the worker to show as draining", func() bool { return b.Run("health", "--no-probe").Get("workers.0.draining") == "true" })
	b.release("a")
	first.Wait().WantExit(0)
	b.OK("workflow", "status", id).Want("workflow.steps.id=b.waitingForQueue", "gpu")

	second := b.worker()
	b.WaitForFile("holding-b")
	second.Signal(syscall.SIGTERM)
	b.waitForStderr(second, "draining")
	second.Signal(syscall.SIGTERM)
	second.Wait().WantExit(143)
	if left := b.stepProcesses(); len(left) > 0 {
		t.Errorf("the worker left %v", left)
	}
	b.release("b")
	b.worker()
	driver.Wait().WantExit(0)
	b.wantLedger("start a, end a, start b, start b, end b")
}

func TestAWorkerKeepsToItsConcurrency(t *testing.T) {
	b := newBench(t)
	b.Program("alone", "#!/bin/sh\nmkdir turn && sleep 0.05 && rmdir turn\n")
	b.workflow("", "list, output: {type: array}, unit: {exec: {command: [echo, '[1,2,3,4]']}}",
		"each, map: {over: steps.list.output, concurrency: 4, unit: {queue: gpu, exec: {command: [alone]}}}")
	b.worker("--concurrency", "1")
	b.OK("workflow", "run", "flow.md").Want("run.status", "completed")
}

func TestAWorkerReleasesOnlyWhatItsOperatorLists(t *testing.T) {
	b := newBench(t)
	server := b.model(func(mockmodel.Request) mockmodel.Reply { return mockmodel.Reply{Text: "hello"} })
	b.Setenv("LISTED_A", "a")
	b.Setenv("UNLISTED", "b")
	b.Write("env/lab.env", "LAB=${secret:key}\n")
	b.Write("secrets/key", "a-long-lab-key\n")
	b.workflow("",
		`vars, unit: {queue: gpu, exec: {command: [sh, -c, 'echo "$LISTED_A,$UNLISTED"'], pass_env: [LISTED_A, UNLISTED]}}`,
		`asset, unit: {queue: gpu, env: [env/lab], exec: {command: [sh, -c, 'echo ${#LAB}']}}`,
		"ask, unit: {queue: gpu}")
	var id string
	for _, round := range []struct {
		allow        []string
		step, remedy string
	}{
		{[]string{"--allow-env", "LISTED_*"}, "asset", "does not release " + b.Path("env/lab.env")},
		{[]string{"--allow-path", "env"}, "asset", "does not release " + b.Path("secrets/key")},
		{[]string{"--allow-path", "env", "--allow-path", "secrets/key"}, "ask", "--allow-env MOCK_CREDENTIAL"},
	} {
		w := b.worker(round.allow...)
		if id == "" {
			id = b.Run("workflow", "run", "flow.md").WantExit(1).Get("run.id")
			b.waitForStderr(w, "--allow-env UNLISTED")
		} else {
			b.Run("workflow", "resume", id).WantExit(1)
		}
		if notes := b.OK("workflow", "status", id).Get("workflow.steps.id=" + round.step + ".notes"); !strings.Contains(notes, round.remedy) {
			t.Errorf("with %v: %s", round.allow, notes)
		}
		w.Signal(syscall.SIGTERM)
		w.Wait()
	}
	b.worker("--allow-env", "MOCK_CREDENTIAL")
	b.OK("workflow", "resume", id).Want("workflow.steps.0.evidence.output", "a,").Want("workflow.steps.1.evidence.output", "14")
	if n := len(server.Requests()); n != 1 {
		t.Errorf("the model got %d requests", n)
	}
}

func TestAWorkerRefusesBadFlagsBeforeItStarts(t *testing.T) {
	b := newBench(t)
	b.Setenv("AKM_JOURNAL_REPLICAS", "3")
	for _, flags := range [][]string{
		{"--queue", "a b"}, {"--concurrency", "0"}, {"--root", "missing"}, {"--allow-path", "missing"},
		{"--allow-env", "UNSET"}, {"--allow-env", "KEY=hunter2"}, {"--allow-env", "AKM_JOURNAL_REPLICAS"}, {"--listen", "7434"},
	} {
		r := b.Run(slices.Insert(flags, 0, "worker")...).WantError(diag.InvalidFlagValue)
		if !strings.Contains(r.Stderr, flags[0]) || strings.Contains(r.Stderr, "hunter2") {
			t.Errorf("%s", r)
		}
	}
}
