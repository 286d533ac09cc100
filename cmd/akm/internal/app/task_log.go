package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"akm/engine"
	"akm/engine/view"
	"akm/ir"
)

func (a *App) taskLogPath(task, run string) string {
	dirs, _ := a.Dirs() // The run's engine was opened from them.
	return filepath.Join(dirs.TaskLogs(), task, run+".log")
}

// RefreshTaskLog writes a run's log, unless it is whole or a `task run` is writing it. It needs a.Engine.
func (a *App) RefreshTaskLog(ctx context.Context, ref string, report *view.Report) error {
	run, err := report.Brief(ctx)
	if err != nil {
		return err
	}
	path := a.taskLogPath(shortName(ref), run.ID)
	if info, err := os.Stat(path); err == nil {
		whole := run.Status != view.Active && info.ModTime().After(run.UpdatedAt)
		if whole || !run.Unattended && run.StoppedBy == "" && (run.Activity == view.Working || run.WaitingUntil != nil && run.Activity == view.Waiting) {
			return nil
		}
	}
	log := taskLog{engine: a.Engine, run: run.ID, path: path, labelled: run.Kind == ir.KindWorkflow}
	if err := log.finish(ctx); err != nil || run.Status != view.Active {
		return err
	}
	// If the run has ended meanwhile, the older time marks this log as incomplete.
	return os.Chtimes(path, time.Time{}, run.UpdatedAt)
}

// taskLog copies a run's output from the journal to a file.
type taskLog struct {
	engine    *engine.Engine
	run, path string
	// labelled puts a heading over each unit's output.
	labelled bool
	// echo, if set, is given the output too.
	echo func(engine.Output)

	file *os.File
	// failed is the first failure to write the file.
	failed error
	// copied counts the pieces in the file, of which the last is last.
	copied int
	last   engine.Output
	// stop ends what follow began, and waits for it.
	stop func()
}

// follow copies output as it comes, from when the run has a driver. Only the first call counts.
func (l *taskLog) follow(ctx context.Context) {
	if l.stop != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	l.stop = func() { cancel(); <-done }
	go func() {
		defer close(done)
		_ = l.copy(ctx, true) // finish makes up for whatever this misses.
	}()
}

// finish copies the rest, and closes the file.
func (l *taskLog) finish(ctx context.Context) error {
	if l.stop != nil {
		l.stop()
	}
	err := l.copy(ctx, false)
	if l.file != nil {
		err = errors.Join(err, l.file.Close())
	}
	return err
}

func (l *taskLog) copy(ctx context.Context, follow bool) error {
	// A file that cannot be written does not keep the output from the terminal.
	l.failed = l.open()
	seen := 0
	err := l.engine.Logs(ctx, l.run, engine.LogQuery{Follow: follow}, func(o engine.Output) error {
		if seen++; seen <= l.copied {
			return nil
		}
		if l.echo != nil {
			l.echo(o)
		}
		if l.failed == nil {
			l.failed = l.write(o)
		}
		l.copied, l.last = seen, o
		return nil
	})
	return errors.Join(err, l.failed)
}

func (l *taskLog) open() (err error) {
	if l.file != nil || l.failed != nil {
		return l.failed
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return err
}

func (l *taskLog) write(o engine.Output) error {
	var heading string
	if l.labelled && o.Attempt != l.last.Attempt {
		heading = fmt.Sprintf("== %s ==\n", o.UnitID)
		if n := len(l.last.Data); n > 0 && l.last.Data[n-1] != '\n' {
			heading = "\n" + heading
		}
	}
	_, err := l.file.Write(append([]byte(heading), o.Data...))
	return err
}
