package engine

import (
	"context"

	"akm/engine/internal/driver"
	"akm/engine/internal/history"
	"akm/engine/view"
	"akm/journal"
)

// Epoch names the time for which one driver holds a run.
type Epoch struct {
	Run    string          `json:"run"`
	Driver journal.Process `json:"driver"`
}

// Hooks are told of every epoch that an engine drives, and cannot change it. They
// are called from any goroutine, with a context that does not end. Either may be nil.
type Hooks struct {
	// Starting is called before the epoch's first record, which may never come.
	Starting func(context.Context, Epoch)
	// Stopped is called after its last, if it ended in good order.
	Stopped func(context.Context, *view.Report)
}

func (e *Engine) driveEpoch(interrupt context.Context, run *history.Run, options driver.Options) error {
	ctx := context.WithoutCancel(interrupt)
	options.Worker, options.Checkouts = e.worker, e.checkouts
	if e.Hooks.Starting != nil {
		options.Starting = func(self journal.Process) { e.Hooks.Starting(ctx, Epoch{run.ID, self}) }
	}
	err := driver.Drive(interrupt, e.journal, run, options)
	if err == nil && e.Hooks.Stopped != nil {
		e.Hooks.Stopped(ctx, e.report(run))
	}
	return err
}
