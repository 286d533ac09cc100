package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
)

func (a *akm) migrateCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "migrate",
		Short: "Convert tasks of versions 2 and 3 to version 4",
		Example: `  akm migrate status
  akm migrate apply`,
	}
	var dryRun bool
	apply := &cobra.Command{
		Use:   "apply [file...]",
		Short: "Back up and convert the tasks of every bundle, or the given files",
		Example: `  akm migrate apply --dry-run --detail full
  akm migrate apply`,
		RunE: func(cmd *cobra.Command, files []string) error { return a.migrate(cmd, files, !dryRun) },
	}
	apply.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change, and write nothing")
	group.AddCommand(apply, &cobra.Command{
		Use:     "status [file...]",
		Short:   "Show what `apply` would do with each task; --detail full adds the new text",
		Example: "  akm migrate status",
		RunE:    func(cmd *cobra.Command, files []string) error { return a.migrate(cmd, files, false) },
	})
	return group
}

func (a *akm) migrate(cmd *cobra.Command, paths []string, apply bool) error {
	r, err := a.app().Migrate(cmd.Context(), paths, apply, a.detail() == "full")
	return a.finish(withText(r, writeMigration), r.TaskFiles.Blocked > 0, err)
}

func writeMigration(w io.Writer, r app.Migration) {
	for _, f := range r.TaskFiles.Files {
		fmt.Fprintf(w, "%-7s  %s (%s)\n", f.Status, f.FilePath, f.Reason)
		more := []string{f.Notice, f.After}
		for _, fault := range f.Faults {
			more = append(more, fault.String())
		}
		if len(f.Faults) == 0 {
			more = append(more, f.Detail)
		}
		for _, text := range more {
			for line := range strings.Lines(text) {
				fmt.Fprintln(w, "        ", strings.TrimRight(line, "\r\n"))
			}
		}
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	fmt.Fprintf(w, "%d changed, %d skipped, %d blocked.\n", r.TaskFiles.Changed, r.TaskFiles.Skipped, r.TaskFiles.Blocked)
	switch {
	case r.BackupPath != "":
		fmt.Fprintf(w, "The originals are in %s\nRun `akm task sync` to install the schedules.\n", r.BackupPath)
	case r.TaskFiles.Changed > 0:
		fmt.Fprintln(w, "Nothing was written. Run `akm migrate apply` to convert them.")
	}
}
