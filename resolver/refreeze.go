package resolver

import (
	"encoding/json"
	"fmt"

	"akm/assets"
	"akm/internal/diag"
	"akm/ir"
)

// Refreeze makes a plan of the same kind as plan, from today's sources and config.
// The flags are the plan's own, or a copy that names another directory or source.
func (r *Resolver) Refreeze(plan *ir.Plan, flags ir.Flags) (*ir.Plan, error) {
	if flags.Target == "" && plan.Kind != ir.KindAgent {
		flags.Target = plan.Ref
	}
	var work Work
	unit := plan.Jobs[0].Steps[0].Unit
	switch {
	case flags.Task != "":
		return r.refreezeTask(flags)
	case plan.Kind == ir.KindWorkflow:
		return r.FreezeGiven(flags)
	case plan.Kind == ir.KindAgent && unit != nil:
		work = Prose{Text: unit.Request.Prompt}
	case plan.Kind == ir.KindCommand && unit != nil:
		work = Command{Ref: flags.Target, Arguments: unit.Request.Arguments, Literal: flags.Literal}
	default:
		return nil, diag.Errorf(diag.RunStateInvalid, "a %s run cannot be frozen again", plan.Kind)
	}
	resolved, err := r.ResolveGiven(flags, work)
	if err != nil {
		return nil, err
	}
	fresh := resolved.Plan(plan.Kind)
	fresh.Flags = flags
	return fresh, nil
}

func (r *Resolver) refreezeTask(flags ir.Flags) (*ir.Plan, error) {
	asset, err := r.LocateTask(flags.Target, "", flags.Dir)
	if err != nil {
		return nil, err
	}
	source, err := ReadTask(asset)
	if err != nil {
		return nil, err
	}
	task, err := r.ResolveTask(source)
	if err != nil {
		return nil, err
	}
	return task.Plan, nil
}

// ChangedSources lists the files that differ from what the plan was frozen from.
func ChangedSources(plan *ir.Plan) (files []string) {
	for _, source := range plan.Sources {
		if data, err := assets.ReadPath(source.Path); err != nil || ir.Hash(data) != source.Hash {
			files = append(files, source.File)
		}
	}
	return files
}

// InheritParams makes the parent's values the defaults of a fork's params. One
// that was only the parent's default follows the new default instead.
func InheritParams(declared, wasDeclared map[string]ir.JSON, wasParams ir.JSON) (map[string]ir.JSON, error) {
	var values map[string]ir.JSON
	if err := json.Unmarshal(wasParams, &values); err != nil {
		return nil, fmt.Errorf("reading the parent's params: %w", err)
	}
	inherited := map[string]ir.JSON{}
	for name, schema := range declared {
		var was, is map[string]ir.JSON
		inherited[name] = schema
		if values[name] == nil || json.Unmarshal(wasDeclared[name], &was) != nil || json.Unmarshal(schema, &is) != nil {
			continue
		}
		if is["default"] != nil && string(was["default"]) == string(values[name]) {
			continue
		}
		if is["default"] = values[name]; string(is["required"]) == "true" {
			delete(is, "required")
		}
		var err error
		if inherited[name], err = ir.Canonical(is); err != nil {
			return nil, diag.Errorf(diag.InputBindingInvalid, "param %s: %w", name, err)
		}
	}
	return inherited, nil
}
