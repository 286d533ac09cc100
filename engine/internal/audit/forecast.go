package audit

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"strings"

	"akm/engine/internal/machine"
	"akm/ir"
	"akm/ir/expr"
)

// Forecast is what a fork would do with one step.
type Forecast struct {
	StepID string `json:"stepId"`
	// Action is "reuse", "rerun", "skip", or "depends" for a step that is reused only if
	// a judge or a person lets an earlier one pass, or whose condition cannot be decided yet.
	Action string `json:"action"`
	Why    string `json:"reason,omitempty"`
	// LastUsage and LastDurationMs are what the step took in the parent. If only
	// some of its units run again, they are what those took.
	LastUsage      ir.Usage `json:"lastUsage"`
	LastDurationMs int64    `json:"lastDurationMs"`
}

// simulate lets the machine take the fork as far as it goes with no worker, and with no conflict.
func (b *Reuse) simulate(blobs machine.Blobs) (*machine.State, error) {
	unbounded := *b.plan
	unbounded.MaxConcurrency, unbounded.Budget = math.MaxInt, ir.Budget{}
	s := &machine.State{}
	start := machine.NewRun("", &unbounded)
	start.Params, start.Parent = machine.Value{JSON: b.params}, b.Parent
	if b.plan.Workspace != nil {
		start.Workspace = &machine.Workspace{}
	}
	if err := errors.Join(s.Apply(machine.Event{RunStarted: start}, 0), s.Apply(machine.Event{DriverStarted: &machine.DriverStarted{}}, 0)); err != nil {
		return nil, err
	}
	for {
		if _, err := machine.Decide(s, machine.Tick{}, blobs); err != nil || len(s.FilesJobs()) == 0 {
			return s, err
		}
		job := s.FilesJobs()[0]
		if err := s.Apply(machine.Event{FilesSettled: &machine.FilesSettled{Job: job.Number, Tips: make([]string, len(job.Sources))}}, 0); err != nil {
			return nil, err
		}
	}
}

