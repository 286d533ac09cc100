package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"akm/engine/internal/files"
)

// temp returns the directory that has the $RUNNER_TEMP of each of a run's jobs.
func (e *Engine) temp(run string) string { return files.Temp(files.Root(e.options.Dir), run) }

// copyTemp gives a fork what the steps that it reuses may have left in $RUNNER_TEMP.
func (e *Engine) copyTemp(parent, fork string) error {
	from, to := e.temp(parent), e.temp(fork)
	if _, err := os.Stat(from); errors.Is(err, fs.ErrNotExist) || filepath.Base(parent) != parent {
		return nil
	}
	err := errors.Join(os.RemoveAll(to), os.Mkdir(to, 0o700))
	if err == nil {
		err = os.CopyFS(to, os.DirFS(from))
	}
	if err != nil {
		return fmt.Errorf("copying the temporary files of run %s, which can be deleted from %s: %w", parent, from, err)
	}
	return nil
}
