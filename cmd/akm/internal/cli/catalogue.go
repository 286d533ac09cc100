package cli

import (
	"slices"

	"akm/assets"
	"akm/internal/diag"
)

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
