package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"akm/ir"
	"akm/schemas"
)

// begin skips or starts a step whose needs are done. It reports false if the
// epoch may begin no more steps.
func (d *decider) begin(st *Step) bool {
	switch limit := d.Driver.MaxSteps; {
	case st.routed && !st.chosen:
		d.finish(st, StepFinished{Status: Skipped, Reason: ReasonNotChosen, Detail: "no route chose it"})
	case limit > 0 && len(d.Executed)+len(d.agenda.working) >= limit:
		return false
	default:
		st.kind.begin(d, st)
	}
	return true
}

// start begins a step's first loop, or fails the step if what it reads is wrong.
// Prepare adds what is particular to its kind.
func (d *decider) start(st *Step, prepare func(*StepStarted) error) {
	start := &StepStarted{Step: st.Path}
	if st.Result != nil {
		if start.Redo = st.Result.Redo; st.Result.Rejection != nil {
			start.Feedback = st.Result.Rejection.String()
		}
	}
	var err error
	if start.Inputs, err = d.inputs(st); err == nil {
		err = prepare(start)
	}
	if err == nil {
		start.TaskInputs, err = d.taskInputs(st)
	}
	if err != nil {
		d.finish(st, failure(ReasonReference, err))
	} else {
		d.emit(start)
	}
}

func (d *decider) inputs(st *Step) (Value, error) {
	if len(st.Spec.Inputs) == 0 {
		return Value{}, nil
	}
	inputs := map[ir.Reference]ir.JSON{}
	var marks []ir.Alteration
	for _, ref := range st.Spec.Inputs {
		value, altered, err := d.input(st, ref)
		if err != nil {
			return Value{}, err
		}
		inputs[ref], marks = value, append(marks, ir.Under(string(ref), altered)...)
	}
	value := d.value(d.encode(inputs))
	value.Altered = marks
	return value, nil
}

// taskInputs returns the object that a task is given.
func (d *decider) taskInputs(st *Step) (Value, error) {
	bound := st.Spec.TaskInputs
	if d.Plan.Kind == ir.KindTask && len(d.Plan.Params) > 0 {
		return d.Params, nil
	}
	if bound == nil {
		return Value{}, nil
	}
	inputs := map[string]ir.JSON{}
	maps.Copy(inputs, bound.Values)
	for _, name := range slices.Sorted(maps.Keys(bound.From)) {
		input := bound.From[name]
		value, _, err := d.input(st, input.From)
		if err != nil {
			return Value{}, fmt.Errorf("input %s: %w", name, err)
		}
		if err := schemas.Validate(input.Schema, value); err != nil {
			return Value{}, &stepError{ReasonTaskInput, fmt.Errorf("%s does not fit input %s: %w", input.From, name, err)}
		}
		inputs[name] = value
	}
	return d.value(d.encode(inputs)), nil
}

// advance moves a step that is due: see Step.due.
func (d *decider) advance(st *Step) {
	switch {
	case len(st.ended) > 0:
		d.settle(st.ended[0])
	case len(st.fatal) > 0:
		d.fail(st, st.fatal[0])
	case st.Judge != nil:
		d.weigh(st)
	default:
		d.present(st)
	}
}

func (d *decider) finish(st *Step, result StepFinished) {
	result.Step = st.Path
	d.emit(&result)
	// Running it again cannot lift a budget, and must not overrule a person.
	final := result.Reason == ReasonBudget || result.Reason == ReasonNotApproved
	if result.Status == Failed && !final && d.Stopping == "" && st.reruns < d.Driver.MaxRetries {
		d.emit(&StepReopened{Step: st.Path})
	}
}

// fail ends a step because of u.
func (d *decider) fail(st *Step, u *Unit) {
	result := StepFinished{Status: u.Status, Reason: u.Reason, Detail: joined(u.Label(), u.Diagnostic())}
	switch {
	case u.IsJudge():
		result.Status, result.Reason = Blocked, ReasonJudgeFailed
		result.Detail = fmt.Sprintf("the judge gave no verdict (%s): %s", u.Reason, result.Detail)
	case st.Spec.Kind() == ir.UnitStep && u.Status == Failed && u.Last().Ended.Mismatch && st.Spec.Output != nil && d.loop(st, result.Detail, nil):
		return
	}
	d.finish(st, result)
}

func completed(output Value) StepFinished { return StepFinished{Status: Completed, Output: output} }

// stepError is an error that names the reason of the step that it fails.
type stepError struct {
	reason ir.Reason
	error
}

// failure is the result of a step that met err, for that reason unless err names its own.
func failure(reason ir.Reason, err error) StepFinished {
	if own, ok := errors.AsType[*stepError](err); ok {
		reason = own.reason
	}
	return StepFinished{Status: Failed, Reason: reason, Detail: err.Error()}
}
