package machine

import "slices"

// agenda files each step under what it needs next, so that a decision never
// scans the plan. It is a function of the steps' states alone.
type agenda struct {
	// ready steps can start, and due steps await a decision on their units' results.
	ready, due stepSet
	// schedulable steps have a unit to schedule, now or after a wait.
	schedulable stepSet
	// working steps have started and not finished, and have units that are not blocks.
	working stepSet
	// waiting steps wait for a person, a signal or a time.
	waiting stepSet
	// behind has the steps of jobs that may come after a failure. See passOver, which drops those that do not.
	behind stepSet
}

// file must follow every change to st.
func (s *State) file(st *Step) {
	s.readmit(st)
	a, underway := &s.agenda, st.underway()
	ready := st.Status == Pending && st.Start == nil && (st.unmet == 0 || st.Called != "") && !st.dropped
	a.ready.put(st, ready)
	a.due.put(st, underway && st.due())
	a.schedulable.put(st, underway && !st.halted && st.filesJob == nil && st.faultyJob == nil && (len(st.deferred) > 0 || st.hasRoom()))
	a.working.put(st, underway && st.Spec.Unit != nil)
	a.waiting.put(st, st.Waiting())
	if st.Frame.troubled && st.inJob != nil && st.Status == Pending && st.unmet > 0 {
		a.behind.put(st, true)
	}
	if open := ready || underway || st.Called == OnStop; open != st.open {
		if st.open = open; open {
			st.Frame.open++
		} else {
			st.Frame.open--
		}
		s.fileFrame(st.Frame)
	}
}

// fileFrame has a frame's unit await a verdict while nothing can happen in the frame.
func (s *State) fileFrame(f *Frame) {
	u := f.Unit
	if u == nil || u.Status != Running {
		return
	}
	switch i := slices.Index(u.Step.ended, u); {
	case f.open == 0 && i < 0:
		u.Step.ended = append(u.Step.ended, u)
	case f.open > 0 && i >= 0:
		u.Step.ended = slices.Delete(u.Step.ended, i, i+1)
	default:
		return
	}
	s.file(u.Step)
}

func (st *Step) due() bool {
	switch {
	case st.Waiting(), st.filesJob != nil:
		return false
	case st.faultyJob != nil:
		return true
	case len(st.ended) > 0:
		return true
	case len(st.fatal) > 0:
		// Work in flight is paid for, so it may finish.
		return st.inFlight == 0 && (st.halted || st.Done+len(st.fatal) == st.Total)
	case st.Judge != nil:
		return st.Judge.Status == Completed || st.Judge.Status == Failed
	default:
		return st.Done == st.Total
	}
}

// hasRoom reports whether a new unit may begin.
func (st *Step) hasRoom() bool {
	return len(st.Units) < st.Total && st.unfinished() < st.kind.width(st)
}

// unfinished counts the units that take up the step's width. A unit that waits out
// a back-off, a rate limit or an approval keeps its place, so a map does not rush past it.
func (st *Step) unfinished() int { return len(st.Units) - st.Done - len(st.fatal) - len(st.reopened) }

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
