package view

import (
	"context"
	"time"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/ir"
)

// Status is that of a run, a step or a unit.
type Status string

// The statuses. Only a run is Active, and only a unit Running.
const (
	Active    = Status(machine.Active)
	Pending   = Status(machine.Pending)
	Running   = Status(machine.Running)
	Completed = Status(machine.Completed)
	Blocked   = Status(machine.Blocked)
	Failed    = Status(machine.Failed)
	Skipped   = Status(machine.Skipped)
)

// Activity says what an active run, or a pending step of it, is doing.
type Activity string

// The activities.
const (
	// Working means that a live process drives it.
	Working Activity = "running"
	// Interrupted means that nothing drives it, and it can be resumed.
	Interrupted Activity = "interrupted"
	// Waiting means that it waits for an approval, a signal, a time, a worker, or its first supervisor.
	Waiting Activity = "waiting"
)

// Cause is why a run last stopped, where its steps do not say.
type Cause string

// The causes.
const (
	ByInterrupt Cause = Cause(machine.Interrupt)
	ByTimeout   Cause = Cause(machine.Timeout)
	ByCancel    Cause = Cause(machine.Cancel)
	ByAbandon   Cause = Cause(machine.Abandon)
	ByApproval  Cause = Cause(machine.AwaitsApproval)
	BySignal    Cause = Cause(machine.AwaitsSignal)
	// ByWait means that a supervisor has let go of the run until a timed wait ends.
	ByWait     Cause = Cause(machine.AwaitsTime)
	ByMaxSteps Cause = Cause(machine.MaxSteps)
	// ByOutputs means that every step is done but one of the run's outputs failed.
	ByOutputs Cause = Cause(machine.BadOutputs)
)

// IsWait reports whether the run stopped for an approval, a signal or a time.
func (c Cause) IsWait() bool { return machine.Cause(c).IsWait() }

// Run is the outline of a run.
type Run struct {
	ID      string  `json:"id"`
	Kind    ir.Kind `json:"kind"`
	Ref     string  `json:"workflowRef"`
	Title   string  `json:"workflowTitle"`
	Scope   string  `json:"scopeKey"`
	Trigger Trigger `json:"trigger,omitempty"`
	// Unattended means that Supervise drives it until it stops.
	Unattended bool     `json:"unattended,omitempty"`
	Status     Status   `json:"status"`
	Activity   Activity `json:"activity,omitempty"`
	// WaitingUntil is set while the run only waits, and one of its waits ends by itself.
	WaitingUntil *time.Time `json:"waitingUntil,omitempty"`
	StoppedBy    Cause      `json:"stoppedBy,omitempty"`
	// WaitingForQueue names a queue with no worker, while the run waits for nothing else.
	WaitingForQueue string `json:"-"`
	// Stopping is the cause of a stop that is under way.
	Stopping Cause `json:"-"`
	// Rejected marks a run that a person's answer has failed or blocked.
	Rejected bool `json:"-"`
	// Why is the summary of the step that has failed or blocked the run.
	Why string `json:"-"`
	// CurrentStepTitle is empty unless that step has a name beside its id.
	CurrentStepTitle string `json:"-"`
	// Paused is how long the run lay stopped before its resumptions.
	Paused time.Duration `json:"-"`
	// Parent is the run that this one was forked from.
	Parent string `json:"parentRunId,omitempty"`
	// Imported marks a run that came from a file, and never executes here.
	Imported      bool       `json:"imported,omitempty"`
	CurrentStepID *string    `json:"currentStepId"`
	Params        ir.JSON    `json:"params"`
	Usage         ir.Usage   `json:"usage"`
	CreatedAt     time.Time  `json:"createdAt"`
	UpdatedAt     time.Time  `json:"updatedAt"`
	CompletedAt   *time.Time `json:"completedAt"`
	// Error, Outputs, Workspace and Next are given by a Report, and not by a listing.
	Error     string     `json:"error,omitempty"`
	Outputs   ir.JSON    `json:"outputs,omitempty"`
	Workspace *Workspace `json:"workspace,omitempty"`
	// KeptCheckouts are those that a prune of the run left.
	KeptCheckouts []string `json:"keptCheckouts,omitempty"`
	// Next is what a person can do to move the run on.
	Next []Advice `json:"next,omitempty"`
}

