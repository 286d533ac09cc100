package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
	"akm/ir"
)

func (a *akm) workflowListCommand() *cobra.Command {
	var q app.ListQuery
	var since string
	kind := choice{"workflow", []string{"workflow", "task", "command", "agent", "all"}}
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List runs, the most recently changed first",
		Example: `  akm workflow list
  akm workflow list --active --all-scopes
  akm workflow list --status failed --since 7d --limit 10`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if q.Limit < 0 {
				return usageError(cmd, diag.InvalidFlagValue, "--limit must be 0 or more.")
			} else if since != "" {
				if q.Since, err = parseSince(since, time.Now()); err != nil {
					return err
				}
			}
			if kind.value != "all" {
				q.Kind = ir.Kind(kind.value)
			}
			list, err := a.app().List(cmd.Context(), q)
			return a.finish(listing("runs", list, writeRuns), false, err)
		},
	}
	cmd.Flags().StringVar(&q.Workflow, "ref", "", "only the runs of this `workflow`")
	cmd.Flags().StringVar(&q.State, "status", "", "only runs in this `state`: "+strings.Join(app.RunStates, ", "))
	cmd.Flags().StringVar(&since, "since", "", "only runs that changed since this `time`, such as 24h or 2026-01-31")
	cmd.Flags().IntVar(&q.Limit, "limit", defaultListLimit, "list at most `n` runs; 0 lists all")
	cmd.Flags().Var(&kind, "kind", "list the runs of a task, a command or an agent, or all, instead of workflows'")
	cmd.Flags().BoolVar(&q.Active, "active", false, "only runs that are active")
	cmd.Flags().BoolVar(&q.AllScopes, "all-scopes", false, "runs started anywhere, not only in this project")
	return cmd
}

const defaultListLimit = 100

func writeRuns(w io.Writer, r app.RunList) {
	if len(r.Runs) == 0 {
		if r.ScopeKey != nil {
			fmt.Fprintf(w, "No runs in %s. Add --all-scopes to look everywhere.\n", *r.ScopeKey)
		} else {
			fmt.Fprintln(w, "No runs. Start one with `akm workflow run <file>`.")
		}
		return
	}
	rows := [][]string{{"RUN", "STATE", "STARTED", "WORKFLOW", "STEP"}}
	for _, run := range r.Runs {
		rows = append(rows, []string{run.ID, wording.RunState(run), wording.Minute(run.CreatedAt), run.Ref, orBlank(run.CurrentStepID)})
	}
	writeTable(w, rows)
	if r.Truncated {
		fmt.Fprintln(w, "There are more. --limit 0 lists all.")
	}
}
