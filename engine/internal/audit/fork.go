package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/ir"
)

// Reuse is what a fork may reuse, going by plans and params alone. The
// machine adds what only shows as the fork runs.
type Reuse struct {
	Parent *machine.Parent

	was    *machine.State
	plan   *ir.Plan
	params ir.JSON
	// why says, for a step that is not in Parent, what keeps it out.
	why map[string]string
}

// PlanReuse compares a run with the plan and params of its fork.
func PlanReuse(was *machine.State, wasParams ir.JSON, plan *ir.Plan, params ir.JSON, from string, blobs machine.Blobs) (*Reuse, error) {
	b := &Reuse{
		Parent: &machine.Parent{Run: was.ID, Steps: map[string]*machine.Reusable{}},
		was:    was, plan: plan, params: params, why: map[string]string{},
	}
	var before, after fields
	if err := errors.Join(json.Unmarshal(wasParams, &before), json.Unmarshal(params, &after)); err != nil {
		return nil, fmt.Errorf("reading params: %w", err)
	}
	changedParams := before.differing(after)
	if from != "" && !slices.ContainsFunc(slices.Collect(plan.Steps()), func(s *ir.Step) bool { return s.ID == from }) {
		return nil, diag.Errorf(diag.InvalidFlagValue, "--from: %s has no step %q", plan.Ref, from).
			WithHint("`akm workflow status %s` lists the steps.", was.ID)
	}
	// A plan lists each step after those that it needs.
	forced := map[string]bool{from: true}
	for step := range plan.Steps() {
		if forced[step.ID] || slices.ContainsFunc(step.Needs, func(id string) bool { return forced[id] }) {
			forced[step.ID], b.why[step.ID] = true, "--from "+from
			continue
		}
		reusable, why, err := b.reusable(step, changedParams)
		if err != nil {
			return nil, err
		}
		if reusable == nil {
			b.why[step.ID] = why
		} else {
			b.Parent.Steps[step.ID] = reusable
		}
	}
	return b, b.askAgain(blobs)
}

func (b *Reuse) reusable(step *ir.Step, changedParams []string) (reusable *machine.Reusable, why string, err error) {
	old := b.was.Step(step.ID)
	if old == nil {
		return nil, "the step is new", nil
	}
	changed, err := requestChanges(old.Spec.Unit, step.Unit)
	if err != nil {
		return nil, "", err
	}
	if a, b := old.Spec.Approval, step.Approval; (a == nil) != (b == nil) || (a != nil && *a != *b) {
		changed = append(changed, "question")
	}
	if len(changed) > 0 {
		return nil, "its " + strings.Join(changed, ", ") + " changed", nil
	}
	for _, name := range changedParams {
		if step.Kind() != ir.MapStep || step.Map.Over != ir.Reference("params."+name) {
			return nil, "the param " + name + " changed", nil
		}
	}
	if reusable = b.was.ReusableResults(old); reusable == nil {
		return nil, "it has no result: it was " + string(old.Status), nil
	}
	if changed, err = requestChanges(old.Spec.Judge(), step.Judge()); len(changed) > 0 {
		reusable.Passed = machine.Value{}
	}
	return reusable, "", err
}
