package machine

import "slices"

func (s *State) startStep(st *Step, e *StepStarted) bool {
	if st.Status != Pending || st.unmet > 0 || st.flying > 0 || (st.Spec.Unit == nil && e.Units != 0) {
		return false
	}
	if st.earlier = nil; e.Redo != nil {
		if st.earlier = st.Units; len(st.earlier) != e.Units {
			return false
		}
	}
	if st.Start == nil {
		st.StartedAt = s.UpdatedAt
		s.countWorking(st, 1)
	}
	st.Start = e
	st.Loop++
	st.loopsUsed++
	st.Units, st.Done, st.Artifact, st.Judge, st.Answer = nil, 0, Value{}, nil, nil
	st.ended, st.deferred, st.fatal, st.list = nil, nil, nil, nil
	st.carryOver()
	if legacy := s.Legacy(st); legacy != nil && st.Spec.Approval != nil {
		st.Answer = legacy.Answer
	}
	return true
}

func (s *State) countWorking(st *Step, change int) {
	if st.Spec.Approval == nil {
		s.working += change
	}
}

func reachGate(st *Step, e *GateReached) bool {
	if !st.underway() || st.Judge != nil || st.Spec.Gate == nil || st.Spec.Gate.Judge == nil {
		return false
	}
	st.Artifact = e.Artifact
	st.Judge = &Unit{ID: st.Spec.ID + ":gate" + st.loopSuffix(), Step: st, Index: JudgeIndex}
	st.Judge.wait(&UnitDeferred{})
	return true
}

// answer lets a blocked run go on as far as it can. Its blocked steps stay so.
func (s *State) answer(st *Step, e *ApprovalAnswered) bool {
	if !st.Asking() {
		return false
	}
	if st.Answer = e; s.Status == Blocked {
		s.Status = Active
	}
	return true
}

func (s *State) finishStep(st *Step, e *StepFinished) bool {
	if st.Status != Pending || st.flying > 0 || !slices.Contains([]Status{Completed, Failed, Blocked, Skipped}, e.Status) {
		return false
	}
	if st.Start != nil {
		s.countWorking(st, -1)
	} else {
		st.StartedAt = s.UpdatedAt
	}
	st.Status, st.Result, st.FinishedAt, st.list = e.Status, e, s.UpdatedAt, nil
	if e.Status == Blocked && e.Reason == ReasonInterrupted {
		st.inDoubt = false
	}
	if e.Status != Skipped {
		s.Executed = append(s.Executed, st)
	}
	if target := s.byID[e.Chosen]; target != nil {
		target.chosen = true
	}
	if s.Rules.releases(e) {
		for _, next := range st.dependents {
			next.unmet--
			next.afterRerun = next.afterRerun || st.afterRerun || st.ran
			s.agenda.file(next)
		}
	}
	return true
}

func (s *State) rerunStep(st *Step, _ *StepReopened) bool {
	if st.Status != Failed {
		return false
	}
	st.reruns++
	s.Executed = slices.DeleteFunc(s.Executed, func(done *Step) bool { return done == st })
	s.reopenStep(st)
	return true
}

// reopenStep keeps every unit that has a result, unless the result is what was wrong.
func (s *State) reopenStep(st *Step) {
	st.Status = Pending
	if st.Start == nil || st.Result.Restart {
		st.Start, st.loopsUsed = nil, 0
		return
	}
	s.countWorking(st, 1)
	for _, u := range st.fatal {
		u.Reason, u.tries = "", tries{}
		u.wait(&UnitDeferred{})
	}
	st.fatal = nil
}
