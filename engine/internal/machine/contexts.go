package machine

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"akm/ir"
	"akm/ir/expr"
)

// maxTail bounds the end of a step's output that an error or a check's feedback has.
const maxTail = 8 << 10

// Lookup implements expr.Scope.
func (in *scope) Lookup(keys []string) (v expr.Value, used int, err error) {
	switch {
	case keys[0] == "params":
		return in.param(keys)
	case keys[0] == "item":
		v, err = in.currentItem()
		return v, 1, err
	case len(keys) == 1:
	case keys[0] == "steps":
		st, exact := in.frame.find(keys[1])
		v, used, err = in.stepMember(st, exact, keys[1:])
		return v, used + 1, err
	case keys[0] == "loop":
		return in.loopMember(keys)
	case keys[0] == "run" && strings.EqualFold(keys[1], "id"):
		return expr.Value{JSON: in.encode(in.ID)}, 2, nil
	case keys[0] == "run" && strings.EqualFold(keys[1], "workspace") && in.Workspace == nil:
		return v, 2, nil
	case keys[0] == "run" && strings.EqualFold(keys[1], "workspace"):
		return expr.Value{JSON: in.encode(map[string]string{"branch": in.Workspace.Branch, "path": in.Workspace.Path})}, 2, nil
	case keys[0] == "run" && strings.EqualFold(keys[1], "error"):
		return expr.Value{JSON: in.encode(in.runError())}, 2, nil
	}
	return v, 0, fmt.Errorf("%s does not resolve", strings.Join(keys, "."))
}

// ParamsOf returns the params of the workflow that the step belongs to.
func (s *State) ParamsOf(st *Step) Value { return s.paramsOf(st.Frame) }

func (s *State) paramsOf(f *Frame) Value {
	if f = f.workflow(); f.Unit != nil {
		return f.Start.Params
	}
	return s.Params
}

func (in *scope) params() members {
	f := in.frame.workflow()
	if f.params == nil {
		in.decode(in.paramsOf(f), &f.params)
	}
	return f.params
}

func (in *scope) param(keys []string) (expr.Value, int, error) {
	if len(keys) == 1 {
		return expr.Value{JSON: in.load(in.paramsOf(in.frame))}, 1, nil
	}
	declared, absent := in.Plan.Params, "the run was started without --"
	if u := in.frame.workflow().Unit; u != nil {
		declared, absent = u.Step.Spec.Callee().Params, u.Step.Path+" called its workflow without "
	}
	v := expr.Value{JSON: in.params()[keys[1]], Schema: declared[keys[1]]}
	if v.JSON == nil && (in.needsParam || v.Schema == nil) {
		return v, 0, fmt.Errorf("%s does not resolve: %s%s", strings.Join(keys, "."), absent, keys[1])
	}
	return v, 2, nil
}

// nearest returns the unit of the innermost visible frame whose step is of a kind, or nil.
func (f *Frame) nearest(kind ir.StepKind) *Unit {
	for at := range f.visible() {
		if u := at.Unit; u != nil && u.Step.Spec.Kind() == kind && u.Step.Spec.Callee() == nil {
			return u
		}
	}
	return nil
}

func (in *scope) currentItem() (v expr.Value, err error) {
	st := in.step
	if v.JSON = in.item; v.JSON == nil {
		u := in.frame.nearest(ir.MapStep)
		if u == nil {
			return v, errors.New("item does not resolve outside a map")
		}
		v.JSON, err = u.Item(in.blobs)
		in.note(err)
		st = u.Step
	}
	if st.itemSchema == nil {
		// The list has been read before, so this fails only where a blob does.
		over, _ := in.parse(st.Spec.Map.Over)
		list, _ := over.Eval(in.scopeOf(st), expr.Strict)
		st.itemSchema = new(expr.MemberSchema(list.Schema, expr.Segment{IsIndex: true}))
	}
	v.Schema = *st.itemSchema
	return v, nil
}

func (in *scope) loopMember(keys []string) (v expr.Value, used int, err error) {
	switch u, member := in.frame.nearest(ir.LoopStep), strings.ToLower(keys[1]); {
	case u == nil:
		return v, 0, errors.New("loop does not resolve outside a loop")
	case member == "round":
		return expr.Value{JSON: in.encode(u.Index + 1)}, 2, nil
	case member != "previous" || len(keys) < 3:
		return v, 0, fmt.Errorf("%s does not resolve: a loop has round and previous.<id>", strings.Join(keys, "."))
	case u.Index == 0:
		return v, 3, nil
	default:
		st, exact := u.Step.Units[u.Index-1].Frame.own(keys[2])
		v, used, err = in.stepMember(st, exact, keys[2:])
		return v, used + 2, err
	}
}

