package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/resolver"
	"akm/resolver/config"
)

type addedBundle struct {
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

	source bundleSource
}

type addedSource struct {
	Type      string `json:"type"`
	Path      string `json:"path"`
	Name      string `json:"name"`
	StashRoot string `json:"stashRoot"`
}

func (a *akm) bundleAddCommand() *cobra.Command {
	var name string
	var writable bool
	cmd := &cobra.Command{
		Use:   "add <directory>",
		Short: "Register a directory, which is then read in place",
		Example: `  akm bundle add ~/.claude
  akm bundle add ./automation --name ops`,
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := a.app().Config()
			if err != nil {
				return err
			}
			dir, err := bundleDirectory(cfg.Dirs, args[0])
			if err != nil {
				return err
			}
			result := addedBundle{SchemaVersion: 1, Ref: args[0]}
			cfg, err = a.editConfig(cmd, func(d *config.Draft) error {
				var isNew bool
				if name, isNew, err = registerBundle(d, dir, name); err != nil {
					return err
				}
				if isNew {
					result.SourceAdded = &addedSource{Type: config.Filesystem, Path: dir, Name: name, StashRoot: dir}
				}
				if !cmd.Flags().Changed("writable") {
					return nil
				}
				return d.SetTyped([]string{"bundles", name, "writable"}, strconv.FormatBool(writable))
			})
			if err != nil {
				return err
			}
			library := resolver.New(cfg).Library()
			bundle, _ := cfg.Bundle(name)
			result.BundleDir, result.source = workingDir(library), describeBundle(library, bundle)
			result.Config.SourceCount, result.Index.TotalEntries = len(cfg.Bundles), result.source.ItemCount
			return a.print(result)
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "the name in refs, as in name//commands/tidy (default: the directory's)")
	cmd.Flags().BoolVar(&writable, "writable", true, "let akm create tasks and workflows in it")
	return cmd
}

var remoteSource = lazy.Regexp(`^([a-z+]+:|git@|@)`)

func bundleDirectory(dirs config.Dirs, source string) (string, error) {
	cwd, _ := os.Getwd() // Only a relative source needs it.
	dir := dirs.Abs(cwd, source)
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

func (r addedBundle) writeText(w io.Writer) {
	verb := "Added"
	if r.SourceAdded == nil {
		verb = "Already added:"
	}
	fmt.Fprintf(w, "%s %s at %s (%s).\n", verb, r.source.Name, r.source.Path, r.source.contents())
}
