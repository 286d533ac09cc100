package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	"akm/engine/internal/machine"
	"akm/internal/diag"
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
}

// LastReply returns what came of the latest attempt that ended, or nil.
func (r *Report) LastReply(ctx context.Context) (*Reply, error) {
	for _, a := range slices.Backward(r.State.Attempts) {
		if ended := a.Ended; ended != nil {
			output, err := r.Load(ctx, ended.Output)
			return &Reply{Output: output, Stderr: ended.Stderr, ExitCode: ended.ExitCode}, err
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

// Origin says where a unit's result came from: an attempt of this run, or the run that this was forked from.
type Origin struct {
	StepID string
	// Attempt is zero if the result was reused from Parent.
	Attempt int
	Parent  string
}

// UnitKey returns the name that a step's unit has in every fork of the run. A plain step's has the index 0.
func (r *Report) UnitKey(step string, index int) (string, error) {
	st, err := r.find(step)
	if err != nil {
		return "", err
	} else if index < 0 || index >= len(st.Units) {
		return "", diag.Errorf(diag.InvalidFlagValue, "step %s has no item %d", st.Path, index)
	}
	return st.Units[index].Key(), nil
}

// OriginOf returns where the latest result of the unit with this key came from, and false if the run has none.
func (r *Report) OriginOf(key string) (Origin, bool) {
	for _, u := range slices.Backward(r.State.Units) {
		switch {
		case u.Status == machine.Pending || u.Key() != key:
		case u.Attempts == nil:
			return Origin{StepID: u.Step.Path, Parent: r.State.Parent.Run}, true
		default:
			return Origin{StepID: u.Step.Path, Attempt: u.Last().Number}, true
		}
	}
	return Origin{}, false
}
