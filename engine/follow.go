package engine

import (
	"context"
	"time"

	"akm/engine/view"

	"akm/engine/internal/machine"
)

// deathWatch is how often a follower asks who lives, since a death sends no signal.
const deathWatch = time.Second

// watch returns a function that waits for a run to have new records or output. That gives
// up, and reports false, after deathWatch or at the end of ctx.
func (e *Engine) watch(ctx context.Context, id string) (wait func() bool, stop func(), err error) {
	changed, stop, err := e.journal.Watch(id)
	return func() bool {
		select {
		case <-changed:
			return true
		case <-time.After(deathWatch):
		case <-ctx.Done():
		}
		return false
	}, stop, err
}

// follow yields a run as it stands, then again when it has new records or
// output, or a process that worked on it has died. Changes less than gap apart
// are yielded as one. Each costs only the folding of what is new, so a Report
// holds only until yield returns, and is for that goroutine alone.
//
// A stopped run may be resumed, so only an error, such as the end of ctx, ends
// it. Report.Busy tells when yield should return false.
func (e *Engine) follow(ctx context.Context, id string, gap time.Duration,
	observe func(*machine.State, []machine.Event), yield func(*view.Report) bool,
) error {
	wait, stop, err := e.watch(ctx, id)
	if err != nil {
		return err
	}
	defer stop()
	run, err := e.load(ctx, id)
	if err != nil {
		return err
	}
	run.Observe = observe
	foreign, err := e.imported(ctx, id)
	if err != nil {
		return err
	}
	for {
		report := e.settledReport(run.State)
		report.Foreign = foreign
		// A driver that stopped in good order just after the reading must not seem to have died.
		if !report.Living().Driver && run.State.Driver != nil {
			if err := run.CatchUp(ctx); err != nil {
				return err
			}
		}
		living, due := report.Living(), time.After(gap)
		if !yield(report) {
			return nil
		}
		for news := false; !news; {
			if news = wait() || e.report(run).Living() != living; ctx.Err() != nil {
				return ctx.Err()
			}
		}
		select {
		case <-due:
		case <-ctx.Done():
		}
		if err := run.CatchUp(ctx); err != nil {
			return err
		}
	}
}
