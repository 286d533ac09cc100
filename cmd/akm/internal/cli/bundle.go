package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
)

func (a *akm) bundleCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "bundle",
		Short: "Register directories of commands, agents, tasks and workflows",
		Example: `  akm bundle add ~/.claude
  akm bundle list`,
	}
	group.AddCommand(a.bundleAddCommand(), a.bundleListCommand())
	return group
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
			var given *bool
			if cmd.Flags().Changed("writable") {
				given = &writable
			}
			r, err := a.app().AddBundle(cmd.Context(), args[0], name, given)
			return a.finish(withText(r, writeAddedBundle), false, err)
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "the name in refs, as in name//commands/tidy (default: the directory's)")
	cmd.Flags().BoolVar(&writable, "writable", true, "let akm create tasks and workflows in it")
	return cmd
}

func writeAddedBundle(w io.Writer, r app.AddedBundle) {
	verb := "Added"
	if r.SourceAdded == nil {
		verb = "Already added:"
	}
	fmt.Fprintf(w, "%s %s at %s (%s).\n", verb, r.Source.Name, r.Source.Path, bundleContents(r.Source))
}

func (a *akm) bundleListCommand() *cobra.Command {
	var kinds []string
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the bundles and what they hold",
		Example: "  akm bundle list --kind filesystem",
		RunE: func(*cobra.Command, []string) error {
			r, err := a.app().ListBundles(kinds)
			return a.finish(listing("sources", r, writeBundles), false, err)
		},
	}
	cmd.Flags().StringSliceVar(&kinds, "kind", nil, "list only these `kinds`: "+strings.Join(app.BundleKinds, ","))
	return cmd
}

func writeBundles(w io.Writer, l app.BundleList) {
	if writeBundleSources(w, l.Sources); len(l.Builtin) == 0 {
		return
	}
	rows := [][]string{{"BUILT IN", "DOES"}}
	for _, workflow := range l.Builtin {
		rows = append(rows, []string{workflow.Ref, workflow.Description})
	}
	fmt.Fprintln(w)
	writeTable(w, rows)
}

func writeBundleSources(w io.Writer, sources []app.BundleSummary) {
	if len(sources) == 0 {
		fmt.Fprintln(w, "No bundles. Add one with `akm bundle add <directory>`.")
		return
	}
	rows := [][]string{{"NAME", "FORMAT", "PATH", "CONTENTS"}}
	for _, s := range sources {
		if s.Default {
			s.Name += " (default)"
		}
		var adapters []string
		for _, c := range s.Components {
			adapters = append(adapters, string(c.Adapter))
		}
		rows = append(rows, []string{s.Name, cmp.Or(strings.Join(adapters, ", "), "-"), cmp.Or(s.Path, "-"), bundleContents(s)})
	}
	writeTable(w, rows)
}

func bundleContents(s app.BundleSummary) string {
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(s.ByType)) {
		counts = append(counts, wording.Count(s.ByType[kind], kind))
	}
	return cmp.Or(s.Status.Skipped, strings.Join(counts, ", "), "no assets")
}
