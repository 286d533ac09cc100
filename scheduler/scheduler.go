package scheduler

import (
	"context"
	"time"

	"akm/journal"
)

// Clock is the time as a Scheduler sees it.
type Clock interface {
	// Now is the wall clock. Its zone is that of schedules which name none.
	Now() time.Time
	// After may stand still while the machine sleeps, as Go's timers do.
	After(time.Duration) <-chan time.Time
}

type systemClock struct{}

// Now drops the monotonic reading, which does not count sleep.
func (systemClock) Now() time.Time                         { return time.Now().Round(0) }
func (systemClock) After(d time.Duration) <-chan time.Time { return time.After(d) }

// Options configure a Scheduler.
type Options struct {
	Journal *journal.Journal
	// Clock is the system's if it is nil.
	Clock Clock
	// Start creates a fresh run under the given id, and does not wait for it to
	// end. It returns journal.ErrFenced if that run exists. A failure of the
	// journal is tried again; any other is recorded as the firing's outcome.
	Start func(ctx context.Context, b Binding, run string) error
	// Live reports whether a run, which may not exist, counts as overlap.
	Live func(ctx context.Context, run string) (bool, error)
	// Failing, if set, is told of a firing that could not start, before that is recorded.
	// The id is the one that its run would have had. After a crash it may be told again.
	Failing func(ctx context.Context, id string, f Firing)
	// Recorded, if set, is told of each row that this scheduler adds to the history.
	Recorded func(Firing)
}

// Scheduler fires bindings. Any number, in any processes, may share a journal.
type Scheduler struct {
	options        Options
	marks, history journal.Table
}

// New returns a Scheduler, which does nothing until it is asked to.
func New(options Options) *Scheduler {
	if options.Clock == nil {
		options.Clock = systemClock{}
	}
	return &Scheduler{options: options, marks: options.Journal.Table(markTable), history: options.Journal.Table(historyTable)}
}

// Fire is for a caller that keeps time itself, such as cron. It fires the
// binding's latest due time, or the present minute if it has no schedule. The
// firing is Started only if this call made the run.
func (s *Scheduler) Fire(ctx context.Context, b Binding) (Firing, error) {
	times, err := b.calendar()
	if err != nil {
		return Firing{}, err
	}
	now := s.options.Clock.Now()
	f := newFiring(b, now.Truncate(time.Minute), now)
	if len(times) > 0 {
		f.Due = times.latest(now)
	}
	var open bool
	m, err := s.change(ctx, b, func(m *mark) (bool, error) {
		m.rewind(now)
		if open = f.Due.After(m.Taken); !open {
			return false, nil
		}
		return true, s.take(ctx, b, m, f)
	})
	if err != nil {
		return Firing{}, err
	}
	own, err := s.settle(ctx, b, m)
	if err != nil {
		return Firing{}, err
	}
	if own != nil && (open || own.Outcome == Started || own.Outcome == Failed) {
		return *own, nil
	}
	f.Outcome, f.Reason = Skipped, AlreadyFired
	return f, s.record(ctx, journal.NewID(), f)
}

// StartNow starts a run by hand. That takes no due time and is never skipped,
// but counts as overlap while it lives. If Start fails, nothing is recorded.
func (s *Scheduler) StartNow(ctx context.Context, b Binding) (Firing, error) {
	f := newFiring(b, time.Time{}, s.options.Clock.Now())
	f.Outcome, f.Run = Started, journal.NewID()
	if err := s.options.Start(ctx, b, f.Run); err != nil {
		return Firing{}, err
	}
	if err := s.record(ctx, f.Run, f); err != nil {
		return Firing{}, err
	}
	_, err := s.change(ctx, b, func(m *mark) (bool, error) {
		// A pending run may be yet to be made, and must not be taken for ended.
		if len(m.Pending) == 0 {
			if err := s.keepLive(ctx, m); err != nil {
				return false, err
			}
		}
		m.Runs = append(m.Runs, f.Run)
		return true, nil
	})
	return f, err
}
