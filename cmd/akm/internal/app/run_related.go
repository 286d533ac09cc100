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

// MadeBy follows a step's result, or that of one of its items, back through the forks
// that reused it, to the run whose attempt made it. It needs an open Engine.
func (a *App) MadeBy(ctx context.Context, id, step string, item int) (run string, origin view.Origin, err error) {
	report, err := a.Engine.Inspect(ctx, id)
	if err != nil {
		return "", origin, err
	}
	key, err := report.UnitKey(step, item)
	for seen := map[string]bool{}; err == nil; {
		run = report.State.ID
		origin, found := report.OriginOf(key)
		if seen[run] = true; !found || seen[origin.Parent] {
			return "", origin, diag.Errorf(diag.RunStateInvalid, "run %s has no result for step %s any more", run, step)
		} else if origin.Attempt > 0 {
			return run, origin, nil
		}
		report, err = a.Engine.Inspect(ctx, origin.Parent)
	}
	return "", origin, err
}
