package machine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/ir"
	"akm/ir/expr"
	"akm/schemas"
)

// scope is the place in a run from which an expression is read.
type scope struct {
	*decider
	frame *Frame
	// step is nil for an expression that is read at the end of the frame.
	step *Step
	// item stands for the item of a frame that has not started.
	item ir.JSON
	// needsParam makes a param that was not given an error, where it would be null.
	needsParam bool
	// marks are those of the last value that was looked up and had any.
	marks []ir.Alteration
}

func (d *decider) scopeOf(st *Step) *scope { return &scope{decider: d, frame: st.Frame, step: st} }

func (s *State) parse(text ir.Expression) (e *expr.Expr, err error) {
	if e = s.expressions[text]; e == nil {
		e, err = expr.Parse(string(text))
		s.expressions[text] = e
	}
	return e, err
}

// resolve returns an expression's value, and the parts of it that akm has
// changed. Its error is the step's, not the run's.
func (in *scope) resolve(text ir.Expression) (ir.JSON, []ir.Alteration, error) {
	if !in.Rules.evaluatesExpressions() {
		value, err := in.follow(text)
		return value, nil, err
	}
	return in.evaluate(text, false)
}

func (in *scope) evaluate(text ir.Expression, asCondition bool) (ir.JSON, []ir.Alteration, error) {
	e, err := in.parse(text)
	if err != nil {
		return nil, nil, err
	}
	_, isPath := e.IsPath()
	in.needsParam = isPath && !asCondition
	value, err := e.Eval(in, expr.Strict)
	if _, altered := errors.AsType[*expr.AlteredError](err); altered {
		return nil, nil, &stepError{ReasonAltered, err}
	} else if err != nil {
		return nil, nil, err
	}
	var marks []ir.Alteration
	if value.Altered != "" {
		marks = in.marks
	}
	if isPath {
		return value.JSON, marks, nil
	}
	if marks != nil {
		marks = []ir.Alteration{{Change: marks[0].Change, Detail: marks[0].Detail}}
	}
	data, err := ir.Canonicalize(value.JSON)
	return data, marks, err
}

// whole is resolve for a reader that computes with the value, and so cannot
// take one that akm has changed.
func (in *scope) whole(text ir.Expression) (ir.JSON, error) {
	value, altered, err := in.resolve(text)
	if err == nil && len(altered) > 0 {
		return nil, alteredError(string(text), altered[0])
	}
	return value, err
}

// holds evaluates a condition. A broken one is an error, and never false.
func (in *scope) holds(text ir.Expression) (bool, error) {
	value, altered, err := in.evaluate(text, true)
	switch {
	case err != nil:
		return false, fmt.Errorf("the condition cannot be decided: %w", err)
	case len(altered) > 0:
		return false, alteredError(string(text), altered[0])
	case strings.EqualFold(string(value), `"false"`) || string(value) == `"0"`:
		return false, fmt.Errorf("the condition %s is the text %s, and any text counts as true: compare it with ==, or give its step an output schema", text, value)
	}
	return expr.Truthy(expr.Value{JSON: value}), nil
}

// outputs reads the named results of a workflow, as one object.
func (in *scope) outputs(declared map[string]ir.Output) (Value, error) {
	values := map[string]Value{}
	var marks []ir.Alteration
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		if large, ok := in.largeOutput(declared[name].From); ok && declared[name].Schema == nil {
			values[name] = large
			continue
		}
		value, altered, err := in.declared(declared[name])
		if err == nil && declared[name].Schema != nil {
			err = schemas.Validate(declared[name].Schema, value)
		}
		if err != nil {
			return Value{}, fmt.Errorf("output %s: %w", name, err)
		}
		values[name], marks = Value{JSON: value}, append(marks, ir.Under(name, altered)...)
	}
	object := in.object(values)
	object.Altered = marks
	return object, nil
}

// Status implements expr.Scope.
func (in *scope) Status(function string) bool {
	var called Occasion
	if in.step != nil {
		called = in.step.Called
	}
	switch function {
	case "success":
		return called == ""
	case "failure":
		return called == OnFailure || called == OnStop && (in.Stopping == Timeout || in.frame.first(Failed) != nil)
	case "cancelled":
		return called != "" && in.Stopping != ""
	default:
		return true
	}
}

// follow reads a reference under rules that have no expressions.
func (in *scope) follow(ref ir.Expression) (ir.JSON, error) {
	param, id := ref.Root()
	if param != "" {
		if value := in.params()[param]; value != nil {
			return ref.Select(value)
		}
		return nil, fmt.Errorf("%s does not resolve: the run was started without --%s", ref, param)
	}
	st := in.byPath[id]
	if st == nil || st.Status != Completed {
		return nil, fmt.Errorf("%s does not resolve: step %s did not run", ref, id)
	}
	return ref.Select(in.load(st.Result.Output))
}

// members is an object, taken apart one level.
type members map[string]json.RawMessage
