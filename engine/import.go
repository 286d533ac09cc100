package engine

import (
	"context"
	"errors"

	"akm/engine/internal/history"
	"akm/internal/diag"
	"akm/journal"
)

// importKey names a slot that is taken before an imported run's first record is
// stored. So the run can never execute, and its records stay as they came.
func importKey(id string) string { return "import\x00" + id }

// wholeImportKey names a slot that is taken once all of an imported run is stored.
func wholeImportKey(id string) string { return "whole import\x00" + id }

func (e *Engine) imported(ctx context.Context, id string) (bool, error) {
	slot, err := e.journal.Slot(ctx, importKey(id))
	return slot.Run != "", err
}

func (e *Engine) refuseImported(ctx context.Context, id string) error {
	if imported, err := e.imported(ctx, id); !imported {
		return err
	}
	return neverExecutes(id)
}

func neverExecutes(id string) error {
	return diag.Errorf(diag.RunStateInvalid, "run %s was imported, and an imported run never executes", id).
		WithHint("To go on from its results with your own sources, use `akm workflow fork %s --refreeze`.", id)
}

// Import stores a run that was read from a file. An import that was cut short
// is completed by the next of the same file.
func (e *Engine) Import(ctx context.Context, r *Replay) error {
	run := history.New(e.journal, r.Report.State.ID)
	run.State, run.Imported = r.Report.State, true
	exists := diag.Errorf(diag.AlreadyExists, "this journal already has run %s", run.ID).
		WithHint("`akm workflow show` and `diff` also take the file itself.")

	imported, err := e.imported(ctx, run.ID)
	if err != nil {
		return err
	}
	if run.Head, err = e.journal.Last(ctx, run.ID); errors.Is(err, journal.ErrPruned) {
		exists.Message = "run " + run.ID + " was pruned from this journal, and its id cannot be used again"
		return exists
	} else if err != nil {
		return err
	}
	if _, err := e.journal.Entry(ctx, run.ID); err == nil || (run.Head.Count > 0 && !imported) {
		return exists
	} else if !errors.Is(err, journal.ErrNotFound) {
		return err
	}
	if !imported {
		err = e.journal.TakeSlot(ctx, importKey(run.ID), journal.Slot{}, run.ID)
	}
	if err == nil {
		err = e.copyRun(ctx, run, r)
	}
	if errors.Is(err, journal.ErrFenced) {
		return exists
	}
	return err
}

func (e *Engine) copyRun(ctx context.Context, run *history.Run, from *Replay) error {
	source := from.Report.Source
	if err := e.copyBlobs(ctx, run.ID, source, from.replayed.Blobs); err != nil {
		return err
	}
	err := source.Records(ctx, func(record journal.Record, head journal.Head) (err error) {
		if head.Count > run.Head.Count {
			run.Head, err = e.journal.Append(ctx, run.Head, record)
		} else if head.Count == run.Head.Count && head.Hash != run.Head.Hash {
			err = journal.ErrFenced
		}
		return err
	})
	if err != nil {
		return err
	} else if run.Head.Hash != from.Head {
		return journal.ErrFenced
	}
	if err := source.Logs(ctx, func(c journal.Chunk) error { return e.journal.AppendLog(ctx, run.ID, c) }); err != nil {
		return err
	}
	if err := e.journal.TakeSlot(ctx, wholeImportKey(run.ID), journal.Slot{}, run.ID); err != nil && !errors.Is(err, journal.ErrFenced) {
		return err
	}
	return run.Index(ctx)
}

func (e *Engine) copyBlobs(ctx context.Context, to string, from history.Source, hashes []string) error {
	for _, hash := range hashes {
		data, err := from.Blob(ctx, hash)
		if err == nil {
			_, err = e.journal.PutBlob(ctx, to, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
