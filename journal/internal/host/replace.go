package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"
	"github.com/oklog/ulid/v2"

	"akm/internal/atomicfile"
	"akm/internal/diag"
	"akm/journal/internal/lifelock"
	"akm/journal/internal/receipt"
)

// Replace builds a new store by calling fill, and only then puts it in dir. A
// store that is there is refused unless overwrite is set. It is then moved to
// the returned directory.
func Replace(ctx context.Context, dir string, overwrite bool, fill func(*nats.Conn) error) (former string, err error) {
	if err := checkVacant(dir, overwrite); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(dir, "restoring-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := build(ctx, draft, fill); err != nil {
		return "", err
	}
	held, err := evict(ctx, dir)
	if err != nil {
		return "", err
	}
	defer held.Close()
	if err := checkVacant(dir, overwrite); err != nil {
		return "", err
	}
	if Exists(dir) {
		former = filepath.Join(dir, "replaced-"+ulid.Make().String())
		if err := os.Mkdir(former, 0o700); err != nil {
			return "", err
		}
		if err := move(dir, former, receipt.Folder, ParityFolder, "jetstream", "damaged", "format"); err != nil {
			return former, err
		}
	}
	if err := removeTraces(dir); err != nil {
		return former, err
	}
	if err := move(draft, dir, "jetstream", "format", ParityFolder); err != nil {
		return former, err
	}
	return former, atomicfile.Sync(dir)
}

// removeTraces deletes what is left of a store that is gone. The next store would otherwise seem to
// have lost the old one's records.
func removeTraces(dir string) error {
	return errors.Join(os.RemoveAll(string(receipt.In(dir))), os.RemoveAll(parityDir(dir)), os.RemoveAll(repairsPath(dir)))
}

func checkVacant(dir string, overwrite bool) error {
	if overwrite || !Exists(dir) {
		return nil
	}
	return diag.Errorf(diag.AlreadyExists, "there is a journal in %s already", dir).
		WithHint("Pass --force to replace it. The present one is then kept beside the restored one.")
}

// build syncs once at the end, not once for each message.
func build(ctx context.Context, dir string, fill func(*nats.Conn) error) error {
	srv, conn, err := openStore(ctx, dir, discardLog(), false)
	if err != nil {
		return err
	}
	err = fill(conn)
	conn.Close()
	srv.Shutdown()
	if err == nil {
		err = streamsIn(dir).close(dir)
	}
	if err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return atomicfile.Sync(path)
	})
}

// evict stops an idle host, and returns the directory, locked against the next.
func evict(ctx context.Context, dir string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	busy := diag.Errorf(diag.Contended, "the journal in %s is in use", dir).
		WithHint("Stop its runs, workers and `akm serve`, then try again.")
	conn, greeting, err := join(ctx, dir)
	if err == nil {
		defer conn.Close()
	}
	for _, id := range lifelock.In(dir).Holders() {
		if id != greeting.ID {
			return nil, busy
		}
	}
	if err == nil {
		client, err := NewClient(conn, nats.NoReconnect())
		if err == nil {
			_ = client.Publish(greeting.StopSubject(), nil) // The lock shows whether it worked.
			client.Close()
		}
	}
	held := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if _, err = held.TryLockContext(ctx, 5*time.Millisecond); err != nil && ctx.Err() != nil {
		return nil, busy
	}
	return held, err
}

func move(from, to string, names ...string) error {
	for _, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
