package e2e_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

const blocking = "unit: {exec: {command: [work]}, on_interrupt: block}"

func TestARestoredStoreStartsNothingByItself(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working, "pay, "+blocking, "c, "+working)
	serve := b.Start("serve")
	b.Write("hold-a", "")
	id := b.OK("workflow", "run", "flow.md", "--detach").Get("run.id")
	b.WaitForFile("holding-a")
	b.OK("journal", "backup", "early.backup")
	b.release("a")
	b.OK("workflow", "watch", id)
	serve.Signal(syscall.SIGTERM)
	serve.Wait()
	b.WaitUntilIdle()
	b.remove("ledger")

	b.OK("journal", "restore", "early.backup", "--force")
	serve = b.Start("serve")
	b.waitForStderr(serve, "waits for `akm workflow resume`")
	b.Run("workflow", "run", "flow.md").WantError(diag.RunStateInvalid)
	b.wantLedger("")

	b.Run("workflow", "resume", id).WantExit(1).Want("run.status", "blocked").Want("workflow.steps.id=pay.failureReason", "interrupted")
	b.wantLedger("start a, end a")
	b.OK("workflow", "resume", id).Want("run.status", "completed")
	b.wantLedger("start a, end a, start pay, end pay, start c, end c")

	// A run that began after the restore is served as usual.
	b.OK("workflow", "watch", b.OK("workflow", "run", "flow.md", "--detach").Get("run.id")).Want("run.status", "completed")
	serve.Signal(syscall.SIGTERM)
	serve.Wait()
}

func TestACopyOfAStoreLeavesTheOriginalsStepAlone(t *testing.T) {
	for name, duplicate := range map[string]func(b bench, to string){
		"restored": func(b bench, to string) {
			b.OK("journal", "backup", "live.backup")
			b.Setenv("AKM_DATA_DIR", to)
			b.OK("journal", "restore", "live.backup")
		},
		"copied": func(b bench, to string) {
			if err := os.CopyFS(to, os.DirFS(b.Path(e2e.DataDir))); err != nil {
				b.t.Fatal(err)
			}
			b.Setenv("AKM_DATA_DIR", to)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.workflow("", "pay, "+blocking)
			driver, id := b.startHolding("pay")
			live := b.stepProcesses()
			duplicate(b, b.Path("~/copy"))

			b.Run("workflow", "resume", id).WantExit(1).Want("run.status", "blocked")
			b.OK("workflow", "cancel", id)
			if now := b.stepProcesses(); slices.ContainsFunc(live, func(pid int) bool { return !slices.Contains(now, pid) }) {
				t.Errorf("of the step's processes %v, only %v are left", live, now)
			}
			b.release("pay")
			driver.Wait().WantExit(0)
			b.wantLedger("start pay, end pay")
			if timeline := b.OK("workflow", "show", id).Stdout; !strings.Contains(timeline, "runRestored") {
				t.Errorf("the copy's history does not say where it came from:\n%s", timeline)
			}
		})
	}
}

func TestAStoreThatWasOnlyMovedIsNoCopy(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working, "pay, "+blocking)
	b.OK("workflow", "run", "flow.md", "--max-steps", "1")
	b.WaitUntilIdle()
	if err := os.Rename(b.Path(e2e.DataDir), b.Path("~/moved")); err != nil {
		t.Fatal(err)
	}
	b.Setenv("AKM_DATA_DIR", b.Path("~/moved"))
	b.OK("workflow", "run", "flow.md").Want("run.status", "completed").Want("resumed", "true")
}
