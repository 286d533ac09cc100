package engine

import (
	"context"
	"errors"
	"strings"
	"sync"

	"akm/engine/internal/files"
	"akm/engine/internal/history"
	"akm/internal/batch"
	"akm/internal/diag"
	"akm/journal"
)

// Engine starts, drives and inspects the runs of one journal. Any number of
// engines, in any number of processes, may share that journal.
type Engine struct {
	// Hooks must be set before the engine drives a run.
	Hooks Hooks

	journal *journal.Journal
	options journal.Options
	worker  *ownWorker
	// checkouts is the directory that has those of the runs.
	checkouts string
	slotBids  batch.Group[*slotBid]
}

// Open connects to the journal, starting its host if none runs.
func Open(ctx context.Context, options journal.Options) (*Engine, error) {
	return open(ctx, options, newOwnWorker(options))
}

// OpenToDrive is Open for a caller that is about to drive a run. The engine's
// worker starts beside the host, and not only when the first step needs it.
func OpenToDrive(ctx context.Context, options journal.Options) (*Engine, error) {
	worker := newOwnWorker(options)
	var spawning sync.WaitGroup
	spawning.Go(worker.prepare)
	e, err := open(ctx, options, worker)
	if spawning.Wait(); err != nil {
		worker.dismiss()
	}
	return e, err
}

func open(ctx context.Context, options journal.Options, worker *ownWorker) (*Engine, error) {
	j, err := journal.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	e := &Engine{journal: j, options: options, worker: worker, checkouts: files.Root(options.Dir)}
	// If this fails, as on a full disk, the runs are still there and the next Open tries again.
	_ = j.MendIndex(ctx, func(id string) error { return e.reindex(ctx, id) })
	return e, nil
}

// Close disconnects. The engine's worker exits once it has nothing in hand.
func (e *Engine) Close() error {
	e.worker.dismiss()
	return e.journal.Close()
}

// Journal returns the engine's connection, which Close closes.
func (e *Engine) Journal() *journal.Journal { return e.journal }

// minPrefix is the shortest abbreviation of a run id.
const minPrefix = 8

// IsID reports whether text has the form of a run id, or of a prefix of one.
func IsID(text string) bool {
	const alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	return len(text) >= minPrefix && len(text) <= 26 && text[0] == '0' && strings.Trim(strings.ToUpper(text), alphabet) == ""
}

// Find returns the id of the one run that begins with prefix.
func (e *Engine) Find(ctx context.Context, prefix string) (string, error) {
	if !IsID(prefix) {
		return "", NotFound(prefix)
	}
	prefix = strings.ToUpper(prefix)
	if len(prefix) == 26 {
		return prefix, nil
	}
	ids, err := e.journal.FindRuns(ctx, prefix)
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", NotFound(prefix)
	case len(ids) > 1:
		return "", diag.Errorf(diag.InvalidFlagValue, "%d runs begin with %s, such as %s and %s", len(ids), prefix, ids[0], ids[1]).
			WithHint("Give more of the id.")
	}
	return ids[0], nil
}

// NotFound is the error for an id that names no run.
func NotFound(id string) error {
	return diag.Errorf(diag.RunNotFound, "no run has the id %q", id).
		WithHint("List runs with `akm workflow list --all-scopes`. An id may be cut to its first %d characters.", minPrefix)
}

func (e *Engine) load(ctx context.Context, id string) (*history.Run, error) {
	run, err := history.Load(ctx, e.journal, id)
	if errors.Is(err, journal.ErrNotFound) {
		return nil, NotFound(id)
	}
	return run, err
}
