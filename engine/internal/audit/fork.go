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

// Bequest is what a fork may reuse, going by plans and params alone. The
// machine adds what only shows as the fork runs.
type Bequest struct {
	Parent *machine.Parent

	was    *machine.State
	plan   *ir.Plan
	params ir.JSON
	// why says, for a step that is not in Parent, what keeps it out.
	why map[string]string
}

// Bequeath compares a run with the plan and params of its fork.
func Bequeath(was *machine.State, wasParams ir.JSON, plan *ir.Plan, params ir.JSON, from string, blobs machine.Blobs) (*Bequest, error) {
	b := &Bequest{
		Parent: &machine.Parent{Run: was.ID, Steps: map[string]*machine.Legacy{}},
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
		legacy, why, err := b.legacy(step, changedParams)
		if err != nil {
			return nil, err
		}
		if legacy == nil {
			b.why[step.ID] = why
		} else {
			b.Parent.Steps[step.ID] = legacy
		}
	}
	return b, b.askAgain(blobs)
}

func (b *Bequest) legacy(step *ir.Step, changedParams []string) (legacy *machine.Legacy, why string, err error) {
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
		if step.Map == nil || step.Map.Over != ir.Reference("params."+name) {
			return nil, "the param " + name + " changed", nil
		}
	}
	if legacy = b.was.Bequeath(old); legacy == nil {
		return nil, "it has no result: it was " + string(old.Status), nil
	}
	if changed, err = requestChanges(judgeOf(old.Spec), judgeOf(step)); len(changed) > 0 {
		legacy.Passed = machine.Value{}
	}
	return legacy, "", err
}
