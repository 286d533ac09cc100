// Package metrics counts what this process does, for Prometheus. Their names and
// labels are promised. It imports nothing of ours.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Serve and Worker hold what each command shows. They share no count of
// attempts, so a sum over a cluster counts nothing twice.
var (
	Serve  = prometheus.NewRegistry()
	Worker = prometheus.NewRegistry()
)

// What a process does as a driver.
var (
	RunsDriven = promauto.With(Serve).NewGauge(prometheus.GaugeOpts{
		Name: "akm_runs_driven", Help: "Runs that this process drives now.",
	})
	RunsStarted = promauto.With(Serve).NewCounter(prometheus.CounterOpts{
		Name: "akm_runs_started_total", Help: "Runs of which this process was the first driver.",
	})
	RunsResumed = promauto.With(Serve).NewCounter(prometheus.CounterOpts{
		Name: "akm_runs_resumed_total", Help: "Runs that this process took up after another driver.",
	})
	RunsStopped = promauto.With(Serve).NewCounterVec(prometheus.CounterOpts{
		Name: "akm_runs_stopped_total", Help: "Runs that this process drove until they stopped.",
	}, []string{"status"})
	Journaled = newAttempts(Serve, "akm_", "whose end this process journaled")
)

// What a process does as a worker.
var (
	Slots = promauto.With(Worker).NewGauge(prometheus.GaugeOpts{
		Name: "akm_worker_concurrency", Help: "The most attempts that this worker runs at once.",
	})
	InHand = promauto.With(Worker).NewGauge(prometheus.GaugeOpts{
		Name: "akm_worker_attempts_running", Help: "Attempts that this worker runs now.",
	})
	Performed = newAttempts(Worker, "akm_worker_", "that this worker ran")
)

var appends = prometheus.NewHistogramVec(prometheus.HistogramOpts{
	Name: "akm_journal_append_seconds", Help: "Time until the journal acknowledged or refused a write, retries included.",
	Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30},
}, []string{"kind"})

func init() {
	Serve.MustRegister(appends)
	Worker.MustRegister(appends)
	// A counter that first appears at 1 shows no increase.
	for _, status := range []string{"completed", "failed", "blocked", "active"} {
		RunsStopped.WithLabelValues(status)
	}
}

// Appended notes a write to the journal that has just ended.
func Appended(kind string, began time.Time) {
	appends.WithLabelValues(kind).Observe(time.Since(began).Seconds())
}

// Attempts counts attempts, and what they spent.
type Attempts struct {
	outcomes      *prometheus.CounterVec
	input, output prometheus.Counter
	cost          prometheus.Counter
}

func newAttempts(registry *prometheus.Registry, prefix, which string) Attempts {
	with := promauto.With(registry)
	tokens := with.NewCounterVec(prometheus.CounterOpts{Name: prefix + "tokens_total", Help: "Tokens of the attempts " + which + "."}, []string{"direction"})
	a := Attempts{
		outcomes: with.NewCounterVec(prometheus.CounterOpts{Name: prefix + "attempts_total", Help: "Attempts " + which + "."}, []string{"outcome"}),
		input:    tokens.WithLabelValues("input"), output: tokens.WithLabelValues("output"),
		cost: with.NewCounter(prometheus.CounterOpts{Name: prefix + "cost_usd_total", Help: "Known cost of the attempts " + which + "."}),
	}
	a.outcomes.WithLabelValues("completed")
	return a
}

// Usage has the fields of ir.Usage.
type Usage struct {
	InputTokens, OutputTokens *int64
	CostUSD                   *float64
	// CachedInputTokens is not counted. It lets an ir.Usage convert to this type.
	CachedInputTokens int64
}

// Count adds one attempt.
func (a Attempts) Count(outcome string, usage Usage) {
	a.outcomes.WithLabelValues(outcome).Inc()
	add(a.input, usage.InputTokens)
	add(a.output, usage.OutputTokens)
	add(a.cost, usage.CostUSD)
}

// add skips a negative amount, which an endpoint may report and a counter panics at.
func add[N int64 | float64](to prometheus.Counter, amount *N) {
	if amount != nil && *amount > 0 {
		to.Add(float64(*amount))
	}
}
