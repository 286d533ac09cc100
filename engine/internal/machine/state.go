package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"akm/ir"
)

// State is a run as its events so far describe it. Only Apply changes it.
type State struct {
	RunStarted
	Status               Status
	CreatedAt, UpdatedAt int64
	// Usage is that of the attempts that have closed.
	Usage ir.Usage
	// Budget is the plan's, as amended.
	Budget ir.Budget

	Epoch uint64
	// Driver holds the epoch. It is nil once the epoch has ended with Stopped.
	Driver  *DriverStarted
	Stopped *RunStopped
	// Stopping is the cause of a stop that was requested and is not yet complete.
	Stopping Cause
	// Epochs[n-1] is epoch n.
	Epochs []Epoch
	// Executed lists the steps that this epoch finished, skips aside.
	Executed []*Step

	Steps []*Step
	// Units are in the order in which they began, judges and earlier loops included.
	Units []*Unit
	// Attempts[n-1] is attempt n.
	Attempts []*Attempt

	byPath map[string]*Step
	open   map[int]*Attempt
	// perEngine counts open attempts by engine name.
	perEngine map[string]int
	// spent counts attempts against the budget.
	spent int
	// streaming counts the open attempts that have reported usage.
	streaming int
	// dearest has the most that an attempt of each unit has cost, and under nil that of any.
	dearest map[*ir.Unit]amount
	// copied counts the attempts that began before the last restore.
	copied int
	agenda agenda
}

// Epoch is the time in which one driver holds the run.
type Epoch struct {
	// LastAt is the time of its last record.
	StartedAt, LastAt int64
	// Stopped is nil if it goes on, or its driver was lost.
	Stopped *RunStopped
}

// Step returns the step with this path, or nil.
func (s *State) Step(path string) *Step { return s.byPath[path] }

// done reports whether the step has ended in a way that lets those that need it start.
func (s *State) done(st *Step) bool { return st.Status != Pending && s.Rules.releases(st.Result) }

// StepsDone counts the steps that are completed or skipped.
func (s *State) StepsDone() (n int) {
	for _, st := range s.Steps {
		if st.Status == Completed || st.Status == Skipped {
			n++
		}
	}
	return n
}

// Current returns the step that the run stands at: the one that failed or blocked
// it, else the first that has begun and is not done, else the first that is
// pending. It is nil if all are done.
func (s *State) Current() (next *Step) {
	if s.Status == Failed || s.Status == Blocked {
		if at := slices.IndexFunc(s.Steps, func(st *Step) bool { return st.Status == s.Status }); at >= 0 {
			return s.Steps[at]
		}
	}
	for _, st := range s.Steps {
		if st.underway() || st.Status == Failed || st.Status == Blocked {
			return st
		}
		if next == nil && st.Status == Pending {
			next = st
		}
	}
	return next
}

// Interrupted reports whether a step is blocked because the outcome of an attempt is unknown.
func (s *State) Interrupted() bool {
	return slices.ContainsFunc(s.Steps, func(st *Step) bool { return st.Status == Blocked && st.Result.Reason == ReasonInterrupted })
}

// Open returns attempt n if it is scheduled or running, else nil.
func (s *State) Open(n int) *Attempt { return s.open[n] }

// OpenAttempts returns the attempts that are scheduled or running, in order.
func (s *State) OpenAttempts() []*Attempt {
	return slices.SortedFunc(maps.Values(s.open), func(a, b *Attempt) int { return a.Number - b.Number })
}

// Token is inherited by every process of the attempt, which must be claimed.
func (s *State) Token(a *Attempt) string { return fmt.Sprintf("%s.%s.%d", a.Worker.ID, s.ID, a.Number) }

// Queue names the queue that serves an attempt. It is empty for the driver's own worker.
func (s *State) Queue(a *Attempt) string { return cmp.Or(a.Unit.Spec().Queue, s.Origin.Queue) }
