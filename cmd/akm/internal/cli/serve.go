package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"akm/cmd/akm/internal/app/timetable"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/resolver/config"
	"akm/scheduler"
)

// server is a running `akm serve`.
type server struct {
	akm       *akm
	engine    *engine.Engine
	log       *slog.Logger
	timetable *timetable.Timetable
	door      *door
	// logs maps the id of a run that this process fired to its task's log file.
	logs sync.Map
}

func (a *akm) serveCommand() *cobra.Command {
	var flags doorFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Fire schedules, drive detached runs and serve the web page",
		Long: `Fire the enabled schedules, and drive the runs that they and
"akm workflow run --detach" start. Edits to tasks and to the config are picked up.
It prints the address of the web page, with the token that opens it. If
journal.retention is set, it deletes older runs as it starts, and then hourly.

SIGINT or SIGTERM ends it. Steps in flight go on, and the next "akm serve"
resumes their runs. The log goes to stderr: text on a terminal, else JSON lines.`,
		Example: `  akm serve
  akm serve --listen 127.0.0.1:7433 --token-file ~/.config/akm/token`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			// A second signal ends the process at once.
			context.AfterFunc(ctx, stop)
			door, err := flags.open(ctx)
			if err != nil {
				return err
			}
			defer door.listener.Close()
			return a.withEngine(cmd.Context(), func(e *engine.Engine) error {
				s := &server{akm: a, engine: e, log: a.logger(), door: door}
				return s.run(ctx)
			})
		},
	}
	flags.declare(cmd)
	return cmd
}

// logger is the log of a command that runs until it is stopped.
func (a *akm) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if a.flags.quiet {
		options.Level = slog.LevelError
	} else if a.flags.verbose {
		options.Level = slog.LevelDebug
	}
	if format := a.flags.format.value; format == "text" || format == "" && a.stderrIsTerminal {
		return slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, options))
}

// run serves until ctx ends, or until one of its parts fails.
func (s *server) run(ctx context.Context) error {
	dirs, err := s.akm.app().Dirs()
	if err != nil {
		return err
	}
	scope, err := s.akm.app().Scope()
	if err != nil {
		return err
	}
	parts, ctx := errgroup.WithContext(ctx)
	// The firings of one waking share one reading of the config.
	var loadConfig func() (*config.Config, error)
	firer := scheduler.New(scheduler.Options{
		Journal: s.engine.Journal(), Live: liveness(s.engine, func(context.Context) bool { return true }), Recorded: s.recorded,
		Start: func(ctx context.Context, b scheduler.Binding, run string) error {
			cfg, err := loadConfig()
			if err != nil {
				return err
			}
			submission, err := freezeFiring(cfg, b, scope)
			if err != nil {
				return err
			}
			submission.ID = run
			s.logs.Store(run, taskLogPath(dirs, shortName(b.Ref), run))
			if err = s.engine.Submit(ctx, submission); err != nil {
				s.logs.Delete(run)
			}
			return err
		},
	})
	s.timetable = timetable.New(timetable.Options{Dirs: dirs, Log: s.log, Recall: func(ref string) ([]scheduler.Binding, error) {
		return firer.Followed(ctx, ref)
	}})

	parts.Go(func() error { return s.serveHTTP(ctx) })
	parts.Go(func() error { return s.engine.Supervise(ctx, engine.Supervision{Log: s.log, Stopped: s.stopped}) })
	parts.Go(func() error {
		s.retain(ctx, dirs)
		return nil
	})
	parts.Go(func() error {
		firer.Run(ctx, scheduler.Feed{
			Bindings: func() ([]scheduler.Binding, bool) {
				loadConfig = sync.OnceValues(func() (*config.Config, error) { return config.Load(dirs) })
				return s.timetable.Refresh()
			},
			Trouble: func(err error) { s.log.Error("cannot fire", "error", err) },
		})
		return nil
	})
	err = parts.Wait()
	s.log.Info("stopped")
	return err
}

// recorded is told of each firing that this process adds to the history.
func (s *server) recorded(f scheduler.Firing) {
	log := s.log.With("ref", f.Ref, "due", f.Due)
	if f.Reason != "" {
		log = log.With("reason", f.Reason)
	}
	switch f.Outcome {
	case scheduler.Started:
		log.Info("fired", "run", f.Run)
	case scheduler.Skipped:
		log.Warn("firing skipped", "liveRun", f.Run)
	case scheduler.Missed:
		log.Warn("firings missed", "count", f.Count, "first", f.First)
	case scheduler.Failed:
		log.Error("firing failed", "code", f.Code, "error", f.Error)
	}
}

// stopped is told, from any goroutine, of each run that this process drove until it stopped.
func (s *server) stopped(ctx context.Context, report *view.Report) {
	run, err := report.Run(ctx)
	if err != nil {
		s.log.Error("cannot read a run that has stopped", "ref", report.Plan().Ref, "error", err)
		return
	}
	// `task history` writes the log of a run that another process fired.
	if path, fired := s.logs.LoadAndDelete(run.ID); fired {
		if err := refreshTaskLog(ctx, s.engine, path.(string), report); err != nil {
			s.log.Warn("cannot write a task's log", "run", run.ID, "error", err)
		}
	}
	level := slog.LevelWarn
	if run.Status == view.Completed || run.Activity == view.Waiting {
		level = slog.LevelInfo
	}
	s.log.Log(ctx, level, "run stopped", "run", run.ID, "ref", run.Ref, "status", run.Status, "standing", wording.Standing(run))
}
