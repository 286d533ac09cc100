package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/ir"
	"akm/ir/expr"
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
	Driver *DriverStarted
	// LastDriver stays set after that.
	LastDriver *DriverStarted
	Stopped    *RunStopped
	// Stopping is the cause of a stop that was requested and is not yet complete.
	Stopping Cause
	// Epochs[n-1] is epoch n.
	Epochs []Epoch
	// Executed lists the top-level steps that this epoch finished, skips aside.
	Executed []*Step

	// Steps are those of the top level, and Instances all that were ever made, in that order.
	Steps, Instances []*Step
	// Units are those with no Frame, in the order in which they began, judges and earlier loops included.
	Units []*Unit
	// Checkouts begins with Root.
	Checkouts []*Checkout
	// Committed is the job that ends a run with a workspace, once it has been asked for.
	Committed *FilesJob
	// FilesNotices are those of all jobs.
	FilesNotices []ir.Notice
	// Attempts[n-1] is attempt n.
	Attempts []*Attempt

	byPath map[string]*Step
	open   map[int]*Attempt
	// claimant is the worker of the latest claim.
	claimant *Process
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
	// doubted has the steps that a restore put in doubt, as true once one has blocked for that.
	doubted       map[*ir.Step]bool
	filesJobs     []*FilesJob
	filesJobCount int
	// finished counts against the epoch's MaxSteps.
	finished int
	// aborting marks a stop that spares no handler.
	aborting bool
	// hasHandlers follows from the plan.
	hasHandlers bool
	// hasFailedLeg is set once a leg of any matrix has failed.
	hasFailedLeg bool
	// revision changes whenever what has been worked out about a job may no longer hold.
	revision int
	// calledInStop has the handlers called during the stop, and stale those that await HandlersReset.
	calledInStop, stale []*Step
	// conversations has each that an attempt was in, as it was first saved.
	conversations []ir.Conversation
	// signals has the ID of each that was sent.
	signals []string
	kept    []keptSignal
	root    *Frame
	agenda  agenda
	// expressions caches the plan's, parsed. It is no part of the state.
	expressions map[ir.Expression]*expr.Expr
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
func (s *State) done(st *Step) bool {
	return st.Status != Pending && st.Called == "" && s.Rules.releases(st.Result)
}

// StepsDone counts the top-level steps that are completed or skipped.
func (s *State) StepsDone() (n int) {
	for _, st := range s.Steps {
		if st.Status == Completed || st.Status == Skipped {
			n++
		}
	}
	return n
}

// Find returns the step that a person means by a path, or by an id that only one
// step has. Among several with that id, it takes the only one that prefer accepts.
func (s *State) Find(name string, prefer func(*Step) bool) (*Step, error) {
	if st := s.byPath[name]; st != nil {
		return st, nil
	}
	var found []*Step
	for st := range s.All() {
		if st.Spec.ID == name || strings.HasSuffix(st.Path, "/"+name) {
			found = append(found, st)
		}
	}
	if prefer != nil && slices.ContainsFunc(found, prefer) {
		found = slices.DeleteFunc(found, func(st *Step) bool { return !prefer(st) })
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("%d steps of run %s are called %s, such as %s and %s: give the path of one", len(found), s.ID, name, found[0].Path, found[1].Path)
	case slices.ContainsFunc(slices.Collect(s.Plan.Steps()), func(step *ir.Step) bool { return step.ID == name }):
		return nil, fmt.Errorf("step %s of run %s is inside one that has not started", name, s.ID)
	}
	return nil, fmt.Errorf("run %s has no step %q", s.ID, name)
}

// Current returns the innermost step that the run stands at: the one that failed
// or blocked it, else the first that has begun and is not done, else the first
// that is pending. It is nil if all are done.
func (s *State) Current() *Step {
	st := s.root.current(s.Status)
	for st != nil && st.inner != nil {
		i := slices.IndexFunc(st.Units, func(u *Unit) bool { return u.Status == st.Status || u.Status == Running })
		if len(st.fatal) > 0 && st.Status != Pending {
			i = st.fatal[0].Index
		}
		if i < 0 || st.Units[i].Frame.current(st.Status) == nil {
			break
		}
		st = st.Units[i].Frame.current(st.Status)
	}
	return st
}

func (f *Frame) current(status Status) (next *Step) {
	if st := f.first(status); st != nil && (status == Failed || status == Blocked) {
		return st
	}
	for _, st := range f.Steps {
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
	for st := range s.Unsettled() {
		if st.Status == Blocked && st.Result.Reason == ReasonInterrupted && !st.handling() {
			return true
		}
	}
	return false
}

// Parked reports whether a supervisor has let go of the run during a timed wait.
func (s *State) Parked() bool { return s.Stopped != nil && s.Stopped.Cause == AwaitsTime }

// Schedulable returns the steps that have a unit to schedule, now or after a wait. The caller must not change the list.
func (s *State) Schedulable() []*Step { return s.agenda.schedulable }

// Waiting returns the steps that wait for a person, a signal or a time. The caller must not change the list.
func (s *State) Waiting() []*Step { return s.agenda.waiting }

// Open returns attempt n if it is scheduled or running, else nil.
func (s *State) Open(n int) *Attempt { return s.open[n] }

// OpenAttempts returns the attempts that are scheduled or running, in order.
func (s *State) OpenAttempts() []*Attempt {
	return slices.SortedFunc(maps.Values(s.open), func(a, b *Attempt) int { return a.Number - b.Number })
}

// Token is inherited by every process of the attempt, which must be claimed.
func (s *State) Token(a *Attempt) string { return fmt.Sprintf("%s.%s.%d", a.Worker.ID, s.ID, a.Number) }

// Queue names the queue that serves an attempt. It is empty for the driver's own worker.
func (s *State) Queue(a *Attempt) string { return cmp.Or(a.Unit.Queue(), s.Origin.Queue) }

// Queue returns the queue that the unit itself names, if any.
func (u *Unit) Queue() string { return cmp.Or(u.Step.computed().Queue, u.Spec().Queue) }
