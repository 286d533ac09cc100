package machine

import (
	"akm/ir"
)

// Step is the state of one instance of a step of the plan.
type Step struct {
	// Path names it in the run. At the top level that is its id.
	Path   string
	Spec   *ir.Step
	Job    *ir.Job
	Frame  *Frame
	Status Status
	// Called is set for a handler that has its turn out of order.
	Called Occasion
	// Start is the current loop. It is nil until the step begins.
	Start *StepStarted
	// Loop counts the times that it has begun: its gate's loops, and those before a reopening.
	Loop int
	// AskedAt is when the current loop, or the question at its gate, began.
	StartedAt, AskedAt, FinishedAt int64
	// Result is kept through a reopening, for its feedback.
	Result *StepFinished
	// Usage includes that of the steps inside it.
	Usage ir.Usage
	// Answers has each that a person gave it, in order.
	Answers []GivenAnswer
	// Pauses are the times that it lay failed or blocked before a reopening.
	Pauses []Pause
	loopState

	*node
	// index is its place in State.Instances.
	index int
	// inJob is set for a step of a GitHub-shaped job, and jobPlace is its place there.
	inJob    *job
	jobPlace int
	// unmet counts needs that are not done.
	unmet int
	// chosen marks a step that a route took.
	chosen bool
	// open marks a step that its frame counts as open.
	open bool
	// calledInStop marks a handler that was called during the stop that is under way,
	// and dropped a step inside a handler that has been reset.
	calledInStop, dropped bool
	// ran marks a step that dispatched a unit, and afterRerun one that follows such a step.
	ran, afterRerun bool
	work            earlierWork
	// loopsUsed and reruns count against max_loops and the epoch's MaxRetries.
	loopsUsed, reruns int
	// inFlight counts open attempts and running frames.
	inFlight int
	// checkouts has those of an isolated step that are not merged, by item or under zero.
	checkouts map[int]*Checkout
	// follows has the isolated checkouts that it comes after, in a run with no workspace.
	follows []*Checkout
	// unrecorded marks a step with an attempt whose checkpoint failed.
	unrecorded bool
	// earlier has the units of the loop before, if the current one keeps some.
	earlier []*Unit
	// previous has them whether it does or not.
	previous []*Unit
}

// loopState is what each loop of a step begins afresh.
type loopState struct {
	// Units are those that have begun, in order, out of Total.
	Units []*Unit
	Total int
	// Done counts the Units that have a result, or a tolerated failure, and Reused
	// those whose result a fork took from its parent.
	Done, Reused int
	// Tolerated is the first unit whose failure the step went on after, once the step has ended.
	Tolerated *Unit
	// Gate says which judge has the artifact. Judge is its unit, unless it is a person.
	Gate   *GateReached
	Judge  *Unit
	Answer *ApprovalAnswered

	// ended units await a verdict, deferred ones another attempt, fatal ones a
	// reopening, and reopened ones room.
	ended, deferred, fatal, reopened []*Unit
	// filesJob is under way, and faultyJob went wrong.
	filesJob, faultyJob *FilesJob
	// prepared and merged say which jobs are done. base is the checkpoint that Prepare gave.
	prepared, merged bool
	base             string
	// halted means that a fatal unit keeps the others from starting.
	halted bool
	// These cache what follows from Start and Result. They are no part of the state.
	itemSchema *ir.JSON
	given      string
	list       *itemList
	fields     members
}

func (st *Step) clearLoop() { st.loopState = loopState{} }

// addUnit makes the step's next unit. It returns nil if index is not the next.
func (st *Step) addUnit(id string, index int) *Unit {
	if index != len(st.Units) || index >= st.Total {
		return nil
	}
	u := &Unit{ID: id, Step: st, Index: index, Status: Pending}
	st.Units = append(st.Units, u)
	st.carryOver()
	return u
}

// Asleep returns the unit whose wait ends first, if the step does nothing but wait.
func (st *Step) Asleep() (first *Unit) {
	for _, u := range st.deferred {
		if first == nil || u.Deferred.Until < first.Deferred.Until {
			first = u
		}
	}
	if st.inFlight > 0 || first == nil || first.Deferred.Until == 0 {
		return nil
	}
	return first
}

// FailedUnits counts the units of the current loop that have failed.
func (st *Step) FailedUnits() (n int) {
	for _, u := range st.Units {
		if u.Status == Failed {
			n++
		}
	}
	return n
}

// Deferred returns the units that wait for an attempt. The caller must not change the list.
func (st *Step) Deferred() []*Unit { return st.deferred }

// Fatal returns the units that have failed the step, or will once the others end. The caller must not change the list.
func (st *Step) Fatal() []*Unit { return st.fatal }

func (st *Step) underway() bool { return st.Start != nil && st.Status == Pending }
