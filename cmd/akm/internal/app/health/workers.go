package health

import (
	"fmt"
	"maps"
	"slices"

	"akm/engine"
)

// checkWorkers says nothing where named queues are not in use.
func (r *Report) checkWorkers(c census) {
	r.Workers = append(r.Workers, c.workers...)
	var problems []string
	for _, queue := range slices.Sorted(maps.Keys(c.queued)) {
		if !slices.ContainsFunc(c.workers, func(w engine.Worker) bool { return w.Serves(queue) }) {
			problems = append(problems, fmt.Sprintf("%d unit(s) were offered to %[2]s: akm worker --queue %[2]s", c.queued[queue], queue))
		}
	}
	switch {
	case len(problems) > 0:
		r.Advisories = append(r.Advisories, newCheck("workers", Warn, "A queue has work and no worker.", problems...))
	case len(c.workers) > 0:
		r.Advisories = append(r.Advisories, newCheck("workers", Pass, fmt.Sprintf("Live workers: %d.", len(c.workers))))
	}
}
