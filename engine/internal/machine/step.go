package machine

import (
	"fmt"
	"slices"

	"akm/ir"
)

// Step is the state of one step of the plan.
type Step struct {
	// Path names the step in events.
	Path   string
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
	Done int
	// Reused counts those whose result a fork took from its parent.
	Reused   int
	Artifact Value
	Judge    *Unit
	Answer   *ApprovalAnswered
	// Result is kept through a reopening, for its feedback.
	Result *StepFinished
	Usage  ir.Usage

	kind       kind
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
	// inFlight counts open attempts.
	inFlight int
	// earlier has the units of the loop before, if the current one keeps some.
	earlier []*Unit
	// ended awaits a verdict, deferred another attempt, and fatal a reopening.
	ended, deferred, fatal []*Unit
	// list and given cache what follows from Start. They are no part of the state.
	given string
	list  *itemList
}

// makeSteps gives the run a step for each of its plan's.
func (s *State) makeSteps() error {
	for j := range s.Plan.Jobs {
		job := &s.Plan.Jobs[j]
		for i := range job.Steps {
			spec := &job.Steps[i]
			st := &Step{Path: spec.ID, Spec: spec, Job: job, Status: Pending, kind: kinds[spec.Kind()], index: len(s.Steps), unmet: len(spec.Needs)}
			if s.byPath[st.Path] != nil || !spec.WellFormed() {
				return fmt.Errorf("step %q of the plan is malformed", spec.ID)
			}
			s.byPath[st.Path], s.Steps = st, append(s.Steps, st)
		}
	}
	for _, st := range s.Steps {
		for _, id := range slices.Concat(st.Spec.Needs, st.Spec.Targets()) {
			if s.byPath[id] == nil {
				return fmt.Errorf("step %q names %q, which the plan lacks", st.Path, id)
			}
		}
		for _, id := range st.Spec.Needs {
			s.byPath[id].dependents = append(s.byPath[id].dependents, st)
		}
		for _, id := range st.Spec.Targets() {
			s.byPath[id].routed = true
		}
		s.file(st)
	}
	return nil
}

// addUnit makes the step's next unit. It returns nil if index is not the next.
func (st *Step) addUnit(id string, index int) *Unit {
	if index != len(st.Units) || index >= st.Start.Units {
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

// Tolerated returns the first unit whose failure the step went on after, or nil.
func (st *Step) Tolerated() *Unit {
	for _, u := range st.Units {
		if u.Status == Failed && !slices.Contains(st.fatal, u) {
			return u
		}
	}
	return nil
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

func (st *Step) underway() bool { return st.Start != nil && st.Status == Pending }
