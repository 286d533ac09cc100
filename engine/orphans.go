package engine

import (
	"context"

	"akm/engine/internal/history"
	"akm/engine/internal/wire"
	"akm/engine/view"
	"akm/internal/diag"
)

// orphans finds out what became of the attempts that a lost driver left in flight.
func (e *Engine) orphans(ctx context.Context, r *view.Report) (map[int]history.Orphan, error) {
	if r.Living().Driver {
		return nil, nil
	}
	orphans := map[int]history.Orphan{}
	for _, a := range r.State.OpenAttempts() {
		if a.Worker == nil {
			continue
		}
		// Asked first, since a worker leaves its result and then exits.
		working := r.Source.Alive(*a.Worker)
		switch report, err := wire.Inbox(ctx, e.journal, r.State.ID, a.Number); {
		case diag.CodeOf(err) == diag.JournalDamaged:
			// The run can still be read. A resume reports the damage.
		case err != nil:
			return nil, err
		case report.Ended != nil || report.Lost != nil || !working:
			orphans[a.Number] = history.Orphan{Ended: report.Ended, Sent: report.Sent}
		}
	}
	return orphans, nil
}
