package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/ir"
)

type agentResult struct {
	SchemaVersion int           `json:"schemaVersion"`
	Shape         string        `json:"shape"`
	OK            bool          `json:"ok"`
	RunID         string        `json:"runId"`
	Engine        string        `json:"engine"`
	ExitCode      *int          `json:"exitCode"`
	Stdout        string        `json:"stdout"`
	Stderr        string        `json:"stderr"`
	DurationMs    int64         `json:"durationMs"`
	Usage         ir.Usage      `json:"usage"`
	Error         string        `json:"error,omitempty"`
	Reason        ir.Reason     `json:"reason,omitempty"`
	Warnings      []string      `json:"warnings,omitempty"`
	Notices       []ir.Notice   `json:"notices,omitempty"`
	Next          []view.Advice `json:"next,omitempty"`
}

// runOnce journals and executes the one-step plan of a command or an agent,
// and prints its result. The caller has shown the plan's warnings on stderr.
func (a *akm) runOnce(ctx context.Context, plan *ir.Plan) error {
	scope, err := a.app().Scope()
	if err != nil {
		return err
	}
	a.driving = true
	return a.withEngine(ctx, func(e *engine.Engine) error {
		began := time.Now()
		report, status, err := interruptible(ctx, func(ctx context.Context) (*view.Report, error) {
			return e.Start(ctx, engine.Start{Plan: plan, Scope: scope}, engine.Drive{})
		})
		if err != nil {
			return err
		}
		result, err := describeReply(ctx, report)
		if err != nil {
			return err
		}
		result.DurationMs = time.Since(began).Milliseconds()
		if result.OK {
			status = 0
		} else {
			status = max(status, 1)
			if a.format() == "text" {
				a.say(red, "error:", fmt.Sprintf("%s [%s]\n%s", result.Error, result.Reason, indented(wording.Advice(result.Next...))))
			}
		}
		return a.printAndExit(result, status)
	})
}

func describeReply(ctx context.Context, report *view.Report) (agentResult, error) {
	plan := report.Plan()
	unit := plan.Jobs[0].Steps[0].Unit
	run, err := report.Run(ctx)
	if err != nil {
		return agentResult{}, err
	}
	result := agentResult{
		SchemaVersion: 2, Shape: "agent-result", OK: run.Status == view.Completed, RunID: run.ID, Engine: unit.Request.Engine.Name,
		Usage: run.Usage, Next: run.Next, Warnings: plan.Warnings, Notices: slices.Concat(unit.Notices, report.Notices()),
	}
	reply, err := report.LastReply(ctx)
	if reply != nil {
		result.ExitCode, result.Stdout, result.Stderr = reply.ExitCode, wording.Text(reply.Output), reply.Stderr
		if result.OK && unit.Request.OutputSchema != nil {
			result.Stdout = string(reply.Output)
		}
	}
	if step := report.Steps()[0]; step.FailureReason != "" {
		result.Reason, result.Error = step.FailureReason, step.Notes
	} else if !result.OK {
		result.Reason, result.Error = ir.ReasonAborted, fmt.Sprintf("the run was stopped (%s)", run.StoppedBy)
	}
	return result, err
}

func (r agentResult) writeText(w io.Writer) {
	if r.Stdout != "" {
		fmt.Fprintln(w, strings.TrimSuffix(r.Stdout, "\n"))
	}
}
