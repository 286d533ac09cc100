package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/app/lint"
	"akm/cmd/akm/internal/wording"
)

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
			if cmd.Flags().Changed("dir") {
				paths = append(paths, dir)
			}
			r, err := a.app().Lint(paths, assets.Kind(only.value))
			if fix && len(r.Flagged) > 0 {
				a.warnf("--fix changed nothing: these faults need their author's decision")
			}
			return a.finish(withText(r, writeFindings), strict && len(r.Flagged) > 0, err)
		},
	}
	flags := cmd.Flags()
	flags.Var(&only, "type", "check only commands, agents, workflows, tasks or env")
	flags.StringVar(&dir, "dir", "", "check the bundle in this `directory`")
	flags.BoolVar(&fix, "fix", false, "accepted for AKM's scripts; no file is ever changed")
	flags.BoolVar(&strict, "fail-on-flagged", false, "exit 1 if there is a fault")
	return cmd
}

func writeFindings(w io.Writer, r app.LintReport) {
	for _, finding := range r.Flagged {
		fmt.Fprintf(w, "%s\n\n", finding.Diagnostic)
	}
	fmt.Fprintf(w, "Checked %s, and found %s.\n", wording.Count(r.Checked, "file"), wording.Count(len(r.Flagged), "fault"))
}
