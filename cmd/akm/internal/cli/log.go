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

	"akm/cmd/akm/internal/app"
	"akm/internal/diag"
)

func (a *akm) logCommand() *cobra.Command {
	var q app.EventQuery
	var since string
	kind := choice{allowed: slices.Sorted(maps.Values(app.EventTypes))}
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the events of all workflow runs, oldest first",
		Long: `List the events of all workflow runs, oldest first. To read only what is new,
pass the last result's nextOffset as --since @offset:<n>.`,
		Example: `  akm log --since 24h --type workflow_finished
  akm log --run 01JFY3Q8 --limit 20`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if q.Type = kind.value; cmd.Flags().Changed("limit") && q.Limit < 1 {
				return usageError(cmd, diag.InvalidFlagValue, "--limit must be 1 or more.")
			}
			if offset, ok := strings.CutPrefix(since, "@offset:"); ok {
				if q.Offset, err = strconv.ParseUint(offset, 10, 63); err != nil {
					return usageError(cmd, diag.InvalidFlagValue, "@offset: takes the nextOffset of an earlier result.")
				}
			} else if since != "" {
				if q.Since, err = parseSince(since, time.Now()); err != nil {
					return err
				}
			}
			events, err := a.app().Events(cmd.Context(), q)
			return a.finish(listing("events", events, writeEvents), false, err)
		},
	}
	cmd.Flags().StringVar(&since, "since", "", "only events after this `time`, age or @offset:<n>")
	cmd.Flags().Var(&kind, "type", "only events of this type, such as workflow_finished")
	cmd.Flags().StringVar(&q.Ref, "ref", "", "only the events of this `workflow`")
	cmd.Flags().StringVar(&q.Run, "run", "", "only the events of the run with this `id`, whatever its kind")
	cmd.Flags().IntVar(&q.Limit, "limit", 0, "keep only the newest `n`")
	return cmd
}

func writeEvents(w io.Writer, r app.EventList) {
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
