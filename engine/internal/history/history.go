// Package history keeps a run's state in step with its records in the journal:
// it folds what is there, appends what is new, and maintains the run's index
// entry. Of ours it imports journal, machine and ir.
package history

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/segmentio/encoding/json"

	"akm/engine/internal/machine"
	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
)

// Run is a run's state as of Head.
type Run struct {
	ID    string
	State *machine.State
	Head  journal.Head
	// Imported is noted in the index entry.
	Imported bool
	// Observe, if set, sees the events of each record that CatchUp has folded.
	Observe func(*machine.State, []machine.Event)

	journal *journal.Journal
}

// New returns a run with no record.
func New(j *journal.Journal, id string) *Run {
	return &Run{ID: id, State: &machine.State{}, journal: j}
}

// Load folds all of a run's records. Its error is journal.ErrNotFound if there is none.
func Load(ctx context.Context, j *journal.Journal, id string) (*Run, error) {
	r := New(j, id)
	return r, r.CatchUp(ctx)
}

// CatchUp folds the records that others have appended since Head.
func (r *Run) CatchUp(ctx context.Context) error {
	return r.Walk(ctx, func(machine.Event) error { return nil })
}

// Walk is CatchUp that also visits each event as State takes it in. After an error the Run is of no further use.
func (r *Run) Walk(ctx context.Context, visit func(machine.Event) error) error {
	_, err := r.journal.Read(ctx, r.ID, r.Head, func(record journal.Record, head journal.Head) error {
		r.Head = head
		events, err := fold(r.State, record, func(_ int, e machine.Event) error { return visit(e) })
		if err == nil && r.Observe != nil {
			r.Observe(r.State, events)
		}
		return err
	})
	return err
}

// fold applies the events of one record, visits each once it is applied, and returns them.
func fold(s *machine.State, record journal.Record, visit func(index int, e machine.Event) error) ([]machine.Event, error) {
	events, err := decode(record)
	if err != nil {
		return nil, err
	}
	for i, e := range events {
		if err := s.Apply(e, record.Time); err != nil {
			return nil, unreadable(record, err)
		}
		if err := visit(i, e); err != nil {
			return nil, err
		}
	}
	return events, nil
}

// decode returns a record's events. What it does not know it refuses, because
// skipping an event could repeat paid work.
func decode(record journal.Record) ([]machine.Event, error) {
	var events []machine.Event
	// Decoding is most of a fold, and this library takes half the standard one's time.
	rest, err := json.Parse(record.Events, &events, json.DisallowUnknownFields)
	if err == nil && len(rest) > 0 {
		err = errors.New("more text follows its events")
	}
	if err != nil {
		if strings.HasPrefix(err.Error(), "json: unknown field") {
			err = fmt.Errorf("%w: %w", machine.ErrTooNew, err)
		}
		return nil, unreadable(record, err)
	}
	return events, nil
}

// unreadable explains why a record could not be folded.
func unreadable(record journal.Record, err error) error {
	if errors.Is(err, machine.ErrTooNew) {
		return diag.Errorf(diag.Incompatible, "record %d of run %s was written by a later akm: %w", record.N, record.Run, err).
			WithHint("Upgrade akm to open this run.")
	}
	return diag.Errorf(diag.JournalDamaged, "record %d of run %s is damaged: %w", record.N, record.Run, err)
}

// Append stores events, which State must already reflect, as one record.
func (r *Run) Append(ctx context.Context, tick machine.Tick, events []machine.Event) error {
	data, err := ir.Encode(events)
	if err != nil {
		return err
	}
	record := journal.Record{Run: r.ID, Epoch: r.State.Epoch, Time: tick.Now, Seed: tick.Seed, Events: data}
	crashpoint.At("driver.appending")
	head, err := r.journal.Append(ctx, r.Head, record)
	if err == nil {
		crashpoint.At("driver.appended", r.ID, head.Count, head.Hash)
		r.Head = head
	}
	return err
}

// Driven reports whether a live process holds the run.
func (r *Run) Driven() bool {
	return r.State.Driver != nil && Alive(r.journal, r.State.Driver.Driver)
}

// Alive reports whether p may still be running.
func Alive(j *journal.Journal, p machine.Process) bool {
	return j.Alive(journal.Process(p))
}
