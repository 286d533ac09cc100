package engine

import (
	"context"
	"maps"
	"slices"

	"akm/engine/view"

	"akm/engine/internal/audit"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/ir"
)

// Fork has a new run reuse the results of an earlier one. A unit is reused if
// its request, item, inputs and params are as they were, and no step before it
// ran again. An approval is reused only if every step after it is.
type Fork struct {
	Parent *view.Report
	// From, if set, is a step that runs again whatever has changed, with all after it.
	From string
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
	return audit.PlanReuse(parent.State, params, s.Plan, s.Params, s.Fork.From, history.ReadOnly(ctx, parent.Source))
}

// copyReusable gives a new run its own copy of all that it may reuse.
func (e *Engine) copyReusable(ctx context.Context, id string, start Start) (*machine.Parent, error) {
	if start.Fork == nil {
		return nil, nil
	}
	reuse, err := start.reuse(ctx)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	machine.Event{RunStarted: &machine.RunStarted{Parent: reuse.Parent}}.VisitBlobs(func(hash string) { named[hash] = true })
	return reuse.Parent, e.copyBlobs(ctx, id, start.Fork.Parent.Source, slices.Sorted(maps.Keys(named)))
}

// Forecast is what a fork would do with one step.
type Forecast struct {
	StepID string `json:"stepId"`
	// Action is "reuse", "rerun", "skip", or "depends" for a step that is reused
	// only if a judge or a person lets an earlier one pass.
	Action string `json:"action"`
	Why    string `json:"reason,omitempty"`
	// LastUsage and LastDurationMs are what the step took in the parent. If only
	// some of its units run again, they are what those took.
	LastUsage      ir.Usage `json:"lastUsage"`
	LastDurationMs int64    `json:"lastDurationMs"`
}

// Forecast says what starting a fork would do. It stores and dispatches nothing.
func (s Start) Forecast(ctx context.Context) ([]Forecast, error) {
	reuse, err := s.reuse(ctx)
	if err != nil {
		return nil, err
	}
	steps, err := reuse.Forecast(history.ReadOnly(ctx, s.Fork.Parent.Source))
	forecasts := make([]Forecast, len(steps))
	for i, step := range steps {
		forecasts[i] = Forecast(step)
	}
	return forecasts, err
}
