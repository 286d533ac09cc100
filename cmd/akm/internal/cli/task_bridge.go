package cli

import (
	"context"
	"os"
	"slices"

	"akm/assets"
	"akm/cmd/akm/internal/app"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
)

func (a *akm) locateTask(name, bundle string) (*resolver.Resolver, assets.Asset, error) {
	cfg, err := a.app().Config()
	if err != nil {
		return nil, assets.Asset{}, err
	}
	dir, _ := os.Getwd() // Only a relative path needs it.
	r := resolver.New(cfg)
	asset, err := r.LocateTask(name, bundle, dir)
	return r, asset, err
}

// catalogued is an asset, and the shortest name that finds it from here.
type catalogued struct {
	assets.Asset
	name string
}

// catalogue lists a kind's assets: those of the registered bundles by ref, then
// those of the current directory by path.
func catalogue(library *assets.Library, kind assets.Kind) (list []catalogued, faults []diag.Diagnostic) {
	bundles := library.Bundles
	here, err := library.At(".")
	if err == nil && !slices.Contains(bundles, here) {
		bundles = append(slices.Clip(bundles), here)
	}
	taken := map[string]bool{}
	for i, bundle := range bundles {
		found, broken := bundle.List(kind)
		faults = append(faults, broken...)
		for _, asset := range found {
			name := asset.ID
			if i == len(library.Bundles) {
				name = "./" + asset.File
			} else if taken[name] {
				name = asset.Ref()
			}
			list, taken[name] = append(list, catalogued{asset, name}), true
		}
	}
	return list, faults
}

func (r *workflowRun) fireScheduled(ctx context.Context) error {
	request := app.StartRequest{Flags: ir.Flags{Target: r.target, Cwd: r.freeze.Dir, Engine: r.freeze.Engine, Model: r.freeze.Model}, Params: app.Params{Flags: r.params, Ambiguous: r.akm.lateFlags}}
	row, err := r.akm.app().FireWorkflow(ctx, request, func(on *app.App, id string, warnings []string) error {
		r.warn(warnings...)
		return r.onward(ctx, on.Engine, id)
	})
	if row == nil {
		return err
	}
	return r.akm.finish(skippedResult{skipped{row.Detail.Reason, row.Message}}, false, err)
}
