package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
	"akm/resolver"
	"akm/resolver/config"
)

type bundleList struct {
	SchemaVersion int            `json:"schemaVersion"`
	BundleDir     *string        `json:"bundleDir"`
	DefaultBundle *string        `json:"defaultBundle"`
	Sources       []bundleSource `json:"sources"`
	TotalSources  int            `json:"totalSources"`
}

type bundleSource struct {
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

func (a *akm) bundleListCommand() *cobra.Command {
	var kinds []string
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the bundles and what they hold",
		Example: "  akm bundle list --kind filesystem",
		RunE: func(*cobra.Command, []string) error {
			for _, kind := range kinds {
				if !slices.Contains(config.BundleKinds, kind) {
					return diag.Errorf(diag.InvalidFlagValue, "Unknown kind of bundle %q.", kind).
						WithHint("Use any of: %s.", strings.Join(config.BundleKinds, ", "))
				}
			}
			cfg, err := a.app().Config()
			if err != nil {
				return err
			}
			library := resolver.New(cfg).Library()
			if library.WorkingErr != nil {
				a.warnf("%v", library.WorkingErr)
			}
			list := bundleList{SchemaVersion: 1, BundleDir: workingDir(library)}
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
			list.TotalSources = len(list.Sources)
			return a.print(list)
		},
	}
	cmd.Flags().StringSliceVar(&kinds, "kind", nil, "list only these `kinds`: "+strings.Join(config.BundleKinds, ","))
	return cmd
}

func describeBundle(library *assets.Library, b config.Bundle) bundleSource {
	s := bundleSource{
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

func (s bundleSource) adapters() string {
	var names []string
	for _, c := range s.Components {
		names = append(names, string(c.Adapter))
	}
	return strings.Join(names, ", ")
}

func (s bundleSource) contents() string {
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(s.ByType)) {
		counts = append(counts, wording.Count(s.ByType[kind], kind))
	}
	return cmp.Or(s.Status.Skipped, strings.Join(counts, ", "), "no assets")
}

func (bundleList) listKey() string { return "sources" }

func (l bundleList) writeText(w io.Writer) {
	if len(l.Sources) == 0 {
		fmt.Fprintln(w, "No bundles. Add one with `akm bundle add <directory>`.")
		return
	}
	rows := [][]string{{"NAME", "FORMAT", "PATH", "CONTENTS"}}
	for _, s := range l.Sources {
		if s.Default {
			s.Name += " (default)"
		}
		rows = append(rows, []string{s.Name, cmp.Or(s.adapters(), "-"), cmp.Or(s.Path, "-"), s.contents()})
	}
	writeTable(w, rows)
}
