package scheduler

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
)

const markTable = "marks"

// mark is the stored state of one binding, which its schedulers share. A scheduler
// takes a due time with one fenced write of it, which also lists the work to follow.
// Any scheduler that finds that work pending does it, and doing it twice is harmless.
type mark struct {
	// Taken is the latest due time that was taken.
	Taken time.Time `json:"taken,omitzero"`
	// Watched is the schedule that Run has followed since Since, or empty.
	// Earlier times were never due, and so are not missed.
	Watched string    `json:"watched,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Inputs are the watched binding's. Large is set in their place if they are over 16 KiB.
	Inputs json.RawMessage `json:"inputs,omitempty"`
	Large  bool            `json:"large,omitempty"`
	// Pending are firings that are decided, and may not be in the history. One
	// that is Started may have no run yet.
	Pending []Firing `json:"pending,omitempty"`
	// Runs are those that may be live.
	Runs []string `json:"runs,omitempty"`
}

// maxAhead is how far in the future a mark may be. Beyond that, the clock was wrong.
const maxAhead = 3 * time.Hour

// floor returns the time after which due times are still open to Run.
func (m *mark) floor() time.Time {
	if m.Taken.After(m.Since) {
		return m.Taken
	}
	return m.Since
}

func (m *mark) ahead(now time.Time) bool { return m.floor().Sub(now) > maxAhead }

// rewind keeps a clock that was once far ahead from stopping the schedule.
func (m *mark) rewind(now time.Time) {
	if m.ahead(now) {
		m.Taken, m.Since, m.Watched = time.Time{}, time.Time{}, ""
	}
}

// change lets edit alter the binding's mark, and stores it if edit says so.
// If another scheduler writes first, edit is called again.
func (s *Scheduler) change(ctx context.Context, b Binding, edit func(*mark) (store bool, err error)) (mark, error) {
	row, err := s.marks.Get(ctx, b.Ref, b.key())
	for err == nil || errors.Is(err, journal.ErrFenced) {
		var m mark
		if err := decode(row, &m); err != nil {
			return m, err
		}
		if store, err := edit(&m); err != nil || !store {
			return m, err
		}
		var data []byte
		// Unlike json.Marshal, this leaves canonical inputs as they are.
		if data, err = ir.Encode(m); err != nil {
			break
		}
		if row, err = s.marks.Put(ctx, b.Ref, b.key(), row.Seq, data); err == nil {
			return m, nil
		}
	}
	return mark{}, err
}

// take moves the mark to f.Due, and decides f. Missed, if any, are recorded before it.
func (s *Scheduler) take(ctx context.Context, b Binding, m *mark, f Firing, missed ...Firing) error {
	// Earlier firings with no run are recorded as missed, so that two runs do not start at once.
	if _, err := s.missUnstarted(ctx, b, m, func(Firing) bool { return true }, f.At, SchedulerLost); err != nil {
		return err
	}
	m.Taken, m.Pending = f.Due, append(m.Pending, missed...)
	// After the clock was set back, only the history knows what has fired.
	if row, err := s.history.Get(ctx, b.Ref, dueKey(b, f.Due)); err != nil || row.Seq != 0 {
		return err
	}
	if err := s.keepLive(ctx, m); err != nil {
		return err
	}
	switch {
	case f.Outcome == Missed:
	case len(m.Runs) > 0 && !b.Policy.AllowOverlap:
		f.Outcome, f.Reason, f.Run = Skipped, Overlap, m.Runs[0]
	default:
		f.Outcome, f.Run = Started, journal.NewID()
		m.Runs = append(m.Runs, f.Run)
	}
	m.Pending = append(m.Pending, f)
	return nil
}

// missUnstarted turns into misses those of the pending starts that pick accepts and that have no run.
func (s *Scheduler) missUnstarted(ctx context.Context, b Binding, m *mark, pick func(Firing) bool, now time.Time, reason Reason) (changed bool, err error) {
	for i, f := range m.Pending {
		if f.Outcome != Started || !pick(f) {
			continue
		}
		if exists, err := s.exists(ctx, f.Run); err != nil {
			return false, err
		} else if !exists {
			m.Pending[i], changed = missedFiring(b, f.Due, f.Due, 1, now), true
			m.Pending[i].Reason = reason
		}
	}
	return changed, nil
}

func missedFiring(b Binding, first, last time.Time, count int, now time.Time) Firing {
	f := newFiring(b, last, now)
	f.Outcome, f.Reason, f.First, f.Count = Missed, NoScheduler, first, count
	return f
}

// keepLive drops the runs that are not live from the mark.
func (s *Scheduler) keepLive(ctx context.Context, m *mark) error {
	var runs []string
	for _, run := range m.Runs {
		live, err := s.options.Live(ctx, run)
		if err != nil {
			return err
		}
		if live {
			runs = append(runs, run)
		}
	}
	m.Runs = runs
	return nil
}

func (s *Scheduler) exists(ctx context.Context, run string) (bool, error) {
	head, err := s.options.Journal.Last(ctx, run)
	if errors.Is(err, journal.ErrPruned) {
		return true, nil
	}
	return head.Count > 0, err
}

// settle does what the mark has pending. It returns the last of those firings,
// or nil if there is none or its run was made by another scheduler.
func (s *Scheduler) settle(ctx context.Context, b Binding, m mark) (own *Firing, err error) {
	if len(m.Pending) == 0 {
		return nil, nil
	}
	for _, f := range m.Pending {
		own = &f
		if f.Outcome == Started {
			if byOther, err := s.start(ctx, b, &f); err != nil {
				return nil, err
			} else if byOther {
				own = nil
			}
		}
		if err := s.record(ctx, dueKey(b, f.Due), f); err != nil {
			return nil, err
		}
	}
	settled := m.Taken
	_, err = s.change(ctx, b, func(m *mark) (bool, error) {
		undone := len(m.Pending) > 0 && m.Taken.Equal(settled)
		m.Pending = nil
		return undone, nil
	})
	return own, err
}

// start makes the firing's run, or marks the firing as failed. It reports
// whether another scheduler did so first. After an error the firing is still to be done.
func (s *Scheduler) start(ctx context.Context, b Binding, f *Firing) (byOther bool, err error) {
	if exists, err := s.exists(ctx, f.Run); err != nil || exists {
		return exists, err
	}
	// A firing that is on record as failed must not start after all.
	if row, err := s.history.Get(ctx, b.Ref, dueKey(b, f.Due)); err != nil || row.Seq != 0 {
		return true, err
	}
	switch err := s.options.Start(ctx, b, f.Run); {
	case err == nil:
	case errors.Is(err, journal.ErrFenced):
		return true, nil
	case ctx.Err() != nil, diag.CodeOf(err) == diag.JournalFailed:
		return false, err
	default:
		id := f.Run
		if f.fail(err); s.options.Failing != nil {
			s.options.Failing(ctx, id, *f)
		}
	}
	return false, nil
}
