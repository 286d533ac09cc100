package scheduler

import "context"

// Restored is for a time that was due before the store was restored or copied.
// The original may have fired it.
const Restored Reason = "restored"

// loadOrigin reads where the store came from, once, and reports whether that is known. It
// cannot change while it runs, since a store that is in use is never replaced.
func (r *runner) loadOrigin(ctx context.Context) bool {
	if r.origin == nil {
		origin, err := r.options.Journal.Origin(ctx)
		if err == nil {
			r.origin = &origin
		} else if ctx.Err() == nil {
			r.feed.Trouble(err)
		}
	}
	return r.origin != nil
}

// dropRestored turns into misses the firings that the original had decided, and
// had not made a run of when it was copied.
func (r *runner) dropRestored(ctx context.Context, w *watch, m *mark) (changed bool, err error) {
	for i, f := range m.Pending {
		if f.Outcome != Started || !f.Due.Before(r.origin.At) {
			continue
		}
		if exists, err := r.exists(ctx, f.Run); err != nil {
			return false, err
		} else if !exists {
			m.Pending[i], changed = missedFiring(w.Binding, f.Due, f.Due, 1, f.At), true
			m.Pending[i].Reason = Restored
		}
	}
	return changed, nil
}
