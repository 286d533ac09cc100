package app

import (
	"context"
	"syscall"
	"time"

	"akm/cmd/akm/internal/app/retention"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/internal/self"
	"akm/resolver/config"
)

// PrunedRuns lists the runs that were, or would be, deleted.
type PrunedRuns struct {
	DryRun bool       `json:"dryRun"`
	Before time.Time  `json:"before"`
	Runs   []view.Run `json:"runs"`
	// NotDue says that ApplyRetention looked at no run.
	NotDue bool `json:"notDue,omitempty"`
}

// PruneRuns deletes the runs that are over and have not changed since a time.
// With force, their checkouts go even if they have work that is nowhere else.
func (a *App) PruneRuns(ctx context.Context, before time.Time, dryRun, force bool) (r PrunedRuns, err error) {
	r = PrunedRuns{DryRun: dryRun, Before: before.UTC(), Runs: []view.Run{}}
	err = a.WithStore(ctx, nil, func(e *engine.Engine) (err error) {
		if dirs, _ := a.Dirs(); !dryRun { // The engine was opened from them.
			r.Runs, err = retention.Prune(ctx, e, dirs, before, force)
		} else {
			r.Runs, err = e.Prune(ctx, before, true, false)
		}
		return err
	})
	return r, err
}

// ApplyRetention deletes what is older than journal.retention, unless that was done in the last hour.
func (a *App) ApplyRetention(ctx context.Context) (r PrunedRuns, err error) {
	cfg, err := a.Config()
	if err != nil {
		return r, err
	}
	if cfg.Journal.Retention == 0 {
		return r, diag.Errorf(diag.InvalidFlagValue, "--scheduled needs journal.retention, which is not set.").
			WithHint("Set it, such as with `akm config set journal.retention 90d`, or give --older-than.")
	}
	r = PrunedRuns{Before: time.Now().Add(-cfg.Journal.Retention).Truncate(time.Millisecond).UTC(), Runs: []view.Run{}}
	err = a.WithStore(ctx, nil, func(e *engine.Engine) error {
		if due, err := retention.Due(ctx, e.Journal(), cfg); !due {
			r.NotDue = true
			return err
		}
		runs, err := retention.Apply(ctx, e, cfg, false)
		r.Runs = append(r.Runs, runs...)
		return err
	})
	return r, err
}

// startRetention applies journal.retention, if that is due, in a process of its
// own. A long prune must not keep this one alive: launchd skips the firings of a
// job that has not exited.
func (a *App) startRetention(ctx context.Context, e *engine.Engine) {
	// The run may have been long, and the retention raised meanwhile.
	dirs, _ := a.Dirs() // The engine was opened from them.
	cfg, err := config.Load(dirs)
	if err != nil {
		return
	}
	due, err := retention.Due(ctx, e.Journal(), cfg)
	if due {
		// Nobody reads its stderr, and --quiet leaves any repair for another command to report.
		cmd := self.Command(ctx, "", "journal", "prune", "--scheduled", "--quiet")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err = cmd.Start(); err == nil {
			err = cmd.Process.Release()
		}
	}
	if err != nil {
		a.warnf("journal.retention was not applied: %v", err)
	}
}
