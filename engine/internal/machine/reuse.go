package machine

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"akm/ir"
)

// Parent is what a fork takes from the run it was forked from. With the blobs
// that it names, it is the fork's own, so the parent may be pruned.
type Parent struct {
	Run string `json:"run"`
	// Repo has the checkpoints that Steps name.
	Repo string `json:"repo,omitempty"`
	// Scheduled says that a schedule started it, so that a job's conditions come out the same in the fork.
	Scheduled bool `json:"scheduled,omitempty"`
	// Steps has, by key, only those whose request and params are unchanged.
	Steps map[string]*Reusable `json:"steps,omitempty"`
}

// Reusable is what one step achieved in the parent.
type Reusable struct {
	// Given is the fingerprint of the step's inputs, and of the work before it.
	Given string `json:"given"`
	// Units holds results by their units' keys.
	Units map[string]Value `json:"units,omitempty"`
	// Exports are those of a step of a job, which has one unit.
	Exports Value `json:"exports,omitzero"`
	// Failures has the reports of those of them whose failure a loop went on after.
	// Such a failure is a result, since it decided what the next round did.
	Failures map[string]*AttemptEnded `json:"failures,omitempty"`
	// Passed is the artifact that the step's check and judge accepted, if they are
	// unchanged, or what a wait ended with.
	Passed Value             `json:"passed,omitzero"`
	Answer *ApprovalAnswered `json:"answer,omitempty"`
	// Changes are what it did to the checkout that it stands in.
	Changes []ReusableChange `json:"changes,omitempty"`
	// Tips has, by key, the work of its isolated units that has not been merged.
	Tips map[string]Change `json:"tips,omitempty"`
	// Thread is its conversation, if a step of the fork branches that, or its gate may reject it.
	Thread *Thread `json:"thread,omitempty"`
	// Usage is what it cost, in whichever run paid for it.
	Usage ir.Usage `json:"usage,omitzero"`
}

// Key names a step across runs. It is its path with each item named by its value,
// and without the gates' loops.
func (st *Step) Key() string {
	u := st.Frame.Unit
	if u == nil {
		return st.Path
	}
	return u.Step.Key() + cmp.Or(u.Frame.Start.Item, u.Step.kind.pathPart(u.Index)) + "/" + st.Spec.ID
}

// stands reports whether a unit's work has not been rejected.
func (u *Unit) stands() bool {
	st := u.Step
	if st.Status == Pending || !st.Result.Restart {
		return st.Start != nil
	}
	return st.Result.Redo != nil && !slices.Contains(st.Result.Redo, u.Index)
}

// ReusableResults yields what a fork could take from each step that has begun.
// Failures, rejected work and what handlers did out of turn are no results.
func (s *State) ReusableResults() iter.Seq2[*Step, *Reusable] {
	return func(yield func(*Step, *Reusable) bool) {
		edits := s.indexEdits()
		s.root.walk((*Unit).stands, func(st *Step) bool {
			rejected := st.Status != Pending && st.Result.Restart && st.Result.Redo == nil
			if st.Start == nil || rejected || st.handling() {
				return true
			}
			reusable := s.reusableResult(st)
			return !s.addFiles(reusable, st, edits) || yield(st, reusable)
		})
	}
}

func (s *State) reusableResult(st *Step) *Reusable {
	reusable := &Reusable{Given: s.fingerprint(st, Rules), Units: map[string]Value{}, Usage: s.Cost(st)}
	for _, u := range st.Units {
		if u.Status == Completed && u.Frame == nil && u.stands() {
			reusable.Units[u.Key()], reusable.Exports = u.Output(), u.Exports()
		} else if u.tolerated && u.Frame == nil && u.stands() && st.inFinishedRound() {
			if reusable.Failures == nil {
				reusable.Failures = map[string]*AttemptEnded{}
			}
			reusable.Units[u.Key()], reusable.Failures[u.Key()] = null, u.report()
		}
	}
	if st.Status == Completed && st.Result.Reason == "" {
		if reusable.Answer = st.Answer; st.Spec.Gate != nil || st.Spec.Kind() == ir.WaitStep {
			reusable.Passed = st.Result.Output
		}
	} else if st.Asking() && st.Gate != nil {
		reusable.Passed = st.Gate.Artifact
	}
	return reusable
}

