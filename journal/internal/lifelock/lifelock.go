// Package lifelock tells whether a process is alive by a file lock that it
// holds until it dies. It imports nothing of akm.
//
// The owner's lock is exclusive and every observer's is shared, so observers
// never take each other for the owner.
package lifelock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/sys/unix"
)

// Dir is a directory of locks, each named by its id.
type Dir string

// In returns the lock directory of a journal directory.
func In(journal string) Dir { return Dir(filepath.Join(journal, "live")) }

func (d Dir) path(id string) string { return filepath.Join(string(d), filepath.Base(id)) }

// Lock is a held lock. It keeps a bare descriptor, since the garbage collector
// would close an os.File and so announce the death of a live process.
type Lock struct {
	ID      string
	path    string
	fd      int
	release sync.Once
}

// Hold takes a lock under an id from newID.
func (d Dir) Hold(newID func() ulid.ULID) (*Lock, error) {
	if err := os.Mkdir(string(d), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	for {
		id := newID().String()
		path := d.path(id)
		fd, err := unix.Open(path, unix.O_CREAT|unix.O_EXCL|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return nil, &fs.PathError{Op: "create", Path: path, Err: err}
		}
		if err = flock(fd, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			if _, err = os.Stat(path); err == nil {
				return &Lock{ID: id, path: path, fd: fd}, nil
			}
		}
		_ = unix.Close(fd)
		// Either error means that a sweep found the file before it was locked.
		if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
	}
}

// Release frees the lock. Further calls do nothing.
func (l *Lock) Release() (err error) {
	l.release.Do(func() {
		_ = os.Remove(l.path) // A file that stays is swept.
		// Closing alone would not free it while a forked child has yet to exec.
		err = errors.Join(flock(l.fd, unix.LOCK_UN), unix.Close(l.fd))
	})
	return err
}

// Held reports whether id's owner is alive. In doubt it is: a wrong "dead"
// would let two processes do the same work.
func (d Dir) Held(id string) bool {
	return d.whenFree(id, unix.LOCK_NB, func() {}) != nil
}

// Holders returns the ids of the live owners.
func (d Dir) Holders() (ids []string) {
	files, _ := os.ReadDir(string(d))
	for _, f := range files {
		if d.Held(f.Name()) {
			ids = append(ids, f.Name())
		}
	}
	return ids
}

// Sweep removes the files of dead owners, and returns their ids. What it cannot
// remove does no harm.
func (d Dir) Sweep() (dead []string) {
	files, _ := os.ReadDir(string(d))
	for _, f := range files {
		_ = d.whenFree(f.Name(), unix.LOCK_NB, func() {
			_ = os.Remove(d.path(f.Name()))
			dead = append(dead, f.Name())
		})
	}
	return dead
}

// waits has one wait for each lock file. Nothing can interrupt a blocked flock,
// so its thread stays until the owner dies, and all who wait share it.
var waits singleflight.Group

// Await returns when id's owner is dead.
func (d Dir) Await(ctx context.Context, id string) error {
	freed := waits.DoChan(d.path(id), func() (any, error) { return nil, d.whenFree(id, 0, func() {}) })
	select {
	case result := <-freed:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// whenFree calls do under a shared lock. A missing file is free, and needs no call.
func (d Dir) whenFree(id string, flags int, do func()) error {
	f, err := os.Open(d.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if err := flock(int(f.Fd()), unix.LOCK_SH|flags); err != nil {
		return err
	}
	do()
	return nil
}

func flock(fd, how int) error {
	for {
		if err := unix.Flock(fd, how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
