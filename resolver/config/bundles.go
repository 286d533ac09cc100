package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"akm/internal/jsondoc"
	"akm/internal/lazy"
)

var bundleName = lazy.Regexp(`^[^\s:.#/]+$`)

// Bundle returns the configured bundle of that name.
func (c *Config) Bundle(name string) (Bundle, bool) {
	return c.findBundle(func(b Bundle) bool { return b.Name == name })
}

// BundleAt returns the configured bundle whose directory is dir, by any path.
func (c *Config) BundleAt(dir string) (Bundle, bool) {
	dir = physical(dir)
	return c.findBundle(func(b Bundle) bool { return b.Path != "" && physical(b.Path) == dir })
}

func (c *Config) findBundle(match func(Bundle) bool) (Bundle, bool) {
	if i := slices.IndexFunc(c.Bundles, match); i >= 0 {
		return c.Bundles[i], true
	}
	return Bundle{}, false
}

func (d *decoder) bundles(root field) {
	owners := map[string]string{}
	for _, f := range d.members(root.get("bundles")) {
		if !bundleName().MatchString(f.Key) {
			d.fault(f, "invalid-name", "is not a valid bundle name", `Use a name with no space, ":", ".", "#" or "/".`)
		}
		if !d.is(f, jsondoc.Object) {
			continue
		}
		b := d.bundle(f)
		if b.Path != "" {
			dir := physical(b.Path)
			if owner, taken := owners[dir]; taken {
				d.fault(f, "duplicate-bundle", fmt.Sprintf("is the same directory as the bundle %q", owner), "Remove one of them.")
			}
			owners[dir] = b.Name
		}
		d.Bundles = append(d.Bundles, b)
	}
	d.DefaultBundle = d.namedBundle(root.get("defaultBundle"))
	d.DefaultWriteTarget = d.namedBundle(root.get("defaultWriteTarget"))
}

func (d *decoder) bundle(f field) Bundle {
	b := Bundle{Name: f.Key, Enabled: d.boolean(f.get("enabled"), true), RegistryID: d.text(f.get("registryId"))}
	// A downloaded bundle may also have a path, which is where AKM put it.
	for _, kind := range BundleKinds[1:] {
		if !f.get(kind).absent() {
			b.Kind = kind
		}
	}
	if b.Kind == "" {
		b.Kind = Filesystem
		b.Path = d.path(d.require(f, "path", `"~/my-bundle"`))
	}
	b.Writable = d.boolean(f.get("writable"), b.Kind == Filesystem)
	for _, c := range d.members(f.get("components")) {
		if !d.is(c, jsondoc.Object) {
			continue
		}
		root := filepath.Clean(cmp.Or(d.text(c.get("root")), "."))
		if !filepath.IsLocal(root) {
			d.fault(c.get("root"), "path-escape", "leads outside the bundle", `Use a relative path with no "..".`)
		}
		b.Components = append(b.Components, Component{
			Name: c.Key, Root: root, Adapter: d.text(c.get("adapter")), Writable: d.boolean(c.get("writable"), b.Writable),
		})
	}
	return b
}

func (d *decoder) namedBundle(f field) string {
	name := d.text(f)
	if _, ok := d.Bundle(name); name != "" && !ok {
		d.fault(f, "unknown-bundle", fmt.Sprintf("names %q, which is not in \"bundles\"", name),
			fmt.Sprintf("Add it with `akm bundle add`, or run `akm config unset %s`.", f.path))
	}
	return name
}
