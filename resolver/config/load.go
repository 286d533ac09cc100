package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"akm/internal/diag"
	"akm/internal/jsondoc"
)

// Load reads config.json. With no file it returns the defaults. All faults come
// in one error, with the code diag.InvalidConfig.
func Load(dirs Dirs) (*Config, error) {
	local, err := readLocal(dirs)
	if err != nil {
		return nil, err
	}
	cfg, faults := decode(dirs, local)
	if len(faults) > 0 {
		return nil, Invalid(faults)
	}
	return cfg, nil
}

func readLocal(dirs Dirs) (*jsondoc.Node, error) {
	root, err := ReadJSON(dirs.ConfigFile())
	if errors.Is(err, fs.ErrNotExist) {
		return &jsondoc.Node{Kind: jsondoc.Object}, nil
	}
	return root, err
}

// ReadJSON reads a settings file, which must hold one JSON object. If there is
// no such file, the error wraps fs.ErrNotExist.
func ReadJSON(path string) (*jsondoc.Node, error) {
	root, err := jsondoc.ReadFile(path, diag.InvalidConfig)
	if e, ok := errors.AsType[*diag.Error](err); ok && len(e.Diagnostics) > 0 {
		return nil, Invalid(e.Diagnostics)
	}
	if err != nil {
		return nil, err
	}
	if !root.Is(jsondoc.Object) {
		return nil, Invalid([]diag.Diagnostic{root.At.Fault("wrong-type", "the file must hold a JSON object", "Enclose its keys in { and }.")})
	}
	return root, nil
}

// decoder turns a tree into a Config, and collects every fault on the way.
type decoder struct {
	*Config
	faults []diag.Diagnostic
}

func decode(dirs Dirs, local *jsondoc.Node) (*Config, []diag.Diagnostic) {
	d := &decoder{Config: &Config{Dirs: dirs}}
	// Bundles come first: only the local file has them, and "extends" may name one.
	d.bundles(field{Node: local})
	d.tree = d.extend(local, []string{physical(dirs.ConfigFile())})
	root := field{Node: d.tree}
	d.engines(root)
	d.settings(root)
	return d.Config, d.faults
}

// extend lays a config over its chain of bases. seen ends with the config's own path.
func (d *decoder) extend(config *jsondoc.Node, seen []string) *jsondoc.Node {
	key := field{Node: config}.get("extends")
	path := d.basePath(key)
	if path == "" {
		return config
	}
	if slices.Contains(seen, physical(path)) {
		d.fault(key, "extends-cycle", "forms a cycle: "+strings.Join(append(seen, path), " -> "), `Remove one of the "extends" keys.`)
		return config
	}
	base, err := ReadJSON(path)
	if e, ok := errors.AsType[*diag.Error](err); ok && len(e.Diagnostics) > 0 {
		d.faults = append(d.faults, e.Diagnostics...)
		return config
	}
	if err != nil {
		d.fault(key, "extends-unreadable", "cannot be read: "+err.Error(), "Give a path relative to this file, or bundle//path.")
		return config
	}
	d.dropLocalOnly(base, "bundles", "defaultBundle", "defaultWriteTarget", "scheduler", "execution", "journal", "notify", "webhooks")
	for _, engine := range base.Get("engines").Members() {
		d.dropLocalOnly(engine, "apiKey", "apiKeyFile", "bin", "args", "workspace")
	}
	return jsondoc.Merge(d.extend(base, append(seen, physical(path))), config)
}

func (d *decoder) basePath(key field) string {
	text := d.text(key)
	if text == "" {
		return ""
	}
	name, inside, qualified := strings.Cut(text, "//")
	if !qualified || !bundleName().MatchString(name) {
		return d.Dirs.Abs(filepath.Dir(key.At.File), text)
	}
	bundle, _ := d.Bundle(name)
	if bundle.Path == "" {
		d.fault(key, "unknown-bundle", fmt.Sprintf("names %q, which is not a local bundle", name), "Add it with `akm bundle add`.")
		return ""
	}
	path := filepath.Join(bundle.Path, inside)
	if rel, err := filepath.Rel(physical(bundle.Path), physical(path)); err != nil || !filepath.IsLocal(rel) {
		d.fault(key, "path-escape", fmt.Sprintf("leads outside the bundle %q", name), "Name a file inside it.")
		return ""
	}
	return path
}

// dropLocalOnly removes from a base the keys that would let it run programs, read secrets or delete runs.
func (d *decoder) dropLocalOnly(object *jsondoc.Node, keys ...string) {
	for _, key := range keys {
		if n := object.Get(key); n != nil {
			d.warn(field{n, key}, "is ignored in a base config; set it in "+d.Dirs.ConfigFile())
			object.Delete(key)
		}
	}
}

// physical resolves the symlinks in the part of path that exists.
func physical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(physical(parent), filepath.Base(path))
	}
	return path
}
