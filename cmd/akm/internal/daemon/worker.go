package daemon

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"akm/cmd/akm/internal/app"
	"akm/engine"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/internal/metrics"
)

// Work executes the units of a queue. Once work.Drain is closed it finishes what it has, and
// when ctx ends it stops that too. It serves /healthz and /metrics at the address, if there is one.
func Work(ctx context.Context, a *app.App, work engine.Work, address string) error {
	if err := checkWork(&work); err != nil {
		return err
	}
	return a.WithEngine(ctx, func(e *engine.Engine) error {
		var serving sync.WaitGroup
		defer serving.Wait()
		if address != "" {
			listener, err := listen(ctx, address, 7434)
			if err != nil {
				return err
			}
			routes := http.NewServeMux()
			routes.Handle("GET /healthz", healthHandler(e, work.Log))
			routes.Handle("GET /metrics", metricsHandler(e, metrics.Worker))
			work.Log.Info("listening", "address", listener.Addr().String())
			working, stop := context.WithCancel(context.WithoutCancel(ctx))
			defer stop()
			serving.Go(func() {
				// Running attempts matter more than these routes, so the worker goes on.
				if err := serveHTTP(working, listener, routes, work.Log); err != nil {
					work.Log.Error("cannot serve HTTP", "error", err)
				}
			})
		}
		if err := e.Work(ctx, work); err != nil {
			return err
		}
		work.Log.Info("stopped")
		return context.Cause(ctx)
	})
}

var variableGlob = lazy.Regexp(`^[\w*?]+$`)

// checkWork also makes the paths absolute.
func checkWork(w *engine.Work) (err error) {
	refuse := func(format string, args ...any) *diag.Error {
		return diag.Errorf(diag.InvalidFlagValue, format, args...)
	}
	if err := app.CheckQueue(w.Queue); err != nil {
		return err
	}
	if w.Concurrency < 1 {
		return refuse("--concurrency must be at least 1.")
	}
	if info, err := os.Stat(w.Root); err != nil || !info.IsDir() {
		return refuse("--root %s is not a directory.", w.Root).WithHint("Create it first.")
	}
	for _, name := range w.AllowEnv {
		// Whatever follows an "=" may be a secret.
		if shown, _, _ := strings.Cut(name, "="); !variableGlob().MatchString(name) {
			return refuse("--allow-env takes the name of a variable, not a value (at %q).", shown).WithHint("Set the variable in the worker's environment, and give its name.")
		}
		if _, set := os.LookupEnv(name); !set && !strings.ContainsAny(name, "*?") {
			return refuse("--allow-env names %s, which is not set.", name).WithHint("Set it in the worker's environment.")
		}
		if strings.HasPrefix(name, "AKM_JOURNAL_") {
			return refuse("--allow-env cannot release %s.", name).WithHint("Steps never get the journal's address or credentials.")
		}
	}
	for i, allowed := range w.AllowPaths {
		if _, err := os.Stat(allowed); err != nil {
			return refuse("--allow-path: %w", err)
		}
		if w.AllowPaths[i], err = filepath.Abs(allowed); err != nil {
			return err
		}
	}
	w.Root, err = filepath.Abs(w.Root)
	return err
}
