//go:build linux

package e2e_test

import (
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/internal/pack/packtest"
	"akm/journal"
	"akm/test/e2e"
)

// inJournal calls use with the store, and then stops its host.
func (b bench) inJournal(use func(*journal.Journal) error) {
	b.t.Helper()
	j, err := journal.Open(b.t.Context(), journal.Options{Dir: b.Path(e2e.DataDir + "/journal"), Executable: e2e.Binary(b.t)})
	if err != nil {
		b.t.Fatal(err)
	}
	for _, err := range []error{use(j), j.StopHost(b.t.Context())} {
		if err != nil {
			b.t.Fatal(err)
		}
	}
}

// runByHand runs a task that prints a line, and returns its run and its log.
func (b bench) runByHand(task string) (run, log string) {
	b.Write("~/akm/tasks/"+task+".yml", "version: 4\nrun: echo hello\n")
	r := b.OK("task", "run", task)
	if log = r.Get("result.log"); !b.Exists(log) {
		b.t.Fatalf("no log from %s", r)
	}
	return r.Get("runId"), log
}

func TestPruneLeavesNothingOfARunButItsTombstone(t *testing.T) {
	b := newBench(t)
	orphaned, orphanedLog := b.runByHand("earlier")
	b.inJournal(func(j *journal.Journal) error {
		head, err := j.Last(t.Context(), orphaned)
		if err != nil {
			return err
		}
		return j.Prune(t.Context(), orphaned, head)
	})
	_, log := b.runByHand("later")
	b.workflow("", "a, "+working)
	b.OK("workflow", "run", "flow.md")
	foreignLog := b.Write("~/.cache/akm/tasks/logs/later/"+journal.NewID()+".log", "of another store")
	rowLog := b.Write("~/.local/state/akm/scheduler-logs/later.log", "hello")

	b.OK("journal", "prune", "--older-than", "0s").Want("runs.#", "2")
	if !b.Exists(orphanedLog) || !b.Exists(log) {
		t.Fatal("a preview deleted a log")
	}
	b.OK("journal", "prune", "--older-than", "1d", "--yes").Want("runs.#", "0")
	if b.Exists(orphanedLog) || !b.Exists(log) || !b.Exists(rowLog) {
		t.Fatal("want only the orphaned log gone")
	}
	b.OK("journal", "prune", "--older-than", "0s", "--yes").Want("runs.#", "2")
	if b.Exists(log) || b.Exists(rowLog) || !b.Exists(foreignLog) {
		t.Error("want only the other store's log left")
	}
	b.OK("journal", "backup", "all")
	zipped, err := gzip.NewReader(strings.NewReader(b.Read("all")))
	if err != nil {
		t.Fatal(err)
	}
	stored, err := io.ReadAll(zipped)
	if text := string(stored); err != nil || strings.Count(text, "akm.")-strings.Count(text, "akm.slot.store.") != 3 || strings.Count(text, `"pruned":true`) != 3 {
		t.Errorf("want three tombstones and the store's own row, got %v in %s", err, text)
	}
	if slots, _ := filepath.Glob(b.Path(e2e.DataDir + "/journal/receipts/*.slot")); len(slots) > 0 {
		t.Errorf("left %q", slots)
	}
	b.OK("workflow", "run", "flow.md")
}

func TestPrunedTextIsInNoFile(t *testing.T) {
	b := newBench(t)
	const text = "words-to-forget"
	filesWithText := func() (paths []string) {
		_ = filepath.WalkDir(b.Path("~/"), func(path string, _ fs.DirEntry, _ error) error { // It fails only if this does.
			if strings.Contains(packtest.Text(path), text) {
				paths = append(paths, path)
			}
			return nil
		})
		return paths
	}
	// It is in a param, a plan, a small output, a blob, a log, a task's log and a failure.
	b.workflow("params: {note: {type: string}}", "small, unit: {exec: {command: [echo, "+text+"]}}",
		"large, unit: {exec: {command: [sh, -c, 'yes "+text+" | head -n 5000']}}")
	b.OK("workflow", "run", "flow.md", "--note", text)
	task := b.Write("~/akm/tasks/fails.yml", "version: 4\nrun: echo "+text+" >&2; false\n")
	b.Run("task", "run", "fails").WantExit(1)
	b.remove("flow.md")
	b.remove(task)
	b.OK("journal", "stop")
	b.WaitUntilIdle()
	before := strings.Join(filesWithText(), " ")
	for _, place := range []string{".blk", ".parity", ".log"} {
		if !strings.Contains(before, place) {
			t.Errorf("no %s file has the text, only %s", place, before)
		}
	}
	b.OK("journal", "prune", "--older-than", "0s", "--yes").Want("runs.#", "2")
	if left := filesWithText(); len(left) > 0 {
		t.Errorf("the text is still in %q", left)
	}
}

func TestTheLogsOfHostAndWorkerDoNotGrowForEver(t *testing.T) {
	b := newBench(t)
	logs, long := []string{e2e.DataDir + "/journal/host.log", e2e.DataDir + "/journal/worker.log"}, strings.Repeat("a line\n", 2e5)
	for _, log := range logs {
		b.Write(log, long)
	}
	b.runByHand("any")
	for _, log := range logs {
		if b.Read(log+".1") != long || strings.Contains(b.Read(log), "a line") {
			t.Errorf("%s was not moved aside", log)
		}
	}
}

