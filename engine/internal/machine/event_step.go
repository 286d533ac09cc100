package machine

import (
	"fmt"
	"slices"
	"strings"

	"akm/ir"
)

// StepStarted begins a step, or another loop of it.
type StepStarted struct {
	Step string `json:"step"`
	// Inputs is an object keyed by reference. Items is a map's list.
	Inputs Value `json:"inputs,omitzero"`
	Items  Value `json:"items,omitzero"`
	// TaskInputs is an object keyed by name, if the step runs a task with inputs.
	TaskInputs Value `json:"taskInputs,omitzero"`
	// Units is how many units the loop has.
	Units int `json:"units"`
	// Feedback is why the loop before was rejected.
	Feedback string `json:"feedback,omitempty"`
	// Redo, if set, lists the items that run again. The others keep their results.
	Redo []int `json:"redo,omitempty"`
}

func (e *StepStarted) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if st.Status != Pending || st.unmet > 0 || st.inFlight > 0 || (st.kind.width(st) == 0 && e.Units != 0) {
			return false
		}
		if st.earlier = nil; e.Redo != nil {
			if st.earlier = st.Units; len(st.earlier) != e.Units {
				return false
			}
		}
		if st.Start == nil {
			st.StartedAt = s.UpdatedAt
		}
		st.Start = e
		st.Loop++
		st.loopsUsed++
		st.Units, st.Done, st.Reused, st.Artifact, st.Judge, st.Answer = nil, 0, 0, Value{}, nil, nil
		st.ended, st.deferred, st.fatal, st.list = nil, nil, nil, nil
		st.carryOver()
		if reusable := s.ReusableBy(st); reusable != nil && st.Asking() {
			st.Answer = reusable.Answer
		}
		return true
	})
}

func (e *StepStarted) describe(s *State) Description {
	st := s.byPath[e.Step]
	d := Description{Step: st, Text: st.kind.opening(st, e), News: true}
	if e.Redo != nil {
		d.Text = fmt.Sprintf("loop %d, on %d of its %d items", st.Loop, len(e.Redo), e.Units)
	} else if e.Feedback != "" {
		d.Text = fmt.Sprint("loop ", st.Loop)
	}
	if e.Feedback != "" {
		d.Text += ", after: " + oneLine(e.Feedback)
	}
	return d
}

func (e StepStarted) withoutText() payload {
	e.Feedback = ""
	return &e
}

// StepFinished ends a step, until it is reopened.
type StepFinished struct {
	Step   string    `json:"step"`
	Status Status    `json:"status"`
	Output Value     `json:"output,omitzero"`
	Reason ir.Reason `json:"reason,omitempty"`
	Detail string    `json:"detail,omitempty"`
	// Chosen is a route's target.
	Chosen string `json:"chosen,omitempty"`
	// Rejection is the judge's last word.
	Rejection *Verdict `json:"rejection,omitempty"`
	// Restart makes a reopening run all units again, not only unfinished ones.
	Restart bool `json:"restart,omitempty"`
	// Redo, if set, limits the restart to these items.
	Redo []int `json:"redo,omitempty"`
}

func (e *StepFinished) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if st.Status != Pending || st.inFlight > 0 || !slices.Contains([]Status{Completed, Failed, Blocked, Skipped}, e.Status) {
			return false
		}
		if st.Start == nil {
			st.StartedAt = s.UpdatedAt
		}
		st.Status, st.Result, st.FinishedAt, st.list = e.Status, e, s.UpdatedAt, nil
		if e.Status == Blocked && e.Reason == ReasonInterrupted {
			st.inDoubt = false
		}
		if e.Status != Skipped {
			s.Executed = append(s.Executed, st)
		}
		if target := s.byPath[e.Chosen]; target != nil {
			target.chosen = true
		}
		if s.done(st) {
			for _, next := range st.dependents {
				next.unmet--
				next.afterRerun = next.afterRerun || st.afterRerun || st.ran
				s.file(next)
			}
		}
		return true
	})
}

func (e *StepFinished) describe(s *State) Description {
	st := s.byPath[e.Step]
	d := Description{Step: st, Status: e.Status, Text: string(e.Status)}
	// A step that its record has already reopened is told of by that event.
	if d.News = st.Status != Pending && st.Result == e; d.News {
		d.Aside = strings.TrimPrefix(st.Summary(), d.Text)
	}
	return d
}

func (e StepFinished) withoutText() payload {
	e.Detail = ""
	return &e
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
		s.Executed = slices.DeleteFunc(s.Executed, func(done *Step) bool { return done == st })
		s.reopenStep(st)
		return true
	})
}

func (e *StepReopened) describe(s *State) Description {
	st := s.byPath[e.Step]
	return Description{Step: st, Text: fmt.Sprintf("failed (%s), and runs again", st.Result.Reason), News: true}
}

// reopenStep keeps every unit that has a result, unless the result is what was wrong.
func (s *State) reopenStep(st *Step) {
	st.Status = Pending
	if st.Start == nil || st.Result.Restart {
		st.Start, st.loopsUsed = nil, 0
		return
	}
	for _, u := range st.fatal {
		u.Reason, u.tries = "", tries{}
		u.wait(&UnitDeferred{})
	}
	st.fatal = nil
}
