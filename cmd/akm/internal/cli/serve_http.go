package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"akm/cmd/akm/internal/daemon/monitor"
	"akm/cmd/akm/internal/web"
	"akm/internal/metrics"
)

// shutdownGrace is how long requests in flight get once serve is told to stop.
const shutdownGrace = 3 * time.Second

// routes are all behind the guard.
func (s *server) routes(site *web.Site) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/", site)
	mux.Handle("GET "+web.HealthPath, monitor.Health(s.engine, s.log, s.engine.Ready))
	mux.Handle("GET /metrics", monitor.Metrics(s.engine, metrics.Serve))
	return mux
}

// serveHTTP serves until ctx ends, which ends every request's context too.
func (s *server) serveHTTP(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	site := web.New(ctx, web.Options{
		App: s.akm.app().On(s.engine), Log: s.log, Schedules: s.timetable.Entries, Stopped: s.stopped,
	})
	defer site.Wait()
	defer stop()
	httpServer := &http.Server{
		Handler: s.door.guard.Protect(s.routes(site)), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	ended := make(chan error, 1)
	go func() { ended <- httpServer.Serve(s.door.listener) }()
	s.log.Info("listening", "address", s.door.listener.Addr().String())
	if s.door.exposed {
		s.log.Warn("other machines can connect, and plain HTTP shows the token to the network; put a TLS proxy in front")
	}
	// The address is all that serve writes to stdout.
	fmt.Fprintln(s.akm.stdout, s.door.address)
	select {
	case err := <-ended:
		return fmt.Errorf("serving HTTP: %w", err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = httpServer.Shutdown(grace) // Close ends the requests that outlast it.
	err := httpServer.Close()
	<-ended
	return err
}
