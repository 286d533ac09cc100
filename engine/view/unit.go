package view

import (
	"cmp"
	"context"
	"time"

	"akm/engine/internal/machine"
	"akm/ir"
)

// Unit is where one piece of a step's work stands.
type Unit struct {
	ID     string `json:"unitId"`
	StepID string `json:"stepId"`
	Status Status `json:"status"`
	// Activity is set for a unit that has begun and is not being worked on.
	Activity Activity `json:"-"`
	// Reused marks a result that a fork took from its parent.
	Reused bool `json:"reused,omitempty"`
	// Attempts leaves out those that never started.
	Attempts      int        `json:"attempts"`
	Tokens        *int64     `json:"tokens"`
	FailureReason *ir.Reason `json:"failureReason"`
	Diagnostic    *string    `json:"diagnostic"`
	Engine        *string    `json:"engine"`
	WaitingUntil  *time.Time `json:"waitingUntil,omitempty"`
	StartedAt     *time.Time `json:"startedAt"`
	FinishedAt    *time.Time `json:"finishedAt"`
}

// Units returns every unit that has been scheduled, judges and earlier gate
// loops included, in the order in which they began.
func (r *Report) Units() []Unit {
	units, g := []Unit{}, r.standing()
	for _, u := range r.State.Units {
		units = append(units, g.unit(u))
	}
	return units
}

// State is the unit's activity while it has one, and else its status.
func (u Unit) State() string { return cmp.Or(string(u.Activity), string(u.Status)) }

// unitState takes an orphan's report at its word. It never says blocked, since AKM has
// no blocked unit. The reason tells one from other failures.
func (g standing) unitState(u *machine.Unit) (Status, Activity) {
	switch {
	case u.Reason != "":
		return Failed, ""
	case u.Status != machine.Running:
		return Status(u.Status), ""
	case u.Frame != nil:
		return Running, g.frame(u.Frame)
	}
	switch outcome := g.outcome(u.Last()); outcome {
	case "lost":
		return Running, Interrupted
	case string(Completed), string(Failed):
		return Status(outcome), ""
	default:
		return Running, ""
	}
}

func (g standing) unit(u *machine.Unit) Unit {
	unit := Unit{ID: u.ID, StepID: u.Step.Path, Reused: !u.Reused.IsZero()}
	unit.Status, unit.Activity = g.unitState(u)
	var usage ir.Usage
	for _, a := range u.Attempts {
		if a.Worker == nil || a.Unstarted {
			continue
		}
		if unit.Attempts++; unit.Attempts == 1 {
			unit.StartedAt = moment(a.ClaimedAt)
		}
		usage = usage.Add(a.Usage)
	}
	unit.Tokens = usage.Tokens()
	if spec := u.Spec(); spec != nil && spec.Request.Engine != nil {
		unit.Engine = &spec.Request.Engine.Name
	}
	if u.Reason != "" {
		unit.FailureReason, unit.Diagnostic = new(u.Reason), new(u.Diagnostic())
	}
	if u.Deferred != nil {
		unit.WaitingUntil = moment(u.Deferred.Until)
	} else if u.Attempts != nil {
		unit.FinishedAt = moment(u.Last().ClosedAt)
		if ended := g.ended(u.Last()); ended != nil {
			if unit.FinishedAt = moment(cmp.Or(ended.EndedAt, u.Last().ClosedAt)); u.Reason == "" && ended.Failure != "" {
				unit.FailureReason, unit.Diagnostic = &ended.Failure, &ended.Detail
			}
		}
	}
	return unit
}

// Reply is what came of one attempt.
type Reply struct {
	// Output is the parsed value if there is a schema, else the text as a string.
	Output   ir.JSON
	Stderr   string
	ExitCode *int
	Failure  ir.Reason
	Detail   string
}

// LastReply returns what came of the latest attempt that ended, or nil.
func (r *Report) LastReply(ctx context.Context) (*Reply, error) {
	for i := len(r.State.Attempts) - 1; i >= 0; i-- {
		if ended := r.State.Attempts[i].Ended; ended != nil {
			output, err := r.Load(ctx, ended.Output)
			return &Reply{Output: output, Stderr: ended.Stderr, ExitCode: ended.ExitCode, Failure: ended.Failure, Detail: ended.Detail}, err
		}
	}
	return nil, nil
}

// Notices returns those that arose at dispatch. The plan has the others.
func (r *Report) Notices() (notices []ir.Notice) {
	for _, a := range r.State.Attempts {
		if a.Ended != nil {
			notices = append(notices, a.Ended.Notices...)
		}
	}
	return append(notices, r.State.FilesNotices...)
}
