package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"akm/engine/view"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/ir"
	"akm/journal"
)

// eventBits makes room, in an Event's ID, for the events of one record.
const eventBits = 20

// Event is a Moment among those of all runs.
type Event struct {
	view.Moment
	// ID only grows, within one store.
	ID   uint64
	Run  string
	Kind ir.Kind
	Ref  string
}

// Events returns, oldest first, the events after an ID that keep accepts: those
// of one run, or of all if run is empty. The cursor is the ID to go on from.
func (e *Engine) Events(ctx context.Context, run string, after uint64, keep func(Event) bool) (events []Event, cursor uint64, err error) {
	runs, last, err := e.journal.Written(ctx, run, max(after>>eventBits, 1)-1)
	if err != nil {
		return nil, 0, err
	}
	for _, id := range runs {
		_, err := history.Walk(ctx, e.source(id), func(at history.Place, event machine.Event, s *machine.State) bool {
			// What came since the look above is left for the next call, in every run alike.
			if n := at.Record.Seq<<eventBits + uint64(at.Index); n > after && at.Record.Seq <= last {
				if found := (Event{view.MomentOf(at, event, s), n, id, s.Plan.Kind, s.Plan.Ref}); keep(found) {
					events = append(events, found)
				}
			}
			return at.Record.Seq <= last
		})
		if err != nil && !errors.Is(err, journal.ErrNotFound) {
			return nil, 0, err
		}
	}
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.ID, b.ID) })
	return events, max(after, (last+1)<<eventBits-1), nil
}
