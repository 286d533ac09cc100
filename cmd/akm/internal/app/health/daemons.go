package health

import (
	"fmt"
	"maps"
	"slices"

	"akm/engine"
)

// checkWorkers says nothing where named queues are not in use.
func (r *Report) checkWorkers(c storeSurvey) {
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

// checkServe says nothing where no `akm serve` runs.
func (r *Report) checkServe(s *engine.Supervisor) {
	if s == nil {
		return
	}
	who := fmt.Sprintf("`akm serve` (process %d on %s)", s.PID, s.Machine)
	check := newCheck("serve", Pass, who+" can start steps.")
	switch {
	case s.PID == 0:
		check = newCheck("serve", Warn, "`akm serve` is of an earlier release, or does not answer. Restart it.")
	case s.Problem != "":
		check = newCheck("serve", Fail, who+" cannot start steps. Restart it.", s.Problem)
	case s.Replaced:
		check.Message += " Its program has been replaced or removed, and it runs the old version until you restart it."
	}
	r.HardChecks = append(r.HardChecks, check)
}
