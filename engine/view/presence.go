package view

import (
	"fmt"
	"slices"

	"akm/engine/internal/machine"
)

// Busy reports whether a driver, or a worker that outlived one, works on the run.
func (r *Report) Busy() bool { return r.Living() != Presence{} }

// Presence says which kind of process works on a run.
type Presence struct{ Driver, Worker bool }

// Living asks who works on the run just now.
func (r *Report) Living() Presence {
	if driver := r.State.Driver; driver != nil && r.Source.Alive(driver.Driver) {
		return Presence{Driver: true}
	}
	return Presence{Worker: slices.ContainsFunc(r.State.OpenAttempts(), func(a *machine.Attempt) bool {
		return a.Worker != nil && r.Source.Alive(*a.Worker)
	})}
}

// stalled reports whether all that the run has scheduled waits for a worker.
func (r *Report) stalled() bool {
	return len(r.Unserved) > 0 && !slices.ContainsFunc(r.State.OpenAttempts(), func(a *machine.Attempt) bool {
		return a.Worker != nil || r.Unserved[a.Unit.Step.Path] == ""
	})
}

// NoWorker words a wait for a queue that nobody serves.
func NoWorker(queue string) string {
	return fmt.Sprintf("waiting for the queue %s, which has no worker", queue)
}
