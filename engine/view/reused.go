package view

import (
	"slices"

	"akm/engine/internal/machine"
	"akm/internal/diag"
)

// Origin says where a unit's result came from: an attempt of this run, or the run that this was forked from.
type Origin struct {
	StepID string
	// Attempt is zero if the result was reused from Parent.
	Attempt int
	Parent  string
}

// UnitKey returns the name that a step's unit has in every fork of the run. A plain step's has the index 0.
func (r *Report) UnitKey(step string, index int) (string, error) {
	st, err := r.find(step)
	if err != nil {
		return "", err
	} else if index < 0 || index >= len(st.Units) {
		return "", diag.Errorf(diag.InvalidFlagValue, "step %s has no item %d", st.Path, index)
	}
	return st.Units[index].Key(), nil
}

// OriginOf returns where the latest result of the unit with this key came from, and false if the run has none.
func (r *Report) OriginOf(key string) (Origin, bool) {
	for _, u := range slices.Backward(r.State.Units) {
		switch {
		case u.Status == machine.Pending || u.Key() != key:
		case u.Attempts == nil:
			return Origin{StepID: u.Step.Path, Parent: r.State.Parent.Run}, true
		default:
			return Origin{StepID: u.Step.Path, Attempt: u.Last().Number}, true
		}
	}
	return Origin{}, false
}
