package audit

import (
	"slices"

	"akm/engine/internal/machine"
)

// askAgain drops each answer that would let work start which the person has not
// seen: that of an approval with any step after it that the fork does not reuse.
func (b *Reuse) askAgain(blobs machine.Blobs) error {
	var dropped []string
	for b.hasAnswerBesides(dropped) {
		s, err := b.simulate(blobs)
		if err != nil {
			return err
		}
		before := len(dropped)
		// runs has, for each step, one after it that is not reused. A plan lists
		// each step after those that it needs.
		runs := map[string]string{}
		for _, st := range slices.Backward(s.Steps) {
			id := st.Spec.ID
			if reusable := b.Parent.Steps[id]; reusable != nil && reusable.Answer != nil && runs[id] != "" && !slices.Contains(dropped, id) {
				dropped, b.why[id] = append(dropped, id), runs[id]+" runs after it, so it is asked again"
				// The new answer may differ, and so make more steps run in the next pass.
				reusable.Answer = &machine.ApprovalAnswered{Step: id, Approved: true}
			}
			if st.Status != machine.Completed && st.Status != machine.Skipped {
				runs[id] = id
			}
			for _, need := range st.Spec.Needs {
				if runs[id] != "" {
					runs[need] = runs[id]
				}
			}
		}
		if len(dropped) == before {
			break
		}
	}
	for _, id := range dropped {
		delete(b.Parent.Steps, id)
	}
	return nil
}

func (b *Reuse) hasAnswerBesides(dropped []string) bool {
	for id, reusable := range b.Parent.Steps {
		if reusable.Answer != nil && !slices.Contains(dropped, id) {
			return true
		}
	}
	return false
}
