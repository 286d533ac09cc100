package cli

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/daemon/monitor"
	"akm/engine"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/internal/metrics"
)

func (a *akm) workerCommand() *cobra.Command {
	var work engine.Work
	var address string
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Execute the units of a named queue, on any machine",
		Long: `Execute the units that name a queue with "queue" or "runs-on". A worker needs
no bundle and no config. With AKM_JOURNAL_URL it serves every machine of a cluster.

Of its environment, steps get PATH, HOME and the like, and what --allow-env names.
Key files, env assets and their secrets are read only under an --allow-path.

SIGINT or SIGTERM drains it: it finishes what it has, and exits. A second signal
stops those steps. The log goes to stderr: text on a terminal, else JSON lines.`,
		Example: `  akm worker --queue gpu
  akm worker --queue review --concurrency 8 --root /srv/repo --allow-env ANTHROPIC_API_KEY`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkWork(&work); err != nil {
				return err
			}
			work.Log = a.logger()
			return a.withEngine(cmd.Context(), func(e *engine.Engine) error {
				if address != "" {
					stop, err := monitorWorker(cmd.Context(), e, address, work.Log)
					if err != nil {
						return err
					}
					defer stop()
				}
				return workUntilSignalled(cmd.Context(), e, work)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&work.Queue, "queue", "default", "the `name` of the queue")
	flags.IntVar(&work.Concurrency, "concurrency", 4, "run at most `n` units at once")
	flags.StringVar(&work.Root, "root", ".", "the `dir` that units run in")
	flags.StringSliceVar(&work.AllowEnv, "allow-env", nil, "release the variable of this `name` or pattern, such as 'AWS_*'; may be repeated")
	flags.StringArrayVar(&work.AllowPaths, "allow-path", nil, "release the secrets in this file or directory, by `path`; may be repeated")
	flags.StringVar(&address, "listen", "", "serve /healthz and /metrics, with no token, at this `address`")
	return cmd
}

// monitorWorker serves the worker's routes until stop.
func monitorWorker(ctx context.Context, e *engine.Engine, address string, log *slog.Logger) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, diag.Errorf(diag.InvalidFlagValue, "--listen: %w", err).WithHint("Give a free host:port, such as 127.0.0.1:7434.")
	}
	routes := http.NewServeMux()
	routes.Handle("GET /healthz", monitor.Health(e, log))
	routes.Handle("GET /metrics", monitor.Metrics(e, metrics.Worker))
	httpServer := &http.Server{
		Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		// The attempts in hand are worth more than the routes, so the worker goes on.
		if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("cannot serve HTTP", "error", err)
		}
	})
	log.Info("listening", "address", listener.Addr().String())
	return func() {
		_ = httpServer.Close() // Serve has reported what matters.
		serving.Wait()
	}, nil
}

var variableGlob = lazy.Regexp(`^[\w*?]+$`)

// checkWork also makes the paths absolute.
func checkWork(w *engine.Work) (err error) {
	refuse := func(format string, args ...any) *diag.Error {
		return diag.Errorf(diag.InvalidFlagValue, format, args...)
	}
	if !isQueue(w.Queue) {
		return refuse("--queue %q is not the name of a queue.", w.Queue).WithHint(`Use up to 128 letters, digits, "_" and "-".`)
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

// workUntilSignalled drains at one signal and stops the attempts at a second. A third ends the process.
func workUntilSignalled(ctx context.Context, e *engine.Engine, work engine.Work) error {
	signals, drain := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	ctx, abort := context.WithCancelCause(ctx)
	listening := make(chan struct{})
	go func() {
		defer close(listening)
		defer signal.Stop(signals)
		select {
		case <-signals:
			close(drain)
			work.Log.Info("draining; a second signal stops the attempts in hand")
		case <-ctx.Done():
		}
		select {
		case s := <-signals:
			abort(exitStatus(128 + s.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	work.Drain = drain
	err := e.Work(ctx, work)
	if err == nil {
		err = context.Cause(ctx)
		work.Log.Info("stopped")
	}
	abort(nil)
	<-listening
	return err
}
