package scheduler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"akm/internal/diag"
	"akm/journal"
)

const (
	// maxSleep is the longest that Run goes without reading the wall clock.
	maxSleep = 2 * time.Second
	// grace is how late a firing may be and still count as on time.
	grace = 2 * time.Minute
	// retryPause follows a failure to fire a binding.
	retryPause = 15 * time.Second
	// maxAdoptions fills one batch of the journal's writes while another is synced.
	maxAdoptions = 512
)

// Feed gives Run its bindings, and receives its errors.
type Feed struct {
	// Bindings is called at every wake-up, before anything is fired. Its list is
	// read only if it reports a change. Bindings with the same Ref and Inputs
	// are merged.
	Bindings func() (bindings []Binding, changed bool)
	// Trouble is called for each failure. Run then tries again.
	Trouble func(error)
}

// watch is a binding that Run follows.
type watch struct {
	Binding
	times calendar
	// next is when to read the mark again.
	next time.Time
	// added is set for a binding that was added while Run ran, until its mark is updated.
	added bool
}

type runner struct {
	*Scheduler
	feed    Feed
	watches []*watch
	// bound is set once there has been a list of bindings.
	bound bool
	// lastReading is the clock's last reading, and soonest the earliest next of a watch.
	lastReading, soonest time.Time
	// origin is nil until it has been read.
	origin *journal.Origin
}

