package machine

import (
	"slices"
	"strings"

	"akm/ir"
)

// earlierWork has digests of the units whose work comes before a step, and before those
// that need it. They are equal in two runs if the same units did, whatever was skipped
// or only waited in between. It caches, and is no part of the state.
type earlierWork struct{ before, after *string }

// workBefore is for a step whose needs are done.
func (st *Step) workBefore() string {
	if st.work.before != nil {
		return *st.work.before
	}
	var digests []string
	for _, id := range st.Spec.Needs {
		need, _ := st.Frame.own(id)
		digests = append(digests, need.workThrough())
	}
	switch u := st.Frame.Unit; {
	case u == nil || len(digests) > 0:
	case u.Index > 0 && u.Step.Spec.Kind() == ir.LoopStep:
		digests = u.Step.Units[u.Index-1].Frame.lastWork()
	default:
		digests = []string{u.Step.workBefore()}
	}
	st.work.before = new(combined(digests))
	return *st.work.before
}

// workThrough adds the step's own work to workBefore.
func (st *Step) workThrough() string {
	if st.work.after != nil {
		return *st.work.after
	}
	var digests []string
	for _, u := range st.Units {
		if u.Frame == nil {
			digests = append(digests, ir.Hash([]byte(st.workBefore()+u.Key())))
		} else {
			digests = append(digests, u.Frame.lastWork()...)
		}
	}
	if digests == nil {
		digests = []string{st.workBefore()}
	}
	st.work.after = new(combined(digests))
	return *st.work.after
}

// lastWork returns the digests through the steps of a frame that no other needs.
func (f *Frame) lastWork() (digests []string) {
	for _, st := range f.Steps {
		if len(st.dependents) == 0 {
			digests = append(digests, st.workThrough())
		}
	}
	return digests
}

// combined is the digest of a set of digests, of which the empty one stands for no work.
func combined(digests []string) string {
	slices.Sort(digests)
	digests = slices.DeleteFunc(slices.Compact(digests), func(digest string) bool { return digest == "" })
	if len(digests) > 1 {
		return ir.Hash([]byte(strings.Join(digests, "")))
	}
	return strings.Join(digests, "")
}
