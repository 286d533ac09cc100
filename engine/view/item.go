package view

import (
	"context"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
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
	// Status, if set, leaves out the others.
	Status        Status
	Offset, Limit int
}

// Items returns a page of a step's units that have been scheduled, in the order
// in which they began, and how many of them all have each status.
func (r *Report) Items(ctx context.Context, step string, query ItemQuery) (items []Item, counts map[Status]int, err error) {
	st, err := r.find(step)
	if err != nil {
		return nil, nil, err
	}
	counts = map[Status]int{}
	blobs, matched := history.ReadOnly(ctx, r.Source), 0
	units := r.State.Units
	if st.Spec.Block != nil {
		units = st.Units
	}
	for _, u := range units {
		if u.Step != st {
			continue
		}
		status := unitStatus(u)
		if counts[status]++; query.Status != "" && status != query.Status {
			continue
		}
		if matched++; matched <= query.Offset || len(items) == query.Limit {
			continue
		}
		item := Item{Unit: describeUnit(u), Index: u.Index}
		if item.Value, err = u.Item(blobs); err != nil {
			return nil, nil, err
		}
		if u.Attempts != nil {
			item.LastAttempt = u.Last().Number
		}
		if u.Frame != nil {
			item.Steps = r.steps(u.Frame.Steps)
		}
		items = append(items, item)
	}
	return items, counts, nil
}

// unitStatus never says blocked, since AKM has no blocked unit. The reason tells
// one from other failures.
func unitStatus(u *machine.Unit) Status {
	if u.Reason != "" {
		return Failed
	}
	return Status(u.Status)
}

// ItemOf returns the index of the item that attempt n works on, or -1 for a judge.
func (r *Report) ItemOf(n int) int { return r.State.Attempts[n-1].Unit.Index }
