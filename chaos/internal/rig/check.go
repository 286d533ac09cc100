package rig

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"akm/internal/diag"
)

// collect reads the journal of a run that has just completed, before prune can take it.
func (run *Run) collect() {
	r, id := run.rig, run.ID()
	locks, _ := filepath.Glob(r.Path("locks/" + id + " *"))
	for _, path := range locks {
		if locked(path) {
			r.Violate(NothingLeft, "the run has completed, and a process of %s lives", filepath.Base(path))
		}
	}
	var o *outcome
	for _, verb := range []string{"replay", "export"} {
		if o = r.query("workflow", verb, id); o.exit != 0 {
			if o.code != diag.RunNotFound {
				r.Violate(Replays, "%s", o)
			}
			return
		}
	}
	var err error
	if run.history, err = readHistory(&o.stdout); err != nil {
		r.Violate(Replays, "the export of run %s: %v", id, err)
	} else if run.flow.Workspace {
		run.history.outputs["the tree"] = r.git("rev-parse", run.history.commit+"^{tree}")
	}
}

func locked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
}

// Check waits for every run, and returns what was violated. No process of the
// sandbox is alive afterwards, so the caller first ends any that it started.
func (r *Rig) Check() []Violation {
	r.tb.Helper()
	for _, run := range r.allRuns() {
		run.Wait()
	}
	r.background.Wait()
	r.checkLeftovers()
	r.checkDaemons()

	byRun, excused := map[string][]entry{}, map[int]bool{}
	for _, e := range r.ledger() {
		byRun[e.run] = append(byRun[e.run], e)
		switch e.kind {
		case killed:
			excused[e.n] = true
		case overlapped:
			r.Violate(NoOverlap, "attempt %d of %s in run %s began while an earlier one had a process", e.n, e.name, e.run)
		case pruned:
			if e.name != "completed" && e.name != "failed" {
				r.Violate(NothingLost, "run %s was pruned while %s", e.run, e.name)
			}
		}
	}
	delete(byRun, none)
	for _, run := range r.allRuns() {
		if id := run.learn(""); run.history != nil {
			run.checkLedger(byRun[id])
			run.checkAttempts(excused)
			run.checkTurns(byRun[id])
			run.checkOutputs()
			delete(byRun, id)
		}
	}
	for id, entries := range byRun {
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.kind == pruned }) {
			r.Violate(NothingLost, "run %s is in the ledger, and was neither completed nor pruned", id)
		}
	}
	return r.violations
}

// checkLedger holds the journal to what the steps, the model and the crash points saw.
func (run *Run) checkLedger(entries []entry) {
	r, h := run.rig, run.history
	starts, ends, calls := map[int]int{}, map[int]bool{}, map[string]int{}
	for _, e := range entries {
		switch a := h.attempts[e.n]; e.kind {
		case appended:
			if e.n > len(h.hashes) || h.hashes[e.n-1] != e.name {
				r.Violate(NothingLost, "record %d of run %s was acknowledged, and is gone or changed", e.n, run.id)
			}
		case delivered:
			if a == nil || !a.ended {
				r.Violate(NothingLost, "the result of attempt %d of run %s was acknowledged, and is not in the journal", e.n, run.id)
			}
		case started:
			if a == nil || a.unit != e.name || a.worker == 0 || a.unstarted {
				r.Violate(NothingLost, "attempt %d of %s in run %s ran, and the journal has %+v", e.n, e.name, run.id, a)
			}
			if starts[e.n]++; starts[e.n] > 1 {
				r.Violate(NoRepeat, "attempt %d of run %s ran twice", e.n, run.id)
			}
		case ended:
			ends[e.n] = true
		case called:
			calls[e.name]++
		}
	}
	for unit, attempts := range h.units {
		claims := 0
		for _, a := range attempts {
			if a.worker != 0 && !a.unstarted {
				claims++
			}
			if judge := strings.Contains(unit, ":gate"); a.succeeded() && !ends[a.n] && calls[unit] == 0 && !judge {
				r.Violate(NothingLost, "attempt %d of run %s succeeded, and never reached its end", a.n, run.id)
			}
		}
		if calls[unit] > claims {
			r.Violate(NoRepeat, "%s of run %s called the model %d times in %d attempts", unit, run.id, calls[unit], claims)
		}
	}
}

// checkAttempts asks for the reason of every attempt that is not its unit's first.
func (run *Run) checkAttempts(excused map[int]bool) {
	r := run.rig
	for unit, attempts := range run.history.units {
		for i, next := range attempts[1:] {
			switch a := attempts[i]; {
			case a.succeeded():
				r.Violate(NoRepeat, "%s of run %s succeeded in attempt %d, and has attempt %d", unit, run.id, a.n, next.n)
			case a.lost && !excused[a.worker]:
				r.Violate(NoRepeat, "%s of run %s lost attempt %d, though nothing killed its worker", unit, run.id, a.n)
			case a.interrupted() && run.flow.blocks(a.step) && a.reopenings == next.reopenings:
				r.Violate(BlockHolds, "%s of run %s was interrupted in attempt %d, and has attempt %d unasked", unit, run.id, a.n, next.n)
			}
		}
	}
}

// checkTurns has each agent go on from the turn that it was in, if its conversation was journaled.
func (run *Run) checkTurns(entries []entry) {
	last := map[string]entry{}
	for _, e := range entries {
		if !strings.HasPrefix(e.kind, turned) {
			continue
		}
		if before, ok := last[e.name]; ok && e.kind < before.kind && run.history.attempts[before.n].conversed {
			run.rig.Violate(OneTurn, "%s of run %s went from %s in attempt %d back to %s in attempt %d", e.name, run.id, before.kind, before.n, e.kind, e.n)
		}
		last[e.name] = e
	}
}

func (run *Run) checkOutputs() {
	if run.history.status != "completed" {
		run.rig.Violate(NothingLost, "run %s was said to be done, and its journal ends %s", run.id, run.history.status)
	}
	want := undisturbed(run.rig.tb, run.rig.allRuns())[run.flow.String()]
	if got := run.history.outputs; !maps.Equal(got, want) {
		run.rig.Violate(SameOutputs, "run %s has\n%.200v\nwant\n%.200v", run.id, got, want)
	}
}

// references has the steps' outputs in an undisturbed run, by the flow's text.
var references = struct {
	sync.Mutex
	outputs map[string]map[string]string
}{outputs: map[string]map[string]string{}}

// undisturbed runs the flows that have no reference yet, in a rig of their own.
func undisturbed(tb testing.TB, runs []*Run) map[string]map[string]string {
	references.Lock()
	defer references.Unlock()
	runs = slices.DeleteFunc(runs, func(run *Run) bool { return run.history == nil || references.outputs[run.flow.String()] != nil })
	if len(runs) > 0 {
		calm := New(tb)
		calm.Write("hurry", "")
		for _, run := range runs {
			calm.Start(run.flow)
		}
		for _, run := range calm.allRuns() {
			if run.Wait(); run.history == nil {
				tb.Fatalf("an undisturbed run failed: %v", calm.violations)
			}
			references.outputs[run.flow.String()] = run.history.outputs
		}
	}
	return maps.Clone(references.outputs)
}
