package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"akm/assets"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/resolver"
	"akm/resolver/config"
)

// BundleKinds are the kinds of bundle that a config may have.
var BundleKinds = config.BundleKinds

// BundleList is the configured bundles, and the working one.
type BundleList struct {
	SchemaVersion int             `json:"schemaVersion"`
	BundleDir     *string         `json:"bundleDir"`
	DefaultBundle *string         `json:"defaultBundle"`
	Sources       []BundleSummary `json:"sources"`
	TotalSources  int             `json:"totalSources"`
	// Builtin has the workflows that are part of the program.
	Builtin []Startable `json:"builtin,omitempty"`
}

// BundleSummary says where a bundle is and what it holds.
type BundleSummary struct {
	Name       string            `json:"name"`
	Kind       string            `json:"kind"`
	Default    bool              `json:"default"`
	Path       string            `json:"path,omitempty"`
	Writable   bool              `json:"writable"`
	Components []bundleComponent `json:"components"`
	ItemCount  int               `json:"itemCount"`
	ByType     map[string]int    `json:"byType"`
	Status     struct {
		Exists bool `json:"exists"`
		// Skipped says why the bundle is not used.
		Skipped string `json:"skipped,omitempty"`
	} `json:"status"`
}

type bundleComponent struct {
	Root     string         `json:"root"`
	Adapter  assets.Adapter `json:"adapter"`
	Writable bool           `json:"writable"`
}

// ListBundles lists the bundles of the given kinds, or of all.
func (a *App) ListBundles(kinds []string) (r BundleList, err error) {
	for _, kind := range kinds {
		if !slices.Contains(config.BundleKinds, kind) {
			return r, diag.Errorf(diag.InvalidFlagValue, "Unknown kind of bundle %q.", kind).
				WithHint("Use any of: %s.", strings.Join(config.BundleKinds, ", "))
		}
	}
	cfg, err := a.Config()
	if err != nil {
		return r, err
	}
	library := resolver.New(cfg).Library()
	if library.WorkingErr != nil {
		a.warnf("%v", library.WorkingErr)
	}
	list := BundleList{SchemaVersion: 1, BundleDir: workingDir(library)}
	if cfg.DefaultBundle != "" {
		list.DefaultBundle = &cfg.DefaultBundle
	}
	bundles := cfg.Bundles
	if w := library.Working; w != nil {
		if _, configured := cfg.Bundle(w.Name); !configured {
			bundles = slices.Concat([]config.Bundle{{Name: w.Name, Kind: config.Filesystem, Path: w.Root, Writable: true}}, bundles)
		}
	}
	for _, b := range bundles {
		if len(kinds) == 0 || slices.Contains(kinds, b.Kind) {
			list.Sources = append(list.Sources, describeBundle(library, b))
		}
	}
	if list.TotalSources = len(list.Sources); len(kinds) > 0 {
		return list, nil
	}
	for _, workflow := range builtinWorkflows(library) {
		entry, err := describeStartable(workflow.Asset)
		if err != nil {
			return r, err
		}
		list.Builtin = append(list.Builtin, Startable{Kind: assets.Workflows.Singular(), Ref: workflow.Name, Description: entry.Description})
	}
	return list, nil
}

func describeBundle(library *assets.Library, b config.Bundle) BundleSummary {
	s := BundleSummary{
		Name: b.Name, Kind: b.Kind, Path: b.Path, Writable: b.Writable, Components: []bundleComponent{}, ByType: map[string]int{},
		Default: library.Working != nil && library.Working.Name == b.Name,
	}
	info, err := os.Stat(b.Path)
	s.Status.Exists = err == nil && info.IsDir()
	if err := library.Unavailable[b.Name]; err != nil {
		s.Status.Skipped = err.Error()
	}
	for _, part := range library.Bundles {
		if part.Name != b.Name {
			continue
		}
		s.Components = append(s.Components, bundleComponent{Root: part.Root, Adapter: part.Adapter(), Writable: part.Writable})
		for _, kind := range assets.Kinds() {
			// The faults of single files are for lint to report.
			if found, _ := part.List(kind); len(found) > 0 {
				s.ByType[kind.Singular()] += len(found)
				s.ItemCount += len(found)
			}
		}
	}
	return s
}

