package workflow

import (
	"fmt"

	"akm/internal/diag"
	"akm/ir"
	"akm/ir/expr"
)

// A Selection is a path that an expression follows into a step's output, or into a param.
type Selection struct {
	// Step is empty for a param.
	Step string
	Position

	// of spells the value that path starts at.
	of   string
	path expr.Path
}

const (
	ruledOutCode   = "unknown-field"
	ruledOutRemedy = "Correct the path, or the schema."
)

// CheckSelection returns the fault of a selection from the frozen step, if it
// has one. Parse knows only the schemas in the file, and not that of a command,
// a task or a called workflow.
func (w *Workflow) CheckSelection(s Selection, step *ir.Step) (fault diag.Diagnostic, found bool) {
	message := s.ruledOut(shapeOf(step))
	if message == "" {
		return diag.Diagnostic{}, false
	}
	return w.Fault(s.Position, ruledOutCode, message, ruledOutRemedy), true
}

func (s Selection) ruledOut(schema ir.JSON) string {
	if err := expr.RulesOut(schema, s.path); err != nil {
		return fmt.Sprintf("in %.200s, %v", s.of, err)
	}
	return ""
}

func (r *reader) checkSelection(s Selection, schema ir.JSON) {
	if message := s.ruledOut(schema); message != "" {
		r.fault(s.Position, ruledOutCode, message, ruledOutRemedy)
	}
}

// selects checks a path into the output of target, and keeps it for the freeze.
func (r *reader) selects(e expression, target *Step, of string, path expr.Path) {
	if len(path) == 0 {
		return
	}
	step := &ir.Step{Output: target.Output, Map: target.Map, Route: target.Route, Approval: target.Approval}
	if target.Unit != nil {
		step.Unit = &ir.Unit{}
		step.Unit.Request.OutputSchema, _ = target.Unit.Settings.OutputSchema.Value.Get()
	}
	s := Selection{Step: target.ID, Position: e.Position, of: of, path: path}
	r.checkSelection(s, shapeOf(step))
	r.w.Selections = append(r.w.Selections, s)
}

// shapeOf returns the step's output schema, or else one for what its kind always gives.
func shapeOf(step *ir.Step) ir.JSON {
	if schema := step.OutputSchema(); schema != nil {
		return schema
	}
	var fields map[string]ir.JSON
	switch call := step.Callee(); {
	case step.Approval != nil:
		fields = map[string]ir.JSON{"approved": anything, "by": anything, "comment": anything}
	case step.Route != nil:
		fields = map[string]ir.JSON{"input": anything, "value": anything, "selected": anything}
	case call != nil && len(call.Outputs) > 0:
		fields = map[string]ir.JSON{}
		for name, output := range call.Outputs {
			if fields[name] = output.Schema; output.Schema == nil {
				fields[name] = anything
			}
		}
	}
	one := anything
	if fields != nil {
		properties, _ := ir.Encode(fields) // All its parts are JSON.
		one = fmt.Appendf(nil, `{"type":"object","additionalProperties":false,"properties":%s}`, properties)
	}
	if step.Map != nil && !step.Map.Vote {
		return fmt.Appendf(nil, `{"type":"array","items":%s}`, one)
	}
	return one
}

var anything = ir.JSON("{}")
