package app

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"akm/assets"
	"akm/internal/diag"
	"akm/ir"
)

// builtinWorkflows lists them under their short refs, such as builtin//review.
func builtinWorkflows(library *assets.Library) (list []Catalogued) {
	if bundle := library.Builtin(); bundle != nil {
		found, _ := bundle.List(assets.Workflows)
		for _, asset := range found {
			list = append(list, Catalogued{asset, assets.BuiltinName + "//" + path.Base(asset.ID)})
		}
	}
	return list
}

// planToRun is Plan for a run. A Markdown param is never required, but a built-in
// workflow needs each that has no default, and says so before there is a run to fail.
func (a *App) planToRun(flags ir.Flags, params Params) (Planned, error) {
	planned, err := a.Plan(flags, params)
	if err != nil || !strings.HasPrefix(planned.Plan.Path, assets.BuiltinName+"//") {
		return planned, err
	}
	var given map[string]ir.JSON
	if err := json.Unmarshal(planned.Params, &given); err != nil {
		return planned, err
	}
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(planned.Plan.Params)) {
		var declared struct{ Description string }
		if given[name] == nil && json.Unmarshal(planned.Plan.Params[name], &declared) == nil {
			missing = append(missing, fmt.Sprintf("--%s (%s)", name, declared.Description))
		}
	}
	if missing != nil {
		return planned, diag.Errorf(diag.InputBindingInvalid, "%s needs %s", flags.Target, strings.Join(missing, " and ")).
			WithHint("Give each as --name value, after the workflow's name.")
	}
	return planned, nil
}

// ToolsToAllow returns the tools that keep a built-in workflow from starting, since the
// config does not allow them. It is empty for any other workflow, which a person has to read first.
func (a *App) ToolsToAllow(flags ir.Flags) []string {
	r, err := a.resolverHere()
	if err != nil {
		return nil
	}
	if asset, err := r.LocateWorkflow(flags.Target, a.Dir); err != nil || asset.Bundle != r.Library().Builtin() {
		return nil
	}
	flags.Dir = a.Dir
	if _, err := r.FreezeGiven(flags); diag.CodeOf(err) != diag.NotAuthorized {
		return nil
	}
	return r.Unauthorized()
}

// AllowTools adds to execution.allowedTools.
func (a *App) AllowTools(ctx context.Context, tools []string) error {
	cfg, err := a.Config()
	if err != nil {
		return err
	}
	list, _ := ir.Encode(slices.Concat(cfg.AllowedTools, tools)) // Strings always encode.
	return a.SetConfig(ctx, "execution.allowedTools", string(list))
}
