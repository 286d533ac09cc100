package resolver

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"akm/assets"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
)

func (r *Resolver) resolveWorkflowTask(t *TaskSource) (*TaskRun, error) {
	asset, err := r.library.Find(assets.Workflows, t.Target.Ref, assets.Scope{Home: t.Asset.Bundle, Confined: true})
	if err != nil {
		return nil, t.locate(err)
	}
	plan, err := r.FreezeWorkflow(asset, WorkflowOptions{Dir: t.Asset.Bundle.Root})
	if err != nil {
		return nil, err
	}
	plan.Flags = t.flags()
	for unit := range plan.Units() {
		unit.Request.Redact = slices.Concat(unit.Request.Redact, t.Redact)
	}
	run := &TaskRun{Source: t, Plan: plan, MaxSteps: t.MaxSteps, MaxRetries: t.MaxRetries, Warnings: slices.Concat(t.Warnings, plan.Warnings)}
	if ms, limited := t.Settings.TimeoutMs.Value.Or(opt.Of(taskTimeout.Milliseconds())).Get(); limited {
		run.Timeout = max(time.Duration(ms)*time.Millisecond, time.Nanosecond)
	}
	if err := run.declareParams(); err != nil {
		return nil, err
	}
	return run, nil
}

// declareParams adds what the task says of its inputs to the plan's params, so
// that a fork, which reads only those, binds as the task does.
func (run *TaskRun) declareParams() error {
	t, params := run.Source, map[string]ir.JSON{}
	maps.Copy(params, run.Plan.Params)
	inputs := map[string]ir.JSON{}
	maps.Copy(inputs, t.Inputs)
	for name, value := range t.Target.Params {
		inputs[name] = slices.Concat([]byte(`{"default":`), value, []byte("}"))
	}
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if params[name] == nil {
			run.Warnings = append(run.Warnings, fmt.Sprintf("%s declares no param %q; its steps get it all the same", run.Plan.Ref, name))
			params[name] = inputs[name]
			continue
		}
		var input, param map[string]ir.JSON
		_ = json.Unmarshal(inputs[name], &input) // The parsers took both for mappings.
		_ = json.Unmarshal(params[name], &param)
		if input["default"] == nil {
			continue
		}
		if _, err := BindValue(params[name], input["default"]); err != nil {
			problems = append(problems, fmt.Sprintf("param %q of %s %v", name, run.Plan.Ref, err))
		}
		if param["default"] = input["default"]; string(param["required"]) == "true" {
			delete(param, "required")
		}
		params[name], _ = ir.Canonical(param) // All its parts are JSON.
	}
	run.Plan.Params = params
	return run.misfit(problems)
}

// workflowParams checks the task's inputs as the workflow's params, and adds their defaults.
func (run *TaskRun) workflowParams() (ir.JSON, error) {
	values := map[string]ir.JSON{}
	if err := json.Unmarshal(run.Inputs, &values); err != nil {
		return nil, err
	}
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(run.Plan.Params)) {
		if value, err := BindValue(run.Plan.Params[name], values[name]); err != nil {
			problems = append(problems, fmt.Sprintf("param %q of %s %v", name, run.Plan.Ref, err))
		} else if value != nil {
			values[name] = value
		}
	}
	if err := run.misfit(problems); err != nil {
		return nil, err
	}
	return ir.Canonical(values)
}

func (run *TaskRun) misfit(problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	return diag.Errorf(diag.InputBindingInvalid, "%s", strings.Join(problems, "\n")).
		WithHint(`A task's inputs become the workflow's params. Declare each under "inputs" in %s, with the workflow's type.`, run.Source.file.Path)
}
