package app

import (
	"cmp"
	"slices"
	"strings"

	"akm/assets"
	"akm/internal/diag"
	"akm/resolver"
)

// locateTask finds a task by id, ref or path, without parsing it. A bundle, if given, is the only one searched.
func (a *App) locateTask(name, bundle string) (*resolver.Resolver, assets.Asset, error) {
	cfg, err := a.Config()
	if err != nil {
		return nil, assets.Asset{}, err
	}
	r := resolver.New(cfg)
	asset, err := r.LocateTask(name, bundle, a.Dir)
	return r, asset, err
}

// locateScheduled finds a task, or else a workflow, whose file may be in tasks/.
func (a *App) locateScheduled(r *resolver.Resolver, name, bundle string) (assets.Asset, error) {
	asset, err := r.LocateTask(name, bundle, a.Dir)
	if err == nil && r.Library().KindOf(asset.Path()) != assets.Workflows {
		return asset, nil
	} else if err == nil {
		name = asset.Ref()
	}
	name = strings.Replace(name, "//tasks/", "//", 1)
	if name = strings.TrimPrefix(name, "tasks/"); bundle != "" && !strings.Contains(name, "//") {
		name = bundle + "//" + name
	}
	if workflow, missing := r.LocateWorkflow(name, a.Dir); missing == nil && (bundle == "" || workflow.Bundle.Name == bundle) {
		return workflow, nil
	}
	return asset, err
}

// namesRef reports whether a name and a --bundle, either of which may be empty, fit a qualified ref.
func namesRef(name, bundle, ref string) bool {
	home, id, _ := strings.Cut(ref, "//")
	_, short, _ := strings.Cut(id, "/")
	return (bundle == "" || bundle == home) && slices.Contains([]string{"", ref, id, short, home + "//" + short}, name)
}

// shortName is a qualified ref less its bundle and its kind.
func shortName(ref string) string {
	parsed, _ := assets.ParseRef(ref) // One that is not a ref has no name.
	return cmp.Or(strings.TrimPrefix(parsed.ID, string(parsed.Kind())+"/"), ref)
}

// qualifiedTask spells out the ref of a task that may not exist. It is short if no bundle is named.
func qualifiedTask(name, bundle string) string {
	if home, id, qualified := strings.Cut(name, "//"); qualified {
		bundle, name = home, id
	}
	if !strings.HasPrefix(name, "workflows/") {
		name = "tasks/" + strings.TrimPrefix(name, "tasks/")
	}
	if bundle == "" {
		return name
	}
	return bundle + "//" + name
}

// Catalogued is an asset, and the shortest name that finds it from here.
type Catalogued struct {
	assets.Asset
	Name string
}

// Catalogue lists a kind's assets: those of the registered bundles by ref, then
// those of the current directory by path, then the built-in ones.
func (a *App) Catalogue(kind assets.Kind) (list []Catalogued, faults []diag.Diagnostic, _ error) {
	cfg, err := a.LoadConfig()
	if err != nil {
		return nil, nil, err
	}
	library := resolver.New(cfg).Library()
	bundles := library.Bundles
	here, err := library.At(a.Dir)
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
			list, taken[name] = append(list, Catalogued{asset, name}), true
		}
	}
	if kind == assets.Workflows {
		list = append(list, builtinWorkflows(library)...)
	}
	return list, faults, nil
}
