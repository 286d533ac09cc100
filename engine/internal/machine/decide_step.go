package machine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/ir"
	"akm/schemas"
)

// begin skips or starts a step whose needs are done. It reports false if the
// epoch may begin no more steps.
func (d *decider) begin(st *Step) bool {
	// A step that the cancelling of its leg keeps from running is to have another turn.
	if skip, ok := d.skip(st); (ok || !st.handler) && st.Called == "" && st.inCancelledLeg() {
		d.finish(st, cancelled)
	} else if ok {
		d.finish(st, skip)
	} else if limit := d.Driver.MaxSteps; limit > 0 && d.finished+len(d.agenda.working) >= limit && !st.handling() {
		return false
	} else {
		st.kind.begin(d, st)
	}
	return true
}

// skip returns the result of a step that is not to run, or whose condition is broken.
func (d *decider) skip(st *Step) (StepFinished, bool) {
	skipped := func(reason ir.Reason, detail string) (StepFinished, bool) {
		return StepFinished{Status: Skipped, Reason: reason, Detail: detail}, true
	}
	ran := func(id string) bool {
		other, _ := st.Frame.find(id)
		return other == nil || other.Status != Skipped
	}
	switch named := st.Spec.SkipWith; {
	case st.routed && !st.chosen:
		return skipped(ReasonNotChosen, "no route chose it")
	case len(named) > 0 && !st.handler && !slices.ContainsFunc(named, ran):
		return skipped(ReasonNeedsSkipped, "all that it needs was skipped: "+strings.Join(named, ", "))
	case st.inJob != nil:
		return d.skipInJob(st)
	case st.Spec.If == "":
		return StepFinished{}, false
	}
	holds, err := d.scopeOf(st).holds(st.Spec.If)
	if err != nil {
		return failure(ReasonReference, err), true
	} else if !holds {
		return skipped(ReasonCondition, "its condition is false: "+oneLine(string(st.Spec.If)))
	}
	return StepFinished{}, false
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
	if err == nil && st.inJob != nil {
		err = d.computeStart(st, start)
	}
	if err != nil {
		d.finish(st, failure(ReasonReference, err))
	} else {
		d.emit(start)
	}
}

// inputs returns the step's own, and those of the blocks around it.
func (d *decider) inputs(st *Step) (Value, error) {
	inputs := map[string]Value{}
	var marks []ir.Alteration
	for at := range st.outward() {
		if at != st && (st.Spec.Unit == nil && st.Spec.Kind() != ir.ApprovalStep || at.Spec.Callee() != nil) {
			break
		}
		for _, ref := range at.Spec.Inputs {
			if _, given := inputs[string(ref)]; given {
				continue
			} else if large, ok := d.scopeOf(at).largeOutput(ref); ok {
				inputs[string(ref)] = large
				continue
			}
			value, altered, err := d.input(st, at, ref)
			if err != nil {
				return Value{}, err
			}
			inputs[string(ref)], marks = Value{JSON: value}, append(marks, ir.Under(string(ref), altered)...)
		}
	}
	if len(inputs) == 0 {
		return Value{}, nil
	}
	value := d.object(inputs)
	value.Altered = marks
	return value, nil
}

// input resolves what st is given, as written at a step. A model or a person can
// see what was changed in it, and a program cannot.
func (d *decider) input(st, at *Step, ref ir.Expression) (ir.JSON, []ir.Alteration, error) {
	if !st.Spec.IsProgram() {
		return d.scopeOf(at).resolve(ref)
	}
	value, err := d.scopeOf(at).whole(ref)
	return value, nil, err
}

// taskInputs returns the object that a task is given.
func (d *decider) taskInputs(st *Step) (Value, error) {
	if d.Plan.Kind == ir.KindTask && len(d.Plan.Params) > 0 {
		return d.Params, nil
	}
	if st.Spec.TaskInputs == nil {
		return Value{}, nil
	}
	inputs, err := d.bind(st, *st.Spec.TaskInputs, "input", func(ref ir.Expression) (ir.JSON, error) {
		value, _, err := d.input(st, st, ref)
		return value, err
	})
	return d.value(inputs), err
}

// bind returns the object of a task's inputs or a call's params, which noun names.
func (d *decider) bind(st *Step, bound ir.TaskInputs, noun string, read func(ir.Expression) (ir.JSON, error)) (ir.JSON, error) {
	values := map[string]ir.JSON{}
	maps.Copy(values, bound.Values)
	for _, name := range slices.Sorted(maps.Keys(bound.From)) {
		input := bound.From[name]
		var value ir.JSON
		var err error
		if input.Template != "" {
			value, err = d.bound(st, input)
		} else {
			value, err = read(input.From)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", noun, name, err)
		}
		if err := schemas.Validate(input.Schema, value); err != nil {
			return nil, &stepError{ReasonTaskInput, fmt.Errorf("%s does not fit %s %s: %w", input.Source(), noun, name, err)}
		}
		values[name] = value
	}
	return d.encode(values), nil
}

// advance moves a step that is due: see Step.due.
func (d *decider) advance(st *Step) {
	switch {
	case st.faultyJob != nil:
		d.finish(st, st.filesFault())
	case len(st.ended) > 0 && st.ended[0].Frame != nil:
		d.settleBlock(st.ended[0].Frame)
	case len(st.ended) > 0:
		d.settle(st.ended[0])
	case len(st.fatal) > 0:
		d.fail(st, st.fatal[0])
	case st.Gate != nil:
		d.weigh(st)
	default:
		d.present(st)
	}
}

func (d *decider) finish(st *Step, result StepFinished) {
	result.Step = st.Path
	d.emit(&result)
	// Running it again cannot lift a budget, and must not overrule a person. The
	// steps inside a block have had their own reruns.
	final := result.Reason == ReasonBudget || result.Reason == ReasonNotApproved || result.Reason == ReasonCancelled || st.inner != nil
	if result.Status == Failed && !final && d.Stopping == "" && st.reruns < d.Driver.MaxRetries {
		d.emit(&StepReopened{Step: st.Path})
	}
}

// refuse ends a step in place of its next unit, once it has none in flight. It
// reports whether it did.
func (d *decider) refuse(st *Step, result StepFinished) bool {
	if st.inFlight > 0 {
		return false
	}
	d.finish(st, result)
	return true
}

// fail ends a step because of u.
func (d *decider) fail(st *Step, u *Unit) {
	result := StepFinished{Status: u.Status, Reason: u.Reason, Detail: joined(u.Label(), u.Diagnostic())}
	switch {
	case u.IsJudge():
		result.Status, result.Reason = Blocked, ReasonJudgeFailed
		result.Detail = fmt.Sprintf("the %s gave no verdict (%s): %s", cmp.Or(st.Gate.By, "judge"), u.Reason, result.Detail)
	case len(st.fatal) > 1 && st.finishesAll():
		result.Detail = fmt.Sprintf("%d of %d items failed; the first: %s", len(st.fatal), st.Total, result.Detail)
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
