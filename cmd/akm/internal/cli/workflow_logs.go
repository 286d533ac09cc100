package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/engine"
	"akm/internal/diag"
	"akm/ir"
)

func (a *akm) workflowLogsCommand() *cobra.Command {
	var query engine.LogQuery
	var raw bool
	cmd := &cobra.Command{
		Use:   "logs <run>",
		Short: "Print what a run's steps wrote to stdout and stderr",
		Long: `Print what a run's steps wrote to stdout and stderr, with secrets scrubbed.

An agent's turns are shown as text: what it said, each tool that it called, and the
first lines of each result. --raw shows the harness's own events, in full.

--follow goes on until nothing works on the run. Its JSON form is one object a line.`,
		Example: `  akm workflow logs 01JFY3Q8 --follow
  akm workflow logs 01JFY3Q8 --step test`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if query.Follow && a.flags.output != "" {
				return usageError(cmd, diag.InvalidFlagValue, "--output cannot be used with --follow. Redirect stdout instead.")
			}
			query.Readable = !raw
			if query.Follow || (a.format() == "text" && a.flags.output == "") {
				_, err := a.app().Logs(cmd.Context(), args[0], query, a.streamLog)
				return err
			}
			logs := []app.LogEntry{}
			id, err := a.app().Logs(cmd.Context(), args[0], query, func(entry app.LogEntry) error {
				logs = append(logs, entry)
				return nil
			})
			return a.finish(listing("logs", logsResult{id, logs}, writeLogs), false, err)
		},
	}
	cmd.Flags().StringVar(&query.Step, "step", "", "only the output of the step with this `path` or id, and of those inside it")
	cmd.Flags().BoolVarP(&query.Follow, "follow", "f", false, "keep printing output as it comes")
	cmd.Flags().BoolVar(&raw, "raw", false, "print an agent's events as its harness wrote them")
	return cmd
}

func (a *akm) streamLog(entry app.LogEntry) error {
	if a.format() == "text" {
		writeLog(a.stdout, entry)
		return nil
	}
	line, err := ir.Encode(entry)
	if err == nil {
		_, err = fmt.Fprintf(a.stdout, "%s\n", line)
	}
	return err
}

type logsResult struct {
	RunID string         `json:"runId"`
	Logs  []app.LogEntry `json:"logs"`
}

func writeLogs(w io.Writer, r logsResult) {
	for _, entry := range r.Logs {
		writeLog(w, entry)
	}
}

func writeLog(w io.Writer, entry app.LogEntry) {
	for line := range entry.Lines {
		fmt.Fprintln(w, line)
	}
}
