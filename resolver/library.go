package resolver

import (
	"cmp"
	"path/filepath"
	"slices"

	"akm/assets"
	"akm/internal/diag"
	"akm/resolver/config"
)

// UnnamedBundle is the working bundle's name if config gives it none.
const UnnamedBundle = "stash"

func openLibrary(cfg *config.Config) *assets.Library {
	library := &assets.Library{Unavailable: map[string]error{}}
	for _, b := range cfg.Bundles {
		opened, err := openConfigured(b)
		if err != nil {
			library.Unavailable[b.Name] = err
		}
		library.Bundles = append(library.Bundles, opened...)
	}
	working := addWorking(cfg, library)
	rank := func(b *assets.Bundle) int { return -slices.Index([]string{cfg.DefaultBundle, working}, b.Name) }
	slices.SortStableFunc(library.Bundles, func(a, b *assets.Bundle) int { return cmp.Compare(rank(a), rank(b)) })

	if len(library.Bundles) > 0 && library.Bundles[0].Name == working {
		library.Working = library.Bundles[0]
	} else if err := library.Unavailable[working]; diag.CodeOf(err) == diag.BundleNotFound {
		library.WorkingErr = err
	}
	return library
}

// addWorking returns the working bundle's name, or "", and adds the bundle to
// the library if config does not have it.
func addWorking(cfg *config.Config, library *assets.Library) string {
	dir := cfg.Dirs.Bundle
	if dir == "" && (cfg.DefaultBundle != "" || cfg.Dirs.Home == "") {
		return cfg.DefaultBundle
	}
	dir = cmp.Or(dir, filepath.Join(cfg.Dirs.Home, "akm"))
	if configured, ok := cfg.BundleAt(dir); ok {
		return configured.Name
	}
	b, err := library.At(dir)
	switch {
	case err != nil && cfg.Dirs.Bundle != "":
		library.WorkingErr = diag.Errorf(diag.BundleNotFound, "AKM_BUNDLE_DIR is %s, which is not a directory", dir).
			WithHint("Create it, or unset the variable.")
		return ""
	case err != nil:
		return ""
	case slices.Contains(library.Bundles, b):
		return b.Name
	}
	if _, taken := cfg.Bundle(UnnamedBundle); !taken {
		b.Name = UnnamedBundle
	}
	library.Bundles = append(library.Bundles, b)
	return b.Name
}

// openConfigured returns one bundle for each component, or none and why.
func openConfigured(b config.Bundle) ([]*assets.Bundle, error) {
	switch {
	case !b.Enabled:
		return nil, diag.Errorf(diag.AssetNotFound, "bundle %q is disabled", b.Name).
			WithHint("Run: akm config set bundles.%s.enabled true", b.Name)
	case b.Kind != config.Filesystem:
		return nil, diag.Errorf(diag.AssetNotFound, "bundle %q is a %s source, which akm does not download", b.Name, b.Kind).
			WithHint("Make a local copy, and add it with `akm bundle add <directory>`.")
	}
	whole, err := assets.OpenBundle(b.Name, b.Path, "")
	if err != nil {
		return nil, err
	}
	components := b.Components
	if len(components) == 0 {
		components = []config.Component{{Writable: b.Writable}}
	}
	var opened []*assets.Bundle
	for _, c := range components {
		part, err := assets.OpenBundle(b.Name, filepath.Join(b.Path, c.Root), assets.Adapter(c.Adapter))
		if err != nil {
			return nil, err
		}
		if !inside(whole.Root, part.Root) {
			return nil, diag.Errorf(diag.PathEscape, "component %q leads out of bundle %q through a symlink", c.Name, b.Name).
				WithHint("Add the directory that it leads to as a bundle of its own.")
		}
		part.Writable, part.ThirdParty = c.Writable, b.RegistryID != ""
		opened = append(opened, part)
	}
	return opened, nil
}
