package scheduler

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"akm/journal"
)

// restore moves the world to a store that is made from a backup of its own.
func (w *world) restore() {
	var backup []byte
	path := filepath.Join(w.t.TempDir(), "backup")
	options := journal.Options{Dir: w.t.TempDir()}
	err := w.journal.BackupFile(w.t.Context(), path, false)
	if err == nil {
		backup, err = os.ReadFile(path)
	}
	if err == nil {
		_, err = journal.Restore(w.t.Context(), options, bytes.NewReader(backup), false)
	}
	if err == nil {
		w.journal, err = journal.Open(w.t.Context(), options)
	}
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() {
		if err := w.journal.StopHost(context.Background()); err != nil {
			w.t.Error(err)
		}
	})
}

func TestARestoredStoreCatchesUpNothingFromBeforeTheRestore(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "2020-01-01T08:00:00Z", every("0 7 * * *"))
	w.serve().stop()
	w.restore()
	w.now = instant("2020-01-04T08:00:00Z")
	p := w.serve()
	w.want("Jan 4 07:00 missed restored 3 from Jan 2 07:00")

	w.wake(time.Now().UTC().Add(72*time.Hour), p)
	if len(w.started) != 1 {
		t.Errorf("a time after the restore started %d runs", len(w.started))
	}
}

func TestARestoredStoreDoesNotFinishAFiringThatTheOriginalBegan(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "2020-01-01T07:00:00Z", every("0 7 * * *"))
	w.fatal = true
	w.serve().stop()
	w.fatal = false
	w.restore()
	w.serve()
	w.want("Jan 1 07:00 missed restored 1 from Jan 1 07:00")
}
