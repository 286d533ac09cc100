package resolver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/ir"
)

// workflowSource is a workflow file that has been read.
type workflowSource struct {
	*workflow.Workflow
	asset assets.Asset
	file  ir.SourceFile
}

func readWorkflow(asset assets.Asset) (*workflowSource, error) {
	file, err := asset.Read()
	if err != nil {
		return nil, err
	}
	parsed, err := workflow.Parse(file.Path, []byte(file.Text))
	if err != nil {
		return nil, err
	}
	return &workflowSource{parsed, asset, file.SourceFile}, nil
}

// call inlines the workflow that a step's unit names, itself or through a task,
// which is otherwise nil. It returns nil, after recording why, if it cannot.
func (f *freeze) call(s *workflow.Step, task *TaskSource) *ir.Block {
	use, find := s.Unit.Workflow, lookup{kind: assets.Workflows, scope: assets.Scope{Home: f.source.asset.Bundle}}
	if task == nil {
		find.ref = use.Ref.Text
	} else {
		use, find.ref, find.scope = s.Unit.Task, task.Target.Ref, assets.Scope{Home: task.Asset.Bundle, Confined: true}
	}
	callee := f.enter(find, use)
	if callee == nil {
		return nil
	}
	source := callee.source
	call := &ir.Call{Ref: source.asset.Ref(), Path: source.file.Path, Params: source.ParamsOfCall(), Outputs: source.Outputs}
	switch {
	case use.Secrets != nil:
		call.With = f.bindJob(use, callee)
	case task == nil:
		call.With = f.bind(use, "param", call.Params)
	default:
		call.Params = source.Params
		call.With, callee.redact = f.bindThrough(task, use, source), slices.Concat(f.redact, task.Redact)
	}
	f.warnOfCall(s, task, source)
	f.checkCalleeWorkspace(use.Ref.Position, source)
	return &ir.Block{Steps: slices.Concat(callee.jobs()...), Call: call, ContinueOnError: s.Unit.ContinueOnError, Worktree: s.Unit.Worktree}
}

// enter returns the freeze of a called workflow, or nil after a fault.
func (f *freeze) enter(find lookup, use *workflow.Use) *freeze {
	at := use.Ref.Position
	asset, err := f.findCallee(find, use)
	var source *workflowSource
	if err == nil {
		source, err = f.resolver.workflows.get(asset, readWorkflow)
	}
	if err != nil {
		f.fail(at, err)
		return nil
	}
	callee := &freeze{draft: f.draft, source: source, caller: f, depth: f.depth + 1, redact: f.redact, passed: use.Secrets}
	for caller := f; caller != nil; caller = caller.caller {
		if caller.source.file.Path == source.file.Path {
			f.refuse(diag.CompositionInvalid, at, "workflow-cycle", "a workflow cannot call itself: "+callee.chain(), `To repeat steps, put them in a "loop".`)
			return nil
		}
	}
	if !f.mayNest(at) {
		return nil
	}
	return callee
}

// chain names the workflows from the run's own to this one.
func (f *freeze) chain() string {
	if f.caller == nil {
		return f.source.asset.ID
	}
	return f.caller.chain() + " calls " + f.source.asset.ID
}

// mayNest reports whether a step at the present depth may have steps inside it.
func (f *freeze) mayNest(at workflow.Position) bool {
	if f.depth < ir.MaxNesting {
		return true
	}
	f.refuse(diag.CompositionInvalid, at, "limit-exceeded", fmt.Sprintf("steps are nested more than %d deep, where %s", ir.MaxNesting, f.chain()),
		"Each call, block, loop and map of steps is a level. Remove one.")
	return false
}

// warnOfCall names what is written around a call, and does not reach its steps.
func (f *freeze) warnOfCall(s *workflow.Step, task *TaskSource, callee *workflowSource) {
	name := callee.asset.ID
	if callee.Budget != (ir.Budget{}) {
		f.warnAt(s.Position, "the budget of %s does not apply when it is called; its steps count towards the budget of the run", name)
	}
	if len(s.Inputs) > 0 {
		f.warnAt(s.Position, `the steps of %s are not given the inputs of step %q; pass values to it under "with"`, name, s.ID)
	}
	u := s.Unit
	if inherited := slices.Concat(named(len(u.Env)+len(u.Secrets) > 0, "env"), named(u.Queue != "", "queue")); inherited != nil {
		f.warnAt(s.Position, "the steps of %s do not take the %s of this job", name, strings.Join(inherited, " or "))
	}
	if task != nil && (task.MaxSteps > 0 || task.MaxRetries > 0 || !task.Settings.TimeoutMs.Value.IsZero()) {
		f.warnAt(s.Position, "the timeout and the limits of %s bound a run of its own, and do not apply to step %q", task.Asset.ID, s.ID)
	}
}

func named(set bool, name string) []string {
	if set {
		return []string{name}
	}
	return nil
}

// bindThrough gives a workflow the inputs of the task that uses it, as its params.
func (f *freeze) bindThrough(task *TaskSource, use *workflow.Use, callee *workflowSource) ir.TaskInputs {
	with := ir.TaskInputs{Values: map[string]ir.JSON{}}
	if inputs := f.bindInputs(task, use); inputs != nil {
		with = *inputs
	}
	maps.Copy(with.Values, task.Target.Params)
	for _, name := range slices.Sorted(maps.Keys(callee.Params)) {
		if input, read := with.From[name]; read {
			input.Schema = fmt.Appendf(nil, `{"allOf":[%s,%s]}`, input.Schema, valueSchema(callee.Params[name]))
			with.From[name] = input
		} else if value, err := BindValue(callee.Params[name], with.Values[name]); err != nil {
			f.refuse(diag.InputBindingInvalid, use.Ref.Position, bindingCode, fmt.Sprintf("param %q of %s %v", name, callee.asset.ID, err),
				fmt.Sprintf(`A task's inputs become the workflow's params. Declare each under "inputs" in %s, with the workflow's type.`, task.file.Path))
		} else if value != nil {
			with.Values[name] = value
		}
	}
	return with
}
