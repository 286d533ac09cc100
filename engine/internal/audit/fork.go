package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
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
	// why says what keeps a step out of Parent, by its key or its place.
	why map[string]string
	// answered has the keys of the steps that reuse an answer or a signal.
	answered map[string]bool
	// last has the parent's steps by key.
	last map[string]*machine.Step
}

// PlanReuse compares a run with the plan and params of its fork.
func PlanReuse(was *machine.State, wasParams ir.JSON, plan *ir.Plan, params ir.JSON, from string, blobs machine.Blobs) (*Reuse, error) {
	b := &Reuse{
		Parent: &machine.Parent{Run: was.ID, Repo: was.Repo(), Scheduled: was.Scheduled(), Steps: map[string]*machine.Reusable{}},
		was:    was, plan: plan, params: params,
		why: map[string]string{}, answered: map[string]bool{}, last: map[string]*machine.Step{},
	}
	var before, after fields
	if err := errors.Join(json.Unmarshal(wasParams, &before), json.Unmarshal(params, &after)); err != nil {
		return nil, fmt.Errorf("reading params: %w", err)
	}
	judgesChanged, err := b.comparePlans(before.differing(after))
	if err != nil {
		return nil, err
	}
	forced, err := b.forcedBy(from)
	if err != nil {
		return nil, err
	}
	tolerant, branched := map[string]bool{}, map[string]bool{}
	for place, step := range plan.Places() {
		if step.Unit != nil {
			tolerant[place], branched[step.Unit.Session] = step.Unit.ContinueOnError, true
		}
	}
	for st := range was.All() {
		b.last[st.Key()] = st
	}
	for st, reusable := range was.ReusableResults() {
		switch key := st.Key(); {
		case forced(st):
			b.why[key] = "--from " + from
		case b.why[st.Place()] == "":
			if judgesChanged[st.Place()] {
				reusable.Passed = machine.Value{}
			}
			if was.Workspace == nil && plan.Workspace != nil && st.Frame.Checkout().InPlace {
				reusable.Changes = nil // The workspace starts from the user's files, which have them.
			}
			if reusable.Failures != nil && !tolerant[st.Place()] {
				continue
			}
			if unit := st.Spec.Unit; (branched[st.Spec.ID] || st.Spec.Gate != nil) && unit != nil && unit.Request.Engine != nil && st.Spec.Map == nil {
				if reusable.Thread = st.Thread(); reusable.Thread == nil && branched[st.Spec.ID] {
					b.why[key] = "a step branches its conversation, which this run does not have"
					continue
				}
			}
			b.Parent.Steps[key] = reusable
			if reusable.Answer != nil || st.Spec.Kind() == ir.WaitStep && st.Spec.Wait.Signal != "" {
				b.answered[key] = true
			}
		}
	}
	if err := b.untangle(blobs); err != nil {
		return nil, err
	}
	return b, b.askAgain(blobs)
}

// comparePlans notes why each changed step of the plan cannot be reused. It
// returns the places of the others whose gates have changed.
func (b *Reuse) comparePlans(changedParams []string) (judgesChanged map[string]bool, err error) {
	old, judgesChanged := maps.Collect(b.was.Plan.Places()), map[string]bool{}
	// mapped has the lists that each step maps over, itself or by a step around it.
	mapped, wasMapped := mappedLists(b.plan), mappedLists(b.was.Plan)
	for place, step := range b.plan.Places() {
		was := old[place]
		if was == nil {
			b.why[place] = "the step is new"
			continue
		}
		changed, errUnit := requestChanges(was.Unit, step.Unit)
		check, errCheck := requestChanges(was.Check(), step.Check())
		judge, errJudge := requestChanges(was.Judge(), step.Judge())
		if err := errors.Join(errUnit, errCheck, errJudge); err != nil {
			return nil, err
		}
		judgesChanged[place] = len(check)+len(judge) > 0
		if !reflect.DeepEqual(was.Approval, step.Approval) {
			changed = append(changed, "question")
		}
		if was.Unit != nil && step.Unit != nil && was.Unit.Session != step.Unit.Session {
			changed = append(changed, "session")
		}
		if was.Block != nil && was.Isolated() != step.Isolated() {
			changed = append(changed, "isolation")
		}
		if !reflect.DeepEqual(was.Wait, step.Wait) {
			changed = append(changed, "wait")
		}
		if b.was.Workspace != nil && !reflect.DeepEqual(b.was.Plan.Workspace, b.plan.Workspace) {
			changed = append(changed, "workspace")
		}
		if seesList(step, changedParams) {
			if !slices.Equal(wasMapped[place], mapped[place]) {
				changed = append(changed, "list")
			}
			mapped[place] = nil
		}
		if len(changed) > 0 {
			b.why[place] = "its " + strings.Join(changed, ", ") + " changed"
		} else if i := slices.IndexFunc(changedParams, func(name string) bool { return !slices.Contains(mapped[place], ir.Expression("params."+name)) }); i >= 0 {
			b.why[place] = "the param " + changedParams[i] + " changed"
		}
	}
	return judgesChanged, nil
}

