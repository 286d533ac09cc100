package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
	"akm/journal"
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

// withJournal is withStore for a command about the store itself.
func (a *akm) withJournal(ctx context.Context, otherwise error, use func(*journal.Journal) error) error {
	options, err := a.app().JournalOptions()
	if err != nil {
		return err
	}
	if !journal.Exists(options) {
		return otherwise
	}
	j, err := journal.Open(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = j.Close() }()
	return a.app().ReportRepairs(options, use(j))
}

func (a *akm) journalInfoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "info",
		Short:   "Show where the store is and what it holds",
		Example: "  akm journal info",
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := a.app().JournalOptions()
			if err != nil {
				return err
			}
			result := journalInfo{Info: journal.Info{Dir: options.Dir}}
			err = a.withJournal(cmd.Context(), nil, func(j *journal.Journal) (err error) {
				result.Exists = true
				result.Info, err = j.Info(cmd.Context())
				return err
			})
			if err != nil {
				return err
			}
			return a.print(result)
		},
	}
}

type journalInfo struct {
	Exists bool `json:"exists"`
	journal.Info
}

func (r journalInfo) writeText(w io.Writer) {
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
			if err := a.withJournal(cmd.Context(), nil, func(j *journal.Journal) error { return j.StopHost(cmd.Context()) }); err != nil {
				return err
			}
			return a.print(journalStopped{Stopped: true})
		},
	}
}

type journalStopped struct {
	Stopped bool `json:"stopped"`
}

func (journalStopped) writeText(w io.Writer) { fmt.Fprintln(w, "The host has stopped.") }

func errNoStore() error {
	return diag.Errorf(diag.FileNotFound, "there is no store yet").WithHint("`akm journal info` shows where it is looked for.")
}
