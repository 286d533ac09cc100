package machine

import (
	"slices"

	"akm/ir"
)

// Parent is what a fork takes from the run it was forked from. With the blobs
// that it names, it is the fork's own, so the parent may be pruned.
type Parent struct {
	Run string `json:"run"`
	// Steps has only those whose request and params are unchanged.
	Steps map[string]*Legacy `json:"steps,omitempty"`
}

// Legacy is what one step achieved in the parent.
type Legacy struct {
	// Given is the fingerprint of the step's inputs.
	Given string `json:"given"`
	// Units holds results by unit id, without a loop suffix.
	Units map[string]Value `json:"units,omitempty"`
	// Passed is the artifact that the step's judge accepted, if that is unchanged.
	Passed Value             `json:"passed,omitzero"`
	Answer *ApprovalAnswered `json:"answer,omitempty"`
	// Usage is what it cost, in whichever run paid for it.
	Usage ir.Usage `json:"usage,omitzero"`
}

// Bequeath returns what a fork could take from the step, or nil. Failures and
// rejected work are no results.
func (s *State) Bequeath(st *Step) *Legacy {
	var rejected []int
	if st.Start == nil {
		return nil
	} else if st.Status != Pending && st.Result.Restart {
		if rejected = st.Result.Redo; rejected == nil {
			return nil
		}
	}
	legacy := &Legacy{Given: st.Start.fingerprint(), Units: map[string]Value{}, Usage: s.Cost(st)}
	for _, u := range st.Units {
		if _, redo := slices.BinarySearch(rejected, u.Index); u.Status == Completed && !redo {
			legacy.Units[u.Key()] = u.Output()
		}
	}
	if st.Status == Completed {
		legacy.Answer = st.Answer
		if st.Spec.Gate != nil {
			legacy.Passed = st.Result.Output
		}
	}
	return legacy
}

// Cost is what the step cost here, or else in the run that it was reused from.
func (s *State) Cost(st *Step) ir.Usage {
	if legacy := s.Legacy(st); legacy != nil && !st.ran {
		return legacy.Usage.Add(st.Usage)
	}
	return st.Usage
}

func (e *StepStarted) fingerprint() string {
	return ir.Hash([]byte(e.Inputs.Blob + string(e.Inputs.JSON) + e.TaskInputs.Blob + string(e.TaskInputs.JSON)))
}

// Legacy returns what a step that has started may reuse, or nil. It may reuse
// nothing if its inputs differ, or if a step before it ran again, since that
// one may have changed more than its output.
func (s *State) Legacy(st *Step) *Legacy {
	if s.Parent == nil || st.Start == nil || st.afterRerun || st.Loop != 1 {
		return nil
	}
	if st.given == "" {
		st.given = st.Start.fingerprint()
	}
	if legacy := s.Parent.Steps[st.Spec.ID]; legacy != nil && legacy.Given == st.given {
		return legacy
	}
	return nil
}

// Uninherited returns the keys of a started step's units that the parent has no result for.
func (s *State) Uninherited(st *Step, blobs Blobs) (map[string]bool, error) {
	legacy, keys := s.Legacy(st), map[string]bool{}
	for i := range st.Start.Units {
		_, key, err := st.item(i, blobs)
		if err != nil {
			return nil, err
		}
		if legacy == nil || legacy.Units[key].IsZero() {
			keys[key] = true
		}
	}
	return keys, nil
}

// inherit completes the step's next unit from the parent, and reports whether it could.
func (d *decider) inherit(st *Step) bool {
	legacy := d.Legacy(st)
	if legacy == nil || !st.hasRoom() {
		return false
	}
	_, id, err := st.item(len(st.Units), d.blobs)
	d.note(err)
	if legacy.Units[id].IsZero() {
		return false
	}
	d.emit(Event{UnitReused: &UnitReused{Step: st.Spec.ID, Index: len(st.Units), Unit: id}})
	return true
}

func (d *decider) passedBefore(st *Step, artifact Value) bool {
	legacy := d.Legacy(st)
	return legacy != nil && !st.ran && legacy.Passed.Equal(artifact)
}

func (s *State) reuse(st *Step, e *UnitReused) bool {
	legacy := s.Legacy(st)
	if legacy == nil || legacy.Units[e.Unit].IsZero() || !st.underway() || e.Index != len(st.Units) || e.Index >= st.Start.Units {
		return false
	}
	u := &Unit{ID: e.Unit, Step: st, Index: e.Index, Status: Completed, Reused: legacy.Units[e.Unit]}
	st.Units, s.Units = append(st.Units, u), append(s.Units, u)
	st.Done++
	return true
}
