package scheduler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"akm/internal/diag"
	"akm/journal"
)

// Outcome is what became of a firing.
type Outcome string

// The outcomes. For how a Started firing ended, read its run.
const (
	Started Outcome = "started"
	Skipped Outcome = "skipped"
	Missed  Outcome = "missed"
	Failed  Outcome = "failed"
)

// Reason says why a firing did not simply start on time.
type Reason string

// The reasons.
const (
	// CatchUp is a late start, in place of the times that passed while no scheduler ran.
	CatchUp Reason = "catch-up"
	// Overlap is a skip because a run of the same binding is live.
	Overlap Reason = "overlap"
	// AlreadyFired is a skip because another scheduler had the due time.
	AlreadyFired Reason = "already-fired"
	// NoScheduler is for times at which no scheduler was awake.
	NoScheduler Reason = "no-scheduler"
	// SchedulerLost is for a time whose scheduler died before it made the run,
	// and that no other scheduler took up before the next was due.
	SchedulerLost Reason = "scheduler-lost"
	// Restored is for a time that was due before the store was restored or copied.
	// The original may have fired it.
	Restored Reason = "restored"
	// unresolved is a failure to make a run of the binding.
	unresolved Reason = "unresolved"
)

// Firing is one row of the history: a due time, a stretch of missed ones, or a
// start by hand.
type Firing struct {
	Ref string `json:"ref"`
	// Inputs is left out if it is over 16 KiB.
	Inputs json.RawMessage `json:"inputs,omitempty"`
	// Due is zero for a start by hand. At is when the firing was decided.
	Due     time.Time `json:"due,omitzero"`
	At      time.Time `json:"at"`
	Outcome Outcome   `json:"outcome"`
	Reason  Reason    `json:"reason,omitempty"`
	// Run is the run that was started, or the live one that caused an Overlap.
	Run string `json:"run,omitempty"`
	// Count is how many times were Missed, from First to Due.
	Count int       `json:"count,omitempty"`
	First time.Time `json:"first,omitzero"`
	// Error and Code are the cause of a failure.
	Error string `json:"error,omitempty"`
	Code  string `json:"code,omitempty"`
}

const (
	historyTable   = "firings"
	maxShownInputs = 16 << 10
	maxErrorRunes  = 4000
)

func newFiring(b Binding, due, now time.Time) Firing {
	f := Firing{Ref: b.Ref, Due: due, At: now.Truncate(time.Millisecond)}
	if len(b.Inputs) <= maxShownInputs && string(b.Inputs) != "{}" {
		f.Inputs = b.Inputs
	}
	return f
}

func (f *Firing) fail(cause error) {
	f.Outcome, f.Reason, f.Run = Failed, unresolved, ""
	f.Error, f.Code = fmt.Sprintf("%.*s", maxErrorRunes, cause.Error()), string(diag.CodeOf(cause))
}

// dueKey names the row of a due time, so that it is written once.
func dueKey(b Binding, due time.Time) string { return fmt.Sprintf("%s-%d", b.key(), due.Unix()) }

// record adds a row to the history, unless its key has one.
func (s *Scheduler) record(ctx context.Context, key string, f Firing) error {
	data, err := json.Marshal(f)
	if err != nil {
		return err
	}
	_, err = s.history.Put(ctx, f.Ref, key, 0, data)
	if errors.Is(err, journal.ErrFenced) {
		return nil
	}
	if err == nil && s.options.Recorded != nil {
		s.options.Recorded(f)
	}
	return err
}

// History yields the firings of a ref, or of all if that is empty, the latest first.
func History(ctx context.Context, j *journal.Journal, ref string) iter.Seq2[Firing, error] {
	return func(yield func(Firing, error) bool) {
		for row, err := range j.Table(historyTable).Rows(ctx, ref) {
			var f Firing
			if err == nil {
				err = decode(row, &f)
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}

// Forget deletes the firings that were decided before a time, and the marks
// that only name pruned runs. Due times stay taken.
func Forget(ctx context.Context, j *journal.Journal, before time.Time) error {
	err := j.Table(historyTable).DeleteIf(ctx, func(row journal.Row) (bool, error) {
		var f Firing
		err := decode(row, &f)
		return f.At.Before(before), err
	})
	if err != nil {
		return err
	}
	// Each start by hand with new inputs leaves such a mark.
	return j.Table(markTable).DeleteIf(ctx, func(row journal.Row) (bool, error) {
		var m mark
		if err := decode(row, &m); err != nil || !m.floor().IsZero() || m.Watched != "" || len(m.Pending) > 0 {
			return false, err
		}
		for _, run := range m.Runs {
			if pruned, err := j.Pruned(ctx, run); !pruned {
				return false, err
			}
		}
		return true, nil
	})
}

func decode[T any](row journal.Row, into *T) error {
	if row.Seq == 0 {
		return nil
	}
	if err := json.Unmarshal(row.Data, into); err != nil {
		return diag.Errorf(diag.JournalDamaged, "the journal's record of a schedule cannot be read: %w", err).
			WithHint("Restore a backup with `akm journal restore`.")
	}
	return nil
}
