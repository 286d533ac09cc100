package app

import (
	"context"
	"strings"

	"akm/engine"
	"akm/engine/trace"
	"akm/engine/view"
	"akm/journal"
)

// journalOptions says where the journal is.
func (a *App) journalOptions() (journal.Options, error) {
	dirs, err := a.Dirs()
	if err != nil {
		return journal.Options{}, err
	}
	cluster, err := journal.ClusterFromEnv()
	return journal.Options{Dir: dirs.Journal(), Cluster: cluster}, err
}

// toDrive returns a copy of a for an operation that is about to drive a run.
func (a App) toDrive() *App {
	a.driving = true
	return &a
}

// WithEngine calls use with an engine, creating the store if there is none.
func (a *App) WithEngine(ctx context.Context, use func(*engine.Engine) error) error {
	open := engine.Open
	if a.Engine != nil {
		return use(a.Engine)
	} else if a.driving {
		open = engine.OpenToDrive
	}
	options, err := a.journalOptions()
	if err != nil {
		return err
	}
	e, err := open(ctx, options)
	if err != nil {
		return err
	}
	// Whatever use stored has been acknowledged, so closing can lose nothing.
	defer func() { _ = e.Close() }()
	e.Hooks = engine.Hooks{
		Starting: func(ctx context.Context, epoch engine.Epoch) { a.watchEpoch(ctx, e, epoch) },
		Stopped: func(ctx context.Context, report *view.Report) {
			if err := trace.Send(ctx, report); err != nil {
				a.warnf("the trace of run %s was not sent: %v", report.State.ID, err)
			}
		},
	}
	// Repairs are told only once, so after an error, or if nobody listens, they are left to the next operation.
	if err := use(e); err != nil || a.Quiet {
		return err
	}
	if paths := journal.TakeRepairs(options); len(paths) > 0 {
		a.warnf("repaired damage to %s, with nothing lost. If this happens again, check the disk.", strings.Join(paths, ", "))
	}
	return nil
}

// WithStore is WithEngine for an operation that only looks. If there is no store,
// it creates none and returns otherwise.
func (a *App) WithStore(ctx context.Context, otherwise error, use func(*engine.Engine) error) error {
	options, err := a.journalOptions()
	if err != nil {
		return err
	}
	if a.Engine == nil && !journal.Exists(options) {
		return otherwise
	}
	return a.WithEngine(ctx, use)
}
