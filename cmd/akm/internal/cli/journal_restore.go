package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"akm/internal/diag"
	"akm/journal"
)

func (a *akm) journalRestoreCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "restore <file>",
		Short: "Make the store from a backup",
		Long: `Make the store from a backup. Nothing changes unless the backup is whole.

Nothing starts by itself afterwards. An unfinished run waits for "akm workflow
resume", and goes on from where the backup saw it, so steps that finished later
run again. One with "on_interrupt: block" first blocks the run, once.`,
		Example: `  akm journal restore akm.backup
  akm journal restore akm.backup --journal-url tls://nats1:4222`,
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := a.app().JournalOptions()
			if err != nil {
				return err
			}
			file, err := os.Open(args[0])
			if err != nil {
				return diag.Errorf(diag.FileNotFound, "%w", err)
			}
			defer func() { _ = file.Close() }()
			former, err := journal.Restore(cmd.Context(), options, file, force)
			if err != nil {
				return err
			}
			result := restoreResult{Path: args[0], Former: former}
			if options.Cluster.URL == "" {
				result.Dir = options.Dir
			}
			return a.print(result)
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace an existing store, which is moved aside and not deleted")
	return cmd
}

type restoreResult struct {
	Path   string `json:"path"`
	Dir    string `json:"dir,omitempty"`
	Former string `json:"formerStore,omitempty"`
}

func (r restoreResult) writeText(w io.Writer) {
	fmt.Fprintf(w, "Restored %s from %s.\n", cmp.Or(r.Dir, "the cluster's journal"), r.Path)
	if r.Former != "" {
		fmt.Fprintf(w, "The store that was there is now in %s.\n", r.Former)
	}
}