// Run fires the bindings as they fall due, until ctx ends.
//
// Of the times that passed while no scheduler was awake it fires only the
// latest, and records the rest as missed. A binding that is new, or whose
// schedule has changed, is due from the minute in progress.
func (s *Scheduler) Run(ctx context.Context, feed Feed) {
	r := runner{Scheduler: s, feed: feed}
	for clock := s.options.Clock; ; {
		if bindings, changed := feed.Bindings(); changed {
			r.bind(ctx, bindings)
		}
		pause := maxSleep
		if len(r.watches) > 0 && r.loadOrigin(ctx) {
			r.tick(ctx, clock.Now())
			pause = min(maxSleep, r.soonest.Sub(clock.Now()))
		}
		select {
		case <-clock.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (r *runner) bind(ctx context.Context, bindings []Binding) {
	type identity struct{ ref, key string }
	byIdentity := map[identity]*watch{}
	var watches []*watch
	for _, b := range bindings {
		times, err := b.calendar()
		if err != nil {
			r.feed.Trouble(err)
		}
		if len(times) == 0 {
			continue
		}
		id := identity{b.Ref, b.key()}
		if w := byIdentity[id]; w != nil {
			w.Crons, w.times = slices.Concat(w.Crons, b.Crons), append(w.times, times...)
			continue
		}
		byIdentity[id] = &watch{Binding: b, times: times, added: r.bound}
		watches = append(watches, byIdentity[id])
	}
	for _, old := range r.watches {
		if w := byIdentity[identity{old.Ref, old.key()}]; w == nil {
			r.report(ctx, old, r.unwatch(ctx, old))
		} else if slices.Equal(w.Crons, old.Crons) {
			w.next, w.added = old.next, old.added
		}
	}
	r.watches, r.bound, r.soonest = watches, true, time.Time{}
}

// unwatch ensures that the time a binding spends disabled is not caught up.
func (r *runner) unwatch(ctx context.Context, w *watch) error {
	_, err := r.change(ctx, w.Binding, func(m *mark) (bool, error) {
		watched := m.Watched == w.schedule()
		m.Watched = ""
		return watched, nil
	})
	return err
}

// Followed returns the bindings of a ref that Run was last following, with the
// zero Policy. It leaves out those whose inputs are over 16 KiB.
func (s *Scheduler) Followed(ctx context.Context, ref string) (bindings []Binding, err error) {
	for row, err := range s.marks.Rows(ctx, ref) {
		var m mark
		if err == nil {
			err = decode(row, &m)
		}
		if err != nil {
			return nil, err
		}
		if m.Watched != "" && !m.Large {
			bindings = append(bindings, Binding{Ref: ref, Inputs: m.Inputs, Crons: strings.Split(m.Watched, "\n")})
		}
	}
	return bindings, nil
}

func (w *watch) schedule() string { return strings.Join(w.Crons, "\n") }

func (r *runner) report(ctx context.Context, w *watch, err error) {
	if err != nil && ctx.Err() == nil {
		r.feed.Trouble(fmt.Errorf("scheduling %s: %w", w.Ref, err))
	}
}

func (r *runner) tick(ctx context.Context, now time.Time) {
	if now.Before(r.lastReading) {
		r.soonest = time.Time{}
		for _, w := range r.watches {
			w.next = time.Time{}
		}
	}
	if r.lastReading = now; now.Before(r.soonest) {
		return
	}
	if err := r.adopt(ctx, now); err != nil {
		if ctx.Err() == nil {
			r.feed.Trouble(fmt.Errorf("scheduling: %w", err))
		}
		r.soonest = r.options.Clock.Now().Add(retryPause)
		return
	}
	r.soonest = now.Add(time.Hour)
	for _, w := range r.watches {
		if !now.Before(w.next) {
			err := r.visit(ctx, w, now)
			if r.report(ctx, w, err); err != nil {
				w.next = r.options.Clock.Now().Add(retryPause)
			}
			if ctx.Err() != nil || diag.CodeOf(err) == diag.JournalFailed {
				// The other bindings would each wait as long, to fail in the same way.
				r.soonest = w.next
				return
			}
		}
		if w.next.Before(r.soonest) {
			r.soonest = w.next
		}
	}
}

// adopt has the marks of new watches follow their schedules, many at a time so that they
// share syncs. It fires nothing, and leaves any fault but the journal's for visit to report.
func (r *runner) adopt(ctx context.Context, now time.Time) error {
	adoptions, ctx := errgroup.WithContext(ctx)
	adoptions.SetLimit(maxAdoptions)
	for _, w := range r.watches {
		if !w.next.IsZero() {
			continue
		}
		adoptions.Go(func() error {
			m, err := r.change(ctx, w.Binding, func(m *mark) (bool, error) { return w.follow(m, now), nil })
			if diag.CodeOf(err) == diag.JournalFailed {
				return err
			}
			if w.added = w.added && err != nil; err == nil && len(m.Pending) == 0 {
				w.next = w.times.next(m.floor().In(now.Location()))
			}
			return nil
		})
	}
	return adoptions.Wait()
}

// follow makes a mark that of the watched schedule, and reports whether that changed it.
func (w *watch) follow(m *mark, now time.Time) bool {
	if !w.added && m.Watched == w.schedule() && !m.ahead(now) {
		return false
	}
	m.rewind(now)
	m.Watched, m.Since = w.schedule(), now.Truncate(time.Minute).Add(-time.Second)
	if m.Large = len(w.Inputs) > maxShownInputs; !m.Large {
		m.Inputs = w.Inputs
	}
	return true
}

// visit brings a binding's mark up to now, and does what is pending there.
func (r *runner) visit(ctx context.Context, w *watch, now time.Time) error {
	m, err := r.change(ctx, w.Binding, func(m *mark) (bool, error) {
		changed := w.follow(m, now)
		// The original store may have started what was pending when it was copied.
		dropped, err := r.missUnstarted(ctx, w.Binding, m, func(f Firing) bool { return f.Due.Before(r.origin.At) }, now, Restored)
		first := w.times.next(m.floor().In(now.Location()))
		if err != nil || first.After(now) {
			return changed || dropped, err
		}
		return true, r.decide(ctx, w, m, first, now)
	})
	if err != nil {
		return err
	}
	w.added, w.next = false, w.times.next(m.floor().In(now.Location()))
	_, err = r.settle(ctx, w.Binding, m)
	return err
}

// decide takes all the due times from first to now.
func (r *runner) decide(ctx context.Context, w *watch, m *mark, first, now time.Time) error {
	latest := first
	if !w.times.next(first).After(now) {
		latest = w.times.latest(now)
	}
	missedUpTo := func(last time.Time) Firing {
		return missedFiring(w.Binding, first, last, w.times.count(first, last), now)
	}
	if latest.Before(r.origin.At) {
		missed := missedUpTo(latest)
		missed.Reason = Restored
		return r.take(ctx, w.Binding, m, missed)
	}
	f := newFiring(w.Binding, latest, now)
	if now.Sub(latest) > grace {
		if w.Policy.NoCatchUp {
			return r.take(ctx, w.Binding, m, missedUpTo(latest))
		}
		f.Reason = CatchUp
	}
	if latest.Equal(first) {
		return r.take(ctx, w.Binding, m, f)
	}
	return r.take(ctx, w.Binding, m, f, missedUpTo(w.times.latest(latest.Add(-time.Second))))
}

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
