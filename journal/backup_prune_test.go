package journal

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"akm/journal/internal/archive"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// trippedWriter calls trip once it has been given more than some bytes.
type trippedWriter struct {
	io.Writer
	left int
	trip func()
}

func (w *trippedWriter) Write(p []byte) (int, error) {
	if w.left -= len(p); w.left < 0 && w.trip != nil {
		w.trip()
		w.trip = nil
	}
	return w.Writer.Write(p)
}

func TestAPruneThatOvertakesABackupLeavesOnlyATombstoneInIt(t *testing.T) {
	ctx, j := t.Context(), newEmbedded(t).open()
	kept, _ := writeRun(t, j, 2)
	doomed, head := writeRun(t, j, 3)
	noise := make([]byte, 6<<20)
	must(rand.Read(noise))
	large := must(j.PutBlob(ctx, kept, noise))
	must(j.PutBlob(ctx, doomed, []byte("read after the prune")))
	must(j.Settle(ctx, doomed, 1, []byte("result")))
	check(t, j.AppendLog(ctx, doomed, Chunk{Data: []byte("log")}))

	file := must(os.Create(filepath.Join(t.TempDir(), "backup")))
	defer file.Close()
	// By then the records are saved, and the last blob is not yet read.
	halfPruned := must(j.backup(ctx, &trippedWriter{file, 256 << 10, func() { check(t, j.Prune(ctx, doomed, head)) }}))
	equal(t, fmt.Sprint(halfPruned), fmt.Sprint(map[string]bool{doomed: true}))
	check(t, finishPrunes(file, halfPruned))

	e := newEmbedded(t)
	must(Restore(ctx, Options{Dir: e.dir}, bytes.NewReader(must(os.ReadFile(file.Name()))), false))
	restored := e.open()
	equal(t, fmt.Sprint(listRuns(t, restored, Filter{Scope: "/project"})), "["+kept+"]")
	equal(t, len(must(restored.Blob(ctx, kept, large))), len(noise))
	wantError(t, errOf(readRun(t, restored, doomed)), ErrPruned)
	equal(t, must(restored.Settled(ctx, doomed, 1)), false)
}

func TestABackupFileHasNothingOfARunWhosePruneWasCutShort(t *testing.T) {
	ctx, j := t.Context(), newEmbedded(t).open()
	run, head := writeRun(t, j, 3)
	must(j.PutBlob(ctx, run, []byte("text")))
	tombstone := Record{Version: recordVersion, Run: run, N: head.Count + 1, Prev: head.Hash}.encode(prunedKey, []byte("true"))
	_, _, err := j.link.Swap(ctx, layout.Records, layout.Record(run), head.Seq, tombstone)
	check(t, err)

	path := filepath.Join(t.TempDir(), "backup")
	check(t, j.BackupFile(ctx, path, false))
	in := must(archive.NewReader(bytes.NewReader(must(os.ReadFile(path)))))
	var saved []string
	check(t, in.Each(func(m link.Message) error {
		saved = append(saved, string(m.Data))
		return nil
	}))
	equal(t, len(saved), 1)
	equal(t, saved[0], string(tombstone))
	wantError(t, j.BackupFile(ctx, path, false), fs.ErrExist)
	equal(t, len(must(os.ReadDir(filepath.Dir(path)))), 1)
}

func TestPruneSlotsFreesOnlyThoseOfPrunedRuns(t *testing.T) {
	ctx, j := t.Context(), newEmbedded(t).open()
	kept, _ := writeRun(t, j, 1)
	pruned, head := writeRun(t, j, 1)
	holders := map[string]string{"a kept": kept, "a pruned": pruned, "not begun": NewID()}
	for key, run := range holders {
		check(t, j.TakeSlot(ctx, key, Slot{}, run))
	}
	check(t, j.Prune(ctx, pruned, head))
	check(t, j.PruneSlots(ctx))
	holders["a pruned"] = ""
	for key, run := range holders {
		equal(t, must(j.Slot(ctx, key)).Run, run)
	}
}