// stepMember looks up keys, the first of which is the id of the step that
// Frame.own returned.
func (in *scope) stepMember(st *Step, exact bool, keys []string) (v expr.Value, used int, err error) {
	if st == nil {
		return v, 0, fmt.Errorf("no step %s can be seen from here", keys[0])
	}
	status, output := st.Status, null
	var fault *Fault
	if !exact && status != Skipped {
		status = Pending
	} else if exact && status != Pending && status != Skipped {
		if !st.Result.Output.IsZero() {
			output = st.Result.Output
		}
		fault = in.faultOf(st)
	}
	if len(keys) > 1 && strings.EqualFold(keys[1], "output") {
		v, used = in.output(st, output, keys[2:])
		return v, used + 2, nil
	}
	state := members{"ok": in.encode(status == Completed && fault == nil), "status": in.encode(status), "error": in.encode(fault)}
	if len(keys) == 1 {
		state["output"], v.Altered = in.load(output), in.mark(ir.Under("output", output.Altered))
	}
	v.JSON = in.encode(state)
	return v, 1, nil
}

// output looks into a step's output. A large object is taken apart only once,
// since each item of a map may read one field of it.
func (in *scope) output(st *Step, output Value, keys []string) (v expr.Value, used int) {
	v = expr.Value{Schema: st.Spec.OutputSchema(), Altered: in.mark(ir.Within(output.Altered, keys...))}
	if output.Blob != "" && len(keys) > 0 {
		if st.fields == nil {
			st.fields = members{}
			_ = json.Unmarshal(in.load(output), &st.fields) // What is no object has no fields.
		}
		if v.JSON = st.fields[keys[0]]; v.JSON != nil {
			v.Schema = expr.MemberSchema(v.Schema, expr.Segment{Key: keys[0]})
			return v, 1
		}
	}
	v.JSON = in.load(output)
	return v, 0
}

func (in *scope) mark(marks []ir.Alteration) (why string) {
	if len(marks) == 0 {
		return ""
	}
	in.marks = marks
	return "the result " + marks[0].Detail
}

// Fault is an error as an expression sees it. Its fields are in canonical order.
type Fault struct {
	ExitCode *int      `json:"exit_code"`
	Message  string    `json:"message"`
	Output   string    `json:"output"`
	Reason   ir.Reason `json:"reason"`
	// Step is the path of the innermost step at fault. It is nil for a stop.
	Step *string `json:"step"`
}

// faultOf returns the failure of a step that has ended, tolerated or not, or nil.
func (d *decider) faultOf(st *Step) *Fault {
	fault := &Fault{Step: &st.Path, Reason: st.Result.Reason, Message: st.Result.Detail}
	u := st.Tolerated
	if st.Status != Completed {
		if u = nil; len(st.fatal) > 0 {
			u = st.fatal[0]
		}
	}
	if u == nil && fault.Reason == "" {
		return nil
	} else if u == nil {
		return fault
	}
	at, report := u.cause()
	if at != st {
		return d.faultOf(at)
	}
	if st.Status == Completed {
		fault.Reason, fault.Message = u.Reason, u.Diagnostic()
	}
	if report != nil {
		fault.ExitCode, fault.Output = report.ExitCode, d.tail(report)
	}
	return fault
}

// cause returns the innermost step at fault for a unit that did not complete,
// and the report of the attempt that failed there, if one did.
func (u *Unit) cause() (*Step, *AttemptEnded) {
	if u.Frame == nil {
		return u.Step, u.report()
	}
	switch fault := u.Frame.fault(); {
	case fault == nil:
		return u.Step, nil
	case len(fault.fatal) == 0:
		return fault, nil
	default:
		return fault.fatal[0].cause()
	}
}

// runError returns the nearest failure, or else the stop. Its wording is part of the rules.
func (in *scope) runError() *Fault {
	for f := in.frame; ; f = f.Unit.Step.Frame {
		if st := f.first(Failed); st != nil {
			return in.faultOf(st)
		} else if f.Unit == nil {
			break
		}
	}
	if in.Stopping == "" {
		return nil
	}
	return &Fault{Reason: ir.Reason(in.Stopping), Message: "the run was stopped: " + string(in.Stopping)}
}

// tail returns the end of what an attempt wrote to stdout, and then to stderr.
func (d *decider) tail(report *AttemptEnded) string {
	var text string
	if data := d.load(report.Output); json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	text = strings.Trim(text+"\n"+report.Stderr, "\n")
	return strings.ToValidUTF8(text[max(len(text)-maxTail, 0):], "")
}
