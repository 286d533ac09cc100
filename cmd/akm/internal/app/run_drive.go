package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
)

// Driving bounds one call's driving of a run, and has its Watcher. If the call's
// context ends, the run stops and the call still returns its Outcome.
type Driving struct {
	engine.Drive
	Outputs Outputs
}

// Outcome is how a call left the run that it drove.
type Outcome struct {
	Run            view.Run        `json:"run"`
	Executed       []ExecutedStep  `json:"executed"`
	StepsProcessed int             `json:"stepsProcessed"`
	Resumed        bool            `json:"resumed,omitempty"`
	Done           bool            `json:"done,omitempty"`
	GateRejection  *view.Rejection `json:"gateRejection,omitempty"`
	Aborted        bool            `json:"aborted,omitempty"`
	TimedOut       bool            `json:"timedOut,omitempty"`
	// Workflow is set for AllOutputs.
	Workflow *WorkflowStatus `json:"workflow,omitempty"`
	// Warnings have been passed to Warn too.
	Warnings []string `json:"warnings,omitempty"`
	Detached bool     `json:"detached,omitempty"`
	// Repeated says that an earlier request with the same key made the run.
	Repeated bool `json:"repeated,omitempty"`
	// Change is the Status's.
	Change *FileChange `json:"change,omitempty"`

	Status Status `json:"-"`
}

// ExecutedStep is a step that finished during the call.
type ExecutedStep struct {
	StepID      string `json:"stepId"`
	OK          bool   `json:"ok"`
	UnitCount   int    `json:"unitCount"`
	FailedUnits int    `json:"failedUnits"`
	Summary     string `json:"summary"`
}

// Unread returns the rest of its Status, whose paths are the outcome's too.
func (o Outcome) Unread() Rest { return o.Status.Rest }

// Failed reports whether the run was stopped, or needs a repair to go on.
func (o Outcome) Failed() bool {
	return o.Aborted || o.Run.Status == view.Failed || o.Run.Status == view.Blocked || o.Run.StoppedBy == view.ByOutputs
}

// After joins the outcome to that of an earlier call on the same run, which may be the zero one.
func (o Outcome) After(earlier Outcome) Outcome {
	if earlier.Run.ID != "" {
		o.Executed, o.Warnings = append(earlier.Executed, o.Executed...), append(earlier.Warnings, o.Warnings...)
		o.StepsProcessed, o.Resumed = len(o.Executed), earlier.Resumed
	}
	return o
}

// Continue drives an active run onward. The warnings are those of its freeze, if that was just now.
func (a *App) Continue(ctx context.Context, name RunName, d Driving, warnings ...string) (Outcome, error) {
	return onRun(ctx, a.toDrive(), name, func(e *engine.Engine, id string) (Outcome, error) {
		return a.drive(ctx, d, warnings, func() (*view.Report, error) { return e.Continue(ctx, id, d.Drive) })
	})
}

// Resume is Continue that first journals d.Amend, and reopens a failed or blocked run.
func (a *App) Resume(ctx context.Context, name RunName, d Driving) (Outcome, error) {
	if dir := d.Amend.Dir; dir != "" {
		d.Amend.Dir = filepath.Clean(a.path(dir))
		if info, err := os.Stat(d.Amend.Dir); err != nil || !info.IsDir() {
			return Outcome{}, diag.Errorf(diag.InvalidFlagValue, "--cwd %q is not a directory.", dir).WithHint("Name the directory that the run's files are in now.")
		}
	}
	return onRun(ctx, a.toDrive(), name, func(e *engine.Engine, id string) (Outcome, error) {
		return a.drive(ctx, d, nil, func() (*view.Report, error) { return e.Resume(ctx, id, d.Drive) })
	})
}

// Answer records the user's reply to an approval step or a gate. It drives the run
// onward if no other process does, unless the reply is a rejection that fails it.
func (a *App) Answer(ctx context.Context, name RunName, answer engine.Answer, d Driving) (Outcome, error) {
	answer.By = a.User()
	return onRun(ctx, a, name, func(e *engine.Engine, id string) (Outcome, error) {
		return a.drive(ctx, d, nil, func() (*view.Report, error) { return e.Answer(ctx, id, answer, d.Drive) })
	})
}

// Signal records a signal from the user. If a step waits for it, it drives the run
// onward, if no other process does.
func (a *App) Signal(ctx context.Context, name RunName, signal engine.Signal, d Driving) (Outcome, error) {
	signal.By = a.User()
	return onRun(ctx, a, name, func(e *engine.Engine, id string) (Outcome, error) {
		return a.drive(ctx, d, nil, func() (*view.Report, error) { return e.Signal(ctx, id, signal, d.Drive) })
	})
}

// Cancel stops a run's live steps, and returns once they are gone. With abandon it
// also records that the run was given up.
func (a *App) Cancel(ctx context.Context, name RunName, abandon bool, outputs Outputs) (Status, error) {
	return onRun(ctx, a, name, func(e *engine.Engine, id string) (Status, error) {
		stop := e.Cancel
		if abandon {
			stop = e.Abandon
		}
		return then(func(report *view.Report) (Status, error) { return statusOf(ctx, report, outputs) })(stop(ctx, id))
	})
}

// drive passes the warnings on, calls untilStopped, and describes the run that it returns.
func (a *App) drive(ctx context.Context, d Driving, warnings []string, untilStopped func() (*view.Report, error)) (Outcome, error) {
	a.warn(warnings...)
	report, err := untilStopped()
	if err != nil {
		return Outcome{}, err
	}
	status, err := statusOf(context.WithoutCancel(ctx), report, d.Outputs)
	run := status.Run
	o := Outcome{
		Run: run, Status: status, Change: status.Change, Executed: []ExecutedStep{}, Resumed: report.Resumed(), Warnings: warnings,
		Done: run.Status == view.Completed, TimedOut: run.StoppedBy == view.ByTimeout,
		Aborted: slices.Contains([]view.Cause{view.ByInterrupt, view.ByTimeout, view.ByCancel, view.ByAbandon}, run.StoppedBy),
	}
	for _, step := range report.Executed() {
		o.Executed = append(o.Executed, ExecutedStep{step.ID, step.Status == view.Completed, step.UnitCount, step.FailedUnits, step.Summary})
	}
	o.StepsProcessed = len(o.Executed)
	for _, step := range status.Workflow.Steps {
		if step.Fault {
			o.GateRejection = cmp.Or(o.GateRejection, step.Rejection)
		}
	}
	for _, notice := range report.Notices() {
		o.Warnings = append(o.Warnings, notice.Message)
		a.Warn(notice.Message)
	}
	if d.Outputs&AllOutputs != 0 {
		o.Workflow = &status.Workflow
	}
	return o, err
}
