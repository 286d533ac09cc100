package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/journal/internal/host"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// Prune deletes a run for good: its records, blobs, logs, inbox and entry. It
// returns ErrFenced, and deletes nothing, if the run has moved past after.
//
// A tombstone stays, and fences out any writer. The entry goes last, so an
// interrupted Prune is still listed, and calling it again with any head finishes it.
// The run's bytes stay in the store's files until Compact, or the host's next clean stop.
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
	if j.cluster == nil {
		if err := host.NotePruning(j.dir, run); err != nil {
			return host.Explain(j.dir, err)
		}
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
	if j.cluster == nil {
		return host.NotePruned(j.dir, run)
	}
	return nil
}

// maxCompactions allows for hosts that are killed, or that first have damage to repair.
const maxCompactions = 5

// Compact takes the bytes of pruned runs out of every file of an embedded store.
// It restarts the host, which rewrites only the blocks that held them. Live runs
// go on. If nothing was pruned since the last call, it only lists a directory.
func (j *Journal) Compact(ctx context.Context) error {
	if j.cluster != nil {
		return nil
	}
	runs, unfinished := host.Pruned(j.dir)
	for _, run := range unfinished {
		err := j.Prune(ctx, run, Head{})
		if errors.Is(err, ErrFenced) {
			err = host.NotePruned(j.dir, run) // It has no tombstone, so the host only drops the note.
		}
		if err != nil {
			return err
		}
	}
	runs = append(runs, unfinished...)
	for tries := 0; slices.ContainsFunc(runs, func(run string) bool { return host.AwaitsErasure(j.dir, run) }); tries++ {
		if tries == maxCompactions {
			return host.Explain(j.dir, errors.New("the pruned runs could not be taken out of its files"))
		}
		if err := j.replaceHost(ctx, host.Greeting.StopSubject); err != nil {
			return err
		}
	}
	return nil
}

// allSlots matches every slot, and no row of a table.
const allSlots = "akm.slot.*"

// Pruned reports whether a run has a tombstone. One that cannot be read has none.
func (j *Journal) Pruned(ctx context.Context, run string) (bool, error) {
	switch _, err := j.Last(ctx, run); {
	case errors.Is(err, ErrPruned):
		return true, nil
	case diag.CodeOf(err) == diag.JournalDamaged, diag.CodeOf(err) == diag.Incompatible:
		return false, nil
	default:
		return false, err
	}
}

// PruneSlots frees the slots that are held by pruned runs. One that is taken
// meanwhile stays taken.
func (j *Journal) PruneSlots(ctx context.Context) error {
	return j.link.Scan(ctx, layout.Fences, allSlots, 0, func(m link.Message) error {
		if pruned, err := j.Pruned(ctx, string(m.Data)); !pruned {
			return err
		}
		// The subject ends in the key's token, after which slotReceipt names the file.
		j.receipts.Remove(runIn(m.Subject) + ".slot")
		return j.link.Purge(ctx, layout.Fences, m.Subject, m.Seq+1)
	})
}
