package app

import (
	"context"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/scheduler"
)

// RecentFiring is a firing, with what became of the run that it started.
type RecentFiring struct {
	scheduler.Firing
	// Started is nil if it started no run, or if that is Unreadable: "pruned" or "damaged".
	Started    *view.Run
	Unreadable string
}

// RecentFirings returns n firings of a ref, or of all if that is empty, from the latest that is not skipped.
func (a *App) RecentFirings(ctx context.Context, ref string, skip, n int) (list []RecentFiring, err error) {
	err = a.WithStore(ctx, nil, func(e *engine.Engine) error {
		for firing, err := range scheduler.History(ctx, e.Journal(), ref) {
			if err != nil {
				return err
			}
			if skip--; skip >= 0 {
				continue
			}
			f := RecentFiring{Firing: firing}
			if f.Outcome == scheduler.Started {
				switch run, err := e.Outline(ctx, f.Run); {
				case err == nil:
					f.Started = &run
				case IsMissingRun(err):
					f.Unreadable, f.Run = "pruned", ""
				case diag.CodeOf(err) == diag.JournalDamaged:
					f.Unreadable = "damaged"
				default:
					return err
				}
			}
			if list = append(list, f); len(list) == n {
				break
			}
		}
		return nil
	})
	return list, err
}
