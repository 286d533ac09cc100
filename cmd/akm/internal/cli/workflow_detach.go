package cli

import (
	"context"
	"fmt"
	"io"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/ir"
	"akm/journal"
)

// checkStart refuses the flags that make no sense with --detach or --scheduled.
func (r *workflowRun) checkStart() error {
	switch {
	case r.detach && r.scheduled:
		return usageError(r.cmd, diag.InvalidFlagValue, "Give --detach or --scheduled, not both.")
	case (r.detach || r.scheduled) && (engine.IsID(r.target) || r.flags.Force):
		return usageError(r.cmd, diag.InvalidFlagValue, "--detach and --scheduled start a new run, so they take neither a run's id nor --force.")
	case !r.cmd.Flags().Changed("queue"):
		return nil
	case !r.detach:
		return usageError(r.cmd, diag.InvalidFlagValue, "--queue needs --detach.")
	}
	return checkQueue(r.queue)
}

var queuePattern = lazy.Regexp(`^[\w-]+$`)

// isQueue counts outside the pattern, where a bound is costly to compile at every start.
func isQueue(name string) bool { return len(name) <= 128 && queuePattern().MatchString(name) }

func checkQueue(name string) error {
	if isQueue(name) {
		return nil
	}
	return diag.Errorf(diag.InvalidFlagValue, "--queue %q is not the name of a queue.", name).WithHint(`Use up to 128 letters, digits, "_" and "-".`)
}

// freezeNew returns the plan and the params of a new run.
func (r *workflowRun) freezeNew() (plan *ir.Plan, params ir.JSON, err error) {
	if plan, err = r.akm.freezeWorkflow(r.target, r.freeze); err != nil {
		return nil, nil, err
	}
	params, warnings, err := r.akm.bindParams(plan.Params, r.params)
	if err != nil {
		return nil, nil, err
	}
	r.warn(plan.Warnings...)
	r.warn(warnings...)
	return plan, params, nil
}

// leaveToServe freezes a new run, and returns without driving it.
func (r *workflowRun) leaveToServe(ctx context.Context) (err error) {
	s := engine.Submission{ID: journal.NewID(), Trigger: view.ByDetach, Queue: r.queue, Unattended: &r.flags.Drive}
	if s.Scope, err = r.akm.app().Scope(); err != nil {
		return err
	}
	if s.Plan, s.Params, err = r.freezeNew(); err != nil {
		return err
	}
	return r.akm.withEngine(ctx, func(e *engine.Engine) error {
		if err := e.Submit(ctx, s); err != nil {
			return err
		}
		if !e.Supervised(ctx) {
			r.warn("no `akm serve` is running, so the run waits until one is")
		}
		run, err := e.Outline(ctx, s.ID)
		if err != nil {
			return err
		}
		return r.akm.print(detachedResult{runResult{Run: run, Executed: []executedStep{}, Warnings: r.warnings}, true})
	})
}

type detachedResult struct {
	runResult
	Detached bool `json:"detached"`
}

func (r detachedResult) writeText(w io.Writer) {
	fmt.Fprintf(w, "Run %[1]s is left to `akm serve`. Follow it with:\n  akm workflow watch %[1]s\n", r.Run.ID)
}
