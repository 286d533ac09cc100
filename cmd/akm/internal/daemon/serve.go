package daemon

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"akm/cmd/akm/internal/api"
	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/app/retention"
	"akm/cmd/akm/internal/app/timetable"
	"akm/cmd/akm/internal/web"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/metrics"
	"akm/internal/sleep"
	"akm/resolver/config"
	"akm/scheduler"
)

// ServeOptions say where serve listens, and whom it lets in.
type ServeOptions struct {
	Listen string
	// TokenFile keeps the token. Without one, the token is new and is part of the announced address.
	TokenFile string
	Hosts     []string
	Log       *slog.Logger
	// Announce is given the page's address once serve listens.
	Announce func(address string)
}

// server is a running `akm serve`.
type server struct {
	ServeOptions
	// app has the open engine.
	app       *app.App
	timetable *timetable.Timetable
	listener  net.Listener
	token     string
	guard     *web.Guard
	// logs maps the id of a run that this process fired to its task's ref.
	logs sync.Map
}

// Serve fires schedules, drives detached runs and serves the page and the API, until ctx ends or one of these fails.
func Serve(ctx context.Context, a *app.App, o ServeOptions) (err error) {
	s, token := &server{ServeOptions: o}, web.NewToken()
	query := "?token=" + token
	if o.TokenFile != "" {
		if token, err = web.TokenFrom(o.TokenFile); err != nil {
			return err
		}
		query = ""
	}
	if s.guard, err = web.NewGuard(token, o.Hosts); err != nil {
		return err
	}
	if s.listener, err = listen(ctx, o.Listen, 7433); err != nil {
		return err
	}
	defer s.listener.Close()
	s.token, a = token, new(*a)
	a.Warn = func(text string) { o.Log.Warn(text) }
	return a.WithEngine(context.WithoutCancel(ctx), func(e *engine.Engine) error {
		s.app = a.On(e)
		return s.run(ctx, query)
	})
}

func (s *server) run(ctx context.Context, query string) error {
	dirs, _ := s.app.Dirs() // The engine was opened from them.
	scope, err := s.app.Scope()
	if err != nil {
		return err
	}
	parts, ctx := errgroup.WithContext(ctx)
	// The firings of one wake-up share one reading of the config.
	firing := *s.app
	firer := scheduler.New(scheduler.Options{
		Journal: s.app.Engine.Journal(), Live: app.Liveness(s.app.Engine, func(context.Context) bool { return true }), Recorded: s.recorded,
		Failing: s.app.NotifyOfFailedFiring,
		Start: func(ctx context.Context, b scheduler.Binding, run string) error {
			s.logs.Store(run, b.Ref)
			err := firing.SubmitScheduled(ctx, b, run, scope)
			if err != nil {
				s.logs.Delete(run)
			}
			return err
		},
	})
	s.timetable = timetable.New(timetable.Options{Dirs: dirs, Log: s.Log, Recall: func(ref string) ([]scheduler.Binding, error) {
		return firer.Followed(ctx, ref)
	}})

	parts.Go(func() error { return s.servePage(ctx, query) })
	parts.Go(func() error { return s.app.Engine.Supervise(ctx, engine.Supervision{Log: s.Log, Stopped: s.stopped}) })
	// every calls do at once, and then after each pause, until ctx ends.
	every := func(pause time.Duration, do func()) {
		parts.Go(func() error {
			for ctx.Err() == nil {
				do()
				sleep.For(ctx, pause)
			}
			return nil
		})
	}
	starting := true
	every(retentionPoll, func() {
		s.retain(ctx, dirs, starting)
		starting = false
	})
	var attended *config.Config
	every(courierPoll, func() {
		// A config with no receiver, which may be large, is not read again and again.
		if cfg := s.timetable.Config(); cfg == nil || cfg != attended || cfg.Notify != nil {
			attended = cfg
			s.app.AttendToNotifications(ctx)
		}
	})
	every(time.Hour, func() {
		if err := s.app.ForgetOldKeys(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot delete the keys of old requests", "error", err)
		}
	})
	parts.Go(func() error {
		firer.Run(ctx, scheduler.Feed{
			Bindings: func() ([]scheduler.Binding, bool) {
				firing.LoadConfig = sync.OnceValues(func() (*config.Config, error) { return config.Load(dirs) })
				return s.timetable.Refresh()
			},
			Trouble: func(err error) { s.Log.Error("cannot fire", "error", err) },
		})
		return nil
	})
	err = parts.Wait()
	s.Log.Info("stopped")
	return err
}

