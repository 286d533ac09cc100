package machine

import (
	"iter"
	"slices"
)

// Frame is one pass through a list of steps: the run's own list, a block, a
// round of a loop, or an item of a map. Its steps are made when it starts. Their
// paths begin with the id of its unit, as in "migrate[3]/repair#2/test".
type Frame struct {
	// Unit is the piece of work that the frame is. It is nil for the run's own.
	Unit  *Unit
	Steps []*Step
	// Start and Result are nil for the run's own, and Result also until it ends.
	Start  *BlockStarted
	Result *BlockFinished

	layout *layout
	// checkout is where its steps work, unless they are isolated.
	checkout *Checkout
	// open counts the steps that are ready or under way, and the handlers that
	// are yet to be reset. When it is zero, the frame's unit awaits a verdict.
	open int
	// ran marks a frame in which a unit was dispatched.
	ran bool
	// jobs has those of a GitHub-shaped workflow by their ids.
	jobs map[string]*job
	// troubled marks a frame in which a step of a job has ended and released nothing.
	troubled bool
	// params caches the decoded params. It is no part of the state.
	params members
}

// newFrame makes the steps of a frame.
func (s *State) newFrame(f *Frame, afterRerun bool) {
	prefix := ""
	if f.Unit != nil {
		prefix = f.Unit.ID + "/"
	}
	steps := make([]Step, len(f.layout.nodes))
	for i := range steps {
		n := &f.layout.nodes[i]
		steps[i] = Step{
			Path: prefix + n.spec.ID, Spec: n.spec, Job: n.job, Frame: f, Status: Pending,
			node: n, index: len(s.Instances), unmet: len(n.spec.Needs), afterRerun: afterRerun,
		}
		st := &steps[i]
		s.byPath[st.Path], s.Instances, f.Steps = st, append(s.Instances, st), append(f.Steps, st)
	}
	f.groupJobs()
	for _, st := range f.Steps {
		s.file(st)
	}
}

// Owner returns the step that has this one inside it, or nil.
func (st *Step) Owner() *Step {
	if st.Frame.Unit == nil {
		return nil
	}
	return st.Frame.Unit.Step
}

// outward yields the step, and then each step around it.
func (st *Step) outward() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for at := st; at != nil && yield(at); {
			at = at.Owner()
		}
	}
}

// Within reports whether the step is other, or is inside it.
func (st *Step) Within(other *Step) bool {
	for at := range st.outward() {
		if at == other {
			return true
		}
	}
	return false
}

// Place is the step's path without items, rounds and loops. See ir.Plan.Places.
func (st *Step) Place() string {
	if owner := st.Owner(); owner != nil {
		return owner.Place() + "/" + st.Spec.ID
	}
	return st.Spec.ID
}

// visible yields the frame and those around it, up to the first that is a call.
func (f *Frame) visible() iter.Seq[*Frame] {
	return func(yield func(*Frame) bool) {
		for at := f; yield(at) && at.Unit != nil && at.Unit.Step.Spec.Callee() == nil; {
			at = at.Unit.Step.Frame
		}
	}
}

// workflow returns the outermost visible frame: that of a call, or the run's own.
func (f *Frame) workflow() (outermost *Frame) {
	for at := range f.visible() {
		outermost = at
	}
	return outermost
}

// own finds a step of the frame, or of a block or loop in it, where an inner
// step stands for its latest round. For one that has not been made, it returns
// the step that would have made it, and exact is false.
func (f *Frame) own(id string) (st *Step, exact bool) {
	i, seen := f.layout.holder[id]
	if !seen {
		return nil, false
	}
	if st = f.Steps[i]; st.Spec.ID == id || len(st.Units) == 0 {
		return st, st.Spec.ID == id
	}
	return st.Units[len(st.Units)-1].Frame.own(id)
}

// find is own, for all the frames that this one can see.
func (f *Frame) find(id string) (st *Step, exact bool) {
	for at := range f.visible() {
		if st, exact = at.own(id); st != nil {
			break
		}
	}
	return st, exact
}

// first returns the first step with a status, called handlers aside, or nil.
func (f *Frame) first(status Status) *Step {
	if i := slices.IndexFunc(f.Steps, func(st *Step) bool { return st.Status == status && st.Called == "" }); i >= 0 {
		return f.Steps[i]
	}
	return nil
}

// fault returns the step that has failed or blocked the frame, or nil. A blocked
// handler comes first, so that no tolerated failure hides that it needs a person.
func (f *Frame) fault() *Step {
	if i := slices.IndexFunc(f.Steps, func(st *Step) bool { return st.Status == Blocked && st.Called != "" }); i >= 0 {
		return f.Steps[i]
	}
	if st := f.first(Failed); st != nil {
		return st
	}
	return f.first(Blocked)
}

// All yields every step of the run, each before those inside it. Of a step that
// its gate has repeated, it yields only the steps of the latest loop.
func (s *State) All() iter.Seq[*Step] {
	return func(yield func(*Step) bool) { s.root.walk(func(*Unit) bool { return true }, yield) }
}

// Unsettled is All, less the steps inside blocks that have a result.
func (s *State) Unsettled() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		s.root.walk(func(u *Unit) bool { return u.Status != Completed && !u.tolerated }, yield)
	}
}

func (f *Frame) walk(enter func(*Unit) bool, yield func(*Step) bool) bool {
	for _, st := range f.Steps {
		if !yield(st) {
			return false
		}
		for i := 0; st.inner != nil && i < len(st.Units); i++ {
			if u := st.Units[i]; enter(u) && !u.Frame.walk(enter, yield) {
				return false
			}
		}
	}
	return true
}
