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
	"akm/engine"
	"akm/internal/config"
	"akm/internal/phrase"
	"akm/ir"
)

// configErrorStatus is EX_CONFIG, which a task passes on from its process.
const configErrorStatus = 78

// taskOutcome is what `task run` prints.
type taskOutcome struct {
	OK       bool            `json:"ok"`
	RunID    string          `json:"runId,omitempty"`
	Result   taskResult      `json:"result"`
	ExitCode int             `json:"exitCode"`
	Warnings []string        `json:"warnings,omitempty"`
	Next     []engine.Advice `json:"next,omitempty"`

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
func describeTaskRun(ctx context.Context, dirs config.Dirs, taskID string, report *engine.Report) (taskResult, error) {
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
	stuck := slices.IndexFunc(steps, func(s engine.Step) bool { return s.Status == engine.Failed || s.Status == engine.Blocked })
	switch {
	case run.Status == engine.Completed:
	case run.StoppedBy == engine.ByTimeout:
		r.Status, r.Detail.Error = string(engine.Failed), "the task ran out of time"
	case run.StoppedBy == engine.ByOutputs:
		r.Status = string(engine.Failed)
	case run.Activity == engine.Interrupted && run.StoppedBy != engine.ByMaxSteps:
		r.Status = string(engine.Interrupted)
	case stuck >= 0 && run.Status != engine.Active:
		step := steps[stuck]
		r.Detail.Reason, r.Detail.Error = cmp.Or(string(step.FailureReason), r.Detail.Reason), cmp.Or(step.Notes, step.Summary)
		if step.Rejection != nil {
			r.Status = string(engine.Failed)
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
		if r.Target.Kind == task.Command && run.Status == engine.Completed {
			r.Output = reply.Output
		}
	}
	return r, err
}

func (r taskResult) exitStatus(run engine.Run, signalStatus int) int {
	switch {
	case run.StoppedBy == engine.ByApproval && run.Trigger != engine.BySchedule:
		return waitingStatus
	case r.Status == string(engine.Completed), r.Status == string(engine.Active):
		return 0
	case run.StoppedBy == engine.ByInterrupt && signalStatus != 0:
		return signalStatus
	case r.Target.Cmd != nil && r.Detail.ExitCode != nil && *r.Detail.ExitCode == configErrorStatus:
		return configErrorStatus
	}
	return 1
}

// tellTask prints the text form. Stdout gets only what the task produced, so
// that it can be piped; echoed says that a process's output is there already.
func (a *app) tellTask(ctx context.Context, report *engine.Report, o taskOutcome, echoed bool) error {
	r, output := o.Result, o.Result.Output
	if steps := report.Steps(); output == nil && o.OK && !echoed {
		last, err := report.Evidence(ctx, steps[len(steps)-1].ID)
		if err != nil {
			return err
		} else if last != nil {
			output = last.Output
		}
	}
	if text := phrase.Text(output); text != "" {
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
		a.progressf(green, "✓", "%s completed in %s (run %s)", r.ID, phrase.Duration(r.FinishedAt.Sub(r.StartedAt)), run.ID)
	case r.Status == string(engine.Active):
		a.progressf(dim, "·", "run %s %s\n%s", run.ID, phrase.Standing(run), next.String())
	default:
		why := strings.TrimSpace(r.Detail.Error)
		if why != "" {
			why = fmt.Sprintf(": %s [%s]", why, r.Detail.Reason)
		}
		a.say(red, "error:", fmt.Sprintf("%s %s%s\n  Its log is %s\n%s", r.ID, r.Status, why, r.Log, indented(phrase.Advice(run.Next...))))
	}
	return exit
}
