package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"akm/assets"
	"akm/cmd/akm/internal/app/retention"
	"akm/cmd/akm/internal/app/timetable"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/self"
	"akm/ir"
	"akm/resolver"
	"akm/resolver/config"
	"akm/scheduler"
)

const scheduledUsage = "fire the latest due minute, unless it has fired or a run is still live"

// scheduledCall is a command with --scheduled, as a crontab row gives it.
type scheduledCall struct {
	// ref is what the command names if its asset cannot be found. It may be short.
	ref   string
	flags []resolver.Flag
	// asset is the zero Asset if there is none.
	asset    assets.Asset
	declared map[string]ir.JSON
	// Either submission or unresolved is set.
	submission engine.Submission
	unresolved error
}

// fire journals the firing. It then calls started with the new run's id, or
// skipped, or returns why the asset does not resolve.
func (a *akm) fire(ctx context.Context, c scheduledCall, started func(*engine.Engine, string) error, skipped func(scheduler.Firing) error) error {
	cfg, _ := a.app().LoadConfig() // A broken config is c.unresolved.
	var binding scheduler.Binding
	switch {
	case c.asset.Bundle != nil:
		binding = timetable.Invoked(cfg, c.asset, c.declared, c.flags)
	case strings.Contains(c.ref, "//"):
		binding = timetable.Unscheduled(cmp.Or(cfg, new(config.Config)), c.ref, nil, c.flags)
	default:
		// No row is written so, and there is no history to put it in.
		return c.unresolved
	}
	scope, err := a.app().Scope()
	if err != nil {
		return err
	}
	return a.withEngine(ctx, func(e *engine.Engine) error {
		defer a.startRetention(ctx, e)
		firing, err := scheduler.New(scheduler.Options{
			Journal: e.Journal(), Live: liveness(e, e.Supervised),
			Start: func(ctx context.Context, _ scheduler.Binding, run string) error {
				if c.unresolved != nil {
					return c.unresolved
				}
				c.submission.ID, c.submission.Scope, c.submission.Trigger = run, scope, view.BySchedule
				return e.Submit(ctx, c.submission)
			},
		}).Fire(ctx, binding)
		switch {
		case err != nil:
			return err
		case firing.Outcome == scheduler.Started:
			return started(e, firing.Run)
		case firing.Outcome == scheduler.Skipped && c.unresolved == nil:
			return skipped(firing)
		}
		return cmp.Or(c.unresolved, fmt.Errorf("the firing of %s failed: %s", firing.Ref, firing.Error))
	})
}

// startRetention applies journal.retention, if that is due, in a process of its
// own. A long prune must not keep this one alive: launchd skips the firings of a
// job that has not exited.
func (a *akm) startRetention(ctx context.Context, e *engine.Engine) {
	// The run may have been long, and the retention raised meanwhile.
	dirs, _ := a.app().Dirs() // The engine was opened from them.
	cfg, err := config.Load(dirs)
	if err != nil {
		return
	}
	due, err := retention.Due(ctx, e.Journal(), cfg)
	if due {
		// Nobody reads its stderr, and --quiet leaves any repair for another command to report.
		err = startDetached("journal", "prune", "--scheduled", "--quiet")
	}
	if err != nil {
		a.warnf("journal.retention was not applied: %v", err)
	}
}

func startDetached(args ...string) error {
	cmd := self.Command(context.Background(), "", args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}

// whyNoRun explains a firing that started nothing.
func whyNoRun(f scheduler.Firing) string {
	switch f.Reason {
	case scheduler.Overlap:
		return fmt.Sprintf("run %s was still live", f.Run)
	case scheduler.AlreadyFired:
		return minute(f.Due) + " had already fired"
	case scheduler.SchedulerLost:
		return "the scheduler died before it made the run"
	case scheduler.NoScheduler:
		if f.Count > 1 {
			return fmt.Sprintf("no scheduler was awake for %d times from %s", f.Count, minute(f.First))
		}
		return "no scheduler was awake"
	case scheduler.Restored:
		if f.Count > 1 {
			return fmt.Sprintf("%d times from %s were due before the store was restored or copied", f.Count, minute(f.First))
		}
		return "it was due before the store was restored or copied"
	default:
		return f.Error
	}
}

func minute(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// fireScheduled is `workflow run --scheduled`.
func (r *workflowRun) fireScheduled(ctx context.Context) error {
	c := scheduledCall{ref: r.target, flags: r.params}
	if _, c.asset, c.unresolved = r.akm.locateWorkflow(r.target); c.unresolved == nil {
		// Cron, launchd and serve each start in a directory of their own.
		r.freeze.Dir = cmp.Or(r.freeze.Dir, c.asset.Bundle.Root)
		c.submission.Plan, c.submission.Params, c.unresolved = r.freezeNew()
	}
	if c.unresolved == nil {
		c.declared = c.submission.Plan.Params
	}
	return r.akm.fire(ctx, c,
		func(e *engine.Engine, id string) error { return r.onward(ctx, e, id) },
		func(f scheduler.Firing) error {
			return r.akm.print(skippedResult{skipped{string(f.Reason), whyNoRun(f)}})
		})
}

// fireTask is `task run --scheduled`.
func (a *akm) fireTask(ctx context.Context, name, bundle string, flags []resolver.Flag) error {
	c := scheduledCall{ref: qualifiedTask(name, bundle), flags: flags}
	var r *resolver.Resolver
	var task *resolver.TaskRun
	if r, c.asset, c.unresolved = a.locateTask(name, bundle); c.unresolved == nil {
		task, c.unresolved = r.FreezeTask(c.asset, flags)
	}
	if c.unresolved == nil {
		c.declared, c.submission.Plan, c.submission.Params = task.Source.Inputs, task.Plan, task.Params
		for _, warning := range task.Warnings {
			a.warnf("%s", warning)
		}
	} else if c.asset.Bundle != nil {
		if source, err := resolver.ReadTask(c.asset); err == nil {
			c.declared = source.Inputs
		}
	}
	return a.fire(ctx, c,
		func(e *engine.Engine, id string) error { return a.driveTask(ctx, e, task, id) },
		func(f scheduler.Firing) error { return a.print(skippedTask{Result: firingRow(f)}) })
}

// qualifiedTask spells out the ref of a task that may not exist. It is short if no bundle is named.
func qualifiedTask(name, bundle string) string {
	if home, id, qualified := strings.Cut(name, "//"); qualified {
		bundle, name = home, id
	}
	if !strings.HasPrefix(name, "workflows/") {
		name = "tasks/" + strings.TrimPrefix(name, "tasks/")
	}
	if bundle == "" {
		return name
	}
	return bundle + "//" + name
}

// skippedTask is a taskOutcome with no run. It is not ok, and yet exits 0.
type skippedTask struct {
	OK       bool       `json:"ok"`
	Result   historyRow `json:"result"`
	ExitCode int        `json:"exitCode"`
}

func (s skippedTask) writeText(w io.Writer) { fmt.Fprintf(w, "Skipped: %s.\n", s.Result.Message) }
