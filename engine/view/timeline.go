package view

import (
	"context"
	"time"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
)

// Moment is one event of a run, told for a person.
type Moment struct {
	// Event counts from 1, as Replay.After does.
	Event int       `json:"event"`
	Time  time.Time `json:"time"`
	// Type is the event's name in the journal.
	Type    string `json:"type"`
	StepID  string `json:"stepId,omitempty"`
	UnitID  string `json:"unitId,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Status is what the event made of its run, step or unit, if it ended one.
	Status Status `json:"status,omitempty"`
	// Cause is why the run stops.
	Cause Cause  `json:"cause,omitempty"`
	Text  string `json:"text"`
}

// Timeline returns the events of one step and those inside it, or of the whole run if step is empty.
func (r *Report) Timeline(ctx context.Context, step string) ([]Moment, error) {
	moments := []Moment{}
	if step != "" {
		st, err := r.find(step)
		if err != nil {
			return nil, err
		}
		step = st.Path
	}
	_, err := history.Walk(ctx, r.Source, func(at history.Place, e machine.Event, s *machine.State) bool {
		if m := MomentOf(at, e, s); step == "" || m.StepID != "" && s.Step(m.StepID).Within(s.Step(step)) {
			moments = append(moments, m)
		}
		return true
	})
	return moments, err
}

// MomentOf tells of an event that s has just taken in.
func MomentOf(at history.Place, e machine.Event, s *machine.State) Moment {
	d := s.Describe(e)
	m := Moment{Event: at.Event, Time: instant(s.UpdatedAt), Type: e.Name(), UnitID: d.UnitID, Status: Status(d.Status), Cause: Cause(d.Cause), Text: d.Text}
	if d.Aside != "" {
		m.Text += " (" + d.Aside + ")"
	}
	if d.Step != nil {
		m.StepID = d.Step.Path
	}
	if d.Attempt != nil {
		m.Attempt = d.Attempt.Number
	}
	return m
}
