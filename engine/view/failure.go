package view

import (
	"context"
	"slices"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/ir"
)

// Failure is one thing that keeps a run from completing: a step, or one item of a map.
type Failure struct {
	Step Step
	// Label, Item and Attempt are set for an item, as in Attempt.
	Label   string
	Item    ir.JSON
	Attempt int
	Reason  ir.Reason
	Detail  string
}

// Failures returns the first few in the plan's order, and the count of them all.
// If step is set, they are of that step and those inside it.
func (r *Report) Failures(ctx context.Context, step string, limit int) (failures []Failure, total int, err error) {
	g, faults, of := r.standing(), r.faults(), r.State.Step(step)
	blobs := history.ReadOnly(ctx, r.Source)
	for st := range r.State.Unsettled() {
		if of != nil && !st.Within(of) {
			continue
		}
		items := slices.DeleteFunc(slices.Clone(st.Fatal()), func(u *machine.Unit) bool { return u.Label() == "" })
		slices.SortFunc(items, func(a, b *machine.Unit) int { return a.Index - b.Index })
		for _, u := range items {
			if total++; total > limit {
				continue
			}
			f := Failure{Step: g.step(st), Label: u.Label(), Attempt: u.Last().Number, Reason: u.Reason, Detail: u.Diagnostic()}
			if f.Item, err = u.Item(blobs); err != nil {
				return nil, 0, err
			}
			failures = append(failures, f)
		}
		if len(items) > 0 || !faults[st] {
			continue
		}
		if total++; total <= limit {
			failures = append(failures, Failure{Step: g.step(st), Reason: st.Result.Reason, Detail: st.Result.Detail})
		}
	}
	return failures, total, nil
}
