package web

import (
	"context"
	"embed"
	"io/fs"
	"log/slog"
	"net/http"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/app/timetable"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
)

//go:embed pages static
var files embed.FS

// Options configure a Site.
type Options struct {
	// App has an open Engine. Its user is who is recorded as giving an answer or a signal.
	App *app.App
	Log *slog.Logger
	// Schedules returns the enabled ones. It is called from any goroutine.
	Schedules func() []timetable.Entry
	// Stopped is told of each run that was set going here, once it stops.
	Stopped func(context.Context, *view.Report)
}

// Site is the pages. It checks no token: put a Guard before it.
type Site struct {
	Options
	ops   *app.Serving
	cache *engine.RunCache
	live  *engine.LiveRuns
	mux   *http.ServeMux
}

// New returns a Site that drives runs until ctx ends.
func New(ctx context.Context, options Options) *Site {
	ops := options.App.Serving(ctx, app.ServingOptions{Trigger: view.ByPage, Log: options.Log, Stopped: options.Stopped})
	options.App = ops.App()
	e := options.App.Engine
	s := &Site{Options: options, ops: ops, cache: e.NewRunCache(), live: e.NewLiveRuns(), mux: http.NewServeMux()}
	s.mux.Handle("GET /{$}", s.show(s.runs))
	s.mux.Handle("GET /runs/{run}", s.show(s.ofRun(readRun)))
	s.mux.Handle("GET /runs/{run}/steps/{step}", s.show(s.ofRun(s.step)))
	s.mux.HandleFunc("GET /runs/{run}/steps/{step}/origin", s.origin)
	s.mux.Handle("GET /runs/{run}/attempts/{attempt}/log", s.wholeLog(false))
	s.mux.Handle("GET /runs/{run}/attempts/{attempt}/turns", s.wholeLog(true))
	s.mux.Handle("GET /diff", s.show(s.diff))
	s.mux.Handle("GET /schedules", s.show(s.schedules))
	s.mux.Handle("GET /workflows", s.show(s.workflows))
	s.mux.Handle("GET /start", s.form(s.start))
	s.mux.Handle("POST /start", s.form(s.start))
	s.mux.Handle("GET /runs/{run}/fork", s.form(s.fork))
	s.mux.Handle("POST /runs/{run}/fork", s.form(s.fork))
	s.mux.Handle("POST /runs/{run}/cancel", s.act(s.cancel))
	s.mux.Handle("POST /runs/{run}/resume", s.act(s.resume))
	s.mux.Handle("POST /runs/{run}/signals/{signal}", s.act(s.signal))
	s.mux.Handle("POST /runs/{run}/steps/{step}/approve", s.act(s.answer(true)))
	s.mux.Handle("POST /runs/{run}/steps/{step}/reject", s.act(s.answer(false)))
	static, _ := fs.ReadDir(files, "static") // It is embedded.
	for _, file := range static {
		s.mux.Handle("GET /static/"+file.Name(), http.FileServerFS(files))
	}
	s.mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, diag.Errorf(diag.FileNotFound, "there is no page at %s", r.URL.Path))
	})
	return s
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Wait returns once the Site has let go of its runs. Call it after the context
// has ended and the last request has been served.
func (s *Site) Wait() { s.ops.Wait() }
