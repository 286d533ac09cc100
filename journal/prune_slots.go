package journal

import (
	"context"
	"errors"

	"akm/internal/diag"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// allSlots matches every slot, and no row of a table.
const allSlots = "akm.slot.*"

// Pruned reports whether a run has a tombstone. One that cannot be read has none.
func (j *Journal) Pruned(ctx context.Context, run string) (bool, error) {
	switch _, err := j.Last(ctx, run); {
	case errors.Is(err, ErrPruned):
		return true, nil
	case diag.CodeOf(err) == diag.JournalDamaged, diag.CodeOf(err) == diag.Incompatible:
		return false, nil
	default:
		return false, err
	}
}

// PruneSlots frees the slots that are held by pruned runs. One that is taken
// meanwhile stays taken.
func (j *Journal) PruneSlots(ctx context.Context) error {
	return j.link.Scan(ctx, layout.Fences, allSlots, 0, func(m link.Message) error {
		if pruned, err := j.Pruned(ctx, string(m.Data)); !pruned {
			return err
		}
		// The subject ends in the key's token, after which slotReceipt names the file.
		j.receipts.Remove(runIn(m.Subject) + ".slot")
		return j.link.Purge(ctx, layout.Fences, m.Subject, m.Seq+1)
	})
}