// workingDir returns the working bundle's root, or nil if there is none.
func workingDir(library *assets.Library) *string {
	if library.Working == nil {
		return nil
	}
	return &library.Working.Root
}

// AddedBundle is a bundle that has been registered.
type AddedBundle struct {
	SchemaVersion int     `json:"schemaVersion"`
	BundleDir     *string `json:"bundleDir"`
	Ref           string  `json:"ref"`
	// SourceAdded is nil if the directory was registered already.
	SourceAdded *addedSource `json:"sourceAdded,omitempty"`
	Config      struct {
		SourceCount int `json:"sourceCount"`
	} `json:"config"`
	// Index counts the bundle's assets. They are read in place, so none is stored.
	Index struct {
		TotalEntries int `json:"totalEntries"`
	} `json:"index"`

	Source BundleSummary `json:"-"`
}

type addedSource struct {
	Type      string `json:"type"`
	Path      string `json:"path"`
	Name      string `json:"name"`
	StashRoot string `json:"stashRoot"`
}

// AddBundle registers a directory, under its own name if none is given. A nil writable leaves that setting as it is.
func (a *App) AddBundle(ctx context.Context, source, name string, writable *bool) (r AddedBundle, err error) {
	cfg, err := a.Config()
	if err != nil {
		return r, err
	}
	dir, err := bundleDirectory(cfg.Dirs.Abs(a.Dir, source), source)
	if err != nil {
		return r, err
	}
	result := AddedBundle{SchemaVersion: 1, Ref: source}
	cfg, err = a.editConfig(ctx, func(d *config.Draft) error {
		var isNew bool
		if name, isNew, err = registerBundle(d, dir, name); err != nil {
			return err
		}
		if isNew {
			result.SourceAdded = &addedSource{Type: config.Filesystem, Path: dir, Name: name, StashRoot: dir}
		}
		if writable == nil {
			return nil
		}
		return d.SetTyped([]string{"bundles", name, "writable"}, strconv.FormatBool(*writable))
	})
	if err != nil {
		return r, err
	}
	library := resolver.New(cfg).Library()
	bundle, _ := cfg.Bundle(name)
	result.BundleDir, result.Source = workingDir(library), describeBundle(library, bundle)
	result.Config.SourceCount, result.Index.TotalEntries = len(cfg.Bundles), result.Source.ItemCount
	return result, nil
}

var remoteSource = lazy.Regexp(`^([a-z+]+:|git@|@)`)

func bundleDirectory(dir, source string) (string, error) {
	info, err := os.Stat(dir)
	switch {
	case source == "":
		return "", diag.Errorf(diag.MissingArgument, "The directory's name is empty.").WithHint(`Use "." for the current one.`)
	case err != nil && remoteSource().MatchString(source):
		return "", diag.Errorf(diag.InvalidFlagValue, "A bundle is a local directory, and nothing is downloaded.").
			WithHint("Clone or unpack the source, then add that directory.")
	case err != nil:
		return "", diag.Errorf(diag.FileNotFound, "%w", err).WithHint("Name an existing directory.")
	case !info.IsDir():
		return "", diag.Errorf(diag.InvalidFlagValue, "%s is not a directory.", dir).
			WithHint("Add the directory that holds commands/, agents/, tasks/ or workflows/. A single file runs by its path, with no bundle.")
	}
	return dir, nil
}

var notInBundleName = lazy.Regexp(`[\s:.#/]+`)

// registerBundle adds dir under the wanted name, or one taken from the directory's.
func registerBundle(d *config.Draft, dir, wanted string) (name string, isNew bool, err error) {
	if known, ok := d.Before.BundleAt(dir); ok {
		if wanted != "" && wanted != known.Name {
			return "", false, diag.Errorf(diag.AlreadyExists, "%s is already the bundle %q.", dir, known.Name).
				WithHint("To rename it, first run `akm config unset bundles.%s`.", known.Name)
		}
		return known.Name, false, nil
	}
	name = cmp.Or(wanted, strings.Trim(notInBundleName().ReplaceAllString(filepath.Base(dir), "-"), "-"))
	if _, taken := d.Before.Bundle(name); taken {
		return "", false, diag.Errorf(diag.AlreadyExists, "Another bundle is named %q.", name).WithHint("Choose a different name with --name.")
	}
	return name, true, d.Set([]string{"bundles", name, "path"}, config.Text(dir))
}
