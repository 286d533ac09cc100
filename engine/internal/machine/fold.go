package machine

import (
	"errors"
	"fmt"
	"slices"

	"akm/ir"
)

// Apply folds one event, recorded at the given time, into s. It refuses an
// event that is unknown or that cannot follow those before it.
func (s *State) Apply(e Event, at int64) error {
	if (s.Plan == nil) != (e.RunStarted != nil) {
		return errors.New("a run starts once, with its first event")
	}
	s.UpdatedAt = at
	if n := len(s.Epochs); n > 0 && e.DriverStarted == nil {
		s.Epochs[n-1].LastAt, s.Epochs[n-1].Stopped = at, e.RunStopped
	}
	switch {
	case e.RunStarted != nil:
		return s.start(e.RunStarted)
	case e.DriverStarted != nil:
		s.beginEpoch(e.DriverStarted)
	case e.RunRestored != nil:
		s.restore()
	case e.RunAmended != nil:
		s.amend(e.RunAmended)
	case e.RunReopened != nil:
		s.reopen()
	case e.StopRequested != nil:
		s.Stopping = e.StopRequested.Cause
		for _, a := range s.open {
			a.Stopped = true
		}
	case e.RunStopped != nil:
		s.Status, s.Stopped, s.Driver, s.Stopping = e.RunStopped.Status, e.RunStopped, nil, ""

	case e.StepStarted != nil:
		return onStep(s, e.StepStarted.Step, e.StepStarted, s.startStep)
	case e.UnitScheduled != nil:
		return onStep(s, e.UnitScheduled.Step, e.UnitScheduled, s.schedule)
	case e.UnitReused != nil:
		return onStep(s, e.UnitReused.Step, e.UnitReused, s.reuse)
	case e.GateReached != nil:
		return onStep(s, e.GateReached.Step, e.GateReached, reachGate)
	case e.ApprovalAnswered != nil:
		return onStep(s, e.ApprovalAnswered.Step, e.ApprovalAnswered, s.answer)
	case e.StepFinished != nil:
		return onStep(s, e.StepFinished.Step, e.StepFinished, s.finishStep)
	case e.StepReopened != nil:
		return onStep(s, e.StepReopened.Step, e.StepReopened, s.rerunStep)

	case e.AttemptClaimed != nil:
		return onAttempt(s, e.AttemptClaimed.Attempt, e.AttemptClaimed, s.claim)
	case e.AttemptSent != nil:
		return onAttempt(s, e.AttemptSent.Attempt, e.AttemptSent, recordSent)
	case e.AttemptSpent != nil:
		return onAttempt(s, e.AttemptSpent.Attempt, e.AttemptSpent, s.spend)
	case e.AttemptHalted != nil:
		return onAttempt(s, e.AttemptHalted.Attempt, e.AttemptHalted, s.halt)
	case e.AttemptEnded != nil:
		return onAttempt(s, e.AttemptEnded.Attempt, e.AttemptEnded, s.end)
	case e.AttemptLost != nil:
		return onAttempt(s, e.AttemptLost.Attempt, e.AttemptLost.Unstarted, s.close)
	case e.UnitWithdrawn != nil:
		return onAttempt(s, e.UnitWithdrawn.Attempt, true, s.close)
	case e.UnitDeferred != nil:
		return onAttempt(s, e.UnitDeferred.Attempt, e.UnitDeferred, s.deferUnit)
	case e.UnitFinished != nil:
		return onAttempt(s, e.UnitFinished.Attempt, e.UnitFinished, s.finishUnit)
	default:
		return fmt.Errorf("%w: an event", ErrTooNew)
	}
	return nil
}

// ErrTooNew marks what a later version wrote.
var ErrTooNew = errors.New("unknown to this version")

// onStep applies an event to a step. Apply reports whether the event fits.
func onStep[E any](s *State, id string, event E, apply func(*Step, E) bool) error {
	st := s.byID[id]
	if st == nil || !apply(st, event) {
		return fmt.Errorf("the event does not fit the state of step %q", id)
	}
	s.agenda.file(st)
	return nil
}

// onAttempt is onStep for an event about an attempt.
func onAttempt[E any](s *State, n int, event E, apply func(*Attempt, E) bool) error {
	if n < 1 || n > len(s.Attempts) || !apply(s.Attempts[n-1], event) {
		return fmt.Errorf("the event does not fit the state of attempt %d", n)
	}
	s.agenda.file(s.Attempts[n-1].Unit.Step)
	return nil
}

func (s *State) start(e *RunStarted) error {
	if err := e.check(); err != nil {
		return err
	}
	s.RunStarted, s.Status, s.CreatedAt, s.Budget = *e, Active, s.UpdatedAt, e.Plan.Budget
	s.byID, s.open, s.perEngine = map[string]*Step{}, map[int]*Attempt{}, map[string]int{}
	s.dearest = map[*ir.Unit]amount{}
	for j := range e.Plan.Jobs {
		job := &e.Plan.Jobs[j]
		for i := range job.Steps {
			spec := &job.Steps[i]
			if s.byID[spec.ID] != nil || !wellFormed(spec) {
				return fmt.Errorf("step %q of the plan is malformed", spec.ID)
			}
			s.byID[spec.ID] = &Step{Spec: spec, Job: job, Status: Pending, index: len(s.Steps), unmet: len(spec.Needs)}
			s.Steps = append(s.Steps, s.byID[spec.ID])
		}
	}
	s.agenda = newAgenda(len(s.Steps))
	for _, st := range s.Steps {
		for _, id := range slices.Concat(st.Spec.Needs, targets(st.Spec.Route)) {
			if s.byID[id] == nil {
				return fmt.Errorf("step %q names %q, which the plan lacks", st.Spec.ID, id)
			}
		}
		for _, id := range st.Spec.Needs {
			s.byID[id].dependents = append(s.byID[id].dependents, st)
		}
		for _, id := range targets(st.Spec.Route) {
			s.byID[id].routed = true
		}
		s.agenda.file(st)
	}
	return nil
}

func wellFormed(spec *ir.Step) bool {
	if spec.Unit == nil {
		return (spec.Route == nil) != (spec.Approval == nil) && spec.Map == nil && spec.Gate == nil
	}
	return spec.Route == nil && spec.Approval == nil && (spec.Map == nil || spec.Map.Concurrency > 0)
}

func targets(route *ir.Route) []string {
	if route == nil {
		return nil
	}
	var ids []string
	for _, branch := range route.When {
		ids = append(ids, branch.Step)
	}
	if route.Default != "" {
		ids = append(ids, route.Default)
	}
	return ids
}

func (s *State) beginEpoch(e *DriverStarted) {
	s.Epoch++
	s.Epochs = append(s.Epochs, Epoch{StartedAt: s.UpdatedAt, LastAt: s.UpdatedAt})
	if e.Continues {
		s.Driver = e
		return
	}
	s.Driver, s.Stopped, s.Stopping, s.Executed = e, nil, "", nil
	for _, st := range s.Steps {
		st.reruns = 0
	}
}

func (s *State) reopen() {
	s.Status = Active
	for _, st := range s.Steps {
		if st.Status != Pending && !s.Rules.releases(st.Result) {
			s.reopenStep(st)
			s.agenda.file(st)
		}
	}
}