func mappedLists(plan *ir.Plan) map[string][]ir.Expression {
	mapped := map[string][]ir.Expression{}
	for place, step := range plan.Places() {
		if mapped[place] = mapped[path.Dir(place)]; step.Kind() == ir.MapStep {
			mapped[place] = append(slices.Clip(mapped[place]), step.Map.Over)
		}
	}
	return mapped
}

// seesList reports whether a step's program asks for its item's index, or for one of
// these params. Its result for an item may then depend on the other items.
func seesList(step *ir.Step, params []string) bool {
	if step.Unit == nil || step.Unit.Request.Exec == nil {
		return false
	}
	exec, variables := step.Unit.Request.Exec, []string{"AKM_ITEM_INDEX", "AKM_PARAMS", "AKM_CONTEXT_FILE"}
	for _, name := range params {
		variables = append(variables, "AKM_PARAM_"+name)
	}
	return exec.Context == ir.ContextInFile || slices.ContainsFunc(variables, exec.Mentions)
}

// forcedBy returns a test for the steps that --from has run again: the one that
// it names, those inside it, and those after it. An id stands for every round and item.
func (b *Reuse) forcedBy(from string) (func(*machine.Step) bool, error) {
	if from == "" {
		return func(*machine.Step) bool { return false }, nil
	}
	var places []string
	for place, step := range b.plan.Places() {
		if place == from {
			places = []string{place}
			break
		} else if step.ID == from {
			places = append(places, place)
		}
	}
	var instance *machine.Step
	if len(places) == 0 {
		if instance = b.was.Step(from); instance == nil {
			return nil, diag.Errorf(diag.InvalidFlagValue, "--from: %s has no step %q", b.plan.Ref, from).
				WithHint("`akm workflow status %s` lists the steps.", b.was.ID)
		}
		places = []string{instance.Place()}
	} else if len(places) > 1 {
		return nil, diag.Errorf(diag.InvalidFlagValue, "--from: %s has several steps called %s", b.plan.Ref, from).
			WithHint("Give one of %s.", strings.Join(places, ", "))
	}
	// after has the places that come after the named step, or after one around it.
	named, after := places[0], map[string]bool{}
	for place, step := range b.plan.Places() {
		dir := path.Dir(place)
		after[place] = place == named || after[dir] || slices.ContainsFunc(step.Needs, func(id string) bool {
			need := path.Join(dir, id)
			return after[need] || strings.HasPrefix(named, need+"/")
		})
		if after[place] && instance == nil {
			b.why[place] = "--from " + from
		}
	}
	return func(st *machine.Step) bool { return after[st.Place()] && (instance == nil || !apart(st, instance)) }, nil
}

// apart reports whether two steps are in different rounds or items of one step.
func apart(a, b *machine.Step) bool {
	for x := a; x.Owner() != nil; x = x.Owner() {
		for y := b; y.Owner() != nil; y = y.Owner() {
			if x.Owner() == y.Owner() && x.Frame != y.Frame {
				return true
			}
		}
	}
	return false
}
