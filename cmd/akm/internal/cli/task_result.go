package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"akm/assets/task"
	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/ir"
	"akm/resolver/config"
)

// configErrorStatus is EX_CONFIG, which a task passes on from its process.
const configErrorStatus = 78

// taskOutcome is what `task run` prints.
type taskOutcome struct {
	OK       bool          `json:"ok"`
	RunID    string        `json:"runId,omitempty"`
	Result   taskResult    `json:"result"`
	ExitCode int           `json:"exitCode"`
	Warnings []string      `json:"warnings,omitempty"`
	Next     []view.Advice `json:"next,omitempty"`

	text string
}

func (o taskOutcome) writeText(w io.Writer) { fmt.Fprint(w, o.text) }

// taskResult is how one run of a task stands.
type taskResult struct {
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
func describeTaskRun(ctx context.Context, dirs config.Dirs, taskID string, report *view.Report) (taskResult, error) {
	run, err := report.Run(ctx)
	if err != nil {
		return taskResult{}, err
	}
	r := taskResult{
		ID: taskID, Status: string(run.Status), StartedAt: run.CreatedAt, FinishedAt: run.UpdatedAt,
		DurationMs: run.UpdatedAt.Sub(run.CreatedAt).Milliseconds(), Log: taskLogPath(dirs, taskID, run.ID),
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
	stuck := slices.IndexFunc(steps, func(s view.Step) bool { return s.Status == view.Failed || s.Status == view.Blocked })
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

func (r taskResult) exitStatus(run view.Run, signalStatus int) int {
	switch {
	case run.StoppedBy == view.ByApproval && run.Trigger != view.BySchedule:
		return waitingStatus
	case r.Status == string(view.Completed), r.Status == string(view.Active):
		return 0
	case run.StoppedBy == view.ByInterrupt && signalStatus != 0:
		return signalStatus
	case r.Target.Cmd != nil && r.Detail.ExitCode != nil && *r.Detail.ExitCode == configErrorStatus:
		return configErrorStatus
	}
	return 1
}

// tellTask prints the text form. Stdout gets only what the task produced, so
// that it can be piped; echoed says that a process's output is there already.
func (a *akm) tellTask(ctx context.Context, report *view.Report, o taskOutcome, echoed bool) error {
	r, output := o.Result, o.Result.Output
	if steps := report.Steps(); output == nil && o.OK && !echoed {
		last, err := report.Evidence(ctx, steps[len(steps)-1].ID)
		if err != nil {
			return err
		} else if last != nil {
			output = last.Output
		}
	}
	if text := wording.Text(output); text != "" {
		o.text = strings.TrimSuffix(text, "\n") + "\n"
	}
	exit := a.printAndExit(o, o.ExitCode)

	run, err := report.Run(ctx)
	if err != nil {
		return err
	}
	steps, err := report.StepsWithInputs(ctx)
	if err != nil {
		return err
	}
	var next strings.Builder
	writeNextMove(&next, run, steps)
	switch {
	case o.OK:
		a.progressf(green, "✓", "%s completed in %s (run %s)", r.ID, wording.Duration(r.FinishedAt.Sub(r.StartedAt)), run.ID)
	case r.Status == string(view.Active):
		a.progressf(dim, "·", "run %s %s\n%s", run.ID, wording.Standing(run), next.String())
	default:
		why := strings.TrimSpace(r.Detail.Error)
		if why != "" {
			why = fmt.Sprintf(": %s [%s]", why, r.Detail.Reason)
		}
		a.say(red, "error:", fmt.Sprintf("%s %s%s\n  Its log is %s\n%s", r.ID, r.Status, why, r.Log, indented(wording.Advice(run.Next...))))
	}
	return exit
}
