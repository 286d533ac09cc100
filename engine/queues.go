package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"akm/engine/view"

	"akm/engine/internal/machine"
)

// Queued counts the units that are on offer in each named queue that has any.
// An offer stays until a worker takes it, or for ten minutes after its run stops.
func (e *Engine) Queued(ctx context.Context) (map[string]int, error) {
	return e.journal.Queued(ctx)
}

// unserved returns the steps that have unclaimed units in a queue with no worker, each with that queue.
func (e *Engine) unserved(ctx context.Context, s *machine.State) (map[string]string, error) {
	steps := map[string]string{}
	for _, a := range s.OpenAttempts() {
		if queue := s.Queue(a); queue != "" && a.Worker == nil {
			steps[a.Unit.Step.Path] = queue
		}
	}
	if len(steps) == 0 {
		return nil, nil
	}
	workers, err := e.Workers(ctx)
	maps.DeleteFunc(steps, func(_, queue string) bool {
		return slices.ContainsFunc(workers, func(w Worker) bool { return w.Serves(queue) })
	})
	return steps, err
}

// queueNarrator returns a function that says so if a queue has no worker when a run first needs it.
func (e *Engine) queueNarrator(ctx context.Context, tell func(view.Update)) func(*machine.State) {
	checked, next := map[string]bool{"": true}, 0
	return func(s *machine.State) {
		fresh := false
		for ; next < len(s.Attempts); next++ {
			if a := s.Open(next + 1); a != nil && !checked[s.Queue(a)] {
				checked[s.Queue(a)], fresh = true, true
			}
		}
		if !fresh {
			return
		}
		steps, err := e.unserved(ctx, s)
		if err != nil {
			return // The run's next write reports it.
		}
		for _, step := range slices.Sorted(maps.Keys(steps)) {
			news := fmt.Sprintf("%s; start one with `akm worker --queue %s`", view.NoWorker(steps[step]), steps[step])
			tell(view.Update{Run: s.ID, Step: view.Step{ID: step, Status: view.Pending}, News: news})
		}
	}
}
