package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"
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

// Timeline returns the events of one step, or of the whole run if step is empty.
func (r *Report) Timeline(ctx context.Context, step string) ([]Moment, error) {
	moments := []Moment{}
	_, err := history.Walk(ctx, r.source, func(at history.Place, e machine.Event, s *machine.State) bool {
		if m := momentOf(at, e, s); step == "" || m.StepID == step {
			moments = append(moments, m)
		}
		return true
	})
	return moments, err
}

// momentOf tells of an event that s has just taken in.
func momentOf(at history.Place, e machine.Event, s *machine.State) Moment {
	m := Moment{Event: at.Event, Time: instant(s.UpdatedAt)}
	say := func(kind string, parts ...string) {
		m.Type, m.Text = kind, strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
	}
	about := func(attempt int) *machine.Attempt {
		a := s.Attempts[attempt-1]
		m.Attempt, m.UnitID, m.StepID = attempt, a.UnitID(), a.Unit.Step.Spec.ID
		return a
	}
	switch {
	case e.RunStarted != nil:
		say("runStarted", "froze", s.Plan.Ref)
	case e.DriverStarted != nil:
		say("driverStarted", fmt.Sprintf("epoch %d, driven by %s:%d", s.Epoch, e.DriverStarted.Driver.Machine, e.DriverStarted.Driver.PID))
	case e.RunRestored != nil:
		say("runRestored", "taken up from a backup, or from a copy of the store")
	case e.RunAmended != nil:
		say("runAmended", describeAmendment(e.RunAmended))
	case e.RunReopened != nil:
		say("runReopened", "reopened")
	case e.StopRequested != nil:
		m.Cause = Cause(e.StopRequested.Cause)
		say("stopRequested", "asked to stop by", string(e.StopRequested.Cause))
	case e.RunStopped != nil:
		m.Status, m.Cause = Status(e.RunStopped.Status), Cause(e.RunStopped.Cause)
		say("runStopped", "the run is", string(m.Status), aside(string(e.RunStopped.Cause)), oneLine(e.RunStopped.Detail))

	case e.StepStarted != nil:
		m.StepID = e.StepStarted.Step
		say("stepStarted", opening(s.Step(m.StepID), e.StepStarted))
	case e.GateReached != nil:
		m.StepID = e.GateReached.Step
		say("gateReached", "at its gate")
	case e.ApprovalAnswered != nil:
		m.StepID = e.ApprovalAnswered.Step
		verb := map[bool]string{true: "approved", false: "rejected"}[e.ApprovalAnswered.Approved]
		say("approvalAnswered", verb, "by", e.ApprovalAnswered.By, aside(oneLine(e.ApprovalAnswered.Comment)))
	case e.StepFinished != nil:
		m.StepID, m.Status = e.StepFinished.Step, Status(e.StepFinished.Status)
		say("stepFinished", string(m.Status), aside(strings.TrimPrefix(describeStep(s.Step(m.StepID)).Summary, string(m.Status))))
	case e.StepReopened != nil:
		m.StepID = e.StepReopened.Step
		say("stepReopened", "runs again")
	case e.UnitReused != nil:
		m.StepID, m.UnitID, m.Status = e.UnitReused.Step, e.UnitReused.Unit, Completed
		say("unitReused", "reused from", s.Parent.Run)

	case e.UnitScheduled != nil:
		about(e.UnitScheduled.Attempt)
		say("unitScheduled", "scheduled")
	case e.UnitWithdrawn != nil:
		about(e.UnitWithdrawn.Attempt)
		say("unitWithdrawn", "withdrawn")
	case e.AttemptClaimed != nil:
		worker := about(e.AttemptClaimed.Attempt).Worker
		say("attemptClaimed", fmt.Sprintf("claimed by %s:%d", worker.Machine, worker.PID))
	case e.AttemptSent != nil:
		about(e.AttemptSent.Attempt)
		say("attemptSent", "sent")
	case e.AttemptSpent != nil:
		about(e.AttemptSpent.Attempt)
		say("attemptSpent", "reported its usage so far")
	case e.AttemptHalted != nil:
		about(e.AttemptHalted.Attempt)
		say("attemptHalted", "is stopped, as the run is past its budget")
	case e.AttemptEnded != nil:
		about(e.AttemptEnded.Attempt)
		say("attemptEnded", "ended:", cmp.Or(string(e.AttemptEnded.Failure), "success"))
	case e.AttemptLost != nil && e.AttemptLost.Unstarted:
		about(e.AttemptLost.Attempt)
		say("attemptLost", "never started")
	case e.AttemptLost != nil:
		about(e.AttemptLost.Attempt)
		say("attemptLost", "lost with its worker")
	case e.UnitDeferred != nil:
		say("unitDeferred", deferral(about(e.UnitDeferred.Attempt), e.UnitDeferred))
	case e.UnitFinished != nil:
		about(e.UnitFinished.Attempt)
		m.Status = Status(e.UnitFinished.Status)
		say("unitFinished", "the unit is", string(m.Status), aside(string(e.UnitFinished.Reason)))
	}
	return m
}

func aside(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}
