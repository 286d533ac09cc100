package machine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"akm/ir"
	"akm/schemas"
)

// begin skips, routes or starts a step whose needs are done. It reports false
// if the epoch may begin no more steps.
func (d *decider) begin(st *Step) bool {
	switch limit := d.Driver.MaxSteps; {
	case st.routed && !st.chosen:
		d.finish(st, StepFinished{Status: Skipped, Reason: ReasonNotChosen, Detail: "no route chose it"})
	case limit > 0 && len(d.Executed)+d.working >= limit:
		return false
	case st.Spec.Route != nil:
		d.finish(st, d.route(st.Spec.Route))
	default:
		start, err := d.firstLoop(st)
		reason := ReasonReference
		if err == nil {
			start.TaskInputs, reason, err = d.taskInputs(st)
		}
		if err != nil {
			d.finish(st, unresolved(reason, err))
		} else {
			d.emit(Event{StepStarted: start})
		}
	}
	return true
}

func (d *decider) firstLoop(st *Step) (*StepStarted, error) {
	start := &StepStarted{Step: st.Spec.ID}
	if st.Result != nil && st.Result.Rejection != nil {
		start.Feedback = st.Result.Rejection.String()
	}
	if st.Result != nil {
		start.Redo = st.Result.Redo
	}
	if len(st.Spec.Inputs) > 0 {
		inputs := map[ir.Reference]ir.JSON{}
		var marks []ir.Alteration
		for _, ref := range st.Spec.Inputs {
			value, altered, err := d.input(st, ref)
			if err != nil {
				return nil, err
			}
			inputs[ref], marks = value, append(marks, ir.Under(string(ref), altered)...)
		}
		start.Inputs = d.value(d.encode(inputs))
		start.Inputs.Altered = marks
	}
	switch {
	case st.Spec.Map != nil:
		list, err := d.whole(st.Spec.Map.Over)
		if err != nil {
			return nil, err
		}
		if start.Units, err = countItems(list); err != nil {
			return nil, fmt.Errorf("cannot map over %s: %w", st.Spec.Map.Over, err)
		}
		start.Items = d.value(list)
	case st.Spec.Unit != nil:
		start.Units = 1
	}
	return start, nil
}

// taskInputs returns the object that a task is given, or why there is none.
func (d *decider) taskInputs(st *Step) (Value, ir.Reason, error) {
	bound := st.Spec.TaskInputs
	if d.Plan.Kind == ir.KindTask && len(d.Plan.Params) > 0 {
		return d.Params, "", nil
	}
	if bound == nil {
		return Value{}, "", nil
	}
	inputs := map[string]ir.JSON{}
	maps.Copy(inputs, bound.Values)
	for _, name := range slices.Sorted(maps.Keys(bound.From)) {
		input := bound.From[name]
		value, _, err := d.input(st, input.From)
		if err != nil {
			return Value{}, ReasonReference, fmt.Errorf("input %s: %w", name, err)
		}
		if err := schemas.Validate(input.Schema, value); err != nil {
			return Value{}, ReasonTaskInput, fmt.Errorf("%s does not fit input %s: %w", input.From, name, err)
		}
		inputs[name] = value
	}
	return d.value(d.encode(inputs)), "", nil
}

func (d *decider) route(route *ir.Route) StepFinished {
	input, err := d.whole(route.Input)
	if err != nil {
		return unresolved(ReasonReference, err)
	}
	text, ok := scalarText(input)
	matches := func(branch string) bool { return branch == text }
	if number, isNumber := ir.Number(string(input)); isNumber && d.Rules.comparesNumbersByValue() {
		text, matches = number, func(branch string) bool { other, _ := ir.Number(branch); return other == number }
	}
	if !ok {
		return failure(ReasonNoRoute, fmt.Errorf("%s is an array or an object, and a route needs a scalar", route.Input))
	}
	target := route.Default
	for _, branch := range route.When {
		if matches(branch.Match) {
			target = branch.Step
			break
		}
	}
	if target == "" {
		return failure(ReasonNoRoute, fmt.Errorf("%s is %.80q, which no branch matches, and there is no default", route.Input, text))
	}
	output := d.encode(map[string]string{"input": string(route.Input), "value": text, "selected": target})
	return StepFinished{Status: Completed, Chosen: target, Output: d.value(output)}
}

// scalarText returns a scalar as a route compares it, so that 2.0 matches "2".
func scalarText(value ir.JSON) (text string, ok bool) {
	if len(value) == 0 {
		return "", false
	}
	switch value[0] {
	case '{', '[':
		return "", false
	case '"':
		err := json.Unmarshal(value, &text)
		return text, err == nil
	}
	if n, err := strconv.ParseFloat(string(value), 64); err == nil && n > -1<<53 && n < 1<<53 {
		return strconv.FormatFloat(n, 'f', -1, 64), true
	}
	return string(value), true
}

func failure(reason ir.Reason, err error) StepFinished {
	return StepFinished{Status: Failed, Reason: reason, Detail: err.Error()}
}
