package machine

import (
	"slices"

	"akm/ir"
)

func (s *State) schedule(st *Step, e *UnitScheduled) bool {
	if !st.underway() || e.Attempt != len(s.Attempts)+1 {
		return false
	}
	var u *Unit
	if i := slices.IndexFunc(st.deferred, func(u *Unit) bool { return u.Index == e.Index }); i >= 0 {
		u = st.deferred[i]
		st.deferred = slices.Delete(st.deferred, i, i+1)
	} else {
		if e.Index != len(st.Units) || e.Index >= st.Start.Units {
			return false
		}
		u = &Unit{ID: e.Unit, Step: st, Index: e.Index, Status: Pending}
		st.Units = append(st.Units, u)
		st.carryOver()
	}
	if u.Attempts == nil {
		s.Units = append(s.Units, u)
	}
	st.ran = st.ran || u != st.Judge
	a := &Attempt{Number: e.Attempt, Unit: u, Retry: u.retries, ScheduledAt: s.UpdatedAt}
	u.Attempts, u.Deferred = append(u.Attempts, a), nil
	s.Attempts = append(s.Attempts, a)
	s.open[a.Number] = a
	s.perEngine[engineName(u.Spec())]++
	s.spent++
	st.flying++
	return true
}

func (s *State) claim(a *Attempt, e *AttemptClaimed) bool {
	if s.open[a.Number] == nil || a.Worker != nil {
		return false
	}
	a.Worker, a.ClaimedAt, a.Unit.Status = &e.Worker, s.UpdatedAt, Running
	a.Dir = a.Unit.Spec().Request.Context.Dir
	return true
}

func recordSent(a *Attempt, e *AttemptSent) bool {
	a.Sent = e.Sent
	return a.Worker != nil
}

func (s *State) spend(a *Attempt, e *AttemptSpent) bool {
	if s.open[a.Number] == nil || a.Worker == nil {
		return false
	}
	if !a.streamed {
		s.streaming++
	}
	a.Usage, a.streamed = e.Usage, true
	return true
}

func (s *State) halt(a *Attempt, _ *AttemptHalted) bool {
	a.Stopped = true
	return s.open[a.Number] != nil
}

func (s *State) end(a *Attempt, e *AttemptEnded) bool {
	if e.Usage != (ir.Usage{}) {
		a.Usage = e.Usage
	}
	if a.Worker == nil || !s.close(a, false) {
		return false
	}
	a.Ended = e
	s.measure(a)
	return true
}

// close takes an attempt out of flight. One that never started costs nothing,
// and its unit needs no verdict.
func (s *State) close(a *Attempt, unstarted bool) bool {
	if s.open[a.Number] == nil {
		return false
	}
	u := a.Unit
	delete(s.open, a.Number)
	s.perEngine[engineName(u.Spec())]--
	u.Step.flying--
	a.ClosedAt, a.Unstarted = s.UpdatedAt, unstarted
	s.Usage, u.Step.Usage = s.Usage.Add(a.Usage), u.Step.Usage.Add(a.Usage)
	if a.streamed {
		s.streaming--
	}
	if unstarted {
		s.spent--
		u.wait(&UnitDeferred{})
	} else {
		u.Step.ended = append(u.Step.ended, u)
	}
	return true
}

func (u *Unit) wait(e *UnitDeferred) {
	u.Status, u.Deferred = Pending, e
	u.Step.deferred = append(u.Step.deferred, u)
}

// takeEnded removes the unit of a from those that await a verdict.
func takeEnded(a *Attempt) bool {
	st := a.Unit.Step
	i := slices.Index(st.ended, a.Unit)
	if i < 0 || a.Unit.Last() != a {
		return false
	}
	st.ended = slices.Delete(st.ended, i, i+1)
	return true
}

func (s *State) deferUnit(a *Attempt, e *UnitDeferred) bool {
	if (a.Ended == nil && e.For != ForLoss && e.For != ForStop) || !takeEnded(a) {
		return false
	}
	u := a.Unit
	a.Deferred = e
	switch e.For {
	case ForRetry:
		u.tries = tries{retries: u.retries + 1}
	case ForCorrection:
		u.corrected, u.losses = a.Ended, 0
	case ForRateLimit:
		u.parks, u.losses = u.parks+1, 0
		u.parkedMs += e.Until - a.Ended.EndedAt
		s.spent--
	case ForLoss:
		u.losses++
	case ForStop:
	}
	u.wait(e)
	return true
}

func (s *State) finishUnit(a *Attempt, e *UnitFinished) bool {
	if (a.Ended == nil && (e.Status != Blocked || e.Reason != ReasonInterrupted)) || !takeEnded(a) {
		return false
	}
	u, st := a.Unit, a.Unit.Step
	u.Status, u.Reason = e.Status, e.Reason
	switch {
	case e.Status != Completed && !s.Rules.tolerates(u):
		st.fatal = append(st.fatal, u)
	case u != st.Judge:
		st.Done++
	}
	return true
}
