package engine

import (
	"context"
	"maps"
	"slices"

	"akm/engine/view"

	"akm/engine/internal/audit"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
)

// Fork has a new run reuse the results of an earlier one. A unit is reused if
// its request, item, inputs and params are as they were, and no step before it
// ran again. An approval is reused only if every step after it is.
type Fork struct {
	Parent *view.Report
	// From, if set, is a step that runs again whatever has changed, with all after it.
	From string
	// Files says what becomes of the changes that agents made to the user's own
	// checkout in steps that run again. If there are any, it must be set, unless
	// the fork has a workspace.
	Files ForkFiles
}

func (s Start) reuse(ctx context.Context) (*audit.Reuse, error) {
	parent := s.Fork.Parent
	if parent.Foreign && s.Plan == parent.Plan() {
		return nil, neverExecutes(parent.State.ID)
	}
	params, err := parent.Load(ctx, parent.State.Params)
	if err != nil {
		return nil, err
	}
	reuse, err := audit.PlanReuse(parent.State, params, s.Plan, s.Params, s.Fork.From, history.ReadOnly(ctx, parent.Source))
	if err == nil && parent.Foreign {
		// Its transcripts are another store's. Pruning the fork would delete them, with a program that the import names.
		for _, step := range reuse.Parent.Steps {
			if step.Thread != nil {
				step.Thread = &machine.Thread{Exchanges: step.Thread.Exchanges}
			}
		}
	}
	return reuse, err
}

// fork gives a new run its own copy of all that it may reuse, and the files to go with that.
func (e *Engine) fork(ctx context.Context, begin *machine.RunStarted, start Start) error {
	named := map[string]bool{}
	machine.Event{RunStarted: &machine.RunStarted{Parent: begin.Parent}}.VisitBlobs(func(hash string) { named[hash] = true })
	if err := e.copyBlobs(ctx, begin.ID, start.Fork.Parent.Source, slices.Sorted(maps.Keys(named))); err != nil {
		return err
	}
	if err := e.copyTemp(start.Fork.Parent.State.ID, begin.ID); err != nil {
		return err
	}
	return e.arrangeFiles(ctx, begin, start.Fork.Parent.State, start.undo)
}

// Forecast is what a fork would do with one step.
type Forecast = audit.Forecast

// Forecast says what starting a fork would do. It stores and dispatches nothing.
func (s Start) Forecast(ctx context.Context) ([]Forecast, error) {
	reuse, err := s.reuse(ctx)
	if err != nil {
		return nil, err
	}
	return reuse.Forecast(history.ReadOnly(ctx, s.Fork.Parent.Source))
}
