package machine

import "slices"

// ReusableChange is part of what a step did to the files in a fork's parent.
type ReusableChange struct {
	Change
	// Unit is the key of the unit that it belongs to, or empty if to the whole step.
	Unit string `json:"unit,omitempty"`
}

// editIndex has a run's edits by the step that a fork would take them with.
type editIndex map[*Step][]*Edit

// indexEdits files each edit under its step. One made in a step that its gate has
// repeated stands on the earlier loops' edits, so all of those go to that step.
func (s *State) indexEdits() editIndex {
	index := editIndex{}
	for _, c := range s.Checkouts {
		for _, edit := range c.Edits {
			st := edit.Step
			if repeated := st.outermostRepeated(); repeated != nil && !c.InPlace {
				st = repeated
			}
			if st.Frame.checkout == c && !edit.Step.handling() {
				index[st] = append(index[st], edit)
			}
		}
	}
	return index
}

func (st *Step) outermostRepeated() (repeated *Step) {
	for at := range st.outward() {
		if at.Loop > 1 && at.Spec.Gate != nil || at.Loop > 1 && at.inner != nil {
			repeated = at
		}
	}
	return repeated
}

// addFiles adds what the step did to the files, and reports false if that is not known.
func (s *State) addFiles(reusable *Reusable, st *Step, index editIndex) bool {
	repeated := st.outermostRepeated()
	for _, edit := range index[st] {
		change := ReusableChange{edit.Change, edit.Unit}
		switch {
		case repeated == st && !st.Frame.checkout.InPlace:
			change.Unit = ""
		case st.Spec.Isolated() && st.inner != nil:
			continue // The steps inside it have the same changes.
		}
		reusable.Changes = append(reusable.Changes, change)
	}
	if !st.Spec.Isolated() || st.inner != nil || repeated != nil && s.Workspace != nil {
		return !st.unrecorded
	}
	for _, u := range st.Units {
		if c := u.checkout; c != nil && !c.Merged && c.Latest != "" && u.Status == Completed {
			if reusable.Tips == nil {
				reusable.Tips = map[string]Change{}
			}
			reusable.Tips[u.Key()] = Change{c.Origin, c.Latest}
		}
	}
	return !st.unrecorded
}

// takeFiles gives a unit that a fork reuses what it did to the files, where no job has to bring that in.
func (s *State) takeFiles(u *Unit, reusable *Reusable) {
	st := u.Step
	if tip, isolated := reusable.Tips[u.Key()]; isolated {
		u.checkout = s.checkoutOf(u)
		u.checkout.Origin, u.checkout.Latest = tip.From, tip.To
	}
	for i := 0; st.Frame.checkout.InPlace && i < len(reusable.Changes); i++ {
		if change := reusable.Changes[i]; change.Unit == u.Key() {
			st.Frame.checkout.Edits = append(st.Frame.checkout.Edits, &Edit{Change: change.Change, Step: st, Unit: change.Unit})
		}
	}
}

// Entangled returns groups of steps whose changes to a checkout cannot be told
// apart, so that a fork reuses all of a group in full, or none of it. They are those
// that worked there at the same time, and those inside a step that was repeated.
func (s *State) Entangled() (groups [][]*Step) {
	inside := map[*Step][]*Step{}
	for st := range s.All() {
		if repeated := st.outermostRepeated(); repeated != nil && st.Start != nil {
			inside[repeated] = append(inside[repeated], st)
		}
	}
	for _, c := range s.Checkouts {
		for i := 0; !c.InPlace && i < len(c.Edits); i++ {
			edit := c.Edits[i]
			if repeated := edit.Step.outermostRepeated(); inside[repeated] != nil && (repeated.inner != nil || repeated.Frame.checkout == c) {
				groups = append(groups, inside[repeated])
				delete(inside, repeated)
			}
			if a := edit.Attempt; a != nil && len(a.beside) > 0 {
				groups = append(groups, slices.Compact(append([]*Step{edit.Step}, a.beside...)))
			}
		}
	}
	return groups
}

// Ran reports whether a unit of the step, or of one inside it, was dispatched.
func (st *Step) Ran() bool { return st.ran }
