// Package monitor has the HTTP routes by which machines watch `akm serve` and
// `akm worker`. Of ours it imports engine and metrics.
package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"akm/engine"
)

// patience is how long the journal gets to answer.
const patience = 3 * time.Second

// Health needs no token, and so tells only whether the journal answers and
// whether steps can start, which is what the checks are to say.
func Health(e *engine.Engine, log *slog.Logger, checks ...func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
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

// Metrics serves a process's own counts, its use of the machine, and the state of the queues.
func Metrics(e *engine.Engine, own prometheus.Gatherer) http.Handler {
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

func (queues) Describe(to chan<- *prometheus.Desc) {
	to <- journalUp
	to <- queueDepth
	to <- queueWorkers
}

func (q queues) Collect(to chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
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
