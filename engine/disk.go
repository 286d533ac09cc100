package engine

import (
	"errors"

	"akm/engine/view"

	"akm/engine/internal/history"
	"akm/internal/diag"
)

// diskNarrator returns a function that says so when the store's disk has filled.
// A driver may have nothing to write, while its worker waits for room for a result.
func (e *Engine) diskNarrator(run string, tell func(view.Update)) func() {
	wasFull := false
	return func() {
		full := e.journal.DiskFull()
		if full && !wasFull {
			tell(view.Update{Run: run, News: "disk full: free some space for " + e.options.Dir + ", so that results can be stored"})
		}
		wasFull = full
	}
}

// namingRun says which run a failure of the journal has cut short.
func namingRun(run *history.Run, err error) error {
	fault, ok := errors.AsType[*diag.Error](err)
	if !ok || fault.Code != diag.JournalFailed || run.Head.Count == 0 {
		return err
	}
	return diag.Errorf(fault.Code, "run %s is interrupted: %w", run.ID, err).
		WithHint("%s `akm workflow resume %s` goes on with it.", fault.Hint, run.ID)
}
