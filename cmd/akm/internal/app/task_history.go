package app

import (
	"context"
	"time"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
	"akm/scheduler"
)

// HistoryRow is a firing or a start by hand, with how its run stands if it made one.
type HistoryRow struct {
	TaskResult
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

	// Standing is set for a run that has not ended.
	Standing string `json:"-"`
}

// History is the latest firings and starts by hand.
type History struct {
	Rows []HistoryRow `json:"rows"`
	// Truncated says that the limit left some out.
	Truncated bool `json:"truncated,omitempty"`
}

// TaskHistory lists what ran, was skipped or was missed, the latest first. The name and
// the bundle narrow it if they are given. A limit of 0 lists all.
func (a *App) TaskHistory(ctx context.Context, name, bundle string, limit int) (r History, err error) {
	// A task that is gone has no ref, and its rows are found by name among all.
	var ref string
	if cfg, err := a.LoadConfig(); err == nil && name != "" {
		if asset, err := a.locateScheduled(resolver.New(cfg), name, bundle); err == nil {
			ref = asset.Ref()
		}
	}
	r.Rows = []HistoryRow{}
	err = a.WithStore(ctx, nil, func(e *engine.Engine) error {
		for f, err := range scheduler.History(ctx, e.Journal(), ref) {
			if err != nil {
				return err
			} else if ref == "" && !namesRef(name, bundle, f.Ref) {
				continue
			}
			if r.Truncated = limit > 0 && len(r.Rows) == limit; r.Truncated {
				break
			}
			row, err := a.On(e).describeFiring(ctx, f)
			if err != nil {
				return err
			}
			r.Rows = append(r.Rows, row)
		}
		return nil
	})
	if err == nil && name != "" && ref == "" && len(r.Rows) == 0 {
		a.warnf("no task named %q is found; `akm task list` shows those that are", name)
	}
	return r, err
}

// firingRow describes a firing without reading its run.
func firingRow(f scheduler.Firing) HistoryRow {
	row := HistoryRow{
		TaskResult: TaskResult{ID: shortName(f.Ref), Status: string(f.Outcome), StartedAt: f.At.UTC(), FinishedAt: f.At.UTC()},
		Ref:        f.Ref, Trigger: string(view.BySchedule), DueAt: f.Due.UTC(), Inputs: f.Inputs,
		Missed: f.Count, FirstDueAt: f.First.UTC(), Code: f.Code,
	}
	switch {
	case f.Outcome != scheduler.Started:
		row.Detail, row.Message = taskDetail{Reason: string(f.Reason), Error: f.Error}, wording.FiringReason(f)
	case f.Due.IsZero():
		row.Trigger = "manual"
	case f.Reason == scheduler.CatchUp:
		row.Trigger = string(f.Reason)
	}
	return row
}

func (a *App) describeFiring(ctx context.Context, f scheduler.Firing) (HistoryRow, error) {
	row := firingRow(f)
	if f.Outcome != scheduler.Started {
		return row, nil
	}
	report, err := a.Engine.Inspect(ctx, f.Run)
	if unreadableRun(err) {
		row.Status, row.Detail.RunID, row.Message, row.Code = "unknown", f.Run, err.Error(), string(diag.CodeOf(err))
		return row, nil
	} else if err != nil {
		return row, err
	}
	if row.TaskResult, err = a.describeTaskRun(ctx, row.ID, report); err != nil {
		return row, err
	}
	row.Output = nil
	run, err := report.Brief(ctx)
	if err != nil {
		return row, err
	} else if row.Status == string(view.Active) || row.Status == string(view.Interrupted) {
		row.Standing = wording.Standing(run)
	}
	if err := a.RefreshTaskLog(ctx, f.Ref, report); err != nil {
		a.warnf("%s is not up to date, but `akm workflow logs %s` is: %v", row.Log, f.Run, err)
	}
	return row, nil
}
