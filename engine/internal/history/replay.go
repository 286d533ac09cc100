package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
)

// Replayed is a run whose records have been checked.
type Replayed struct {
	State *machine.State
	Head  journal.Head
	// Decisions counts the events that were derived again.
	Events, Decisions int
	// Blobs are the sorted hashes that the events name.
	Blobs []string
}

// Replay checks a run's chain and blobs, and that each recorded decision is
// the one that the facts before it lead to. It has no effect.
func Replay(ctx context.Context, source Source) (*Replayed, error) {
	r := replayer{Replayed: Replayed{State: &machine.State{}}, named: map[string]bool{}}
	err := source.Records(ctx, func(record journal.Record, head journal.Head) error {
		r.Head, r.blobs = head, ReadOnly(ctx, source)
		return r.replay(record)
	})
	if err != nil {
		return nil, err
	}
	r.Blobs = slices.Sorted(maps.Keys(r.named))
	for _, hash := range r.Blobs {
		if err := source.WriteBlob(ctx, io.Discard, hash); err != nil {
			return nil, err
		}
	}
	return &r.Replayed, nil
}

type replayer struct {
	Replayed
	blobs machine.Blobs
	named map[string]bool
}

func (r *replayer) replay(record journal.Record) error {
	events, err := decode(record)
	if err != nil {
		return err
	}
	for _, e := range events {
		e.VisitBlobs(func(hash string) { r.named[hash] = true })
	}
	facts := slices.IndexFunc(events, machine.Event.IsDecision)
	if facts < 0 {
		facts = len(events)
	}
	if err := r.apply(events[:facts], record.Time); err != nil {
		return unreadable(record, err)
	}
	if err := r.checkPlace(record); err != nil {
		return unreadable(record, err)
	}
	decisions, claims := events[facts:], []machine.Event(nil)
	if i := slices.IndexFunc(decisions, isClaim); i >= 0 {
		decisions, claims = decisions[:i], decisions[i:]
	}
	err = machine.Verify(r.State, machine.Tick{Now: record.Time, Seed: record.Seed}, r.blobs, decisions)
	if diag.CodeOf(err) != "" {
		return err
	} else if bad, ok := errors.AsType[*machine.Divergence](err); ok {
		err = fmt.Errorf("event %d: %w", r.Events+bad.Index+1, err)
	}
	r.Events, r.Decisions = r.Events+len(decisions), r.Decisions+len(decisions)
	if err == nil && slices.ContainsFunc(claims, func(e machine.Event) bool { return !isClaim(e) }) {
		err = errors.New("something other than a claim follows its decisions")
	}
	if err == nil {
		err = r.apply(claims, record.Time)
	}
	if err != nil {
		return unreadable(record, err)
	}
	return nil
}

func isClaim(e machine.Event) bool { return e.AttemptClaimed != nil }

func (r *replayer) apply(events []machine.Event, at int64) error {
	for _, e := range events {
		r.Events++
		if err := r.State.Apply(e, at); err != nil {
			return fmt.Errorf("event %d: %w", r.Events, err)
		}
	}
	return nil
}

// checkPlace checks that the record's own fields agree with its events.
func (r *replayer) checkPlace(record journal.Record) error {
	switch s := r.State; {
	case s.Plan == nil || s.ID != record.Run:
		return errors.New("it does not start this run")
	case s.Epoch != record.Epoch:
		return fmt.Errorf("it claims epoch %d, in epoch %d", record.Epoch, s.Epoch)
	case record.N > 1:
		return nil
	}
	if hash, err := storedPlanHash(record); err != nil || hash != r.State.PlanHash {
		return errors.Join(errors.New("the plan does not have the hash recorded for it"), err)
	}
	return nil
}

// storedPlanHash hashes the plan in a run's first record as it was stored, since
// this version's types may encode it in another way.
func storedPlanHash(first journal.Record) (string, error) {
	var events [1]struct {
		RunStarted struct{ Plan ir.JSON }
	}
	if err := json.Unmarshal(first.Events, &events); err != nil {
		return "", err
	}
	plan, err := ir.Canonicalize(events[0].RunStarted.Plan)
	return ir.Hash(plan), err
}

// Walk folds a run's events, and calls visit after each, until visit
// returns false.
func Walk(ctx context.Context, source Source, visit func(Place, machine.Event, *machine.State) bool) (*machine.State, error) {
	s, n, stopped := &machine.State{}, 0, errors.New("stopped")
	err := source.Records(ctx, func(record journal.Record, head journal.Head) error {
		_, err := fold(s, record, func(i int, e machine.Event) error {
			if n++; !visit(Place{Event: n, Record: head, Index: i}, e, s) {
				return stopped
			}
			return nil
		})
		return err
	})
	if errors.Is(err, stopped) {
		err = nil
	}
	return s, err
}

// Place is where an event stands in its run, and in its record.
type Place struct {
	Event  int
	Record journal.Head
	Index  int
}
