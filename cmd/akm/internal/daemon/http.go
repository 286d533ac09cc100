// Package daemon is the two commands that run until they are stopped: `akm serve`
// and `akm worker`. It may import app, api and web, and not the command line.
package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"akm/engine"
	"akm/internal/diag"
)

// listen opens a socket. The error suggests examplePort.
func listen(ctx context.Context, address string, examplePort int) (listener net.Listener, err error) {
	// An empty address would mean every interface.
	if _, _, err = net.SplitHostPort(address); err == nil {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address)
	}
	if err != nil {
		return nil, diag.Errorf(diag.InvalidFlagValue, "--listen: %w", err).WithHint("Give a free host:port, such as 127.0.0.1:%d.", examplePort)
	}
	return listener, nil
}

// shutdownGrace is how long requests in flight get once the daemon is told to stop.
const shutdownGrace = 3 * time.Second

// serveHTTP serves until ctx ends, which ends every request's context too.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	httpServer := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	ended := make(chan error, 1)
	go func() { ended <- httpServer.Serve(listener) }()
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

// journalTimeout is how long the journal gets to answer.
const journalTimeout = 3 * time.Second

// healthHandler needs no token, so it says only whether the journal answers and
// whether steps can start. The checks decide the latter.
func healthHandler(e *engine.Engine, log *slog.Logger, checks ...func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), journalTimeout)
		defer cancel()
		// On a cluster only a leader of the records' stream answers this.
		if _, err := e.Journal().Last(ctx, "health"); err != nil {
			log.Warn("the journal does not answer", "error", err)
			http.Error(w, "the journal does not answer", http.StatusServiceUnavailable)
			return
		}
		for _, check := range checks {
			if err := check(); err != nil {
				log.Warn("steps cannot start", "error", err)
				http.Error(w, "steps cannot start", http.StatusServiceUnavailable)
				return
			}
		}
		fmt.Fprintln(w, "ok")
	})
}

// metricsHandler serves a process's own counts, its use of the machine, and the state of the queues.
func metricsHandler(e *engine.Engine, own prometheus.Gatherer) http.Handler {
	live := prometheus.NewRegistry()
	live.MustRegister(queues{e}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(prometheus.Gatherers{own, live}, promhttp.HandlerOpts{})
}

var (
	journalUp    = prometheus.NewDesc("akm_journal_up", "1 if the journal answered this scrape.", nil, nil)
	queueDepth   = prometheus.NewDesc("akm_queue_depth", "Units on offer in a named queue.", []string{"queue"}, nil)
	queueWorkers = prometheus.NewDesc("akm_queue_workers", "Workers that take units from a named queue.", []string{"queue"}, nil)
)

// queues asks the journal at each scrape.
type queues struct{ engine *engine.Engine }

// Describe names no metric, since which ones exist is known only at a scrape.
func (queues) Describe(chan<- *prometheus.Desc) {}

func (q queues) Collect(to chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), journalTimeout)
	defer cancel()
	depths, err := q.engine.Queued(ctx)
	var workers []engine.Worker
	if err == nil {
		workers, err = q.engine.Workers(ctx)
	}
	if err != nil {
		gauge(journalUp, 0)
		return
	}
	gauge(journalUp, 1)
	serving := map[string]int{}
	for _, w := range workers {
		if _, listed := depths[w.Queue]; !listed {
			depths[w.Queue] = 0
		}
		if !w.Draining {
			serving[w.Queue]++
		}
	}
	for queue, depth := range depths {
		gauge(queueDepth, depth, queue)
		gauge(queueWorkers, serving[queue], queue)
	}
}
