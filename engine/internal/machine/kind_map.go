package machine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"akm/ir"
)

// mapKind runs a unit, or a block, for each item of a list.
type mapKind struct{}

// itemList is a map's list, decoded once.
type itemList struct {
	items []ir.JSON
	// ids are the ends of the units' ids, without a loop suffix.
	ids []string
}

func (mapKind) begin(d *decider, st *Step) {
	d.start(st, func(start *StepStarted) error {
		list, err := d.listOf(st)
		if err != nil {
			return err
		}
		items, err := splitItems(list)
		if err != nil {
			return fmt.Errorf("cannot map over %s: %w", st.Spec.Map.Over, err)
		}
		// A call that would fail for one item fails before any item is paid for.
		for i, item := range items {
			if _, err := d.callParams(st, item); err != nil {
				return fmt.Errorf("item %d: %w", i, err)
			}
		}
		start.Units, start.Items = len(items), d.value(list)
		return nil
	})
}

// listOf returns what a step maps over.
func (d *decider) listOf(st *Step) (ir.JSON, error) {
	if st.IsMatrix() {
		return d.beforeJob(st.inJob).legs()
	}
	return d.scopeOf(st).whole(st.Spec.Map.Over)
}

func splitItems(list ir.JSON) (items []ir.JSON, err error) {
	if json.Unmarshal(list, &items) != nil || items == nil {
		return nil, errors.New("it is not an array; give the step that makes it an output schema, so that its text is parsed")
	}
	if len(items) > ir.MaxMapItems {
		return nil, fmt.Errorf("it has %d items, and the limit is %d", len(items), ir.MaxMapItems)
	}
	for i, item := range items {
		if string(item) == "null" {
			return nil, fmt.Errorf("item %d is null", i)
		}
	}
	return items, nil
}

func (mapKind) width(st *Step) int { return cmp.Or(st.computed().Width, st.Spec.Map.Concurrency) }

func (mapKind) unit(st *Step, index int, blobs Blobs) (item ir.JSON, id string, err error) {
	if st.list == nil {
		if st.list, err = decodeItems(st.Start, blobs); err != nil {
			return nil, "", fmt.Errorf("reading the items of step %s: %w", st.Path, err)
		}
	}
	return st.list.items[index], st.list.ids[index], nil
}

func decodeItems(start *StepStarted, blobs Blobs) (*itemList, error) {
	data, err := start.Items.Load(blobs)
	if err != nil {
		return nil, err
	}
	var list itemList
	if err := json.Unmarshal(data, &list.items); err != nil {
		return nil, err
	}
	if len(list.items) != start.Units {
		return nil, errors.New("their number is not the one recorded")
	}
	seen := make(map[string]int, len(list.items))
	for _, item := range list.items {
		id := ".unit:" + ir.Hash(item)
		if seen[id]++; seen[id] > 1 {
			id = fmt.Sprintf("%s#%d", id, seen[id])
		}
		list.ids = append(list.ids, id)
	}
	return &list, nil
}

func (mapKind) label(index int) string { return fmt.Sprint("item ", index) }

func (mapKind) pathPart(index int) string { return fmt.Sprintf("[%d]", index) }

func (mapKind) result(d *decider, st *Step) StepFinished {
	if st.Spec.Map.Vote {
		winner, err := d.vote(st.Units)
		if err == nil {
			return completed(winner)
		}
		result := failure(ReasonNoMajority, err)
		result.Restart = true
		return result
	}
	results := make([]Value, len(st.Units))
	for i, u := range st.Units {
		results[i] = u.Output()
	}
	artifact := d.container("[]", results, nil)
	artifact.Altered = itemAlterations(st.Units)
	return completed(artifact)
}

func (mapKind) opening(_ *Step, start *StepStarted) string {
	if start.Units == 1 {
		return "started on 1 item"
	}
	return fmt.Sprintf("started on %d items", start.Units)
}

func (mapKind) summary(st *Step) string {
	if st.Status == Pending && len(st.fatal) > 0 {
		return fmt.Sprintf("%d of %d items done, and %d failed", st.Done, st.Start.Units, len(st.fatal))
	} else if st.Status == Pending {
		return fmt.Sprintf("%d of %d items done", st.Done, st.Start.Units)
	}
	text := fmt.Sprintf("%d of %d items succeeded", st.Start.Units-st.FailedUnits(), st.Start.Units)
	if st.Reused > 0 {
		text += fmt.Sprintf(", %d of them reused", st.Reused)
	}
	return text
}

// Itemized reports whether the step's artifact is the list of its units' results.
func (st *Step) Itemized() bool { return st.Spec.Kind() == ir.MapStep && !st.Spec.Map.Vote }

// finishesAll reports whether the step goes on with its other units after one has failed.
func (st *Step) finishesAll() bool {
	return st.Spec.Kind() == ir.MapStep && (st.Spec.Map.FinishAll || st.computed().FinishAll)
}

// faulted returns the items of a map that a rejection is limited to, sorted, or
// nil if all of them must run again.
func (d *decider) faulted(st *Step, named []int) []int {
	if !st.Itemized() || !d.Rules.redoesOnlyNamedItems() || slices.ContainsFunc(named, func(i int) bool { return i < 0 || i >= len(st.Units) }) {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(named)))
}

// carryOver takes into the current loop the units of the loop before that stand,
// up to the next one that runs again.
func (st *Step) carryOver() {
	for next := len(st.Units); next < len(st.earlier); next++ {
		if _, redo := slices.BinarySearch(st.Start.Redo, next); redo {
			return
		}
		st.Units = append(st.Units, st.earlier[next])
		st.Done++
	}
}
