package engine

import (
	"context"
	"errors"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/view"
	"akm/journal"
)

// Moments visits the events of a run that come after the first so many. With
// follow it goes on until no process works on the run, or is going to.
func (e *Engine) Moments(ctx context.Context, id string, after int, follow bool, visit func(view.Moment) error) error {
	wait, stop, err := e.watch(ctx, id)
	if err != nil {
		return err
	}
	defer stop()
	run, count := history.New(e.journal, id), 0
	read := func() error {
		return run.Walk(ctx, func(event machine.Event) error {
			if count++; count <= after {
				return nil
			}
			return visit(view.MomentOf(history.Place{Event: count}, event, run.State))
		})
	}
	for err = read(); err == nil && follow; err = read() {
		if before := run.Head; !e.goesOn(ctx, e.report(run)) {
			// A driver that has just gone may have written more first.
			if err := read(); err != nil || run.Head == before {
				return err
			}
			continue
		}
		if wait(); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	if errors.Is(err, journal.ErrNotFound) {
		return NotFound(id)
	}
	return err
}