// Live reports whether the run is running or waiting.
func (run Run) Live() bool {
	return !run.Imported && (run.Activity == Working || run.Activity == Waiting)
}

// Report is one run, as it stood when it was read.
type Report struct{ history.Reading }

// Plan returns the frozen plan, which the caller must not change.
func (r *Report) Plan() *ir.Plan { return r.State.Plan }

// Resumed reports whether the run had begun before the call that gave this report.
func (r *Report) Resumed() bool { return !r.Drove || r.State.Epoch > 1 }

// Run returns the outline.
func (r *Report) Run(ctx context.Context) (Run, error) {
	run, err := r.Brief(ctx)
	if err == nil {
		run.Outputs, err = r.Outputs().Load(ctx, r)
	}
	return run, err
}

// Brief is Run without the outputs, which may be large.
func (r *Report) Brief(ctx context.Context) (Run, error) {
	summary := history.Summarize(r.State)
	summary.Unattended = summary.Unattended && !r.Unsupervised
	run, err := Outline(ctx, r.Source, summary)
	run.Imported, run.Workspace = r.Foreign, r.workspace()
	if run.Activity == Working && r.stalled() {
		run.Activity, run.WaitingForQueue = Waiting, r.Unserved[r.State.OpenAttempts()[0].Unit.Step.Path]
	}
	run.Next = r.advice(run)
	if stopped := r.State.Stopped; stopped != nil {
		run.Error = stopped.Detail
	}
	return run, err
}

// Load returns a value of the run.
func (r *Report) Load(ctx context.Context, v machine.Value) (ir.JSON, error) {
	return v.Load(history.ReadOnly(ctx, r.Source))
}

// Outline describes a run from its summary, with no error, outputs or advice.
func Outline(ctx context.Context, source history.Source, s history.Summary) (run Run, err error) {
	run = Run{
		ID: s.ID, Kind: s.Kind, Ref: s.Ref, Title: s.Title, Scope: s.Scope, Status: Status(s.Status), StoppedBy: Cause(s.Cause),
		Usage: s.Usage, CreatedAt: instant(s.CreatedAt), UpdatedAt: instant(s.UpdatedAt), WaitingUntil: moment(s.WakeAt),
		Trigger: Trigger(s.Trigger), Unattended: s.Unattended, Parent: s.Parent, Imported: s.Imported,
		Rejected: s.Rejected, Why: s.Why, CurrentStepTitle: s.StepTitle, Paused: time.Duration(s.PausedMs) * time.Millisecond,
	}
	if s.Step != "" {
		run.CurrentStepID = &s.Step
	}
	driven := s.Driver != nil && source.Alive(*s.Driver)
	if driven {
		run.Stopping = Cause(s.Stopping)
	}
	switch {
	case s.Status == machine.Completed:
		run.CompletedAt = &run.UpdatedAt
	case s.Status != machine.Active:
	case s.Cause.IsWait(), driven && s.WakeAt != 0, s.Unattended && s.Driver == nil && !s.Stopped():
		run.Activity = Waiting
	case driven:
		run.Activity = Working
	default:
		run.Activity = Interrupted
	}
	run.Params, err = s.Params.Load(history.ReadOnly(ctx, source))
	return run, err
}

func instant(ms int64) time.Time { return time.UnixMilli(ms).UTC() }

// moment is instant for a time that may not have come.
func moment(ms int64) *time.Time {
	if ms == 0 {
		return nil
	}
	return new(instant(ms))
}

// Trigger is what started a run. It is empty for a plain command.
type Trigger string

// The triggers.
const (
	BySchedule Trigger = "schedule"
	ByDetach   Trigger = "detach"
	ByPage     Trigger = "web"
	ByAPI      Trigger = "api"
	ByWebhook  Trigger = "webhook"
)
