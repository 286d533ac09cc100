package machine

import "slices"

// agenda files each step under what it needs next, so that a decision never
// scans the plan. It is a function of the steps' states alone.
type agenda struct {
	// ready steps can start, and due steps await a decision on their units' results.
	ready, due stepSet
	// schedulable steps have a unit to schedule, now or after a wait.
	schedulable stepSet
	// working steps have units, and have started but not finished.
	working stepSet
}

// file must follow every change to st.
func (s *State) file(st *Step) {
	a := &s.agenda
	a.ready.put(st, st.Status == Pending && st.Start == nil && st.unmet == 0)
	a.due.put(st, st.underway() && st.due())
	a.schedulable.put(st, st.underway() && len(st.fatal) == 0 && (len(st.deferred) > 0 || st.hasRoom()))
	a.working.put(st, st.underway() && st.kind.width(st) > 0)
}

func (st *Step) due() bool {
	switch {
	case st.Asking():
		return false
	case len(st.ended) > 0:
		return true
	case len(st.fatal) > 0:
		// Work in flight is paid for, so it may finish.
		return st.inFlight == 0
	case st.Judge != nil:
		return st.Judge.Status == Completed
	default:
		return st.Done == st.Start.Units
	}
}

// hasRoom reports whether a new unit may begin. A unit that waits out a
// back-off or a rate limit keeps its place, so a map does not rush past it.
func (st *Step) hasRoom() bool {
	return len(st.Units) < st.Start.Units && len(st.Units)-st.Done < st.kind.width(st)
}

// stepSet is a set of steps, in the order in which they were made.
type stepSet []*Step

func (s *stepSet) put(st *Step, member bool) {
	switch i, found := slices.BinarySearchFunc(*s, st, func(a, b *Step) int { return a.index - b.index }); {
	case member && !found:
		*s = slices.Insert(*s, i, st)
	case !member && found && i == 0 && len(*s) > 1:
		*s = (*s)[1:]
	case !member && found:
		*s = slices.Delete(*s, i, i+1)
	}
}
