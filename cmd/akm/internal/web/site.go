package web

import (
	"context"
	"embed"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"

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
	// App has an open Engine. Its user is who is recorded as answering an approval.
	App *app.App
	Log *slog.Logger
	// Schedules returns the enabled ones. It is called from any goroutine.
	Schedules func() []timetable.Entry
	// Stopped is told of each run that an answer set going here, once it stops.
	Stopped func(context.Context, *view.Report)
}

// Site is the pages. It checks no token: put a Guard before it.
type Site struct {
	Options
	cache *engine.RunCache
	mux   *http.ServeMux
	// life outlasts a request, as the runs that an answer sets going do.
	life   context.Context
	drives sync.WaitGroup
}

// New returns a Site that drives runs until ctx ends.
func New(ctx context.Context, options Options) *Site {
	a := *options.App
	user := a.User() + " (web)"
	a.User, a.Warn = func() string { return user }, func(text string) { options.Log.Warn(text) }
	options.App = &a
	s := &Site{Options: options, cache: a.Engine.NewRunCache(), mux: http.NewServeMux(), life: ctx}
	s.mux.Handle("GET /{$}", s.show(s.runs))
	s.mux.Handle("GET /runs/{run}", s.show(s.ofRun(readRun)))
	s.mux.Handle("GET /runs/{run}/steps/{step}", s.show(s.ofRun(s.step)))
	s.mux.HandleFunc("GET /runs/{run}/attempts/{attempt}/log", s.wholeLog)
	s.mux.Handle("GET /diff", s.show(s.diff))
	s.mux.Handle("GET /schedules", s.show(s.schedules))
	s.mux.Handle("POST /runs/{run}/cancel", s.act(s.cancel))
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
func (s *Site) Wait() { s.drives.Wait() }
