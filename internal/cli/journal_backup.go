package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"akm/internal/diag"
	"akm/journal"
)

func (a *app) journalBackupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup [file]",
		Short: "Write the whole store to one file, even during live runs",
		Long: `Write the whole store to one file, named here or by --output. Runs may go on
meanwhile: each is saved as a crash would have left it, and can be resumed.`,
		Example: "  akm journal backup akm.backup",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{a.takeOutput()}
			}
			if args[0] == "" {
				return usageError(cmd, diag.MissingArgument, "Name the file to write.")
			}
			err := a.withJournal(cmd.Context(), errNoStore(), func(j *journal.Journal) error {
				return writeWhole(args[0], func(w io.Writer) error { return j.Backup(cmd.Context(), w) })
			})
			if err != nil {
				return err
			}
			info, err := os.Stat(args[0])
			if err != nil {
				return err
			}
			return a.print(backupResult{args[0], uint64(info.Size())})
		},
	}
}

type backupResult struct {
	Path  string `json:"path"`
	Bytes uint64 `json:"bytes"`
}

func (r backupResult) writeText(w io.Writer) {
	fmt.Fprintf(w, "Wrote %s (%s).\n", r.Path, size(r.Bytes))
}
