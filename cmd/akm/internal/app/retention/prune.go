package retention

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"akm/cmd/akm/internal/app/tasksync"
	"akm/engine"
	"akm/engine/view"
	"akm/journal"
	"akm/resolver/config"
	"akm/scheduler"
)

// Prune deletes, and returns, the runs that are over and have not changed since
// a time. History rows and scheduler logs of that age go too, and the task log of
// every pruned run, whoever pruned it. Any number of processes may call it at once.
func Prune(ctx context.Context, e *engine.Engine, dirs config.Dirs, before time.Time, force bool) ([]view.Run, error) {
	runs, err := e.Prune(ctx, before, false, force)
	if err != nil {
		return runs, err
	}
	j := e.Journal()
	return runs, errors.Join(
		scheduler.Forget(ctx, j, before),
		pruneTaskLogs(ctx, j, dirs.TaskLogs()),
		pruneRowLogs(tasksync.LogDir(dirs), before),
	)
}

// pruneTaskLogs spares the log of a run that the journal has never had, since
// several journals may share one cache.
func pruneTaskLogs(ctx context.Context, j *journal.Journal, dir string) error {
	listed := map[string]bool{}
	for entry, err := range j.Entries(ctx, journal.Filter{}) {
		if err != nil {
			return err
		}
		listed[entry.Run] = true
	}
	return removeLogs(dir, func(run string, _ fs.DirEntry) (bool, error) {
		if listed[run] {
			return false, nil
		}
		return j.Pruned(ctx, run)
	})
}

// pruneRowLogs removes what cron or launchd kept of the output of a task that
// has not fired since a time.
func pruneRowLogs(dir string, before time.Time) error {
	return removeLogs(dir, func(_ string, file fs.DirEntry) (bool, error) {
		info, err := file.Info()
		return err == nil && info.ModTime().Before(before), nil
	})
}

// removeLogs removes the files <name>.log under dir that unwanted picks. It goes
// on past one that it cannot remove, and returns the first such failure.
func removeLogs(dir string, unwanted func(name string, file fs.DirEntry) (bool, error)) error {
	var failed error
	note := func(err error) {
		if failed == nil && err != nil && !errors.Is(err, fs.ErrNotExist) {
			failed = fmt.Errorf("removing logs from %s: %w", dir, err)
		}
	}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, file fs.DirEntry, err error) error {
		note(err)
		name, isLog := strings.CutSuffix(filepath.Base(path), ".log")
		if !isLog || file.IsDir() {
			return nil
		}
		remove, err := unwanted(name, file)
		if remove {
			note(os.Remove(filepath.Join(dir, path)))
		}
		return err
	})
	return errors.Join(err, failed)
}
