package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"akm/assets/task"
	"akm/engine/view"
	"akm/ir"
)

// TaskOutcome is how a call left the run of a task.
type TaskOutcome struct {
	OK     bool       `json:"ok"`
	RunID  string     `json:"runId,omitempty"`
	Result TaskResult `json:"result"`
	// ExitCode is for the command line to set.
	ExitCode int           `json:"exitCode"`
	Warnings []string      `json:"warnings,omitempty"`
	Next     []view.Advice `json:"next,omitempty"`

	Run    view.Run     `json:"-"`
	Report *view.Report `json:"-"`
}

// TaskResult is how one run of a task stands.
type TaskResult struct {
	ID         string      `json:"id"`
	Status     string      `json:"status"`
	StartedAt  time.Time   `json:"startedAt"`
	FinishedAt time.Time   `json:"finishedAt"`
	DurationMs int64       `json:"durationMs"`
	Log        string      `json:"log,omitempty"`
	Target     ranTarget   `json:"target,omitzero"`
	Detail     taskDetail  `json:"detail"`
	Notices    []ir.Notice `json:"notices,omitempty"`
	// Output is a command's reply, or a workflow's outputs.
	Output ir.JSON  `json:"output,omitempty"`
	Usage  ir.Usage `json:"usage,omitzero"`
}

type ranTarget struct {
	Kind   task.TargetKind `json:"kind"`
	Ref    string          `json:"ref,omitempty"`
	Engine string          `json:"engine,omitempty"`
	Cmd    []string        `json:"cmd,omitempty"`
}

type taskDetail struct {
	RunID    string `json:"runId,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Error    string `json:"error,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`
}

func targetOf(plan *ir.Plan) ranTarget {
	if plan.Kind == ir.KindWorkflow {
		return ranTarget{Kind: task.Workflow, Ref: plan.Ref}
	}
	switch request := plan.Jobs[0].Steps[0].Unit.Request; {
	case request.Exec == nil:
		return ranTarget{Kind: task.Command, Engine: request.Engine.Name}
	case request.Exec.Script != nil:
		return ranTarget{Kind: task.Script, Cmd: append(slices.Clone(request.Exec.Argv), request.Exec.Script.Name)}
	default:
		return ranTarget{Kind: task.Shell, Cmd: request.Exec.Argv}
	}
}

// describeTaskRun needs only the journal, so the task may have changed or gone.
func (a *App) describeTaskRun(ctx context.Context, taskID string, report *view.Report) (TaskResult, error) {
	run, err := report.Run(ctx)
	if err != nil {
		return TaskResult{}, err
	}
	r := TaskResult{
		ID: taskID, Status: string(run.Status), StartedAt: run.CreatedAt, FinishedAt: run.UpdatedAt,
		DurationMs: run.UpdatedAt.Sub(run.CreatedAt).Milliseconds(), Log: a.taskLogPath(taskID, run.ID),
		Target: targetOf(report.Plan()), Detail: taskDetail{RunID: run.ID, Reason: string(run.StoppedBy), Error: run.Error},
		Output: run.Outputs, Usage: run.Usage,
	}
	for step := range report.Plan().Steps() {
		if step.Unit != nil {
			r.Notices = append(r.Notices, step.Unit.Notices...)
		}
	}
	r.Notices = slices.Compact(append(r.Notices, report.Notices()...))
	steps := report.Steps()
	stuck := slices.IndexFunc(steps, func(s view.Step) bool { return s.Fault })
	switch {
	case run.Status == view.Completed:
	case run.StoppedBy == view.ByTimeout:
		r.Status, r.Detail.Error = string(view.Failed), "the task ran out of time"
	case run.StoppedBy == view.ByOutputs:
		r.Status = string(view.Failed)
	case run.Activity == view.Interrupted && run.StoppedBy != view.ByMaxSteps:
		r.Status = string(view.Interrupted)
	case stuck >= 0 && run.Status != view.Active:
		step := steps[stuck]
		r.Detail.Reason, r.Detail.Error = cmp.Or(string(step.FailureReason), r.Detail.Reason), cmp.Or(step.Notes, step.Summary)
		if step.Rejection != nil {
			r.Status = string(view.Failed)
		}
		if r.Target.Kind == task.Workflow {
			r.Detail.Error = fmt.Sprintf("step %s: %s", step.ID, r.Detail.Error)
		}
	}
	if r.Target.Kind == task.Workflow {
		return r, nil
	}
	reply, err := report.LastReply(ctx)
	if reply != nil {
		r.Detail.ExitCode = reply.ExitCode
		if r.Target.Kind == task.Command && run.Status == view.Completed {
			r.Output = reply.Output
		}
	}
	return r, err
}
