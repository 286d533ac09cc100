package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"akm/engine/internal/history"
	"akm/internal/diag"
	"akm/journal"
)

// Damage is what is wrong with one run.
type Damage struct {
	RunID string `json:"runId"`
	Error string `json:"error"`
	Hint  string `json:"hint,omitempty"`
}

// Verify replays every run that has a record or an index entry, since damage
// may have taken either, and puts lost entries back. It returns how many runs
// there are, and those that fail.
func (e *Engine) Verify(ctx context.Context) (runs int, damaged []Damage, err error) {
	if err := e.journal.Recheck(ctx); err != nil {
		return 0, nil, err
	}
	indexed := map[string]bool{}
	for write, err := range e.journal.Writes(ctx, "") {
		if err != nil {
			return 0, nil, err
		}
		indexed[write.Run] = false
	}
	for entry, err := range e.journal.Entries(ctx, journal.Filter{}) {
		if err != nil {
			return 0, nil, err
		}
		indexed[entry.Run] = true
	}
	damaged = []Damage{}
	for _, id := range slices.Sorted(maps.Keys(indexed)) {
		_, err := history.Replay(ctx, e.source(id))
		if errors.Is(err, journal.ErrPruned) {
			continue
		}
		if err == nil && !indexed[id] {
			err = e.reindex(ctx, id)
		}
		if err == nil {
			err = e.journal.CheckLog(id)
		}
		if fault, ok := errors.AsType[*diag.Error](err); ok && fault.Code == diag.JournalDamaged {
			damaged = append(damaged, Damage{id, fault.Message, fault.Hint})
		} else if err != nil {
			return 0, nil, err
		}
		runs++
	}
	return runs, damaged, nil
}

// reindex writes the entry of a run that has none.
func (e *Engine) reindex(ctx context.Context, id string) error {
	run, err := history.Load(ctx, e.journal, id)
	if errors.Is(err, journal.ErrNotFound) || diag.CodeOf(err) == diag.JournalDamaged {
		return nil // It was pruned, or Verify names it.
	} else if err != nil {
		return err
	}
	if run.Imported, err = e.imported(ctx, id); err != nil {
		return err
	} else if run.Imported {
		// One that is under way, or was cut short, must stay unlisted.
		if whole, err := e.journal.Slot(ctx, wholeImportKey(id)); err != nil || whole.Run == "" {
			return err
		}
	}
	return run.Index(ctx)
}
