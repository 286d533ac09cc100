package view

import (
	"context"

	"akm/engine/internal/history"
	"akm/ir"
)

// Item is a unit of a map or a round of a loop, with what it works on. If it is a
// block, the paths of its steps begin with its ID and a slash.
type Item struct {
	Unit
	// Index counts from 0. It is negative for a judge.
	Index int
	Value ir.JSON
	// LastAttempt is the number of its latest attempt, or zero if it was reused.
	LastAttempt int
	// Steps are those of a block.
	Steps []Step
}

// ItemQuery selects a page of a map's items.
type ItemQuery struct {
	// State, if set, leaves out the units that are in another.
	State         string
	Offset, Limit int
}

// Items returns a page of a step's units that have been scheduled, in the order
// in which they began, and how many of them all have each state.
func (r *Report) Items(ctx context.Context, step string, query ItemQuery) (items []Item, counts map[string]int, err error) {
	st, err := r.find(step)
	if err != nil {
		return nil, nil, err
	}
	counts, g := map[string]int{}, r.standing()
	blobs, matched := history.ReadOnly(ctx, r.Source), 0
	units := r.State.Units
	if st.Spec.Block != nil {
		units = st.Units
	}
	for _, u := range units {
		if u.Step != st {
			continue
		}
		status, activity := g.unitState(u)
		state := Unit{Status: status, Activity: activity}.State()
		if counts[state]++; query.State != "" && state != query.State {
			continue
		}
		if matched++; matched <= query.Offset || len(items) == query.Limit {
			continue
		}
		item := Item{Unit: g.unit(u), Index: u.Index}
		if item.Value, err = u.Item(blobs); err != nil {
			return nil, nil, err
		}
		if u.Attempts != nil {
			item.LastAttempt = u.Last().Number
		}
		if u.Frame != nil {
			item.Steps = g.steps(u.Frame.Steps)
		}
		items = append(items, item)
	}
	return items, counts, nil
}
