package machine

import (
	"fmt"
	"maps"
	"slices"

	"akm/ir"
)

// RunReopened gives the steps that have failed or are blocked, at any depth, another chance.
type RunReopened struct{}

func (*RunReopened) apply(s *State) error {
	s.Status, s.Committed = Active, nil
	maps.DeleteFunc(s.doubted, func(_ *ir.Step, blocked bool) bool { return blocked })
	s.reopenFrame(s.root)
	return nil
}

func (*RunReopened) describe(*State) Description { return Description{Text: "reopened"} }

// Reopenable reports whether a resume has a failure or a block to lift. An active
// run can have one where other work went on, and then waited or was stopped.
func (s *State) Reopenable() bool {
	if s.Status != Active || s.Stopped == nil {
		return s.Status == Failed || s.Status == Blocked
	}
	for st := range s.Unsettled() {
		if st.Called == "" && (st.Status == Failed || st.Status == Blocked || len(st.fatal) > 0) {
			return true
		}
	}
	return false
}

// StepReopened spends one of the epoch's MaxRetries.
type StepReopened struct {
	Step string `json:"step"`
}

func (e *StepReopened) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if st.Status != Failed {
			return false
		}
		st.reruns++
		s.finished--
		s.Executed = slices.DeleteFunc(s.Executed, func(done *Step) bool { return done == st })
		s.reopenStep(st)
		return true
	})
}

func (e *StepReopened) describe(s *State) Description {
	st := s.byPath[e.Step]
	d := Description{Step: st, Text: "failed, and runs again", News: true}
	if st.Result != nil {
		d.Text = fmt.Sprintf("failed (%s), and runs again", st.Result.Reason)
	}
	return d
}

func (s *State) reopenFrame(f *Frame) {
	for _, st := range f.Steps {
		if st.Called == OnFailure {
			s.retire(st)
		} else if st.Called == "" && !s.done(st) && (st.Status != Pending || st.underway()) {
			s.reopenStep(st)
			s.file(st)
		}
	}
}

// reopenStep keeps every unit that has a result, unless the result is what was wrong.
func (s *State) reopenStep(st *Step) {
	ended := st.Status != Pending
	if ended {
		st.Pauses = append(st.Pauses, Pause{st.FinishedAt, s.UpdatedAt})
	}
	st.Status, st.faultyJob = Pending, nil
	if s.revision++; st.inJob != nil {
		st.inJob.usedMs = 0
	}
	switch {
	case st.Start == nil || ended && st.Result.Restart:
		st.Start, st.loopsUsed = nil, 0
		return
	case ended && st.Result.Reason == ReasonExhausted && len(st.fatal) == 0:
		st.Total += st.Start.Units
	}
	for i := 0; st.inner != nil && i < len(st.Units); i++ {
		if u := st.Units[i]; u.Status == Running {
			s.reopenFrame(u.Frame)
		}
	}
	st.reopened, st.fatal, st.halted = append(st.reopened, st.fatal...), nil, false
}

// readmit lets as many of a step's reopened units go on as its width allows.
func (s *State) readmit(st *Step) {
	for len(st.reopened) > 0 && st.underway() && !st.halted && (st.reopened[0].IsJudge() || st.unfinished() < st.kind.width(st)) {
		u := st.reopened[0]
		st.reopened, u.Reason, u.tries = st.reopened[1:], "", tries{}
		if report := u.report(); report != nil && report.unavailable() {
			u.choice = 0
		}
		if u.Frame == nil {
			u.wait(&UnitDeferred{})
			continue
		}
		u.Status, u.Frame.Result = Running, nil
		st.inFlight++
		s.reopenFrame(u.Frame)
		s.fileFrame(u.Frame)
	}
}
