package resolver

import (
	"fmt"
	"maps"
	"slices"

	"akm/assets"
	"akm/assets/task"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
)

// useTask gives a step the work of the task that its unit uses, or records why it cannot.
func (f *freeze) useTask(s *workflow.Step, step *ir.Step) {
	use := s.Unit.Task
	at := use.Ref.Position
	asset, err := f.resolver.find(lookup{kind: assets.Tasks, ref: use.Ref.Text, scope: assets.Scope{Home: f.source.asset.Bundle}})
	var t *TaskSource
	if err == nil {
		t, err = f.resolver.tasks.get(asset, ReadTask)
	}
	if err != nil {
		f.fail(at, err)
		return
	}
	f.addSource(t.file)
	for _, warning := range t.Warnings {
		f.warn(warning)
	}
	switch own := s.Unit.Settings; {
	case t.Target.Kind == task.Workflow:
		if faults := f.source.CheckCall(s.Unit); faults != nil {
			f.fail(at, diag.FromDiagnostics(diag.CompositionInvalid, faults))
		}
		step.Block = f.call(s, t)
	case t.Target.Kind != task.Command && own.Agent.Line+own.Engine.Line+own.Model.Line+own.Inference.Line+own.Tools.Line > 0:
		f.fail(at, diag.Errorf(diag.CompositionInvalid, "%s runs a program, so the unit's engine, model, llm, agent and tools do not apply", use.Ref.Text).
			WithHint("Remove them."))
	default:
		for _, b := range use.Bindings {
			if b.ReadsItem {
				f.refuse(diag.InputBindingInvalid, b.Name.Position, bindingCode, "the inputs of a mapped task are the same for every item, and cannot read it",
					`Put a step that uses the task under the map's "steps".`)
			}
		}
		step.TaskInputs, step.Unit = f.bindInputs(t, use), f.unit(s, t)
	}
}

// fillStep is fill, for the call of a workflow's step.
func (t *TaskSource) fillStep(call *Call) error {
	err := t.fill(call)
	if t.Target.CwdAt.Line > 0 {
		// A working directory that the task names starts from its bundle, wherever the run is.
		call.Task.Workspace = assets.Setting[string]{Value: opt.Of(t.Asset.Bundle.Root), File: t.file.Path, Line: t.Target.CwdAt.Line}
	}
	return err
}

// bindInputs returns nil for a task that declares no inputs.
func (f *freeze) bindInputs(t *TaskSource, use *workflow.Use) *ir.TaskInputs {
	if inputs := f.bind(use, "input", t.Inputs); len(t.Inputs) > 0 {
		return &inputs
	}
	return nil
}

const bindingCode = "input-binding-invalid"

// bind checks a step's `with` against a task's inputs or a workflow's params,
// which noun names, and adds their defaults.
func (f *freeze) bind(use *workflow.Use, noun string, declared map[string]ir.JSON) ir.TaskInputs {
	ref := use.Ref.Text
	if len(declared) == 0 {
		if use.With != nil {
			f.refuse(diag.CompositionInvalid, *use.With, "with-unsupported", fmt.Sprintf(`%s declares no %ss, so it takes no "with"`, ref, noun),
				fmt.Sprintf(`Remove it, or declare "%ss" there.`, noun))
		}
		return ir.TaskInputs{}
	}
	names := slices.Sorted(maps.Keys(declared))
	given := map[string]workflow.Binding{}
	for _, b := range use.Bindings {
		if given[b.Name.Text] = b; declared[b.Name.Text] == nil {
			remedy := fmt.Sprintf("Its %ss are %q.", noun, names)
			if meant := diag.Suggest(b.Name.Text, names); meant != "" {
				remedy = fmt.Sprintf("Did you mean %q?", meant)
			}
			f.refuse(diag.InputBindingInvalid, b.Name.Position, bindingCode, fmt.Sprintf("%s has no %s %.64q", ref, noun, b.Name.Text), remedy)
		}
	}
	bound := ir.TaskInputs{Values: map[string]ir.JSON{}, From: map[string]ir.Output{}}
	for _, name := range names {
		b, isGiven := given[name]
		if b.From != "" || b.Template != "" {
			bound.From[name] = ir.Output{From: b.From, Template: b.Template, Schema: valueSchema(declared[name])}
			continue
		}
		at := use.Ref.Position
		if isGiven {
			at = b.Name.Position
		}
		if value, err := BindValue(declared[name], b.Value); err != nil {
			f.refuse(diag.InputBindingInvalid, at, bindingCode, fmt.Sprintf("%s %q of %s %v", noun, name, ref, err),
				fmt.Sprintf(`Under "with", give %s a value that fits, or {from: steps.<id>.output}.`, name))
		} else if value != nil {
			bound.Values[name] = value
		}
	}
	return bound
}
