package engine

import (
	"context"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/view"
)

// Inspect reads a run.
func (e *Engine) Inspect(ctx context.Context, id string) (*view.Report, error) {
	run, err := e.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return e.inspect(ctx, run)
}

func (e *Engine) inspect(ctx context.Context, run *history.Run) (*view.Report, error) {
	report := e.report(run)
	return report, e.complete(ctx, report, run)
}

// complete adds to a run's report what its records do not say.
func (e *Engine) complete(ctx context.Context, report *view.Report, run *history.Run) (err error) {
	if report.Foreign, err = e.imported(ctx, run.ID); err == nil {
		report.Unserved, err = e.unserved(ctx, run.State)
	}
	if err == nil {
		report.Orphans, err = e.orphans(ctx, report)
	}
	if s := run.State; err == nil && s.Origin.Unattended != nil && s.Stopped == nil {
		report.Unsupervised, err = e.restored(ctx, run.Head)
	}
	return err
}

func (e *Engine) report(run *history.Run) *view.Report {
	return &view.Report{Reading: history.Reading{Source: e.source(run.ID), State: run.State, Stored: run}}
}

func (e *Engine) source(id string) history.Source { return history.Stored{Journal: e.journal, Run: id} }

// settledReport is a report that asks only once whether each process lives, and so agrees with itself.
func (e *Engine) settledReport(s *machine.State) *view.Report {
	return &view.Report{Reading: history.Reading{Source: settled{e.source(s.ID), map[string]bool{}}, State: s}}
}

type settled struct {
	history.Source
	alive map[string]bool
}

func (s settled) Alive(p machine.Process) bool {
	alive, asked := s.alive[p.ID]
	if !asked {
		alive = s.Source.Alive(p)
		s.alive[p.ID] = alive
	}
	return alive
}

// Reattach returns a copy of a stored run's report that reads through e. The
// engine that gave the report may have been closed.
func (e *Engine) Reattach(r *view.Report) *view.Report {
	attached := *r
	attached.Source = e.source(r.State.ID)
	return &attached
}
