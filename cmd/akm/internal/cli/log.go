package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
)

// logTypes maps the journal's events to the types that AKM's log has.
var logTypes = map[string]string{
	"runStarted": "workflow_started", "runStopped": "workflow_finished",
	"stepStarted": "workflow_step_updated", "stepFinished": "workflow_step_completed",
	"attemptClaimed": "workflow_unit_started", "unitFinished": "workflow_unit_finished",
	"stopRequested": "workflow_abandoned",
}

func logType(e engine.Event) string {
	switch {
	case e.Type == "runStopped" && e.Status == view.Active, e.Type == "stopRequested" && e.Cause != view.ByAbandon:
		return ""
	case e.Type == "stepFinished" && e.Status != view.Completed:
		return logTypes["stepStarted"]
	default:
		return logTypes[e.Type]
	}
}

type logFilter struct {
	since, ref, run string
	kind            choice
	limit           int

	offset uint64
	after  time.Time
}

func (a *akm) logCommand() *cobra.Command {
	f := logFilter{kind: choice{allowed: slices.Sorted(maps.Values(logTypes))}}
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the events of all workflow runs, oldest first",
		Long: `List the events of all workflow runs, oldest first. To read only what is new,
pass the last result's nextOffset as --since @offset:<n>.`,
		Example: `  akm log --since 24h --type workflow_finished
  akm log --run 01JFY3Q8 --limit 20`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd); err != nil {
				return err
			}
			result := logResult{SchemaVersion: 1, NextOffset: f.offset, Events: []logEvent{}}
			read := func(e *engine.Engine, run string) error {
				events, cursor, err := e.Events(cmd.Context(), run, f.offset, f.admits)
				if f.limit > 0 {
					events = events[max(len(events)-f.limit, 0):]
				}
				for _, event := range events {
					result.Events = append(result.Events, describeEvent(event))
				}
				result.TotalCount, result.NextOffset = len(events), cursor
				return err
			}
			var err error
			if f.run != "" {
				err = a.withRun(cmd.Context(), f.run, read)
			} else {
				err = a.app().WithStore(cmd.Context(), nil, func(e *engine.Engine) error { return read(e, "") })
			}
			if err != nil {
				return err
			}
			return a.print(result)
		},
	}
	cmd.Flags().StringVar(&f.since, "since", "", "only events after this `time`, age or @offset:<n>")
	cmd.Flags().Var(&f.kind, "type", "only events of this type, such as workflow_finished")
	cmd.Flags().StringVar(&f.ref, "ref", "", "only the events of this `workflow`")
	cmd.Flags().StringVar(&f.run, "run", "", "only the events of the run with this `id`, whatever its kind")
	cmd.Flags().IntVar(&f.limit, "limit", 0, "keep only the newest `n`")
	return cmd
}

func (f *logFilter) check(cmd *cobra.Command) (err error) {
	if cmd.Flags().Changed("limit") && f.limit < 1 {
		return usageError(cmd, diag.InvalidFlagValue, "--limit must be 1 or more.")
	}
	if offset, ok := strings.CutPrefix(f.since, "@offset:"); ok {
		if f.offset, err = strconv.ParseUint(offset, 10, 63); err != nil {
			return usageError(cmd, diag.InvalidFlagValue, "@offset: takes the nextOffset of an earlier result.")
		}
	} else if f.since != "" {
		f.after, err = parseSince(f.since, time.Now())
	}
	return err
}

func (f *logFilter) admits(e engine.Event) bool {
	kind := logType(e)
	return kind != "" && kind == cmp.Or(f.kind.value, kind) && !e.Time.Before(f.after) &&
		(e.Kind == ir.KindWorkflow || f.run != "") && (f.ref == "" || e.Ref == f.ref || strings.HasSuffix(e.Ref, "//"+f.ref))
}

type logResult struct {
	SchemaVersion int        `json:"schemaVersion"`
	TotalCount    int        `json:"totalCount"`
	NextOffset    uint64     `json:"nextOffset"`
	Events        []logEvent `json:"events"`
}

type logEvent struct {
	SchemaVersion int         `json:"schemaVersion"`
	ID            uint64      `json:"id"`
	Time          time.Time   `json:"ts"`
	Type          string      `json:"eventType"`
	Ref           string      `json:"ref"`
	Metadata      logMetadata `json:"metadata"`
}

type logMetadata struct {
	RunID  string      `json:"runId"`
	StepID string      `json:"stepId,omitempty"`
	UnitID string      `json:"unitId,omitempty"`
	Status view.Status `json:"status,omitempty"`
}

func describeEvent(e engine.Event) logEvent {
	return logEvent{1, e.ID, e.Time, logType(e), e.Ref, logMetadata{e.Run, e.StepID, e.UnitID, e.Status}}
}

func (logResult) listKey() string { return "events" }

func (r logResult) writeText(w io.Writer) {
	if len(r.Events) == 0 {
		fmt.Fprintln(w, "No events.")
	}
	var rows [][]string
	for _, e := range r.Events {
		m := e.Metadata
		rows = append(rows, []string{e.Time.Local().Format(time.DateTime), m.RunID, e.Type, cmp.Or(m.StepID, e.Ref), string(m.Status)})
	}
	writeTable(w, rows)
}
