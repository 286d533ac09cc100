// Package logfile keeps the log of a detached process from growing for ever. It
// imports nothing of ours.
package logfile

import (
	"errors"
	"io/fs"
	"os"
)

const maxBytes = 1 << 20

// Open opens a log for appending. One that is past 1 MiB is first moved to
// path.1, in place of the one before.
func Open(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxBytes {
		// Another process may have just moved it.
		if err := os.Rename(path, path+".1"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}
