package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
)

func (a *akm) journalCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "journal",
		Short: "Check, back up and prune the store of all runs",
		Example: `  akm journal verify
  akm journal backup --output akm.backup`,
	}
	group.AddCommand(
		a.journalInfoCommand(),
		a.journalVerifyCommand(),
		a.journalBackupCommand(),
		a.journalRestoreCommand(),
		a.journalPruneCommand(),
		a.journalStopCommand(),
	)
	return group
}

func (a *akm) journalInfoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "info",
		Short:   "Show where the store is and what it holds",
		Example: "  akm journal info",
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.app().DescribeJournal(cmd.Context())
			return a.finish(withText(r, writeJournalInfo), false, err)
		},
	}
}

func writeJournalInfo(w io.Writer, r app.JournalInfo) {
	if !r.Exists {
		fmt.Fprintf(w, "There is no store in %s. The first run makes it.\n", r.Dir)
		return
	}
	server := "NATS " + r.ServerVersion
	if r.URL == "" {
		server += fmt.Sprintf(", process %d", r.HostPID)
	}
	rows := [][]string{
		{"store", cmp.Or(r.URL, r.Dir)},
		{"server", server},
		{"holds", wording.Count(int(r.Runs), "run") + " in " + wording.Count(int(r.Records), "record")},
		{"size", fmt.Sprintf("%s, of which %s blobs and %s logs", size(r.Bytes), size(r.BlobBytes), size(r.LogBytes))},
	}
	for _, block := range r.DamagedBlocks {
		rows = append(rows, []string{"damaged", block})
	}
	writeTable(w, rows)
}

func size(bytes uint64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

func (a *akm) journalStopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Stop the journal's host now",
		Long: `Stop the journal's host now, and not 10 s after its last client. A run that is
being driven starts another host, and goes on.`,
		Example: "  akm journal stop",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.finish(withLine(map[string]bool{"stopped": true}, "The host has stopped."), false, a.app().StopJournal(cmd.Context()))
		},
	}
}

func (a *akm) journalVerifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify",
		Short:   "Check every block, replay every run, and exit 1 if any is damaged",
		Example: "  akm journal verify",
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.app().VerifyJournal(cmd.Context())
			return a.finish(withText(r, writeVerified), len(r.Damaged) > 0, err)
		},
	}
}

func writeVerified(w io.Writer, r app.Verified) {
	for _, damage := range r.Damaged {
		fmt.Fprintf(w, "%s\n", damage.Error)
	}
	for _, path := range r.DamagedBlocks {
		fmt.Fprintf(w, "A block was found damaged or missing: %s\n", path)
	}
	fmt.Fprintf(w, "Replayed %s; %d damaged.\n", wording.Count(r.Runs, "run"), len(r.Damaged))
	if len(r.Damaged) > 0 {
		fmt.Fprintln(w, r.Damaged[0].Hint)
	}
}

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
			r, err := a.app().BackUpJournal(cmd.Context(), args[0])
			return a.finish(withLine(r, "Wrote %s (%s).", r.Path, size(r.Bytes)), false, err)
		},
	}
}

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
			r, err := a.app().RestoreJournal(cmd.Context(), args[0], force)
			return a.finish(withText(r, writeRestored), false, err)
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace an existing store, which is moved aside and not deleted")
	return cmd
}

func writeRestored(w io.Writer, r app.Restored) {
	fmt.Fprintf(w, "Restored %s from %s.\n", cmp.Or(r.Dir, "the cluster's journal"), r.Path)
	if r.Former != "" {
		fmt.Fprintf(w, "The store that was there is now in %s.\n", r.Former)
	}
}

func (a *akm) journalPruneCommand() *cobra.Command {
	var olderThan string
	var yes, force, scheduled bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete old runs that are over",
		Long: `Delete completed, failed and imported runs that have not changed for some time,
with their blobs, logs and task logs. Active and blocked runs are spared, and forks
keep all that they reused. Rows of "akm task history" of that age go too.
Without --yes it only lists them.

Their checkpoints and checkouts go too, and their branches stay. A checkout with
work that is nowhere else is kept and named, unless --force is given.

To have this done for you, set journal.retention in the config.`,
		Example: `  akm journal prune --older-than 30d
  akm journal prune --older-than 30d --yes`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case scheduled && olderThan != "":
				return usageError(cmd, diag.InvalidFlagValue, "--scheduled takes its age from journal.retention, so leave out --older-than.")
			case scheduled && force:
				return usageError(cmd, diag.InvalidFlagValue, "--force needs --older-than, and does not go with --scheduled.")
			case scheduled:
				r, err := a.app().ApplyRetention(cmd.Context())
				return a.finish(withText(r, writePrunedRuns), false, err)
			}
			if olderThan == "" {
				return usageError(cmd, diag.MissingArgument, "--older-than is required, such as --older-than 30d.")
			}
			before, err := parseSince(olderThan, time.Now())
			if err != nil {
				return usageError(cmd, diag.InvalidFlagValue, "--older-than takes an age such as 12h or 30d, or a date.")
			}
			r, err := a.app().PruneRuns(cmd.Context(), before, !yes, force)
			return a.finish(withText(r, writePrunedRuns), false, err)
		},
	}
	cmd.Flags().StringVar(&olderThan, "older-than", "", "the `age` past which runs go, such as 30d")
	cmd.Flags().BoolVar(&yes, "yes", false, "delete them")
	cmd.Flags().BoolVar(&force, "force", false, "also delete checkouts with work that is nowhere else")
	cmd.Flags().BoolVar(&scheduled, "scheduled", false, "delete what is older than journal.retention, unless that was done in the last hour; needs no --yes")
	return cmd
}

func writePrunedRuns(w io.Writer, r app.PrunedRuns) {
	if r.NotDue {
		fmt.Fprintln(w, "journal.retention was applied in the last hour, so nothing was done.")
		return
	}
	if len(r.Runs) == 0 {
		fmt.Fprintln(w, "No finished run is that old.")
		return
	}
	writeRuns(w, app.RunList{Runs: r.Runs})
	if r.DryRun {
		fmt.Fprintf(w, "\nAdd --yes to delete %s.\n", wording.Count(len(r.Runs), "run"))
	} else {
		fmt.Fprintf(w, "\nDeleted %s.\n", wording.Count(len(r.Runs), "run"))
		writeKeptCheckouts(w, r.Runs)
	}
}
