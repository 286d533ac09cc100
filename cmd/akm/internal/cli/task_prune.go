package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app/tasksync"
	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
	"akm/scheduler/backend"
)

type rowPruneResult struct {
	Backend string      `json:"backend"`
	DryRun  bool        `json:"dryRun"`
	Preview []orphanRow `json:"preview"`
	Removed []string    `json:"removed"`
}

type orphanRow struct {
	ID        string `json:"id"`
	Ref       string `json:"ref"`
	BundleDir string `json:"bundleDir"`
}

func (a *akm) taskPruneCommand() *cobra.Command {
	var yes bool
	var ids []string
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove the scheduler's rows whose bundle is gone",
		Example: `  akm task prune
  akm task prune --yes --id backup,digest`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withRows(cmd.Context(), yes, func(s *tasksync.State) error {
				orphans, err := orphanedRows(s, ids)
				if err != nil {
					return err
				}
				r := rowPruneResult{Backend: s.Backend.Name(), DryRun: !yes, Preview: []orphanRow{}, Removed: []string{}}
				for _, e := range orphans {
					r.Preview = append(r.Preview, orphanRow{e.ID, e.Ref, e.BundleDir})
				}
				if !yes {
					return a.printAndExit(r, min(1, len(orphans)))
				}
				if err := s.Remove(cmd.Context(), orphans); err != nil {
					return err
				}
				r.Removed = tasksync.IDs(orphans)
				return a.print(r)
			})
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "remove them; without it they are only listed, and the exit status is 1")
	cmd.Flags().StringSliceVar(&ids, "id", nil, "only the rows with these `ids`, separated by commas")
	return cmd
}

func orphanedRows(s *tasksync.State, ids []string) ([]backend.Entry, error) {
	if s.Unreadable != nil {
		return nil, s.Unreadable
	}
	orphans := slices.DeleteFunc(slices.Clone(s.Table.Entries), func(e backend.Entry) bool {
		return !s.Orphaned(e) || len(ids) > 0 && !slices.Contains(ids, e.ID)
	})
	for _, id := range ids {
		if !slices.Contains(tasksync.IDs(orphans), id) {
			return nil, diag.Errorf(diag.InvalidFlagValue, "%q is not a row whose bundle is gone.", id).
				WithHint("`akm task prune` lists those. `akm task disable` removes the row of a task that exists.")
		}
	}
	return orphans, nil
}

func (r rowPruneResult) writeText(w io.Writer) {
	var rows [][]string
	for _, row := range r.Preview {
		rows = append(rows, []string{row.ID, row.Ref, row.BundleDir})
	}
	writeTable(w, rows)
	switch {
	case len(rows) == 0:
		fmt.Fprintln(w, "Every row has its bundle.")
	case r.DryRun:
		fmt.Fprintf(w, "Run again with --yes to remove %s.\n", wording.Count(len(rows), "row"))
	default:
		fmt.Fprintf(w, "Removed %s.\n", wording.Count(len(rows), "row"))
	}
}
