package workflow

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Steps yields every step of the file, each before those inside it.
func (w *Workflow) Steps() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, job := range w.Jobs {
			if !yieldSteps(job.Steps, yield) {
				return
			}
		}
	}
}

func yieldSteps(steps []*Step, yield func(*Step) bool) bool {
	return !slices.ContainsFunc(steps, func(s *Step) bool { return !yield(s) || s.Block != nil && !yieldSteps(s.Block.Steps, yield) })
}

// outward yields the step, unless it is nil, and then each step around it.
func (s *Step) outward() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for at := s; at != nil && yield(at); {
			at = at.parent
		}
	}
}

// depth counts the step and those around it.
func (s *Step) depth() (n int) {
	for range s.outward() {
		n++
	}
	return n
}

// holds reports whether other is the step, or is inside it.
func (s *Step) holds(other *Step) bool {
	for at := range other.outward() {
		if at == s {
			return true
		}
	}
	return false
}

// meet returns the two steps of one list that hold a and b, of which neither may hold the other.
func meet(a, b *Step) (*Step, *Step) {
	for x := range a.outward() {
		for y := range b.outward() {
			if x.parent == y.parent {
				return x, y
			}
		}
	}
	return nil, nil // Outermost steps have the same parent, which is nil.
}

// hiddenBy returns the outermost map that has the step inside it and not the
// list of within, or nil. From outside, no one instance of such a step stands for it.
func (s *Step) hiddenBy(within *Step) (outermost *Step) {
	for at := range s.parent.outward() {
		if at.Map != nil && !at.holds(within) {
			outermost = at
		}
	}
	return outermost
}

func (r *reader) visible(at Position, target, within *Step) bool {
	owner := target.hiddenBy(within)
	if owner != nil {
		r.fault(at, "hidden-step", fmt.Sprintf("step %q runs once for each item of %q, and cannot be read from outside that map", target.ID, owner.ID),
			fmt.Sprintf(`Read the output of %q, which lists the "result" of each item.`, owner.ID))
	}
	return owner == nil
}

// read checks that an expression can see a step, and has its own step wait for it.
func (r *reader) read(e expression, target *Step) {
	switch s := e.step; {
	case target != s && target.holds(s):
		r.fault(e.Position, "forward-reference", fmt.Sprintf("step %q is around this one, and has no result yet", target.ID), "Refer to an earlier step inside it.")
	case target == s:
		r.forward(e, target)
	case !r.visible(e.Position, target, e.within()), s == nil, e.role == asOutcome && s.holds(target):
	case s.holds(target):
		r.forward(e, target)
	default:
		from, to := meet(s, target)
		if !to.before(from) {
			r.forward(e, target)
			return
		}
		r.wait(from, to, e.Position, "reads")
		// Any other expression gives a value for a skipped step too.
		path, plain := e.IsPath()
		if plain && (e.role == asData || e.role == asBinding) && (len(path) == 2 || strings.EqualFold(path[2].Key, "output")) {
			s.SkipWith = append(s.SkipWith, target.ID)
		}
	}
}

func (r *reader) forward(e expression, target *Step) {
	remedy := "Refer to an earlier step, or reorder the steps."
	if loop := e.nearest(func(s *Step) bool { return s.Loop != nil }); loop != nil && loop != target && loop.holds(target) {
		remedy = fmt.Sprintf("Write loop.previous.%s for the round before, or reorder the steps.", target.ID)
	}
	r.fault(e.Position, "forward-reference", fmt.Sprintf("step %q does not come before this one", target.ID), remedy)
}

// need has a step wait for one that its `needs` names.
func (r *reader) need(s *Step, name Word) {
	switch target := r.find(name); {
	case target == nil:
	case target == s:
		r.wait(s, s, name.Position, "needs")
	case target.holds(s) || s.holds(target):
		r.fault(name.Position, "dependency-cycle", fmt.Sprintf("step %q cannot wait for %q, since one is inside the other", s.ID, target.ID), `Remove it from "needs".`)
	default:
		from, to := meet(s, target)
		r.wait(from, to, name.Position, "needs")
		if owner := target.hiddenBy(s.parent); owner != nil {
			target = owner
		}
		s.SkipWith = append(s.SkipWith, target.ID)
	}
}

// wait adds an edge between two steps of one list, unless the second has no id of its own.
func (r *reader) wait(from, to *Step, at Position, verb string) {
	if i, known := r.steps[to.ID]; known && r.listed[i] == to {
		from.after = append(from.after, edge{Word{to.ID, at}, verb})
	}
}

// chain orders the steps of a list that have no `needs`: each follows the one
// before it, and a handler follows all that are before it.
func (r *reader) chain(steps []*Step) {
	// The steps before this index come before a handler that is already linked.
	covered := 0
	for i, s := range steps {
		if !s.chained || i == 0 {
			continue
		}
		first := i - 1
		if s.handler {
			first, covered = covered, i
		}
		for _, earlier := range steps[first:i] {
			r.wait(s, earlier, s.Position, "follows")
		}
	}
}
