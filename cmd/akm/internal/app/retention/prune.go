package retention

import (
	"context"
	"errors"
	"time"

	"akm/cmd/akm/internal/app/tasksync"
	"akm/engine"
	"akm/engine/view"
	"akm/resolver/config"
	"akm/scheduler"
)

// Prune deletes, and returns, the runs that are over and have not changed since
// a time. History rows and scheduler logs of that age go too, and the task log of
// every pruned run, whoever pruned it. Any number of processes may call it at once.
func Prune(ctx context.Context, e *engine.Engine, dirs config.Dirs, before time.Time) ([]view.Run, error) {
	runs, err := e.Prune(ctx, before, false)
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
