package journal

import (
	"context"
	"errors"
	"fmt"

	"akm/internal/crashpoint"
	"akm/journal/internal/layout"
)

// Prune deletes a run for good: its records, blobs, logs, inbox and entry. It
// returns ErrFenced, and deletes nothing, if the run has moved past after.
//
// A tombstone stays, and fences out any writer. The entry goes last, so an
// interrupted Prune is still listed, and calling it again with any head finishes it.
func (j *Journal) Prune(ctx context.Context, run string, after Head) error {
	if err := checkRunID(run); err != nil {
		return err
	}
	tombstone := Record{Version: recordVersion, Run: run, N: after.Count + 1, Prev: after.Hash}.encode(prunedKey, []byte("true"))
	last, _, err := j.link.Swap(ctx, layout.Records, layout.Record(run), after.Seq, tombstone)
	if err != nil {
		return err
	}
	if _, err := decodeRecord(run, last.Data); !errors.Is(err, ErrPruned) {
		return fmt.Errorf("prune run %s: %w", run, ErrFenced)
	}
	j.counts.Remove(countReceipt(run))
	j.receipts.Remove(inboxReceipts(run))
	for _, part := range []struct {
		stream, filter string
		before         uint64
	}{
		{layout.Records, layout.Record(run), last.Seq},
		{layout.Blobs, layout.BlobsOf(run), 0},
		{layout.Logs, layout.Log(run), 0},
		{layout.Fences, layout.InboxOf(run), 0},
		{layout.Index, layout.EntryOf(run), 0},
	} {
		// To the server, "before 1" means everything, the tombstone included.
		if part.before == 1 {
			continue
		}
		crashpoint.At("prune.purging")
		if err := j.link.Purge(ctx, part.stream, part.filter, part.before); err != nil {
			return err
		}
	}
	return nil
}
