package engine

import (
	"context"
	"time"

	"akm/engine/view"

	"akm/engine/internal/machine"
)

// deathWatch is how often a follower asks who lives, since a death sends no signal.
const deathWatch = time.Second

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
	changed, stop, err := e.journal.Watch(id)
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
	watch := time.NewTicker(deathWatch)
	defer watch.Stop()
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
			select {
			case <-changed:
				news = true
			case <-watch.C:
				news = e.report(run).Living() != living
			case <-ctx.Done():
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
