package app

import (
	"context"
	"errors"
	"io"
	"os"

	"akm/engine"
	"akm/internal/atomicfile"
	"akm/internal/diag"
)

// Replayed is a verified run, and where it stands or stood.
type Replayed struct {
	*engine.Replay
	Until int `json:"until,omitempty"`
	Status
}

// Replay verifies a run or an exported file. With until, the status is that after that event.
func (a *App) Replay(ctx context.Context, name string, until *int, outputs Outputs) (Replayed, error) {
	return onReplay(ctx, a, name, func(replay *engine.Replay) (r Replayed, err error) {
		report := replay.Report
		if r.Replay = replay; until != nil {
			r.Until = *until
			if report, err = replay.After(ctx, r.Until); err != nil {
				return r, err
			}
		}
		r.Status, err = statusOf(ctx, report, outputs)
		return r, err
	})
}

// Transfer is a run that was exported or imported.
type Transfer struct {
	RunID string `json:"runId"`
	Path  string `json:"path"`
	*engine.Replay
}

// Export writes a run to a private file, whole or not at all. With no path it writes to w.
func (a *App) Export(ctx context.Context, name, path string, w io.Writer) (Transfer, error) {
	return onReplay(ctx, a, name, func(replay *engine.Replay) (Transfer, error) {
		write := func(w io.Writer) error { return replay.Export(ctx, w) }
		if path == "" {
			return Transfer{}, write(w)
		}
		err := atomicfile.Write(a.path(path), 0o600, true, func(draft *os.File) error { return write(draft) })
		if _, is := errors.AsType[*os.PathError](err); is && diag.CodeOf(err) == "" {
			err = diag.Errorf(diag.InvalidFlagValue, "cannot write %s: %w", path, err)
		}
		return Transfer{replay.Report.State.ID, path, replay}, err
	})
}

// Import verifies an exported run and stores it.
func (a *App) Import(ctx context.Context, path string) (Transfer, error) {
	replay, err := engine.ReplayFile(ctx, a.path(path))
	if err != nil {
		return Transfer{}, err
	}
	err = a.WithEngine(ctx, func(e *engine.Engine) error { return e.Import(ctx, replay) })
	return Transfer{replay.Report.State.ID, path, replay}, err
}