func (st *Step) inFinishedRound() bool {
	for at := range st.outward() {
		if u := at.Frame.Unit; u != nil && u.Step.Spec.Kind() == ir.LoopStep && u.Status == Completed {
			return true
		}
	}
	return false
}

// Cost is what the step cost here, or else in the run that it was reused from.
func (s *State) Cost(st *Step) ir.Usage {
	if reusable := s.ReusableBy(st); reusable != nil && !st.ran {
		return reusable.Usage.Add(st.Usage)
	}
	return st.Usage
}

// fingerprint is as a fork under the given rules compares it.
func (s *State) fingerprint(st *Step, rules RuleSet) string {
	given := []Value{st.Start.Inputs, st.Start.TaskInputs, st.Start.Overlay}
	if st.Frame.workflow() != s.root {
		given = append(given, s.ParamsOf(st))
	}
	var text []byte
	for _, v := range given {
		text = append(append(text, v.Blob...), v.JSON...)
	}
	if rules.comparesEarlierWork() {
		text = append(text, st.workBefore()...)
	}
	return ir.Hash(text)
}

// ReusableBy returns what a step that has started may reuse, or nil. It may reuse
// nothing if its inputs differ, or if a step before it ran again or is gone, since
// that one may have changed more than its output.
func (s *State) ReusableBy(st *Step) *Reusable {
	if s.Parent == nil || st.Start == nil || st.afterRerun {
		return nil
	}
	for at := range st.outward() {
		if at.Loop != 1 || at.Called != "" {
			return nil
		}
	}
	if st.given == "" {
		st.given = s.fingerprint(st, s.Rules)
	}
	if reusable := s.Parent.Steps[st.Key()]; reusable != nil && reusable.Given == st.given {
		return reusable
	}
	return nil
}

// ReusedUnits says of each of a started step's units, by key, whether the parent has a result for it.
func (s *State) ReusedUnits(st *Step, blobs Blobs) (map[string]bool, error) {
	reusable, keys := s.ReusableBy(st), map[string]bool{}
	for i := range st.Start.Units {
		_, id, err := st.kind.unit(st, i, blobs)
		if err != nil {
			return nil, err
		}
		keys[st.Key()+id] = reusable != nil && !reusable.Units[st.Key()+id].IsZero()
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
	if reusable.Units[st.Key()+id].IsZero() {
		return false
	}
	d.emit(&UnitReused{Step: st.Path, Index: len(st.Units), Unit: st.Path + id})
	return true
}

func (s *State) passedBefore(st *Step, artifact Value) bool {
	reusable := s.ReusableBy(st)
	return reusable != nil && !st.ran && reusable.Passed.Equal(artifact)
}

// Key names a unit across runs, as Step.Key does a step.
func (u *Unit) Key() string { return u.Step.unitKey(u.ID) }

func (st *Step) unitKey(id string) string {
	end, _, _ := strings.Cut(strings.TrimPrefix(id, st.Path), "~l")
	return st.Key() + end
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
		if reusable == nil || reusable.Units[st.unitKey(e.Unit)].IsZero() || !st.underway() {
			return false
		}
		u := st.addUnit(e.Unit, e.Index)
		if u == nil {
			return false
		}
		u.Status, u.Reused, s.Units = Completed, reusable.Units[u.Key()], append(s.Units, u)
		if u.reusedFailure = reusable.Failures[u.Key()]; u.reusedFailure != nil {
			u.Status, u.Reason, u.tolerated = Failed, u.reusedFailure.Failure, true
		}
		u.thread, u.reusedExports = reusable.Thread, reusable.Exports
		s.takeFiles(u, reusable)
		st.Done++
		st.Reused++
		return true
	})
}

func (e *UnitReused) describe(s *State) Description {
	return Description{Step: s.byPath[e.Step], UnitID: e.Unit, Status: Completed, Text: "reused from " + s.Parent.Run}
}
