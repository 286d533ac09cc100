package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
	"akm/resolver/config"
	"akm/scheduler"
)

// historyRow is a firing or a start by hand, with how its run stands if it made one.
type historyRow struct {
	taskResult
	Ref string `json:"ref"`
	// Trigger is "schedule", "catch-up" or "manual".
	Trigger string    `json:"trigger"`
	DueAt   time.Time `json:"dueAt,omitzero"`
	Inputs  ir.JSON   `json:"inputs,omitempty"`
	// Message says why there is no run.
	Message string `json:"message,omitempty"`
	// Missed is how many times a missed row stands for, from FirstDueAt to DueAt.
	Missed     int       `json:"missed,omitempty"`
	FirstDueAt time.Time `json:"firstDueAt,omitzero"`
	// Code is the error's, where the task did not resolve.
	Code string `json:"code,omitempty"`

	// standing is set for a run that has not ended.
	standing string
}

type historyResult struct {
	Rows []historyRow `json:"rows"`
	// Truncated says that --limit left some out.
	Truncated bool `json:"truncated,omitempty"`
}

func (a *akm) taskHistoryCommand() *cobra.Command {
	var name, bundle string
	var limit int
	cmd := &cobra.Command{
		Use:   "history [task]",
		Short: "List what ran, was skipped or was missed, and why, the latest first",
		Example: `  akm task history
  akm task history backup --limit 5`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case limit < 0:
				return usageError(cmd, diag.InvalidFlagValue, "--limit must be 0 or more.")
			case len(args) > 0 && name != "" && name != args[0]:
				return usageError(cmd, diag.InvalidFlagValue, "The argument and --id name different tasks.")
			case len(args) > 0:
				name = args[0]
			}
			dirs, err := a.app().Dirs()
			if err != nil {
				return err
			}
			ref, admits := a.historyOf(name, bundle)
			ctx, result := cmd.Context(), historyResult{Rows: []historyRow{}}
			err = a.app().WithStore(ctx, nil, func(e *engine.Engine) error {
				for f, err := range scheduler.History(ctx, e.Journal(), ref) {
					if err != nil {
						return err
					} else if !admits(f.Ref) {
						continue
					}
					if result.Truncated = limit > 0 && len(result.Rows) == limit; result.Truncated {
						break
					}
					row, err := a.describeFiring(ctx, e, dirs, f)
					if err != nil {
						return err
					}
					result.Rows = append(result.Rows, row)
				}
				return nil
			})
			if err != nil {
				return err
			}
			if name != "" && ref == "" && len(result.Rows) == 0 {
				a.warnf("no task named %q is found; `akm task list` shows those that are", name)
			}
			return a.print(result)
		},
	}
	declareTaskBundle(cmd, &bundle)
	cmd.Flags().StringVar(&name, "id", "", "only this `task`, as the argument names it")
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `n` rows; 0 lists all")
	return cmd
}

// historyOf returns the ref that a name has today. A task that is gone has
// none, and its rows are found by their name among all.
func (a *akm) historyOf(name, bundle string) (ref string, admits func(ref string) bool) {
	if cfg, err := a.app().LoadConfig(); err == nil && name != "" {
		if asset, err := locateScheduled(resolver.New(cfg), name, bundle); err == nil {
			return asset.Ref(), func(string) bool { return true }
		}
	}
	return "", func(ref string) bool { return namesRef(name, bundle, ref) }
}

// shortName is a qualified ref less its bundle and its kind.
func shortName(ref string) string {
	parsed, _ := assets.ParseRef(ref) // One that is not a ref has no name.
	return cmp.Or(strings.TrimPrefix(parsed.ID, string(parsed.Kind())+"/"), ref)
}

// firingRow describes a firing as far as that goes without its run.
func firingRow(f scheduler.Firing) historyRow {
	row := historyRow{
		taskResult: taskResult{ID: shortName(f.Ref), Status: string(f.Outcome), StartedAt: f.At.UTC(), FinishedAt: f.At.UTC()},
		Ref:        f.Ref, Trigger: string(view.BySchedule), DueAt: f.Due.UTC(), Inputs: f.Inputs,
		Missed: f.Count, FirstDueAt: f.First.UTC(), Code: f.Code,
	}
	switch {
	case f.Outcome != scheduler.Started:
		row.Detail, row.Message = taskDetail{Reason: string(f.Reason), Error: f.Error}, whyNoRun(f)
	case f.Due.IsZero():
		row.Trigger = "manual"
	case f.Reason == scheduler.CatchUp:
		row.Trigger = string(f.Reason)
	}
	return row
}

func (a *akm) describeFiring(ctx context.Context, e *engine.Engine, dirs config.Dirs, f scheduler.Firing) (historyRow, error) {
	row := firingRow(f)
	if f.Outcome != scheduler.Started {
		return row, nil
	}
	report, err := e.Inspect(ctx, f.Run)
	if unreadableRun(err) {
		row.Status, row.Detail.RunID, row.Message, row.Code = "unknown", f.Run, err.Error(), string(diag.CodeOf(err))
		return row, nil
	} else if err != nil {
		return row, err
	}
	if row.taskResult, err = describeTaskRun(ctx, dirs, row.ID, report); err != nil {
		return row, err
	}
	row.Output = nil
	run, err := report.Run(ctx)
	if err != nil {
		return row, err
	} else if row.Status == string(view.Active) || row.Status == string(view.Interrupted) {
		row.standing = wording.Standing(run)
	}
	if err := refreshTaskLog(ctx, e, row.Log, report); err != nil {
		a.warnf("%s is not up to date, but `akm workflow logs %s` is: %v", row.Log, f.Run, err)
	}
	return row, nil
}

// refreshTaskLog writes a run's log, unless it is whole or a `task run` is writing it.
func refreshTaskLog(ctx context.Context, e *engine.Engine, path string, report *view.Report) error {
	run, err := report.Run(ctx)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil {
		whole := run.Status != view.Active && info.ModTime().After(run.UpdatedAt)
		if whole || !run.Unattended && (run.Activity == view.Working || run.WaitingUntil != nil && run.Activity == view.Waiting) {
			return nil
		}
	}
	if err := writeTaskLog(ctx, e, path, run.ID, run.Kind == ir.KindWorkflow); err != nil || run.Status != view.Active {
		return err
	}
	// Should the run have ended meanwhile, this part of its log must not pass for the whole.
	return os.Chtimes(path, time.Time{}, run.UpdatedAt)
}

func (historyResult) listKey() string { return "rows" }

func (r historyResult) writeText(w io.Writer) {
	if len(r.Rows) == 0 {
		fmt.Fprintln(w, "Nothing has run or fired.")
		return
	}
	rows := [][]string{{"WHEN", "TASK", "TRIGGER", "STATUS", "TOOK", "RUN", "WHY"}}
	for _, row := range r.Rows {
		var took string
		if row.Message == "" && row.standing == "" {
			took = wording.Duration(row.FinishedAt.Sub(row.StartedAt))
		}
		why, _, _ := strings.Cut(cmp.Or(row.Message, row.standing, strings.TrimSpace(row.Detail.Error), row.Detail.Reason), "\n")
		task := strings.TrimSpace(fmt.Sprintf("%s %.40s", row.ID, row.Inputs))
		rows = append(rows, []string{minute(cmp.Or(row.DueAt, row.StartedAt)), task, row.Trigger, row.Status, took, row.Detail.RunID, why})
	}
	writeTable(w, rows)
	if r.Truncated {
		fmt.Fprintln(w, "There are more. --limit 0 lists all.")
	}
}
