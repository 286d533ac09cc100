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
	// Computed is set for a step of a job, and Overlay is an ir.Overlay if that adds to its request.
	Computed Computed `json:"computed,omitzero"`
	Overlay  Value    `json:"overlay,omitzero"`
	// Units is how many units the loop has. For a loop step, it is the most rounds.
	Units int `json:"units"`
	// Feedback is why the loop before was rejected.
	Feedback string `json:"feedback,omitempty"`
	// Redo, if set, lists the items that run again. The others keep their results.
	Redo []int `json:"redo,omitempty"`
	// Deadline is when a wait ends.
	Deadline int64 `json:"deadline,omitempty"`
}

func (e *StepStarted) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if st.Status != Pending || st.unmet > 0 && st.Called == "" || st.inFlight > 0 || (st.kind.width(st) == 0 && e.Units != 0) {
			return false
		}
		if st.earlier = nil; e.Redo != nil {
			if st.earlier = st.Units; len(st.earlier) != e.Units {
				return false
			}
		}
		if st.previous = st.Units; st.Start == nil {
			st.StartedAt = s.UpdatedAt
		}
		if st.clearLoop(); s.Workspace != nil && st.Spec.Kind() == ir.MapStep {
			st.checkouts = nil
		}
		st.Start, st.Total, st.AskedAt = e, e.Units, s.UpdatedAt
		st.Loop++
		st.loopsUsed++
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
	// Signal is the number of the signal that a wait took.
	Signal int `json:"signal,omitempty"`
}

func (e *StepFinished) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if st.Status != Pending || st.inFlight > 0 || !slices.Contains([]Status{Completed, Failed, Blocked, Skipped}, e.Status) {
			return false
		}
		if st.Start == nil {
			st.StartedAt = s.UpdatedAt
		}
		st.Status, st.Result, st.FinishedAt, st.list, st.fields = e.Status, e, s.UpdatedAt, nil, nil
		if i := slices.IndexFunc(st.Units, func(u *Unit) bool { return u.tolerated }); i >= 0 {
			st.Tolerated = st.Units[i]
		}
		if e.Status == Blocked && e.Reason == ReasonInterrupted && s.inDoubt(st) {
			s.doubted[st.Spec] = true
		}
		if e.Status != Skipped && st.inner == nil {
			s.finished++
		}
		if e.Status != Skipped && st.Frame == s.root {
			s.Executed = append(s.Executed, st)
		}
		if e.Signal != 0 {
			s.kept = slices.DeleteFunc(s.kept, func(signal keptSignal) bool { return signal.number == e.Signal })
		}
		if s.Stopping != "" {
			s.revision++
		}
		if !s.done(st) {
			s.fileBehind(st)
			return true
		}
		if target, _ := st.Frame.own(e.Chosen); target != nil {
			target.chosen = true
		}
		for _, i := range st.dependents {
			next := st.Frame.Steps[i]
			next.unmet--
			s.handOnFiles(st, next)
			next.afterRerun = next.afterRerun || st.afterRerun || st.ran
			s.file(next)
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
	if e.Detail = ""; e.Rejection != nil {
		e.Rejection = new(*e.Rejection)
		e.Rejection.Feedback = ""
	}
	return &e
}
