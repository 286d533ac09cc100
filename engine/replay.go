package engine

import (
	"context"
	"errors"
	"io"
	"os"

	"akm/engine/view"

	"akm/engine/internal/export"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/journal"
)

// Replay is what checking a run found.
type Replay struct {
	Records uint64 `json:"records"`
	Events  int    `json:"events"`
	// Decisions counts the events that were derived again and found equal.
	Decisions int `json:"decisions"`
	Blobs     int `json:"blobs"`
	// Head is the last record's hash. Kept elsewhere, it would show tampering.
	Head string `json:"head"`
	// Report is the run that the events make.
	Report *view.Report `json:"-"`

	replayed *history.Replayed
}

// Replay checks a run's chain and blobs, folds its events and derives each
// decision again. It dispatches nothing. The error names the first bad record.
func (e *Engine) Replay(ctx context.Context, id string) (*Replay, error) {
	r, err := replay(ctx, e.source(id))
	if errors.Is(err, journal.ErrNotFound) {
		return nil, NotFound(id)
	} else if err != nil {
		return nil, err
	}
	r.Report.Foreign, err = e.imported(ctx, id)
	return r, err
}

// ReplayFile is Replay for an exported file. It needs no journal.
func ReplayFile(ctx context.Context, path string) (*Replay, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, diag.Errorf(diag.FileNotFound, "%w", err)
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > export.MaxBytes {
		return nil, diag.Errorf(diag.JournalDamaged, "%s is larger than the %d MiB that an exported run can be", path, export.MaxBytes>>20)
	}
	source, err := export.Read(path, file)
	if err != nil {
		return nil, err
	}
	r, err := replay(ctx, source)
	if err != nil {
		return nil, err
	}
	r.Report.Foreign = true
	return r, nil
}

func replay(ctx context.Context, source history.Source) (*Replay, error) {
	r, err := history.Replay(ctx, source)
	if err != nil {
		return nil, err
	}
	return &Replay{
		Records: r.Head.Count, Events: r.Events, Decisions: r.Decisions, Blobs: len(r.Blobs), Head: r.Head.Hash,
		Report: &view.Report{Reading: history.Reading{Source: source, State: r.State}}, replayed: r,
	}, nil
}

// After returns the run as it stood after event n, counting from 1.
func (r *Replay) After(ctx context.Context, n int) (*view.Report, error) {
	if n < 1 || n > r.Events {
		return nil, diag.Errorf(diag.InvalidFlagValue, "run %s has events 1 to %d, and no event %d", r.Report.State.ID, r.Events, n)
	}
	state, err := history.Walk(ctx, r.Report.Source, func(at history.Place, _ machine.Event, _ *machine.State) bool { return at.Event < n })
	return &view.Report{Reading: history.Reading{Source: past{r.Report.Source}, State: state, Foreign: r.Report.Foreign}}, err
}

// past is a source seen at an earlier moment, when the driver it names was alive.
type past struct{ history.Source }

func (past) Alive(machine.Process) bool { return true }

// Export writes the run, with its blobs and logs, as one JSON Lines file.
func (r *Replay) Export(ctx context.Context, w io.Writer) error {
	return export.Write(ctx, w, r.Report.Source, r.replayed)
}
