package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
)

func (a *akm) workflowChangesCommand() *cobra.Command {
	var step string
	var stat bool
	cmd := &cobra.Command{
		Use:   "changes <run>",
		Short: "Show what a run, or one step, did to the files",
		Long: `Show what a run, or one step, did to the files, from its checkpoints. The text
form is the bare patch, as "git apply" takes it.

With no workspace, only the changes of agents and of isolated steps are recorded.`,
		Example: `  akm workflow changes 01JFY3Q8 --stat
  akm workflow changes 01JFY3Q8 --step fix
  akm workflow changes 01JFY3Q8 --format text > run.patch`,
		RunE: func(cmd *cobra.Command, args []string) error {
			change, err := a.app().ChangeOf(cmd.Context(), args[0], step, stat)
			if err == nil && len(change.Files) == 0 && !stat && a.format() == "text" {
				a.warnf("no change to the files is recorded")
			}
			return a.finish(withText(change, func(w io.Writer, c app.RunChange) {
				if stat {
					fmt.Fprintf(w, "%s%s.\n", fileTable(c.Files, len(c.Files)), c.Size())
				} else {
					fmt.Fprint(w, c.Text())
				}
			}), false, err)
		},
	}
	cmd.Flags().StringVar(&step, "step", "", "show only this step's `id`, with the steps inside it")
	cmd.Flags().BoolVar(&stat, "stat", false, "list the files and count their lines, with no patch")
	return cmd
}

func (a *akm) workflowApplyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "apply <run>",
		Short: "Bring a run's change into your checkout",
		Long: `Merge a run's change into the files of the checkout that you are in, three-way.
Nothing is staged or committed. On a conflict it names the files and changes nothing.`,
		Example: "  akm workflow apply 01JFY3Q8",
		RunE: func(cmd *cobra.Command, args []string) error {
			applied, err := a.app().Apply(cmd.Context(), args[0])
			return a.finish(withText(applied, writeApplied), false, err)
		},
	}
}

func writeApplied(w io.Writer, r app.RunChange) {
	if len(r.Files) == 0 {
		fmt.Fprintf(w, "Run %s has no change that your files lack.\n", r.RunID)
		return
	}
	fmt.Fprintf(w, "%sApplied run %s: %s. Nothing is staged or committed.\n", fileTable(r.Files, len(r.Files)), r.RunID, r.Size())
}

func (a *akm) workflowCleanCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "clean <run>",
		Short: "Remove a run's checkouts",
		Long: `Remove a run's checkouts. Its branch and its checkpoints stay, so "changes",
"apply", "resume" and "fork" still work.

A checkout is kept if it has a file that no checkpoint holds, such as one that git
ignores. The files are named, and the exit status is 1.`,
		Example: `  akm workflow clean 01JFY3Q8
  akm workflow clean 01JFY3Q8 --force`,
		RunE: func(cmd *cobra.Command, args []string) error {
			cleaned, err := a.app().Clean(cmd.Context(), args[0], force)
			return a.finish(withText(cleaned, writeCleaned), len(cleaned.Kept) > 0, err)
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "also delete the files that no checkpoint holds")
	return cmd
}

func writeCleaned(w io.Writer, r app.CleanedRun) {
	for _, path := range r.Removed {
		fmt.Fprintf(w, "Removed %s\n", path)
	}
	for _, kept := range r.Kept {
		fmt.Fprintf(w, "Kept %s, for files that no checkpoint holds:\n%s\n", kept.Path, indented(strings.Join(kept.Unsaved, "\n")))
	}
	if len(r.Kept) > 0 {
		fmt.Fprintf(w, "\nTo delete those too:\n  akm workflow clean %s --force\n", r.RunID)
	} else if len(r.Removed) == 0 {
		fmt.Fprintf(w, "Run %s has no checkout on disk.\n", r.RunID)
	}
}

// fileTable gives a line to each of the first files.
func fileTable(files []app.ChangedFile, most int) string {
	var rows [][]string
	for _, file := range files[:min(len(files), most)] {
		name, size := file.Path, fmt.Sprintf("+%d -%d", file.Added, file.Deleted)
		if file.OldPath != "" {
			name = file.OldPath + " → " + name
		}
		if file.Binary {
			size = "binary"
		}
		rows = append(rows, []string{name, size})
	}
	var b strings.Builder
	if writeTable(&b, rows); len(files) > most {
		fmt.Fprintf(&b, "… and %d more\n", len(files)-most)
	}
	return b.String()
}