// Forecast tells what the machine would really do.
func (b *Reuse) Forecast(blobs machine.Blobs) ([]Forecast, error) {
	s, err := b.simulate(blobs)
	if err != nil {
		return nil, err
	}
	forecasts := []Forecast{}
	// behind has, for each step that is held up, the forecast of what holds it.
	behind := map[string]Forecast{}
	for st := range s.All() {
		if st.Spec.Block != nil && len(st.Units) > 0 && st.Gate == nil && st.Status == machine.Pending {
			// The steps inside it say what runs, and what that cost.
			behind[st.Path] = Forecast{StepID: st.Path, Action: "rerun"}
			continue
		} else if n := len(forecasts); n > 0 && st.Within(s.Step(forecasts[n-1].StepID)) {
			continue
		}
		f := Forecast{StepID: st.Path, Action: "rerun"}
		if old := b.last[st.Key()]; old != nil {
			f.LastUsage, f.LastDurationMs = b.was.Cost(old), took(old)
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
func (b *Reuse) foresee(f *Forecast, s *machine.State, st *machine.Step, behind map[string]Forecast, blobs machine.Blobs) (Forecast, error) {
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
		b.limitCost(f, st, (*machine.Unit).IsJudge)
		return gate, nil
	case st.Waiting():
		f.Why, f.LastUsage = cmp.Or(b.reason(st), "it has no answer"), ir.Usage{}
		return gate, nil
	case st.Start == nil:
		return b.foreseeHeld(f, st, behind), nil
	case s.ReusableBy(st) == nil:
		f.Why = cmp.Or(b.reason(st), "its inputs changed, or a step before it runs again or no longer runs")
	case st.Spec.Kind() != ir.MapStep:
		f.Why = "it did not succeed last time"
	default:
		again, err := s.ReusedUnits(st, blobs)
		maps.DeleteFunc(again, func(_ string, reused bool) bool { return reused })
		f.Why = fmt.Sprintf("%d of its %d items have no result; the others are reused", len(again), st.Start.Units)
		b.limitCost(f, st, func(u *machine.Unit) bool {
			_, runs := again[u.Key()]
			return runs || u.IsJudge()
		})
		return *f, err
	}
	return *f, nil
}

// reason says why the step can reuse nothing, as far as the plans and the parent show.
func (b *Reuse) reason(st *machine.Step) string {
	key := st.Key()
	if why := cmp.Or(b.why[key], b.why[st.Place()]); why != "" || b.Parent.Steps[key] != nil {
		return why
	}
	if old := b.last[key]; old != nil {
		return "it has no result: it was " + string(old.Status)
	}
	return "it has no result"
}

// limitCost makes a step's last cost and time those of its units that run again.
func (b *Reuse) limitCost(f *Forecast, st *machine.Step, again func(*machine.Unit) bool) {
	f.LastUsage, f.LastDurationMs = ir.Usage{}, 0
	old := b.last[st.Key()]
	for _, a := range b.was.Attempts {
		if a.Ended != nil && a.Unit.Step == old && again(a.Unit) {
			f.LastUsage, f.LastDurationMs = f.LastUsage.Add(a.Usage), f.LastDurationMs+a.Ended.EndedAt-a.Ended.StartedAt
		}
	}
}

func (b *Reuse) foreseeHeld(f *Forecast, st *machine.Step, behind map[string]Forecast) (holder Forecast) {
	for _, id := range st.Spec.Needs {
		if id = strings.TrimSuffix(st.Path, st.Spec.ID) + id; behind[id].Action == "rerun" || holder.Action == "" {
			holder = behind[id]
		}
	}
	switch own := b.reason(st); {
	case b.mayBeSkipped(st):
		f.Action, f.Why = "depends", "it was skipped last time, and may be again"
		if st.Spec.If != "" {
			f.Why = "it runs only if this holds: " + strings.Join(strings.Fields(string(st.Spec.If)), " ")
		}
	case own != "" && st.Spec.Unit != nil:
		f.Why = own
		return *f
	case holder.Action != "rerun" && st.Spec.Block != nil && b.foreseeInside(f, st):
		return *f
	case holder.Action == "rerun":
		f.Why = "it comes after " + holder.StepID + ", which runs again"
	default:
		f.Action, f.Why = "depends", "it is reused if "+holder.StepID+" passes as it is"
	}
	return holder
}

// mayBeSkipped reports whether a step that is held up was skipped last time, or is
// one for a failure or a stop.
func (b *Reuse) mayBeSkipped(st *machine.Step) bool {
	if old := b.last[st.Key()]; old != nil && old.Called == "" && old.Status != machine.Pending {
		return old.Status == machine.Skipped
	}
	condition, err := expr.Parse(string(st.Spec.If))
	return err == nil && !condition.Calls("always") && (condition.Calls("failure") || condition.Calls("cancelled"))
}

// foreseeInside fills in f, and reports true, if a step inside a block that is held up cannot be reused.
func (b *Reuse) foreseeInside(f *Forecast, st *machine.Step) bool {
	old := b.last[st.Key()]
	if f.Why = b.reason(st); f.Why != "" || old == nil {
		return f.Why != ""
	}
	// A step that has changed does so in every round and item, so the whole cost stands.
	inner := ir.Plan{Jobs: []ir.Job{{Steps: st.Spec.Block.Steps}}}
	for place, step := range inner.Places() {
		if why := b.why[st.Place()+"/"+place]; why != "" && step.Block == nil {
			f.Why = place + ", inside it, runs again: " + why
			return true
		}
	}
	var usage ir.Usage
	var duration int64
	for again := range stepsInside(old) {
		if why := b.reason(again); why != "" && again.Spec.Block == nil && again.Status != machine.Skipped && again.Called == "" {
			f.Why = cmp.Or(f.Why, again.Path+", inside it, runs again: "+why)
			usage, duration = usage.Add(b.was.Cost(again)), duration+took(again)
		}
	}
	if f.Why != "" {
		f.LastUsage, f.LastDurationMs = usage, duration
	}
	return f.Why != ""
}

// stepsInside yields the steps of a block, at any depth.
func stepsInside(st *machine.Step) iter.Seq[*machine.Step] {
	return func(yield func(*machine.Step) bool) {
		for pending := []*machine.Step{st}; len(pending) > 0; pending = pending[1:] {
			if pending[0] != st && !yield(pending[0]) {
				return
			}
			for _, u := range pending[0].Units {
				if u.Frame != nil {
					pending = append(pending, u.Frame.Steps...)
				}
			}
		}
	}
}

// took is how long a step took in milliseconds, or zero if it has not ended.
func took(st *machine.Step) int64 {
	if st.Status == machine.Pending {
		return 0
	}
	return st.FinishedAt - st.StartedAt
}
