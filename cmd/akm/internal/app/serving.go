package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver/config"
)

// Serving is what a front end of `akm serve` may do for someone at the other end
// of a connection. Runs are named only by id, and workflows only by the ref of a
// registered bundle. A method returns once its change is in the journal, and serve
// drives the run from there.
type Serving struct {
	ServingOptions
	app *App
	// life outlasts a request, as the runs that one sets going do.
	life   context.Context
	drives sync.WaitGroup
	// forking keeps a fork and its repeat from arranging the same files at once.
	forking sync.Mutex
	// steering is held from a look at a run to the resume or the cancel that depends on it.
	steering sync.Mutex
}

// ServingOptions configure a Serving.
type ServingOptions struct {
	// Trigger names the front end in the runs that it starts, and beside the user in answers and signals.
	Trigger view.Trigger
	Log     *slog.Logger
	// Stopped is told, from any goroutine, of each run that was driven here until it stopped.
	Stopped func(context.Context, *view.Report)
}

// Serving returns the operations of one front end, which drive runs until life ends. a has an open Engine.
func (a App) Serving(life context.Context, options ServingOptions) *Serving {
	user := a.User() + " (" + string(options.Trigger) + ")"
	a.User, a.Warn, a.UsedConfig = func() string { return user }, func(text string) { options.Log.Warn(text) }, nil
	return &Serving{ServingOptions: options, app: &a, life: life}
}

// Wait returns once s has let go of its runs. Call it after life has ended and the
// last request has been served.
func (s *Serving) Wait() { s.drives.Wait() }

// App returns an App for one request, which sees the config as it is now.
func (s *Serving) App() *App {
	a := *s.app
	a.LoadConfig = loadOnce(a.Dirs)
	return &a
}

func loadOnce(dirs func() (config.Dirs, error)) func() (*config.Config, error) {
	return sync.OnceValues(func() (*config.Config, error) {
		found, err := dirs()
		if err != nil {
			return nil, err
		}
		return config.Load(found)
	})
}

// Find returns the id of the one run that begins with prefix. Anything else, such as a path, names no run.
func (s *Serving) Find(ctx context.Context, prefix string) (string, error) {
	return s.app.Engine.Find(ctx, prefix)
}

// Resume goes on with an interrupted, failed or blocked run. The budget replaces the caps for which it is not zero.
func (s *Serving) Resume(ctx context.Context, run string, budget ir.Budget) (Outcome, error) {
	if fits := budget.MaxCostUSD >= 0 && budget.MaxCostUSD <= math.MaxFloat64 && budget.MaxTokens >= 0 && budget.MaxUnits >= 0; !fits {
		return Outcome{}, diag.Errorf(diag.InvalidFlagValue, "a cap must be a number above 0.")
	}
	return s.inBackground(ctx, run, func(id string, d Driving) (Outcome, error) {
		d.Amend.Budget = budget
		return s.app.Resume(s.life, id, d)
	})
}

// Answer records a reply to an approval step or a gate.
func (s *Serving) Answer(ctx context.Context, run string, answer engine.Answer) (Outcome, error) {
	return s.inBackground(ctx, run, func(id string, d Driving) (Outcome, error) { return s.app.Answer(s.life, id, answer, d) })
}

// Signal records a signal. Signals with one ID count once.
func (s *Serving) Signal(ctx context.Context, run string, signal engine.Signal) (Outcome, error) {
	return s.inBackground(ctx, run, func(id string, d Driving) (Outcome, error) { return s.app.Signal(s.life, id, signal, d) })
}

// SignalID returns the ID that makes signals with the same key, name and data count once. An empty key gives none.
func SignalID(key string, signal engine.Signal) string {
	if key == "" {
		return ""
	}
	return ir.Hash(fmt.Appendf(nil, "%q %q %s", key, signal.Name, signal.Data))[:26]
}

// Cancel returns once the run's steps are gone. It goes on if ctx ends, since half a cancel would leave steps running.
func (s *Serving) Cancel(ctx context.Context, run string) (Status, error) {
	id, err := s.Find(ctx, run)
	if err != nil {
		return Status{}, err
	}
	return s.app.Cancel(s.life, id, false, NoOutputs)
}

// inBackground calls an operation that may go on to drive the run, and returns
// when that has ended or has written its first record.
func (s *Serving) inBackground(ctx context.Context, run string, operation func(id string, d Driving) (Outcome, error)) (Outcome, error) {
	e := s.app.Engine
	id, err := s.Find(ctx, run)
	if err != nil {
		return Outcome{}, err
	}
	recorded := make(chan error, 1)
	s.drives.Go(func() {
		drove := false
		tell := sync.OnceFunc(func() { drove = true; recorded <- nil })
		_, err := operation(id, Driving{Drive: engine.Drive{Supervised: true, Watcher: engine.Watcher{Progress: func(view.Update) { tell() }}}})
		if !drove {
			recorded <- err
			return
		}
		if ctx := context.WithoutCancel(s.life); err == nil {
			var report *view.Report
			if report, err = e.Inspect(ctx, id); err == nil {
				s.Stopped(ctx, report)
			}
		}
		if err != nil && !errors.Is(err, engine.ErrReleased) {
			s.Log.Error("cannot drive a run", "run", id, "error", err)
		}
	})
	if err := <-recorded; err != nil {
		return Outcome{}, err
	}
	status, err := s.app.Status(ctx, StatusQuery{Run: id})
	return Outcome{Run: status.Run, Status: status, Executed: []ExecutedStep{}, Done: status.Run.Status == view.Completed, Detached: true}, err
}
