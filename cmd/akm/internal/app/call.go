package app

import (
	"context"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/lowering"
	"akm/resolver"
)

// Call is a stored command or a prompt that has been resolved, and can be sent.
type Call struct {
	Explained DryRun
	request   ir.Request
	plan      *ir.Plan
}

// Request returns the call's request, with its prompt and persona.
func (c Call) Request() ir.Request { return c.request }

// ResolveCommand resolves the stored command that flags.Target names. Its arguments may be nil.
func (a *App) ResolveCommand(flags ir.Flags, arguments *string) (Call, error) {
	if arguments != nil && !utf8.ValidString(*arguments) {
		return Call{}, notText("--arguments")
	}
	return a.resolveCall(ir.KindCommand, flags, resolver.Command{Ref: flags.Target, Arguments: arguments, Literal: flags.Literal})
}

// ResolvePrompt resolves a prompt that is sent exactly as given.
func (a *App) ResolvePrompt(flags ir.Flags, prompt string) (Call, error) {
	if !utf8.ValidString(prompt) {
		return Call{}, notText("The prompt")
	}
	return a.resolveCall(ir.KindAgent, flags, resolver.Prose{Text: prompt})
}

// ResolveSession also returns the command that opens the engine's own interface.
func (a *App) ResolveSession(flags ir.Flags) (call Call, argv []string, err error) {
	if flags.Agent != nil && *flags.Agent != "" || flags.Model != "" || flags.TimeoutMs != nil {
		return call, nil, diag.Errorf(diag.MissingArgument, "An agent, a model or a timeout needs a prompt.").
			WithHint("Add --prompt or --prompt-stdin. To open the engine's own interface, leave all three out.")
	}
	if call, err = a.resolveCall(ir.KindAgent, flags, resolver.Interactive{}); err != nil {
		return call, nil, err
	}
	if argv, err = lowering.Interactive(*call.request.Engine); err != nil {
		return call, nil, diag.Errorf(diag.MissingArgument, "%w", err).WithHint("Add --prompt or --prompt-stdin.")
	}
	if call.request.Model != "" {
		call.Explained.Warnings = append(call.Explained.Warnings, "the model of engine "+call.Explained.Engine+" is not passed to an interactive session")
	}
	return call, argv, nil
}

func (a *App) resolveCall(kind ir.Kind, flags ir.Flags, work resolver.Work) (Call, error) {
	r, err := a.resolverHere()
	if flags.Dir = a.Dir; err != nil {
		return Call{}, err
	}
	resolved, err := r.ResolveGiven(flags, work)
	if err != nil {
		return Call{}, err
	}
	plan := resolved.Plan(kind)
	plan.Flags = flags
	return Call{explain(resolved), resolved.Request, plan}, nil
}

// notText refuses what the journal's JSON could not keep as it is.
func notText(name string) error {
	return diag.Errorf(diag.InvalidFlagValue, "%s is not UTF-8 text.", name).WithHint("Convert it first, for example with iconv.")
}

// Send journals and executes a call as a run of one step. If ctx ends, the Reply says so.
func (a *App) Send(ctx context.Context, call Call) (reply Reply, err error) {
	scope, err := a.Scope()
	if err != nil {
		return reply, err
	}
	err = a.toDrive().WithEngine(ctx, func(e *engine.Engine) error {
		began := time.Now()
		report, err := e.Start(ctx, engine.Start{Plan: call.plan, Scope: scope}, engine.Drive{})
		if err == nil {
			reply, err = replyOf(context.WithoutCancel(ctx), report)
		}
		reply.DurationMs = time.Since(began).Milliseconds()
		return err
	})
	return reply, err
}

// Reply is the result of a call.
type Reply struct {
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

func replyOf(ctx context.Context, report *view.Report) (Reply, error) {
	plan := report.Plan()
	unit := plan.Jobs[0].Steps[0].Unit
	run, err := report.Brief(ctx)
	if err != nil {
		return Reply{}, err
	}
	result := Reply{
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
