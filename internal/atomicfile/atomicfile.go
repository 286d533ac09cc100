// Package atomicfile writes a file so that a reader, or a crash, finds the old
// text or the new and never a part. It imports nothing of ours.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace puts data at path, in place of whatever is there. A symlink is
// replaced, not followed.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return Write(path, mode, true, whole(data))
}

// Create is Replace, but fails with fs.ErrExist if there is anything at path.
func Create(path string, data []byte, mode fs.FileMode) error {
	return Write(path, mode, false, whole(data))
}

func whole(data []byte) func(*os.File) error {
	return func(draft *os.File) error {
		_, err := draft.Write(data)
		return err
	}
}

// Write is Replace, or else Create, for what fill writes and may read back. If
// fill fails, path is left as it was.
func Write(path string, mode fs.FileMode, replace bool, fill func(*os.File) error) error {
	publish := os.Link
	if replace {
		publish = os.Rename
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	draft, err := os.CreateTemp(dir.Name(), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(fill(draft), draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := publish(draft.Name(), path); err != nil {
		return err
	}
	return dir.Sync()
}

// Sync puts a file, or the names in a directory, on disk.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
