package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"akm/engine/internal/execute"
	"akm/engine/internal/machine"
	"akm/engine/internal/wire"
	"akm/engine/internal/worker"
	"akm/internal/metrics"
	"akm/ir"
	"akm/journal"
)

const (
	// The workers of named queues list themselves here, each under its id.
	workersTable, workersGroup = "workers", "all"
	// relisting is how often a worker checks that it is listed. One that was
	// presumed lost is not.
	relisting = 5 * time.Second
	// delistingPatience keeps a journal that is out of reach from delaying an exit.
	delistingPatience = 2 * time.Second
)

// Worker describes a live worker of a named queue.
type Worker struct {
	journal.Process
	Queue       string    `json:"queue"`
	Concurrency int       `json:"concurrency"`
	Root        string    `json:"root"`
	StartedAt   time.Time `json:"startedAt"`
	// Draining means that it finishes what it has, and takes no more.
	Draining bool `json:"draining"`
}

// Serves reports whether the worker takes units from a queue.
func (w Worker) Serves(queue string) bool { return w.Queue == queue && !w.Draining }

// Work configures a worker of a named queue.
type Work struct {
	Queue string
	// Concurrency bounds the attempts in hand, and is at least 1.
	Concurrency int
	// Root is the absolute working directory of every unit.
	Root string
	// AllowEnv has the names, or patterns such as "AWS_*", of the variables that
	// plans may read, beyond PATH, HOME and the like.
	AllowEnv []string
	// AllowPaths has the absolute files and directories where plans may name key
	// files, env assets and secrets.
	AllowPaths []string
	// Drain ends when the worker should finish what it has and return.
	Drain <-chan struct{}
	Log   *slog.Logger
}

// Work performs a queue's units until it is drained. When ctx ends it stops its
// attempts first, and their runs treat them as interrupted.
func (e *Engine) Work(ctx context.Context, w Work) error {
	presence, err := e.journal.Announce()
	if err != nil {
		return err
	}
	defer presence.Close()
	self := Worker{Process: presence.Process, Queue: w.Queue, Concurrency: w.Concurrency, Root: w.Root, StartedAt: time.Now().UTC()}
	store, err := e.journal.Info(ctx)
	if err != nil {
		return err
	}
	if _, err := e.workers(ctx, true); err != nil {
		return err
	}
	if err := e.list(ctx, self); err != nil {
		return err
	}
	var lister sync.WaitGroup
	defer lister.Wait()
	listed, delist := context.WithCancel(ctx)
	defer delist()
	lister.Go(func() { e.stayListed(listed, self, w) })

	metrics.Slots.Set(float64(w.Concurrency))
	w.Log.Info("worker started", "id", self.ID, "queue", w.Queue, "concurrency", w.Concurrency, "root", w.Root, "journal", cmp.Or(store.URL, store.Dir))
	return worker.Run(ctx, e.journal, worker.Options{
		Checkouts: e.checkouts,
		Self:      self.Process, Queue: w.Queue, Concurrency: w.Concurrency, Root: w.Root, Drain: w.Drain, Log: w.Log,
		Release:     &execute.Release{Env: w.AllowEnv, Paths: w.AllowPaths},
		StoreExists: func() bool { return ctx.Err() == nil && journal.Exists(e.options) },
		Started: func(run string, work wire.Assignment) {
			metrics.InHand.Inc()
			w.Log.Info("attempt started", "run", run, "unit", work.Unit, "attempt", work.Attempt)
		},
		Ended: func(run string, work wire.Assignment, ended *machine.AttemptEnded) {
			metrics.InHand.Dec()
			metrics.Performed.Count(outcome(ended), metrics.Usage(ended.Usage))
			log := w.Log.With("run", run, "unit", work.Unit, "attempt", work.Attempt)
			for _, notice := range ended.Notices {
				if notice.Severity == ir.Warning {
					log.Warn(notice.Message, "code", notice.Code)
				}
			}
			log.Info("attempt ended", "outcome", outcome(ended), "ms", ended.EndedAt-ended.StartedAt)
		},
	})
}

func outcome(ended *machine.AttemptEnded) string { return cmp.Or(string(ended.Failure), "completed") }

// list writes the worker's row, unless it is there as it should be.
func (e *Engine) list(ctx context.Context, self Worker) error {
	data, err := json.Marshal(self)
	if err != nil {
		return err
	}
	table := e.journal.Table(workersTable)
	row, err := table.Get(ctx, workersGroup, self.ID)
	if err == nil && string(row.Data) != string(data) {
		_, err = table.Put(ctx, workersGroup, self.ID, row.Seq, data)
	}
	return err
}

func (e *Engine) stayListed(ctx context.Context, self Worker, w Work) {
	for drain := w.Drain; ctx.Err() == nil; {
		select {
		case <-drain:
			drain, self.Draining = nil, true
		case <-time.After(relisting):
		case <-ctx.Done():
		}
		if err := e.list(ctx, self); err != nil && ctx.Err() == nil && !errors.Is(err, journal.ErrFenced) {
			w.Log.Warn("cannot list this worker", "error", err)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), delistingPatience)
	defer cancel()
	// A row that stays is ignored, and the next worker to start removes it.
	table := e.journal.Table(workersTable)
	if row, err := table.Get(ctx, workersGroup, self.ID); err == nil && row.Seq != 0 {
		_ = table.Delete(ctx, workersGroup, self.ID, row.Seq)
	}
}

// Workers returns the live workers of named queues, by queue and then by age.
func (e *Engine) Workers(ctx context.Context) ([]Worker, error) { return e.workers(ctx, false) }

// workers removes the rows of dead workers if it is to tidy.
func (e *Engine) workers(ctx context.Context, tidy bool) (live []Worker, err error) {
	table, seen := e.journal.Table(workersTable), map[string]bool{}
	for row, err := range table.Rows(ctx, workersGroup) {
		if err != nil {
			return nil, err
		}
		var w Worker
		if err := json.Unmarshal(row.Data, &w); err != nil {
			return nil, fmt.Errorf("reading the list of workers: %w", err)
		}
		switch {
		case seen[w.ID]:
		case e.journal.Alive(w.Process):
			live = append(live, w)
		case tidy:
			if err := table.Delete(ctx, workersGroup, w.ID, row.Seq); err != nil {
				return nil, err
			}
		}
		seen[w.ID] = true
	}
	slices.SortFunc(live, func(a, b Worker) int { return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.ID, b.ID)) })
	return live, nil
}
