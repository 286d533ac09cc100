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

// Events returns, oldest first, the events after an ID that keep accepts: those of one run,
// or of all if run is empty. A limit that is not zero leaves only the newest, and spares the
// reading of older runs. The cursor is the ID to go on from.
func (e *Engine) Events(ctx context.Context, run string, after uint64, limit int, keep func(Event) bool) (events []Event, cursor uint64, err error) {
	cursor, read := after, map[string]bool{}
	for write, err := range e.journal.Writes(ctx, run) {
		// The runs that are still unread have no event beyond end.
		end := (write.Seq+1)<<eventBits - 1
		switch {
		case err != nil:
			return nil, 0, err
		case end <= after, limit > 0 && len(events) == limit && events[0].ID > end:
			return inOrder(events), cursor, nil
		case read[write.Run]:
			continue
		}
		cursor, read[write.Run] = max(cursor, end), true
		_, err := history.Walk(ctx, e.source(write.Run), func(at history.Place, event machine.Event, s *machine.State) bool {
			// What has come since the first look is left for the next call, in every run alike.
			n := at.Record.Seq<<eventBits + uint64(at.Index)
			if n > after && n <= end {
				if found := (Event{view.MomentOf(at, event, s), n, write.Run, s.Plan.Kind, s.Plan.Ref}); keep(found) {
					events = append(events, found)
				}
			}
			return n <= end
		})
		if err != nil && !errors.Is(err, journal.ErrNotFound) {
			return nil, 0, err
		} else if limit > 0 {
			events = inOrder(events)[max(len(events)-limit, 0):]
		}
	}
	return inOrder(events), cursor, nil
}

func inOrder(events []Event) []Event {
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.ID, b.ID) })
	return events
}
