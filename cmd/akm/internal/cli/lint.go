package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/cmd/akm/internal/app/lint"
	"akm/cmd/akm/internal/wording"
	"akm/resolver"
)

type lintResult struct {
	// OK means that the lint ran, whatever it found.
	OK bool `json:"ok"`
	// Fixed is always empty: akm never writes to a bundle that it reads.
	Fixed   []lint.Finding `json:"fixed"`
	Flagged []lint.Finding `json:"flagged"`
	Summary struct {
		Fixed   int `json:"fixed"`
		Flagged int `json:"flagged"`
	} `json:"summary"`
	Checked int `json:"checked"`
}

func (r lintResult) writeText(w io.Writer) {
	for _, finding := range r.Flagged {
		fmt.Fprintf(w, "%s\n\n", finding.Diagnostic)
	}
	fmt.Fprintf(w, "Checked %s, and found %s.\n", wording.Count(r.Checked, "file"), wording.Count(len(r.Flagged), "fault"))
}

func (a *akm) lintCommand() *cobra.Command {
	var (
		only        choice
		dir         string
		fix, strict bool
	)
	for _, kind := range lint.Kinds {
		only.allowed = append(only.allowed, string(kind))
	}
	cmd := &cobra.Command{
		Use:   "lint [path...]",
		Short: "Report every fault in commands, agents, workflows, tasks and env files",
		Long: `Report every fault in commands, agents, workflows, tasks and env files. A path is a file
or a bundle's directory. With none, every registered bundle is checked, or the current
directory if there is no bundle.`,
		Example: `  akm lint
  akm lint .claude --fail-on-flagged
  akm lint workflows/review.md`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			cfg, err := a.app().Config()
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("dir") {
				paths = append(paths, dir)
			}
			linter := &lint.Linter{Library: resolver.New(cfg).Library(), Only: assets.Kind(only.value)}
			if err := a.lintPaths(linter, paths); err != nil {
				return err
			}
			if fix && len(linter.Findings) > 0 {
				a.warnf("--fix changed nothing: these faults need their author's decision")
			}
			result := lintResult{OK: true, Fixed: []lint.Finding{}, Flagged: append([]lint.Finding{}, linter.Findings...), Checked: linter.Checked}
			result.Summary.Flagged = len(result.Flagged)
			if strict && len(result.Flagged) > 0 {
				return a.printAndExit(result, 1)
			}
			return a.print(result)
		},
	}
	flags := cmd.Flags()
	flags.Var(&only, "type", "check only commands, agents, workflows, tasks or env")
	flags.StringVar(&dir, "dir", "", "check the bundle in this `directory`")
	flags.BoolVar(&fix, "fix", false, "accepted for AKM's scripts; no file is ever changed")
	flags.BoolVar(&strict, "fail-on-flagged", false, "exit 1 if there is a fault")
	return cmd
}

func (a *akm) lintPaths(linter *lint.Linter, paths []string) error {
	if library := linter.Library; len(paths) == 0 {
		if library.WorkingErr != nil {
			return library.WorkingErr
		}
		for _, name := range slices.Sorted(maps.Keys(library.Unavailable)) {
			a.warnf("not checked: %v", library.Unavailable[name])
		}
		for _, bundle := range library.Bundles {
			linter.Bundle(bundle)
		}
		if len(library.Bundles) == 0 {
			paths = []string{"."}
		}
	}
	for _, path := range paths {
		if err := linter.Path(path); err != nil {
			return err
		}
	}
	if linter.Checked == 0 {
		a.warnf("found no file to check")
	}
	return nil
}
