// Package atomicfile writes a file so that a reader, or a crash, finds the old
// text or the new and never a part. It imports nothing of ours.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace puts data at path, in place of whatever is there. A symlink is
// replaced, not followed.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return Write(path, mode, whole(data))
}

// Write is Replace for what fill streams. If fill fails, path is left as it was.
func Write(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	return Draft(path, mode, true, func(draft *os.File) error { return fill(draft) })
}

// Create is Replace, but fails with fs.ErrExist if there is anything at path.
func Create(path string, data []byte, mode fs.FileMode) error {
	return Draft(path, mode, false, func(draft *os.File) error { return whole(data)(draft) })
}

func whole(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Draft is Write for a fill that may read back what it wrote. Unless replace is
// set, it fails as Create does.
func Draft(path string, mode fs.FileMode, replace bool, fill func(*os.File) error) error {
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
