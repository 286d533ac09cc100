package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/ir"
)

// Bequest is what a fork may reuse, going by plans and params alone. The
// machine adds what only shows as the fork runs.
type Bequest struct {
	Parent *machine.Parent

	was    *machine.State
	plan   *ir.Plan
	params ir.JSON
	// why says, for a step that is not in Parent, what keeps it out.
	why map[string]string
}

// Bequeath compares a run with the plan and params of its fork.
func Bequeath(was *machine.State, wasParams ir.JSON, plan *ir.Plan, params ir.JSON, from string) (*Bequest, error) {
	b := &Bequest{
		Parent: &machine.Parent{Run: was.ID, Steps: map[string]*machine.Legacy{}},
		was:    was, plan: plan, params: params, why: map[string]string{},
	}
	var before, after fields
	if err := errors.Join(json.Unmarshal(wasParams, &before), json.Unmarshal(params, &after)); err != nil {
		return nil, fmt.Errorf("reading params: %w", err)
	}
	changedParams := before.differing(after)
	if from != "" && !slices.ContainsFunc(slices.Collect(plan.Steps()), func(s *ir.Step) bool { return s.ID == from }) {
		return nil, diag.Errorf(diag.InvalidFlagValue, "--from: %s has no step %q", plan.Ref, from).
			WithHint("`akm workflow status %s` lists the steps.", was.ID)
	}
	// A plan lists each step after those that it needs.
	forced := map[string]bool{from: true}
	for step := range plan.Steps() {
		if forced[step.ID] || slices.ContainsFunc(step.Needs, func(id string) bool { return forced[id] }) {
			forced[step.ID], b.why[step.ID] = true, "--from "+from
			continue
		}
		legacy, why, err := b.legacy(step, changedParams)
		if err != nil {
			return nil, err
		}
		if legacy == nil {
			b.why[step.ID] = why
		} else {
			b.Parent.Steps[step.ID] = legacy
		}
	}
	return b, nil
}

func (b *Bequest) legacy(step *ir.Step, changedParams []string) (legacy *machine.Legacy, why string, err error) {
	old := b.was.Step(step.ID)
	if old == nil {
		return nil, "the step is new", nil
	}
	changed, err := requestChanges(old.Spec.Unit, step.Unit)
	if err != nil {
		return nil, "", err
	}
	if a, b := old.Spec.Approval, step.Approval; (a == nil) != (b == nil) || (a != nil && *a != *b) {
		changed = append(changed, "question")
	}
	if len(changed) > 0 {
		return nil, "its " + strings.Join(changed, ", ") + " changed", nil
	}
	for _, name := range changedParams {
		if step.Map == nil || step.Map.Over != ir.Reference("params."+name) {
			return nil, "the param " + name + " changed", nil
		}
	}
	if legacy = b.was.Bequeath(old); legacy == nil {
		return nil, "it has no result: it was " + string(old.Status), nil
	}
	if changed, err = requestChanges(judgeOf(old.Spec), judgeOf(step)); len(changed) > 0 {
		legacy.Passed = machine.Value{}
	}
	return legacy, "", err
}

// Forecast is what a fork would do with one step.
type Forecast struct {
	StepID, Action, Why string
	LastUsage           ir.Usage
	LastDurationMs      int64
}

// Forecast lets the machine take the fork as far as it goes with no worker, so
// that it tells what the machine would really do.
func (b *Bequest) Forecast(blobs machine.Blobs) ([]Forecast, error) {
	unbounded := *b.plan
	unbounded.MaxConcurrency, unbounded.Budget = math.MaxInt, ir.Budget{}
	s := &machine.State{}
	start := machine.NewRun("", &unbounded)
	start.Params, start.Parent = machine.Value{JSON: b.params}, b.Parent
	if err := errors.Join(s.Apply(machine.Event{RunStarted: start}, 0), s.Apply(machine.Event{DriverStarted: &machine.DriverStarted{}}, 0)); err != nil {
		return nil, err
	}
	if _, err := machine.Decide(s, machine.Tick{}, blobs); err != nil {
		return nil, err
	}
	var forecasts []Forecast
	// behind has, for each step that is held up, the forecast of what holds it.
	behind := map[string]Forecast{}
	for _, st := range s.Steps {
		f := Forecast{StepID: st.Spec.ID, Action: "rerun"}
		if old := b.was.Step(f.StepID); old != nil {
			f.LastUsage, f.LastDurationMs = b.was.Cost(old), Duration(old)
		}
		holder, err := b.foresee(&f, s, st, behind, blobs)
		if err != nil {
			return nil, err
		}
		behind[f.StepID] = holder
		forecasts = append(forecasts, f)
	}
	return forecasts, nil
}

// foresee fills in f, and returns what those after the step must wait for.
func (b *Bequest) foresee(f *Forecast, s *machine.State, st *machine.Step, behind map[string]Forecast, blobs machine.Blobs) (Forecast, error) {
	gate := Forecast{StepID: f.StepID, Action: "depends"}
	switch {
	case st.Status == machine.Completed:
		f.Action = "reuse"
		return Forecast{}, nil
	case st.Status == machine.Skipped:
		f.Action, f.Why = "skip", st.Result.Detail
		return Forecast{}, nil
	case st.Status != machine.Pending:
		f.Why = "it would fail: " + st.Result.Detail
	case st.Judge != nil:
		f.Why = "only its judge is asked again"
		return gate, nil
	case st.Asking():
		f.Why = cmp.Or(b.why[f.StepID], "it has no answer")
		return gate, nil
	case st.Start == nil:
		return b.foreseeHeld(f, st, behind), nil
	case s.Legacy(st) == nil:
		f.Why = cmp.Or(b.why[f.StepID], "its inputs changed")
	case st.Spec.Map == nil:
		f.Why = "it did not succeed last time"
	default:
		kept, err := s.Inheritable(st, blobs)
		f.Why = fmt.Sprintf("%d of its %d items have no result; the others are reused", st.Start.Units-kept, st.Start.Units)
		return *f, err
	}
	return *f, nil
}

func (b *Bequest) foreseeHeld(f *Forecast, st *machine.Step, behind map[string]Forecast) (holder Forecast) {
	for _, id := range st.Spec.Needs {
		if behind[id].Action == "rerun" || holder.Action == "" {
			holder = behind[id]
		}
	}
	switch own := b.why[f.StepID]; {
	case own != "" && st.Spec.Unit != nil:
		f.Why = own
		return *f
	case holder.Action == "rerun":
		f.Why = "it comes after " + holder.StepID + ", which runs again"
	default:
		f.Action, f.Why = "depends", "it is reused if "+holder.StepID+" passes as it is"
	}
	return holder
}

// Duration is how long a step took in milliseconds, or zero if it has not ended.
func Duration(st *machine.Step) int64 {
	if st.Status == machine.Pending {
		return 0
	}
	return st.FinishedAt - st.StartedAt
}
