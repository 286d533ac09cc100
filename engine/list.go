package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"akm/engine/view"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/journal"
)

// Runs yields the runs of a scope and a ref, the most recently changed first.
// An empty scope or ref matches all.
func (e *Engine) Runs(ctx context.Context, scope, ref string) iter.Seq2[view.Run, error] {
	return func(yield func(view.Run, error) bool) {
		workers := sync.OnceValues(func() ([]Worker, error) { return e.Workers(ctx) })
		for entry, err := range e.journal.Entries(ctx, journal.Filter{Scope: scope, Ref: ref}) {
			var run view.Run
			if err == nil {
				run, err = e.listed(ctx, entry, workers)
			}
			if errors.Is(err, journal.ErrPruned) {
				continue
			} else if err != nil {
				run.ID = entry.Run
			}
			if !yield(run, err) {
				return
			}
		}
	}
}

// listed describes the run of an index entry. It asks for the workers only if the run waits in their queues.
func (e *Engine) listed(ctx context.Context, entry journal.Entry, workers func() ([]Worker, error)) (view.Run, error) {
	summary, err := e.fresh(ctx, entry)
	if err != nil {
		return view.Run{}, err
	}
	run, err := view.Outline(ctx, e.source(summary.ID), summary)
	if err != nil || run.Activity != view.Working || len(summary.Queues) == 0 {
		return run, err
	}
	live, err := workers()
	if !slices.ContainsFunc(live, func(w Worker) bool { return slices.ContainsFunc(summary.Queues, w.Serves) }) {
		run.Activity, run.WaitingForQueue = view.Waiting, summary.Queues[0]
	}
	return run, err
}

// Latest returns the run of a workflow that was last started in a scope, or nil.
func (e *Engine) Latest(ctx context.Context, scope, ref string) (*view.Run, error) {
	slot, err := e.journal.Slot(ctx, slotKey(scope, ref))
	if err != nil || slot.Run == "" {
		return nil, err
	}
	summary, err := e.summary(ctx, slot.Run)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	run, err := view.Outline(ctx, e.source(summary.ID), summary)
	return &run, err
}

// Outline describes a run as a listing does, which is cheaper than Inspect.
func (e *Engine) Outline(ctx context.Context, id string) (view.Run, error) {
	summary, err := e.summary(ctx, id)
	if errors.Is(err, journal.ErrNotFound) {
		// A crash can come between a run's first record and its index entry.
		var run *history.Run
		if run, err = e.load(ctx, id); err == nil {
			summary = history.Summarize(run.State)
		}
	}
	if err != nil {
		return view.Run{}, err
	}
	return view.Outline(ctx, e.source(id), summary)
}

func (e *Engine) summary(ctx context.Context, id string) (history.Summary, error) {
	entry, err := e.journal.Entry(ctx, id)
	if err != nil {
		return history.Summary{}, err
	}
	return e.fresh(ctx, entry)
}

// fresh returns an entry's summary, or the run's own word where a crash may
// have left the index behind.
func (e *Engine) fresh(ctx context.Context, entry journal.Entry) (summary history.Summary, err error) {
	if err := json.Unmarshal(entry.Summary, &summary); err != nil {
		return summary, fmt.Errorf("reading the index entry of run %s: %w", entry.Run, err)
	}
	if summary.Status == machine.Completed || (summary.Driver != nil && history.Alive(e.journal, *summary.Driver)) {
		return summary, nil
	}
	if last, err := e.journal.Last(ctx, entry.Run); err == nil && last.Hash == entry.Head.Hash {
		if summary.Unattended && !summary.Stopped() {
			restored, err := e.restored(ctx, last)
			summary.Unattended = !restored
			return summary, err
		}
		return summary, nil
	} else if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return summary, err
	}
	run, err := history.Load(ctx, e.journal, entry.Run)
	if err != nil {
		return summary, err
	}
	return history.Summarize(run.State), nil
}
