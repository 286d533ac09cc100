package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
)

type listFilter struct {
	ref, status, since string
	limit              int
	kind               choice
	after              time.Time
	active, allScopes  bool
}

func (a *akm) workflowListCommand() *cobra.Command {
	filter := listFilter{kind: choice{"workflow", []string{"workflow", "task", "command", "agent", "all"}}}
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List runs, the most recently changed first",
		Example: `  akm workflow list
  akm workflow list --active --all-scopes
  akm workflow list --status failed --since 7d --limit 10`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := filter.check(cmd); err != nil {
				return err
			}
			result := listResult{Runs: []view.Run{}}
			var scope, ref string
			if !filter.allScopes {
				if scope, err = a.app().Scope(); err != nil {
					return err
				}
				result.ScopeKey = &scope
			}
			if filter.ref != "" {
				if ref, err = a.workflowRef(filter.ref); err != nil {
					return err
				}
			}
			err = a.app().WithStore(cmd.Context(), nil, func(e *engine.Engine) error {
				for run, err := range e.Runs(cmd.Context(), scope, ref) {
					switch {
					case err != nil && run.ID == "":
						return err
					case err != nil:
						result.Warnings = append(result.Warnings, err.Error())
						a.warnf("%v", err)
					case !filter.admits(run):
					case len(result.Runs) == filter.limit && filter.limit > 0:
						result.Truncated = true
						return nil
					default:
						result.Runs = append(result.Runs, run)
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
			return a.print(result)
		},
	}
	cmd.Flags().StringVar(&filter.ref, "ref", "", "only the runs of this `workflow`")
	cmd.Flags().StringVar(&filter.status, "status", "", "only runs in this `state`: "+strings.Join(listStates, ", "))
	cmd.Flags().StringVar(&filter.since, "since", "", "only runs that changed since this `time`, such as 24h or 2026-01-31")
	cmd.Flags().IntVar(&filter.limit, "limit", defaultListLimit, "list at most `n` runs; 0 lists all")
	cmd.Flags().Var(&filter.kind, "kind", "list the runs of a task, a command or an agent, or all, instead of workflows'")
	cmd.Flags().BoolVar(&filter.active, "active", false, "only runs that are active")
	cmd.Flags().BoolVar(&filter.allScopes, "all-scopes", false, "runs started anywhere, not only in this project")
	return cmd
}

func (f listFilter) admits(run view.Run) bool {
	return slices.Contains([]string{string(run.Kind), "all"}, f.kind.value) &&
		slices.Contains([]string{string(run.Status), string(run.Activity), ""}, f.status) &&
		(!f.active || run.Status == view.Active) && !run.UpdatedAt.Before(f.after)
}

const defaultListLimit = 100

var listStates = []string{"active", "running", "waiting", "interrupted", "completed", "blocked", "failed"}

func (f *listFilter) check(cmd *cobra.Command) (err error) {
	switch {
	case f.status != "" && !slices.Contains(listStates, f.status):
		return usageError(cmd, diag.InvalidFlagValue, "--status takes one of %s.", strings.Join(listStates, ", "))
	case f.limit < 0:
		return usageError(cmd, diag.InvalidFlagValue, "--limit must be 0 or more.")
	case f.since != "":
		f.after, err = parseSince(f.since, time.Now())
	}
	return err
}

type listResult struct {
	Runs     []view.Run `json:"runs"`
	ScopeKey *string    `json:"scopeKey"`
	// Truncated says that --limit left some out.
	Truncated bool     `json:"truncated,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

func (listResult) listKey() string { return "runs" }

func (r listResult) writeText(w io.Writer) {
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
		rows = append(rows, []string{run.ID, wording.RunState(run), run.CreatedAt.Local().Format("2006-01-02 15:04"), run.Ref, orBlank(run.CurrentStepID)})
	}
	writeTable(w, rows)
	if r.Truncated {
		fmt.Fprintln(w, "There are more. --limit 0 lists all.")
	}
}
