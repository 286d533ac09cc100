package journal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"akm/internal/atomicfile"
	"akm/internal/diag"
	"akm/journal/internal/archive"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// BackupFile writes the whole store to a file, which is synced before it takes its name. Runs
// and prunes may go on meanwhile: each run is saved as a crash at some moment during the call
// would have left it, and is either whole or pruned. Unless replace is set, a file that is
// there already stays, and the error is fs.ErrExist.
func (j *Journal) BackupFile(ctx context.Context, path string, replace bool) error {
	return atomicfile.Write(path, 0o600, replace, func(draft *os.File) error {
		halfPruned, err := j.backup(ctx, draft)
		if err != nil || len(halfPruned) == 0 {
			return err
		}
		return finishPrunes(draft, halfPruned)
	})
}

// backup returns the runs of which it saved both the tombstone and something else.
func (j *Journal) backup(ctx context.Context, w io.Writer) (halfPruned map[string]bool, err error) {
	out := archive.NewWriter(w)
	saved, halfPruned := map[string]bool{}, map[string]bool{}
	var tombstones []string
	var lastRecord uint64
	// A message is read before those that it refers to, so that the backup has them all: entries,
	// results and logs refer to records, and records to blobs.
	for _, stream := range []string{layout.Index, layout.Fences, layout.Logs, layout.Records, layout.Blobs} {
		err := j.scanWhole(ctx, stream, func(m link.Message) error {
			if stream == layout.Records {
				lastRecord = m.Seq
			}
			if isTombstone(m) {
				tombstones = append(tombstones, layout.RunOf(m.Subject))
			} else {
				saved[layout.RunOf(m.Subject)] = true
			}
			return out.Write(m)
		})
		if err != nil {
			return nil, err
		}
	}
	// A prune writes its tombstone before it deletes. So a run that lost messages during the scans has
	// one by now. Without it, the run would look damaged.
	err = j.link.Scan(ctx, layout.Records, layout.AllRecords, lastRecord, func(m link.Message) error {
		if !isTombstone(m) {
			return nil
		}
		tombstones = append(tombstones, layout.RunOf(m.Subject))
		return out.Write(m)
	})
	if err != nil {
		return nil, err
	}
	for _, run := range tombstones {
		if saved[run] {
			halfPruned[run] = true
		}
	}
	return halfPruned, out.Close()
}

// scanWhole visits a stream's messages, and fails if the server skips a damaged
// one, which it does in silence.
func (j *Journal) scanWhole(ctx context.Context, stream string, visit func(link.Message) error) error {
	before, err := j.link.State(ctx, stream, "")
	if err != nil {
		return err
	}
	seen, reached := uint64(0), before.Last
	err = j.link.Scan(ctx, stream, ">", 0, func(m link.Message) error {
		seen, reached = seen+1, max(reached, m.Seq)
		return visit(m)
	})
	if err != nil {
		return err
	}
	after, err := j.link.State(ctx, stream, "")
	if err != nil {
		return err
	}
	// Each message that is there now was either there for the scan, or written after it.
	if later := after.Last - min(reached, after.Last); seen+later < after.Messages {
		return diag.Errorf(diag.JournalDamaged, "the journal is damaged: only %d of the %d messages in %s can be read", seen, after.Messages-later, stream).
			WithHint("Keep your earlier backups. `akm journal verify` lists the runs affected.")
	}
	return nil
}

func isTombstone(m link.Message) bool {
	run := runIn(m.Subject)
	if m.Subject != layout.Record(run) || !bytes.HasSuffix(m.Data, []byte(layout.TombstoneEnd)) {
		return false
	}
	_, err := decodeRecord(run, m.Data)
	return errors.Is(err, ErrPruned)
}

// finishPrunes rewrites a backup with nothing of these runs but their tombstones.
func finishPrunes(backup *os.File, runs map[string]bool) error {
	spool, err := os.CreateTemp(filepath.Dir(backup.Name()), filepath.Base(backup.Name())+".*")
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := errors.Join(os.Remove(spool.Name()), rewind(backup)); err != nil {
		return err
	}
	in, err := archive.NewReader(backup)
	if err != nil {
		return err
	}
	out := archive.NewWriter(spool)
	err = in.Each(func(m link.Message) error {
		if runs[layout.RunOf(m.Subject)] && !isTombstone(m) {
			return nil
		}
		return out.Write(m)
	})
	if err != nil {
		return err
	}
	if err := errors.Join(out.Close(), rewind(spool), rewind(backup), backup.Truncate(0)); err != nil {
		return err
	}
	_, err = io.Copy(backup, spool)
	return err
}

func rewind(f *os.File) error {
	_, err := f.Seek(0, io.SeekStart)
	return err
}
