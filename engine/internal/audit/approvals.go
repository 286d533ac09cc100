package audit

import (
	"cmp"
	"slices"

	"akm/engine/internal/machine"
	"akm/ir"
)

// askAgain drops each answer and each signal that would let work start which its
// sender has not seen: one with any step after it that the fork does not reuse.
func (b *Reuse) askAgain(blobs machine.Blobs) error {
	dropped := map[string]*machine.Step{}
	for found := len(b.answered) > 0; found; {
		s, err := b.simulate(blobs)
		if err != nil {
			return err
		}
		found = false
		followers(s.Steps, "", func(st *machine.Step, runs string) {
			if key := st.Key(); b.answered[key] && dropped[key] == nil && runs != "" {
				found, dropped[key], b.why[key] = true, st, runs+" runs after it, so it is asked again"
				// The new answer may differ, and so make more steps run in the next pass.
				b.Parent.Steps[key].Answer = &machine.ApprovalAnswered{Step: st.Path, Approved: true}
				if st.Spec.Kind() == ir.WaitStep {
					delete(b.Parent.Steps, key)
				}
			}
		})
	}
	for key, st := range dropped {
		if st.Spec.Gate != nil {
			b.Parent.Steps[key].Answer = nil
		} else {
			delete(b.Parent.Steps, key)
		}
	}
	return nil
}

// followers visits each step of a list, and of the lists inside it, with a step
// after it that is not done, or "". After is such a step for the whole list.
func followers(steps []*machine.Step, after string, visit func(st *machine.Step, runs string)) {
	runs := map[string]string{}
	// A list has each step after those that it needs.
	for _, st := range slices.Backward(steps) {
		next := cmp.Or(runs[st.Spec.ID], after)
		visit(st, next)
		done := st.Status == machine.Completed || st.Status == machine.Skipped
		for i, u := range st.Units {
			// Later rounds come after a round, and other items after no item.
			if u.Frame != nil && st.Spec.Kind() == ir.LoopStep && !done && (i < len(st.Units)-1 || u.Status == machine.Completed) {
				followers(u.Frame.Steps, st.Path, visit)
			} else if u.Frame != nil {
				followers(u.Frame.Steps, next, visit)
			}
		}
		if !done {
			next = st.Path
		}
		for _, need := range st.Spec.Needs {
			runs[need] = cmp.Or(next, runs[need])
		}
	}
}
