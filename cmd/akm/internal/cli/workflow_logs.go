package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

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
			return a.withRun(cmd.Context(), args[0], func(e *engine.Engine, id string) error {
				result := logsResult{RunID: id, Logs: []logEntry{}}
				lines := lineJoiner{open: map[logStream]*logEntry{}, emit: func(entry logEntry) error {
					result.Logs = append(result.Logs, entry)
					return nil
				}}
				streaming := query.Follow || (a.format() == "text" && a.flags.output == "")
				if streaming {
					lines.emit = a.streamLog
				}
				if err := e.Logs(cmd.Context(), id, query, lines.add); err != nil {
					return err
				}
				if err := lines.flush(); err != nil || streaming {
					return err
				}
				return a.print(result)
			})
		},
	}
	cmd.Flags().StringVar(&query.Step, "step", "", "only the output of this step's `id`")
	cmd.Flags().BoolVarP(&query.Follow, "follow", "f", false, "keep printing output as it comes")
	cmd.Flags().BoolVar(&raw, "raw", false, "print an agent's events as its harness wrote them")
	return cmd
}

func (a *akm) streamLog(entry logEntry) error {
	if a.format() == "text" {
		entry.writeText(a.stdout)
		return nil
	}
	line, err := ir.Encode(entry)
	if err == nil {
		_, err = fmt.Fprintf(a.stdout, "%s\n", line)
	}
	return err
}

type logsResult struct {
	RunID string     `json:"runId"`
	Logs  []logEntry `json:"logs"`
}

func (logsResult) listKey() string { return "logs" }

func (r logsResult) writeText(w io.Writer) {
	for _, entry := range r.Logs {
		entry.writeText(w)
	}
}

// logEntry is whole lines of one stream of one attempt.
type logEntry struct {
	StepID  string    `json:"stepId"`
	UnitID  string    `json:"unitId"`
	Attempt int       `json:"attempt"`
	Stream  string    `json:"stream"`
	Time    time.Time `json:"time"`
	Text    string    `json:"text"`

	pending []byte
}

func (e logEntry) writeText(w io.Writer) {
	for line := range strings.Lines(e.Text) {
		fmt.Fprintf(w, "%s #%d | %s\n", e.StepID, e.Attempt, strings.TrimSuffix(line, "\n"))
	}
}

type logStream struct {
	attempt int
	name    string
}

// lineJoiner holds back the unfinished last line of each stream, so that
// attempts which run at once do not cut into each other's lines.
type lineJoiner struct {
	open map[logStream]*logEntry
	emit func(logEntry) error
}

func (j *lineJoiner) add(output engine.Output) error {
	key := logStream{output.Attempt, output.Stream}
	entry := j.open[key]
	if len(output.Data) == 0 {
		return nil
	} else if entry == nil {
		entry = &logEntry{StepID: output.StepID, UnitID: output.UnitID, Attempt: output.Attempt, Stream: output.Stream, Time: output.Time}
		j.open[key] = entry
	}
	end := bytes.LastIndexByte(output.Data, '\n') + 1
	if end == 0 {
		entry.pending = append(entry.pending, output.Data...)
		return nil
	}
	whole := *entry
	whole.Text = string(entry.pending) + string(output.Data[:end])
	if entry.pending, entry.Time = slices.Clone(output.Data[end:]), output.Time; len(entry.pending) == 0 {
		delete(j.open, key)
	}
	return j.emit(whole)
}

// flush gives up on the lines that were never finished.
func (j *lineJoiner) flush() error {
	for _, key := range slices.SortedFunc(maps.Keys(j.open), func(a, b logStream) int {
		return cmp.Or(a.attempt-b.attempt, cmp.Compare(a.name, b.name))
	}) {
		entry := *j.open[key]
		entry.Text = string(entry.pending)
		if err := j.emit(entry); err != nil {
			return err
		}
	}
	return nil
}
