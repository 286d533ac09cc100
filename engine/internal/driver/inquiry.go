package driver

import (
	"context"
	"maps"
	"slices"
	"time"

	"akm/engine/internal/execute"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/internal/wire"
	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/journal"
)

// reconcile assumes that any message may have been lost: it asks about every
// claimed attempt, and offers the others again.
func (d *driver) reconcile(ctx context.Context) error {
	d.inquire(ctx, false)
	return d.offer(ctx, d.state.OpenAttempts())
}

// inquire asks each worker about its attempts, and has it stop those that
// must stop. A routine inquiry spares those that may still be on their way.
func (d *driver) inquire(ctx context.Context, routine bool) {
	tokens := map[machine.Process]map[int]string{}
	var stop []int
	for _, a := range d.state.OpenAttempts() {
		fresh := time.Since(time.UnixMilli(a.ClaimedAt)).Abs() < pulse/2
		if a.Worker == nil || d.asking[a.Worker.ID] || (routine && fresh) {
			continue
		}
		if a.Stopped {
			stop = append(stop, a.Number)
		}
		if tokens[*a.Worker] == nil {
			tokens[*a.Worker] = map[int]string{}
		}
		if tokens[*a.Worker][a.Number] = ""; !d.state.Copied(a) {
			tokens[*a.Worker][a.Number] = d.state.Token(a)
		}
	}
	for worker, attempts := range tokens {
		d.asking[worker.ID] = true
		d.tasks.Go(func() {
			closed, err := d.investigate(ctx, worker, attempts, stop)
			d.post(ctx, func() error {
				delete(d.asking, worker.ID)
				for _, n := range slices.Sorted(maps.Keys(closed)) {
					if closed[n].Lost != nil {
						d.swept[n] = true
					}
					if err := d.close(n, closed[n]); err != nil {
						return err
					}
				}
				return err
			})
		})
	}
}

// investigate returns the reports of those attempts that the worker no longer
// has. It runs outside the loop. Tokens is keyed by attempt, and is empty for one
// whose processes belong to another store.
func (d *driver) investigate(ctx context.Context, worker machine.Process, tokens map[int]string, stop []int) (map[int]wire.Report, error) {
	gone := slices.Sorted(maps.Keys(tokens))
	// vouched means that the worker never began those that have no result.
	vouched := history.Alive(d.journal, worker)
	if vouched {
		denial, err := wire.AskWorker(ctx, d.journal, worker.ID, wire.Inquiry{Run: d.run.ID, Attempts: gone, Stop: stop, Queue: d.Worker.Queue()})
		if diag.CodeOf(err) == diag.Incompatible {
			return nil, err
		}
		// Silence is not death: everyone is silent just after the host restarts.
		gone = denial.Attempts
	} else {
		var err error
		if vouched, err = d.journal.SignedOff(ctx, d.run.ID, journal.Process(worker)); err != nil {
			return nil, err
		}
	}
	closed := map[int]wire.Report{}
	var leftovers []string
	for _, n := range gone {
		// An attempt is lost only if no result reached the inbox first.
		lost := wire.Report{Lost: &machine.AttemptLost{Attempt: n, Unstarted: vouched}}
		crashpoint.At("driver.inbox-writing")
		report, err := wire.Settle(ctx, d.journal, d.run.ID, n, lost)
		if err != nil {
			return nil, err
		}
		crashpoint.At("driver.inbox-written")
		if closed[n] = report; report.Lost != nil && !report.Lost.Unstarted && tokens[n] != "" {
			leftovers = append(leftovers, tokens[n])
		}
	}
	if err := execute.KillLeftovers(ctx, leftovers...); err != nil {
		return nil, err
	}
	return closed, nil
}
