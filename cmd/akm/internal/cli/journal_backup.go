package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"akm/engine"
	"akm/internal/diag"
)

func (a *akm) journalBackupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup [file]",
		Short: "Write the whole store to one file, even during live runs",
		Long: `Write the whole store to one file, named here or by --output. Runs may go on
meanwhile: each is saved as a crash would have left it, and can be resumed.

It first checks the store as "akm journal verify" does. If a run is damaged, it
names the run and exits 1, and writes the file only if none has that name.`,
		Example: "  akm journal backup akm.backup",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{a.takeOutput()}
			}
			if args[0] == "" {
				return usageError(cmd, diag.MissingArgument, "Name the file to write.")
			}
			err := a.app().WithStore(cmd.Context(), errNoStore(), func(e *engine.Engine) error { return backUp(cmd.Context(), e, args[0]) })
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

func backUp(ctx context.Context, e *engine.Engine, path string) error {
	var faults []string
	_, damaged, err := e.Verify(ctx)
	if diag.CodeOf(err) == diag.JournalDamaged {
		faults = append(faults, err.Error())
	} else if err != nil {
		return err
	}
	for _, damage := range damaged {
		if !strings.Contains(damage.Error, damage.RunID) {
			damage.Error = "run " + damage.RunID + ": " + damage.Error
		}
		faults = append(faults, damage.Error)
	}
	if len(faults) > 0 {
		return backUpDamaged(ctx, e, path, strings.Join(faults, "\n"))
	}
	err = e.Journal().BackupFile(ctx, path, true)
	_, pathFault := errors.AsType[*os.PathError](err)
	_, renameFault := errors.AsType[*os.LinkError](err)
	if (pathFault || renameFault) && diag.CodeOf(err) == "" {
		return diag.Errorf(diag.InvalidFlagValue, "cannot write %s: %w", path, err)
	}
	return err
}

// backUpDamaged saves what is left of a store, but never over a file, which may
// be the last sound backup. It always returns an error.
func backUpDamaged(ctx context.Context, e *engine.Engine, path, faults string) error {
	err := fs.ErrExist
	if _, missing := os.Lstat(path); missing != nil {
		err = e.Journal().BackupFile(ctx, path, false)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return diag.Errorf(diag.JournalDamaged, "the journal is damaged, so %s was not replaced:\n%s", path, faults).
			WithHint("Keep that file: it may have those runs whole. To save what is left, back up under a new name.")
	case err != nil:
		return diag.Errorf(diag.JournalDamaged, "the journal is damaged, and %s could not be written (%w):\n%s", path, err, faults).
			WithHint("Keep your earlier backups: they may have those runs whole.")
	default:
		return diag.Errorf(diag.JournalDamaged, "wrote %s with what is left of a damaged journal:\n%s", path, faults).
			WithHint("The other runs in it are whole. Keep your earlier backups: they may have these whole too.")
	}
}

type backupResult struct {
	Path  string `json:"path"`
	Bytes uint64 `json:"bytes"`
}

func (r backupResult) writeText(w io.Writer) {
	fmt.Fprintf(w, "Wrote %s (%s).\n", r.Path, size(r.Bytes))
}