// servePage serves until ctx ends. The query is added to the address that it announces.
func (s *server) servePage(ctx context.Context, query string) error {
	ctx, stop := context.WithCancel(ctx)
	site := web.New(ctx, web.Options{
		App: s.app, Log: s.Log, Schedules: s.timetable.Entries, Stopped: s.stopped,
	})
	defer site.Wait()
	service := api.New(ctx, api.Options{App: s.app, Token: s.token, Log: s.Log, Stopped: s.stopped})
	defer service.Wait()
	defer stop()
	routes := http.NewServeMux()
	routes.Handle("/", site)
	routes.Handle("GET "+web.HealthPath, healthHandler(s.app.Engine, s.Log, s.app.Engine.Ready))
	routes.Handle("GET /metrics", metricsHandler(s.app.Engine, metrics.Serve))
	address := *s.listener.Addr().(*net.TCPAddr)
	s.Log.Info("listening", "address", address.String())
	if !address.IP.IsLoopback() {
		s.Log.Warn("other machines can connect, and plain HTTP shows the token to the network; put a TLS proxy in front")
	}
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	s.Announce("http://" + address.String() + "/" + query)
	guarded := s.guard.Protect(routes)
	return serveHTTP(ctx, s.listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, api.Prefix) {
			service.ServeHTTP(w, r)
		} else {
			guarded.ServeHTTP(w, r)
		}
	}), s.Log)
}

// courierPoll is how often serve makes sure that pending notifications have a courier.
const courierPoll = 5 * time.Second

// retentionPoll is how often serve looks whether a pass is due.
const retentionPoll = 5 * time.Second

// retain applies journal.retention, if that is due or forced.
func (s *server) retain(ctx context.Context, dirs config.Dirs, force bool) {
	if known := s.timetable.Config(); known != nil && !force {
		if due, err := retention.Due(ctx, s.app.Engine.Journal(), known); err == nil && !due {
			return
		}
	}
	// A pass follows the config as it is now.
	cfg, err := config.Load(dirs)
	if err != nil {
		return // A broken config deletes nothing, and the timetable reports it.
	}
	runs, err := retention.Apply(ctx, s.app.Engine, cfg, force)
	if len(runs) > 0 {
		s.Log.Info("old runs deleted", "count", len(runs))
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Error("cannot apply journal.retention", "error", err)
	}
}

// recorded is told of each firing that this process adds to the history.
func (s *server) recorded(f scheduler.Firing) {
	log := s.Log.With("ref", f.Ref, "due", f.Due)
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
	run, err := report.Brief(ctx)
	if err != nil {
		s.Log.Error("cannot read a run that has stopped", "ref", report.Plan().Ref, "error", err)
		return
	}
	if run.StoppedBy == view.ByWait {
		s.Log.Info("run waits", "run", run.ID, "ref", run.Ref, "until", run.WaitingUntil)
		return
	}
	// `task history` writes the log of a run that another process fired.
	if ref, fired := s.logs.Load(run.ID); fired {
		// A run whose wait has a timeout is driven here again.
		if run.WaitingUntil == nil {
			s.logs.Delete(run.ID)
		}
		if err := s.app.RefreshTaskLog(ctx, ref.(string), report); err != nil {
			s.Log.Warn("cannot write a task's log", "run", run.ID, "error", err)
		}
	}
	level := slog.LevelWarn
	if run.Status == view.Completed || run.Activity == view.Waiting {
		level = slog.LevelInfo
	}
	s.Log.Log(ctx, level, "run stopped", "run", run.ID, "ref", run.Ref, "status", run.Status, "standing", wording.Standing(run))
}
