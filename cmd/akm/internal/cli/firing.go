package cli

import (
	"context"
	"errors"

	"akm/assets"
	"akm/cmd/akm/internal/app/timetable"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
	"akm/resolver"
	"akm/resolver/config"
	"akm/scheduler"
)

// freezeFiring resolves a binding from the files as they are now, into a run for serve to drive.
func freezeFiring(cfg *config.Config, b scheduler.Binding, scope string) (s engine.Submission, err error) {
	r := resolver.New(cfg)
	asset, err := timetable.Find(r.Library(), b.Ref)
	if err != nil {
		return s, err
	}
	s = engine.Submission{Scope: scope, Trigger: view.BySchedule, Unattended: &engine.Drive{}}
	if asset.Kind == assets.Tasks {
		task, err := r.FreezeTask(asset, timetable.Flags(b))
		if err != nil {
			return s, err
		}
		s.Plan, s.Params, s.Unattended = task.Plan, task.Params, new(taskDrive(task))
		return s, nil
	}
	if s.Plan, err = r.FreezeWorkflow(asset, resolver.WorkflowOptions{Dir: asset.Bundle.Root}); err != nil {
		return s, err
	}
	s.Plan.Flags = ir.Flags{Target: b.Ref, Cwd: asset.Bundle.Root}
	s.Params, _, err = resolver.BindParams(s.Plan.Params, timetable.Flags(b))
	return s, err
}

// unreadableRun reports whether a run is missing, pruned or damaged. One such
// must not hold up its schedule, or hide the rest of a history.
func unreadableRun(err error) bool {
	code := diag.CodeOf(err)
	return code == diag.RunNotFound || code == diag.JournalDamaged || errors.Is(err, journal.ErrPruned)
}

// liveness returns the test for overlap: a process drives the run, or a serve
// that is running is about to. A run that waits for a person holds up nothing.
func liveness(e *engine.Engine, supervised func(context.Context) bool) func(context.Context, string) (bool, error) {
	return func(ctx context.Context, id string) (bool, error) {
		switch run, err := e.Outline(ctx, id); {
		case unreadableRun(err):
			return false, nil
		case err != nil, run.Status != view.Active:
			return false, err
		case run.Activity == view.Working, run.Activity == view.Waiting && run.WaitingUntil != nil && run.StoppedBy == "":
			return true, nil
		case !run.Unattended, run.StoppedBy != "", !supervised(ctx):
			return false, nil
		default:
			return e.Enrolled(ctx, id)
		}
	}
}
