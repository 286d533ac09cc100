package machine

import (
	"slices"
	"strings"

	"akm/ir"
)

// Parent is what a fork takes from the run it was forked from. With the blobs
// that it names, it is the fork's own, so the parent may be pruned.
type Parent struct {
	Run string `json:"run"`
	// Steps has only those whose request and params are unchanged.
	Steps map[string]*Reusable `json:"steps,omitempty"`
}

// Reusable is what one step achieved in the parent.
type Reusable struct {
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

// ReusableResults returns what a fork could take from the step, or nil. Failures and
// rejected work are no results.
func (s *State) ReusableResults(st *Step) *Reusable {
	var rejected []int
	if st.Start == nil {
		return nil
	} else if st.Status != Pending && st.Result.Restart {
		if rejected = st.Result.Redo; rejected == nil {
			return nil
		}
	}
	reusable := &Reusable{Given: st.Start.fingerprint(), Units: map[string]Value{}, Usage: s.Cost(st)}
	for _, u := range st.Units {
		if _, redo := slices.BinarySearch(rejected, u.Index); u.Status == Completed && !redo {
			reusable.Units[u.Key()] = u.Output()
		}
	}
	if st.Status == Completed {
		reusable.Answer = st.Answer
		if st.Spec.Gate != nil {
			reusable.Passed = st.Result.Output
		}
	}
	return reusable
}

// Cost is what the step cost here, or else in the run that it was reused from.
func (s *State) Cost(st *Step) ir.Usage {
	if reusable := s.ReusableBy(st); reusable != nil && !st.ran {
		return reusable.Usage.Add(st.Usage)
	}
	return st.Usage
}

func (e *StepStarted) fingerprint() string {
	return ir.Hash([]byte(e.Inputs.Blob + string(e.Inputs.JSON) + e.TaskInputs.Blob + string(e.TaskInputs.JSON)))
}

// ReusableBy returns what a step that has started may reuse, or nil. It may reuse
// nothing if its inputs differ, or if a step before it ran again, since that
// one may have changed more than its output.
func (s *State) ReusableBy(st *Step) *Reusable {
	if s.Parent == nil || st.Start == nil || st.afterRerun || st.Loop != 1 {
		return nil
	}
	if st.given == "" {
		st.given = st.Start.fingerprint()
	}
	if reusable := s.Parent.Steps[st.Path]; reusable != nil && reusable.Given == st.given {
		return reusable
	}
	return nil
}

// NotReusable returns the keys of a started step's units that the parent has no result for.
func (s *State) NotReusable(st *Step, blobs Blobs) (map[string]bool, error) {
	reusable, keys := s.ReusableBy(st), map[string]bool{}
	for i := range st.Start.Units {
		_, id, err := st.kind.unit(st, i, blobs)
		if err != nil {
			return nil, err
		}
		if key := st.Path + id; reusable == nil || reusable.Units[key].IsZero() {
			keys[key] = true
		}
	}
	return keys, nil
}

// reuse completes the step's next unit from the parent, and reports whether it could.
func (d *decider) reuse(st *Step) bool {
	reusable := d.ReusableBy(st)
	if reusable == nil || !st.hasRoom() {
		return false
	}
	_, id, err := st.kind.unit(st, len(st.Units), d.blobs)
	d.note(err)
	if reusable.Units[st.Path+id].IsZero() {
		return false
	}
	d.emit(&UnitReused{Step: st.Path, Index: len(st.Units), Unit: st.Path + id})
	return true
}

func (d *decider) passedBefore(st *Step, artifact Value) bool {
	reusable := d.ReusableBy(st)
	return reusable != nil && !st.ran && reusable.Passed.Equal(artifact)
}

// Key is the unit's id without a loop suffix.
func (u *Unit) Key() string {
	key, _, _ := strings.Cut(u.ID, "~l")
	return key
}

// UnitReused completes a unit with the result that it had in the fork's parent.
type UnitReused struct {
	Step  string `json:"step"`
	Index int    `json:"index"`
	Unit  string `json:"unit"`
}

func (e *UnitReused) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		reusable := s.ReusableBy(st)
		if reusable == nil || reusable.Units[e.Unit].IsZero() || !st.underway() {
			return false
		}
		u := st.addUnit(e.Unit, e.Index)
		if u == nil {
			return false
		}
		u.Status, u.Reused, s.Units = Completed, reusable.Units[e.Unit], append(s.Units, u)
		st.Done++
		st.Reused++
		return true
	})
}

func (e *UnitReused) describe(s *State) Description {
	return Description{Step: s.byPath[e.Step], UnitID: e.Unit, Status: Completed, Text: "reused from " + s.Parent.Run}
}
