package journal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"akm/internal/diag"
)

func backupOf(t *testing.T, j *Journal) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup")
	check(t, j.BackupFile(t.Context(), path, false))
	return must(os.ReadFile(path))
}

func (s suite) ABackupOfLiveRunsRestoresWhole(t *testing.T) {
	ctx := t.Context()
	pruned, prunedHead := writeRun(t, s.j, 3)
	done, doneHead := writeRun(t, s.j, 3)
	check(t, s.j.Prune(ctx, pruned, prunedHead))
	large := must(s.j.PutBlob(ctx, done, make([]byte, 2<<20)))
	must(s.j.Settle(ctx, done, 1, []byte("result")))
	check(t, s.j.AppendLog(ctx, done, Chunk{Data: []byte("log")}))
	check(t, s.j.TakeSlot(ctx, "a key", Slot{}, done))

	live := NewID()
	var writer errgroup.Group
	var enough atomic.Bool
	writer.Go(func() (err error) {
		for head := (Head{}); err == nil && !enough.Load(); {
			hash := must(s.j.PutBlob(ctx, live, fmt.Append(nil, head)))
			head = must(s.j.Append(ctx, head, Record{Run: live, Events: []byte(`["` + hash + `"]`)}))
			err = s.j.PutEntry(ctx, Entry{Run: live, Head: head})
		}
		return err
	})
	eventually(t, "the run to start", func() bool { return errOf(s.j.Entry(ctx, live)) == nil })
	backup := backupOf(t, s.open())
	enough.Store(true)
	check(t, writer.Wait())

	e := newEmbedded(t)
	equal(t, must(Restore(ctx, Options{Dir: e.dir}, bytes.NewReader(backup), false)), "")
	j := e.open()
	equal(t, fmt.Sprint(listRuns(t, j, Filter{})), fmt.Sprint([]string{live, done}))
	head := must(j.Read(ctx, live, Head{}, func(r Record, _ Head) error {
		return errOf(j.Blob(ctx, live, strings.Trim(string(r.Events), `["]`)))
	}))
	must(j.Append(ctx, head, record(live, 0)))
	equal(t, must(j.Entry(ctx, done)).Head, must(j.Last(ctx, done)))
	equal(t, must(j.Last(ctx, done)).Hash, doneHead.Hash)
	equal(t, len(must(j.Blob(ctx, done, large))), 2<<20)
	equal(t, string(must(j.Settle(ctx, done, 1, nil))), "result")
	equal(t, must(j.Slot(ctx, "a key")).Run, done)
	text, _ := readLog(t, j, done, 0)
	equal(t, text, "log")
	wantError(t, errOf(readRun(t, j, pruned)), ErrPruned)
}

func TestRestoreReplacesAStoreOnlyWhenToldAndUnused(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	saved, _ := writeRun(t, j, 1)
	backup := backupOf(t, j)
	later, _ := writeRun(t, j, 1)
	restore := func(overwrite bool) (string, error) {
		return Restore(t.Context(), Options{Dir: e.dir}, bytes.NewReader(backup), overwrite)
	}
	wantCode(t, errOf(restore(false)), diag.AlreadyExists, e.dir)
	p := must(j.Announce())
	wantCode(t, errOf(restore(true)), diag.Contended, "in use")
	check(t, p.Close())
	check(t, j.Close())

	former := embedded{t, must(restore(true))}
	equal(t, fmt.Sprint(listRuns(t, e.open(), Filter{})), "["+saved+"]")
	j = former.open()
	defer former.stop(j)
	must(readRun(t, j, later))
}

func TestABadBackupRestoresNothing(t *testing.T) {
	j := newEmbedded(t).open()
	writeRun(t, j, 20)
	backup := backupOf(t, j)
	flipped := func(at int) []byte {
		b := bytes.Clone(backup)
		b[at] ^= 4
		return b
	}
	e := newEmbedded(t)
	restore := func(b []byte) error {
		return errOf(Restore(t.Context(), Options{Dir: e.dir}, bytes.NewReader(b), false))
	}
	for _, bad := range [][]byte{backup[:len(backup)/2], backup[:len(backup)-1], flipped(len(backup) / 2), flipped(len(backup) - 6), append(bytes.Clone(backup), backup...)} {
		wantCode(t, restore(bad), diag.JournalDamaged, "damaged")
	}
	wantCode(t, restore(nil), diag.InvalidFlagValue, "not a backup")
	wantCode(t, restore([]byte("some other file\n")), diag.InvalidFlagValue, "not a backup")
	equal(t, len(must(os.ReadDir(e.dir))), 0)
}
