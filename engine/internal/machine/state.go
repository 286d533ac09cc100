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

	byID map[string]*Step
	open map[int]*Attempt
	// perEngine counts open attempts by engine name.
	perEngine map[string]int
	// spent counts attempts against the budget.
	spent int
	// working counts steps that are started and unfinished, approvals aside.
	working int
	// streaming counts the open attempts that have reported usage.
	streaming int
	// dearest has the most that an attempt of each unit has cost, and under nil that of any.
	dearest map[*ir.Unit]amount
	// copied counts the attempts that began before the last restore.
	copied int
	agenda agenda
}

// Epoch is one driver's spell.
type Epoch struct {
	// LastAt is the time of its last record.
	StartedAt, LastAt int64
	// Stopped is nil if it goes on, or its driver was lost.
	Stopped *RunStopped
}

// Step is the state of one step of the plan.
type Step struct {
	Spec   *ir.Step
	Job    *ir.Job
	Status Status
	// Start is the current loop. It is nil until the step begins.
	Start *StepStarted
	// Loop counts every loop, those before a reopening too.
	Loop                  int
	StartedAt, FinishedAt int64
	// Units are those of the current loop that have been scheduled, in order.
	Units []*Unit
	// Done counts the Units that have a result, or a tolerated failure.
	Done     int
	Artifact Value
	Judge    *Unit
	Answer   *ApprovalAnswered
	// Result is kept through a reopening, for its feedback.
	Result *StepFinished
	Usage  ir.Usage

	index      int
	dependents []*Step
	// unmet counts needs that are not done.
	unmet int
	// routed marks the target of a route, and chosen one that a route took.
	routed, chosen bool
	// ran marks a step that dispatched a unit, and afterRerun one that follows such a step.
	ran, afterRerun bool
	// inDoubt marks a step that blocks before its next unit, because of a restore.
	inDoubt bool
	// loopsUsed and reruns count against max_loops and the epoch's MaxRetries.
	loopsUsed, reruns int
	// flying counts open attempts.
	flying int
	// earlier has the units of the loop before, if the current one keeps some.
	earlier []*Unit
	// ended awaits a verdict, deferred another attempt, and fatal a reopening.
	ended, deferred, fatal []*Unit
	// list and given cache what follows from Start. They are no part of the state.
	given string
	list  *itemList
}

// Unit is one piece of a step's work: the whole of it, a map's item, or the judge.
type Unit struct {
	ID     string
	Step   *Step
	Index  int
	Status Status
	Reason ir.Reason
	// Attempts is empty if the result is Reused from the fork's parent.
	Attempts []*Attempt
	Reused   Value
	// Deferred is set while the unit waits for its next attempt.
	Deferred *UnitDeferred

	tries
}

// tries is what a unit has used of its allowances. A reopening resets it.
type tries struct {
	retries, losses, parks int
	parkedMs               int64
	// corrected is the reply that did not fit its schema, once the unit has been asked again.
	corrected *AttemptEnded
}

// Attempt is one dispatch of a unit.
type Attempt struct {
	Number int
	Unit   *Unit
	// Retry is how many retries came before it.
	Retry                            int
	ScheduledAt, ClaimedAt, ClosedAt int64
	// Worker is nil until it is claimed.
	Worker *Process
	// Dir is where it ran, which the plan no longer says once the run has moved.
	Dir  string
	Sent Value
	// Ended is the report. A closed attempt without one was lost or Unstarted.
	Ended     *AttemptEnded
	Unstarted bool
	// Deferred is why another attempt followed it, if one was to.
	Deferred *UnitDeferred

	// Usage is what it reported at its end, or else last reported while it ran.
	Usage ir.Usage
	// Stopped marks an attempt that was halted, or was open when a stop was requested.
	Stopped bool

	streamed bool
}

// Step returns the step with this id, or nil.
func (s *State) Step(id string) *Step { return s.byID[id] }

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

// Asking reports whether the step waits for a person's answer.
func (st *Step) Asking() bool { return st.Spec.Approval != nil && st.underway() && st.Answer == nil }

// Asleep returns the wait that ends first, if the step does nothing but wait.
func (st *Step) Asleep() (first *UnitDeferred) {
	for _, u := range st.deferred {
		if first == nil || u.Deferred.Until < first.Until {
			first = u.Deferred
		}
	}
	if st.flying > 0 || first == nil || first.Until == 0 {
		return nil
	}
	return first
}

// Deferred returns the units that wait for an attempt. The caller must not change the list.
func (st *Step) Deferred() []*Unit { return st.deferred }

func (st *Step) underway() bool { return st.Start != nil && st.Status == Pending }

// Spec returns what the plan says of the unit.
func (u *Unit) Spec() *ir.Unit {
	if u.Index == JudgeIndex {
		return u.Step.Spec.Gate.Judge
	}
	return u.Step.Spec.Unit
}

// Correction is why the unit's last reply did not fit its schema, if it did not.
func (u *Unit) Correction() string {
	if u.corrected == nil {
		return ""
	}
	return u.corrected.Detail
}

// Misfit is that reply, if the unit is an agent whose work must not be repeated.
// Its next attempt then only puts the reply into shape.
func (u *Unit) Misfit() Value {
	if u.corrected == nil || !u.Spec().BlockOnInterrupt || !u.isAgent() {
		return Value{}
	}
	return u.corrected.Output
}

func (u *Unit) isAgent() bool {
	engine := u.Spec().Request.Engine
	return engine != nil && engine.Platform != ir.PlatformLLM
}

// Retries counts the retries that the unit has been granted.
func (u *Unit) Retries() int { return u.retries }

// Last returns the unit's latest attempt.
func (u *Unit) Last() *Attempt { return u.Attempts[len(u.Attempts)-1] }

// Output returns the unit's result, which is null unless it completed.
func (u *Unit) Output() Value {
	switch {
	case u.Status != Completed:
		return null
	case u.Attempts == nil:
		return u.Reused
	default:
		return u.Last().Ended.Output
	}
}

// Diagnostic explains why the unit failed or is blocked.
func (u *Unit) Diagnostic() string {
	switch {
	case u.Reason == "":
		return ""
	case u.Reason != ReasonInterrupted:
		return u.Last().Ended.Detail
	case u.Last().Ended != nil && u.Last().Ended.Failure == ir.ReasonRateLimit:
		return "a rate limit stopped the agent part of the way; check its effects, then resume to run it again: " + u.Last().Ended.Detail
	case u.Spec().BlockOnInterrupt:
		return "the attempt was interrupted and its outcome is unknown; check its effects, then resume to run it again"
	default:
		return fmt.Sprintf("%d attempts in a row were lost; resume to run it again", maxLosses)
	}
}

// UnitID is the unit's id with the suffix of a retry.
func (a *Attempt) UnitID() string {
	if a.Retry == 0 {
		return a.Unit.ID
	}
	return fmt.Sprintf("%s~r%d", a.Unit.ID, a.Retry)
}

// engineName is the key of perEngine, and is empty for an exec unit.
func engineName(u *ir.Unit) string {
	if u.Request.Engine == nil {
		return ""
	}
	return u.Request.Engine.Name
}
