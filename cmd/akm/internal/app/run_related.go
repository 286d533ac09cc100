package app

import (
	"context"
	"errors"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/journal"
)

// IsMissingRun reports whether err says that a run never existed, or was pruned.
func IsMissingRun(err error) bool {
	return diag.CodeOf(err) == diag.RunNotFound || errors.Is(err, journal.ErrPruned)
}

// PreviousRun returns the run to compare with: a fork's parent, or else the run of
// the same ref that was last started before this one, or "".
func (a *App) PreviousRun(ctx context.Context, run view.Run) (string, error) {
	if run.Parent != "" {
		return run.Parent, nil
	}
	var best view.Run
	err := a.WithEngine(ctx, func(e *engine.Engine) error {
		for other, err := range e.Runs(ctx, "", run.Ref) {
			switch {
			case diag.CodeOf(err) == diag.JournalDamaged:
			case err != nil:
				return err
			case other.UpdatedAt.Before(best.CreatedAt):
				// The rest last changed, and so started, earlier still.
				return nil
			case other.CreatedAt.Before(run.CreatedAt) && other.CreatedAt.After(best.CreatedAt):
				best = other
			}
		}
		return nil
	})
	return best.ID, err
}

// Changes signals when a run may have new records or output. It needs an open Engine.
func (a *App) Changes(id string) (changed <-chan struct{}, stop func(), err error) {
	return a.Engine.Journal().Watch(id)
}
