package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/ir"
	"akm/journal"
	"akm/resolver"
)

// StartRequest asks for a run of a workflow.
type StartRequest struct {
	// Flags has the workflow's ref or path as Target, and may have Engine, Model, Cwd and Worktree.
	ir.Flags
	Params Params
	// New starts a run even if the workflow has an active one in this scope.
	New bool
}

// Start freezes a workflow and drives a new run. If the workflow has an active run
// with the same params and flags, or Target is a run's id, it drives that run instead.
func (a *App) Start(ctx context.Context, r StartRequest, d Driving) (outcome Outcome, err error) {
	if engine.IsID(r.Target) {
		if r.New || r.Worktree || len(r.Params.Flags) > 0 || r.Engine+r.Model+r.Cwd != "" {
			return outcome, diag.Errorf(diag.InvalidFlagValue, "Params, --new, --engine, --model, --cwd and --worktree are for a new run, and %s is a run's id.", r.Target).
				WithHint("Leave them out, or name the workflow.")
		}
		return a.Continue(ctx, r.Target, d)
	}
	scope, err := a.Scope()
	if err != nil {
		return outcome, err
	}
	if r.New {
		return a.startNew(ctx, r, scope, d)
	}
	asset, err := a.LocateWorkflow(r.Target)
	if err != nil {
		return outcome, err
	}
	// The active run is looked for first, since its source may no longer parse.
	err = a.toDrive().WithStore(ctx, errNoStore, func(e *engine.Engine) error {
		last, err := e.Unfinished(ctx, scope, asset.Ref())
		if err == nil {
			outcome, err = a.On(e).startAfter(ctx, last, r, scope, d)
		}
		return err
	})
	if errors.Is(err, errNoStore) {
		return a.startNew(ctx, r, scope, d)
	}
	return outcome, err
}

var errNoStore = errors.New("there is no store")

// startNew opens the engine last, so that a workflow that does not freeze creates no store.
func (a *App) startNew(ctx context.Context, r StartRequest, scope string, d Driving, warnings ...string) (outcome Outcome, err error) {
	planned, err := a.planToRun(r.Flags, r.Params)
	if err != nil {
		return outcome, err
	}
	err = a.toDrive().WithEngine(ctx, func(e *engine.Engine) error {
		outcome, err = a.drive(ctx, d, append(planned.Warnings, warnings...), func() (*view.Report, error) {
			return e.Start(ctx, engine.Start{Plan: planned.Plan, Params: planned.Params, Scope: scope, Join: !r.New}, d.Drive)
		})
		return err
	})
	return outcome, err
}

// startAfter continues the workflow's unfinished run, if there is one that is active
// and the request asks for the same. So the command that started it can be typed again.
func (a *App) startAfter(ctx context.Context, last *view.Report, r StartRequest, scope string, d Driving) (none Outcome, _ error) {
	if last == nil {
		return a.startNew(ctx, r, scope, d)
	}
	run, err := last.Brief(ctx)
	if err != nil {
		return none, err
	}
	var warnings []string
	if !engine.Joinable(last) {
		if len(run.Next) > 0 && run.StoppedBy != view.ByAbandon {
			warnings = append(warnings, fmt.Sprintf("starting a new run; the last one is %s, and `%s` would keep its finished steps", run.Status, run.Next[len(run.Next)-1].Commands[0]))
		}
		return a.startNew(ctx, r, scope, d, warnings...)
	}
	params, _, err := r.Params.bind(last.Plan().Params)
	if err != nil {
		return none, diag.Errorf(diag.InvalidFlagValue, "%s has an unfinished run, %s, which takes other params: %w", run.Ref, run.ID, err).
			WithHint("Go on with that run as it is by `akm workflow resume %s`, or add --new to start another.", run.ID)
	}
	r.Dir = a.Dir
	if err := engine.CheckJoin(ctx, last, params, r.Flags); err != nil {
		return none, err
	}
	if changed := resolver.ChangedSources(last.Plan()); len(changed) > 0 && run.Activity != view.Working {
		warnings = append(warnings, fmt.Sprintf("%s changed after run %s was frozen; it continues with its frozen plan. Add --new to start afresh.", strings.Join(changed, ", "), run.ID))
	}
	return a.drive(ctx, d, warnings, func() (*view.Report, error) { return a.Engine.Rejoin(ctx, last, d.Drive) })
}

const unsupervised = "no `akm serve` is running, so the run waits until one is"

// Detach freezes a new run, and leaves it for `akm serve` to drive within limits.
// The queue, if set, serves the units that name none.
func (a *App) Detach(ctx context.Context, r StartRequest, queue string, limits engine.Drive) (outcome Outcome, err error) {
	scope, err := a.Scope()
	if err != nil {
		return outcome, err
	}
	planned, err := a.planToRun(r.Flags, r.Params)
	if err == nil {
		err = resolver.CheckQueue(planned.Plan, queue)
	}
	if err != nil {
		return outcome, err
	}
	outcome = Outcome{Executed: []ExecutedStep{}, Warnings: planned.Warnings, Detached: true}
	s := engine.Submission{ID: journal.NewID(), Plan: planned.Plan, Params: planned.Params, Scope: scope, Trigger: view.ByDetach, Queue: queue, Unattended: &limits}
	err = a.WithEngine(ctx, func(e *engine.Engine) error {
		if err := e.Submit(ctx, s); err != nil {
			return err
		}
		if !e.Supervised(ctx) {
			outcome.Warnings = append(outcome.Warnings, unsupervised)
		}
		a.warn(outcome.Warnings...)
		outcome.Run, err = e.Outline(ctx, s.ID)
		return err
	})
	return outcome, err
}

var queuePattern = lazy.Regexp(`^[\w-]+$`)

// IsQueue checks the length outside the pattern, since a bounded pattern is slow to compile.
func IsQueue(name string) bool { return len(name) <= 128 && queuePattern().MatchString(name) }

// CheckQueue refuses a name that no queue can have.
func CheckQueue(name string) error {
	if IsQueue(name) {
		return nil
	}
	return diag.Errorf(diag.InvalidFlagValue, "--queue %q is not the name of a queue.", name).WithHint(`Use up to 128 letters, digits, "_" and "-".`)
}
