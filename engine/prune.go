package engine

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"akm/engine/view"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
)

// Prune deletes, and returns, the runs that are over and have not changed since
// a time: those that are completed, failed or imported. An active or a blocked
// run still waits for someone. With preview it deletes nothing.
//
// Their checkouts and checkpoints go too, as do the transcripts of their agents. Without force, a checkout stays if it has work that is nowhere else.
func (e *Engine) Prune(ctx context.Context, before time.Time, preview, force bool) ([]view.Run, error) {
	// All are listed first, because deleting changes the index.
	var entries []journal.Entry
	for entry, err := range e.journal.Entries(ctx, journal.Filter{}) {
		if err != nil {
			return nil, err
		}
		// The index is never ahead of a run, so one that it has as recent need not be read.
		var indexed history.Summary
		if json.Unmarshal(entry.Summary, &indexed) != nil || !time.UnixMilli(indexed.UpdatedAt).UTC().After(before) {
			entries = append(entries, entry)
		}
	}
	runs, gone := []view.Run{}, forgotten{conversations: map[string]ir.Conversation{}}
	for _, entry := range entries {
		run, err := e.prune(ctx, entry, before, preview, force, &gone)
		switch {
		case errors.Is(err, journal.ErrFenced), errors.Is(err, journal.ErrPruned):
		case diag.CodeOf(err) == diag.JournalDamaged: // It may be unfinished, and Verify names it.
		case err != nil:
			return runs, errors.Join(err, e.removeTranscripts(ctx, gone))
		case run != nil:
			runs = append(runs, *run)
		}
	}
	if preview {
		return runs, nil
	}
	return runs, errors.Join(e.removeTranscripts(ctx, gone), e.journal.PruneSlots(ctx), e.pruneRoster(ctx), e.journal.Compact(ctx))
}

// pruneRoster strikes off the pruned runs that no supervisor saw stop.
func (e *Engine) pruneRoster(ctx context.Context) error {
	return e.journal.Table(rosterTable).DeleteIf(ctx, func(row journal.Row) (bool, error) {
		var enrolled enrolment
		if err := json.Unmarshal(row.Data, &enrolled); err != nil {
			return false, err
		}
		return e.journal.Pruned(ctx, enrolled.Run)
	})
}

func (e *Engine) prune(ctx context.Context, entry journal.Entry, before time.Time, preview, force bool, gone *forgotten) (*view.Run, error) {
	// The head is read first and fences the deletion, so a resume cannot slip between.
	head, err := e.journal.Last(ctx, entry.Run)
	if errors.Is(err, journal.ErrPruned) && !preview {
		return nil, e.journal.Prune(ctx, entry.Run, head) // An earlier prune was cut short.
	} else if err != nil {
		return nil, err
	}
	s, err := e.fresh(ctx, entry)
	over := s.Imported || (s.Driver == nil && (s.Status == machine.Completed || s.Status == machine.Failed))
	if err != nil || !over || time.UnixMilli(s.UpdatedAt).UTC().After(before) {
		return nil, err
	}
	run, err := view.Outline(ctx, e.source(entry.Run), s)
	if err != nil || preview {
		return &run, err
	}
	var withFiles *history.Run
	var origin journal.Origin
	if (s.HasFiles || s.HasConversations) && !s.Imported {
		if withFiles, err = history.Load(ctx, e.journal, entry.Run); err != nil {
			return nil, err
		} else if origin, err = e.journal.Origin(ctx); err != nil {
			return nil, err
		}
	}
	crashpoint.At("prune.deleting", entry.Run, s.Status)
	// The files go last, since a resume that gets in first needs them.
	if err = e.journal.Prune(ctx, entry.Run, head); err == nil {
		_ = os.RemoveAll(e.temp(entry.Run)) // A file that a step has protected is no reason to fail.
	}
	if err == nil && withFiles != nil {
		// If the run came from a backup or a copy of a store, the original needs its transcripts and checkpoints too.
		state := withFiles.State
		shared := origin.Holds(head) || slices.ContainsFunc(state.Attempts, state.Copied)
		if !shared {
			gone.add(state, origin != journal.Origin{})
		}
		run.KeptCheckouts, err = e.pruneFiles(ctx, state, force, shared)
	}
	return &run, err
}
