package machine

import "slices"

// faulted returns the items of a map that a rejection is limited to, sorted, or
// nil if all of them must run again.
func (d *decider) faulted(st *Step, named []int) []int {
	listed := st.Spec.Map != nil && !st.Spec.Map.Vote
	if !listed || !d.Rules.redoesOnlyNamedItems() || slices.ContainsFunc(named, func(i int) bool { return i < 0 || i >= len(st.Units) }) {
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