func TestScheduledRunsApplyTheRetention(t *testing.T) {
	b := newBench(t)
	old, log := b.runByHand("old")
	b.waitUntilOlderThanASecond()
	b.schedule("one", dailyAt(hoursAgo(3)), "run: echo one")
	b.startFiring("one").Wait().WantExit(0)
	b.WaitUntilIdle()
	b.OK("workflow", "status", old)

	b.OK("config", "set", "journal.retention", "1s")
	b.startFiring("one").Wait().WantExit(0)
	b.WaitUntilIdle()
	b.Run("workflow", "status", old).WantError(diag.RunNotFound)
	if b.wantFirings("old", ""); b.Exists(log) {
		t.Error("the log is left")
	}
}

func TestADetachedRetentionLeavesARepairToBeReported(t *testing.T) {
	b := newBench(t)
	b.OK("config", "set", "journal.retention", "90d")
	b.schedule("one", dailyAt(hoursAgo(3)), "run: echo one")
	b.runByHand("first")
	b.OK("journal", "stop")
	b.WaitUntilIdle()
	block := e2e.DataDir + "/journal/jetstream/$G/streams/AKM_RECORDS/msgs/1.blk"
	b.Write(block, strings.Replace(b.Read(block), "akm.record", "akm.rekord", 1))
	b.OK("task", "run", "one", "--bundle", "stash", "--scheduled", "--quiet")
	b.WaitUntilIdle()
	for _, want := range []int{1, 0} {
		if r := b.OK("workflow", "list"); strings.Count(r.Stderr, "repaired damage") != want {
			t.Errorf("want %d repairs in %s", want, r)
		}
	}
	b.OK("journal", "prune", "--scheduled").Want("notDue", "true")
}

func TestRetentionIsAppliedOnceAnHourAndAgainWhenItChanges(t *testing.T) {
	b := newBench(t)
	run, _ := b.runByHand("young")
	b.Run("journal", "prune", "--scheduled").WantError(diag.InvalidFlagValue)
	for _, age := range []string{"90d", "30d"} {
		b.OK("config", "set", "journal.retention", age)
		if r := b.OK("journal", "prune", "--scheduled"); strings.Contains(r.Stdout, "notDue") {
			t.Errorf("no pass in %s", r)
		}
		b.OK("journal", "prune", "--scheduled").Want("notDue", "true")
	}
	b.OK("workflow", "status", run)
}

func TestARetentionThatFailsIsAWarningOfHealthAndFailsNoRun(t *testing.T) {
	b := newBench(t)
	b.Write("~/.local/state/akm/scheduler-logs", "not a directory")
	b.OK("config", "set", "journal.retention", "90d")
	b.schedule("one", dailyAt(hoursAgo(3)), "run: echo one")
	b.startFiring("one").Wait().WantExit(0)
	b.WaitUntilIdle()
	wantProblem(t, b.Run("health").WantExit(4), "advisories.name=journal-retention", "scheduler-logs")
}

func TestServeAppliesTheRetentionAtStartAndLater(t *testing.T) {
	b := newBench(t)
	_, first := b.runByHand("first")
	b.waitUntilOlderThanASecond()
	b.OK("config", "set", "journal.retention", "1s")
	serve := b.startScheduler()
	b.waitForStderr(serve, "old runs deleted")
	if b.Exists(first) {
		t.Error("the log is left")
	}
	b.OK("config", "unset", "journal.retention")
	_, second := b.runByHand("second")
	b.OK("config", "set", "journal.retention", "1s")
	b.WaitFor("a later pass", func() bool { return !b.Exists(second) })
	stopScheduler(serve)
}

func TestPrunesAndABackupAtOnceAllSucceed(t *testing.T) {
	b := newBench(t)
	for range 8 {
		b.runByHand("many")
	}
	all := []*e2e.Running{b.Start("journal", "backup", "during")}
	for range 3 {
		all = append(all, b.Start("journal", "prune", "--older-than", "0s", "--yes"))
	}
	for _, command := range all {
		command.Wait().WantExit(0)
	}
	if logs, err := os.ReadDir(b.Path("~/.cache/akm/tasks/logs/many")); err != nil || len(logs) > 0 {
		t.Errorf("left %v, %v", logs, err)
	}
	b.WaitUntilIdle()
	b.OK("journal", "restore", "during", "--force")
	b.OK("journal", "verify")
}

func TestABackupOfADamagedRunFailsAndReplacesNothing(t *testing.T) {
	b := newBench(t)
	b.Damaged = true
	sound, _ := b.runByHand("sound")
	damaged, _ := b.runByHand("damaged")
	b.Write("good", "an older backup")
	b.OK("journal", "backup", "good")
	good := b.Read("good")
	b.inJournal(func(j *journal.Journal) error {
		// The index now names a record that the store does not have.
		entry, err := j.Entry(t.Context(), damaged)
		if err != nil {
			return err
		}
		entry.Head.Count++
		return j.PutEntry(t.Context(), entry)
	})
	for path, says := range map[string]string{"good": "was not replaced", "new": "what is left"} {
		r := b.Run("journal", "backup", path).WantError(diag.JournalDamaged).WantExit(1)
		if !strings.Contains(r.Stderr, damaged) || strings.Contains(r.Stderr, sound) || !strings.Contains(r.Stderr, says) {
			t.Errorf("want the damaged run and %q in %s", says, r)
		}
	}
	if b.Read("good") != good {
		t.Error("the good backup was replaced")
	}
	b.WaitUntilIdle()
	b.OK("journal", "restore", "new", "--force")
	b.OK("workflow", "replay", sound)
}
