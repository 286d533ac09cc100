package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"akm/assets"
	"akm/cmd/akm/internal/app/timetable"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
	"akm/resolver/config"
	"akm/scheduler"
)

// scheduledRun is the run that a firing starts.
type scheduledRun struct {
	engine.Submission
	// task is nil for a workflow.
	task     *resolver.TaskRun
	warnings []string
}

// freezeScheduled freezes a task or a workflow from its files as they are now. Every
// firing goes through it, whether it comes from cron, launchd or serve.
func (a *App) freezeScheduled(r *resolver.Resolver, asset assets.Asset, given ir.Flags, params Params) (s scheduledRun, err error) {
	if s.Trigger = view.BySchedule; asset.Kind == assets.Tasks {
		if s.task, err = r.FreezeTask(asset, params.Flags); err == nil {
			s.Plan, s.Params, s.warnings = s.task.Plan, s.task.Params, s.task.Warnings
		}
		return s, err
	}
	// Cron, launchd and serve each start in a different directory, so steps run in the bundle's.
	given.Dir, given.Cwd = a.Dir, cmp.Or(given.Cwd, asset.Bundle.Root)
	if s.Plan, err = r.FreezeGiven(given); err != nil {
		return s, err
	}
	s.Params, s.warnings, err = params.bind(s.Plan.Params)
	s.warnings = slices.Concat(s.Plan.Warnings, s.warnings)
	return s, err
}

// SubmitScheduled creates the run of a binding for serve to drive.
func (a *App) SubmitScheduled(ctx context.Context, b scheduler.Binding, run, scope string) error {
	cfg, err := a.LoadConfig()
	if err != nil {
		return err
	}
	r := resolver.New(cfg)
	asset, err := timetable.Find(r.Library(), b.Ref)
	if err != nil {
		return err
	}
	s, err := a.freezeScheduled(r, asset, ir.Flags{Target: b.Ref}, Params{Flags: timetable.Flags(b)})
	if err != nil {
		return err
	}
	if s.ID, s.Scope, s.Unattended = run, scope, new(engine.Drive); s.task != nil {
		*s.Unattended = taskDrive(s.task)
	}
	return a.WithEngine(ctx, func(e *engine.Engine) error { return e.Submit(ctx, s.Submission) })
}

// FireWorkflow fires a workflow's latest due minute, and hands the new run to drive. If that
// minute has fired, or a run is still live, it returns the row that says so.
func (a *App) FireWorkflow(ctx context.Context, r StartRequest, drive func(on *App, id string, warnings []string) error) (skipped *HistoryRow, _ error) {
	locate := func(res *resolver.Resolver) (assets.Asset, error) { return res.LocateWorkflow(r.Target, a.Dir) }
	return a.fire(ctx, r.Target, locate, r, func(on *App, s scheduledRun) error { return drive(on, s.ID, s.warnings) })
}

// FireTask is FireWorkflow for a task.
func (a *App) FireTask(ctx context.Context, r TaskRequest, drive func(TaskRun) error) (skipped *HistoryRow, _ error) {
	locate := func(res *resolver.Resolver) (assets.Asset, error) { return res.LocateTask(r.Name, r.Bundle, a.Dir) }
	return a.fire(ctx, qualifiedTask(r.Name, r.Bundle), locate, StartRequest{Params: Params{Flags: r.Inputs}}, func(on *App, s scheduledRun) error {
		a.warn(s.warnings...)
		return drive(TaskRun{on, s.task, s.ID})
	})
}

// fire records a firing, even of an asset that is missing or does not freeze. If it
// is missing, the firing is recorded under ref.
func (a *App) fire(ctx context.Context, ref string, locate func(*resolver.Resolver) (assets.Asset, error), r StartRequest, drive func(*App, scheduledRun) error) (skipped *HistoryRow, err error) {
	cfg, unresolved := a.Config()
	var res *resolver.Resolver
	var asset assets.Asset
	if unresolved == nil {
		res = resolver.New(cfg)
		asset, unresolved = locate(res)
	}
	var s scheduledRun
	var binding scheduler.Binding
	switch {
	case unresolved == nil:
		s, unresolved = a.freezeScheduled(res, asset, r.Flags, r.Params)
		binding = timetable.Invoked(cfg, asset, s.declared(asset), r.Params.Flags)
	case strings.Contains(ref, "//"):
		binding = timetable.Unscheduled(cmp.Or(cfg, new(config.Config)), ref, nil, r.Params.Flags)
	default:
		// Rows always give a qualified ref, and a short one has no history to record this in.
		return nil, unresolved
	}
	if s.Scope, err = a.Scope(); err != nil {
		return nil, err
	}
	err = a.WithEngine(ctx, func(e *engine.Engine) error {
		defer a.startRetention(context.WithoutCancel(ctx), e)
		// Without serve, nothing else would notice a run that a reboot interrupted.
		a.On(e).AttendToNotifications(ctx)
		firing, err := scheduler.New(scheduler.Options{
			Journal: e.Journal(), Live: Liveness(e, e.Supervised), Failing: a.On(e).NotifyOfFailedFiring,
			Start: func(ctx context.Context, _ scheduler.Binding, run string) error {
				if s.ID = run; unresolved != nil {
					return unresolved
				}
				return e.Submit(ctx, s.Submission)
			},
		}).Fire(ctx, binding)
		switch {
		case err != nil:
			return err
		case firing.Outcome == scheduler.Started:
			return drive(a.On(e), s)
		case firing.Outcome == scheduler.Skipped && unresolved == nil:
			skipped = new(firingRow(firing))
			return nil
		}
		return cmp.Or(unresolved, fmt.Errorf("the firing of %s failed: %s", firing.Ref, firing.Error))
	})
	return skipped, err
}

// declared returns the asset's inputs or params, as far as they can be read.
func (s scheduledRun) declared(asset assets.Asset) map[string]ir.JSON {
	if s.task == nil && s.Plan != nil {
		return s.Plan.Params
	} else if source, err := resolver.ReadTask(asset); err == nil {
		return source.Inputs
	}
	return nil
}

// unreadableRun reports whether a run is missing, pruned or damaged. Such a run
// must not hold up its schedule, or hide the rest of a history.
func unreadableRun(err error) bool {
	return IsMissingRun(err) || diag.CodeOf(err) == diag.JournalDamaged
}

// Liveness returns the test for overlap: a process drives the run, or a serve
// that is running will, at once or when a timed wait ends. A run that waits for a
// person or a signal holds up nothing.
func Liveness(e *engine.Engine, supervised func(context.Context) bool) func(context.Context, string) (bool, error) {
	return func(ctx context.Context, id string) (bool, error) {
		switch run, err := e.Outline(ctx, id); {
		case unreadableRun(err):
			return false, nil
		case err != nil, run.Status != view.Active:
			return false, err
		case run.Activity == view.Working, run.Activity == view.Waiting && run.WaitingUntil != nil && run.StoppedBy == "":
			return true, nil
		case run.StoppedBy != view.ByWait && (!run.Unattended || run.StoppedBy != ""), !supervised(ctx):
			return false, nil
		default:
			return e.Enrolled(ctx, id)
		}
	}
}
