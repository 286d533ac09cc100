package app

import (
	"context"
	"path"
	"slices"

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
