package app

import (
	"context"
	"os/exec"
	"slices"

	"akm/cmd/akm/internal/app/tasksync"
	"akm/internal/diag"
	"akm/scheduler/backend"
)

// RowReport compares the rows of crontab or launchd with the enabled schedules.
type RowReport struct {
	Backend string `json:"backend"`
	// AKM lists the programs that the rows run, and Caller is this one.
	AKM         []string        `json:"akm"`
	Caller      string          `json:"caller"`
	Bindings    []doctorBinding `json:"bindings"`
	Remediation []string        `json:"remediation,omitempty"`
	LogDir      string          `json:"logDir"`
	HistoryDir  string          `json:"historyDir"`
	Engine      struct {
		DefaultEngine string `json:"defaultEngine,omitempty"`
	} `json:"engine"`
	ScheduleSubset string   `json:"scheduleSubset"`
	Warnings       []string `json:"warnings"`
}

type doctorBinding struct {
	ID      string `json:"id"`
	Ref     string `json:"ref"`
	Program string `json:"program"`
	Status  string `json:"status"`
}

var scheduleSubsets = map[string]string{
	"cron":    "every schedule without CRON_TZ",
	"launchd": "every schedule without CRON_TZ whose fields make at most 1024 combinations",
}

// rowRemedies gives the command that corrects each status of a row.
var rowRemedies = map[string]string{
	"not-installed": "akm task sync", "outdated": "akm task sync", "unwanted": "akm task sync",
	"program-missing": "akm task sync --rebind", "orphaned": "akm task prune --yes",
}

// CheckRows gives each row a status, and says what to run about it.
func (a *App) CheckRows(ctx context.Context) (RowReport, error) {
	return tasksync.With(ctx, a.Config, false, func(s *tasksync.State) (r RowReport, err error) {
		plan, err := s.Plan(tasksync.Options{})
		if err != nil {
			return r, err
		}
		r = RowReport{
			Backend: s.Backend.Name(), AKM: []string{}, Bindings: []doctorBinding{}, Warnings: append([]string{}, plan.Warnings...),
			LogDir: tasksync.LogDir(s.Config.Dirs), HistoryDir: s.Config.Dirs.Journal(),
			ScheduleSubset: scheduleSubsets[s.Backend.Name()],
		}
		r.Engine.DefaultEngine = s.Config.Defaults.Engine
		if r.Caller, err = tasksync.Program(); err != nil {
			return r, err
		}
		for _, f := range plan.Failures {
			r.Warnings = append(r.Warnings, f.Ref+": "+f.Reason)
		}
		if s.Unreadable != nil {
			r.Warnings = append(r.Warnings, diag.Lines(s.Unreadable)...)
		} else {
			r.examine(s, plan)
		}
		return r, nil
	})
}

func (r *RowReport) examine(s *tasksync.State, plan *tasksync.Plan) {
	statuses := map[string]string{}
	for status, entries := range map[string][]backend.Entry{"ok": plan.Unchanged, "outdated": plan.Updates, "unwanted": plan.Removes} {
		for _, e := range entries {
			statuses[e.ID] = status
		}
	}
	for _, e := range s.Table.Entries {
		status := statuses[e.ID]
		switch _, err := exec.LookPath(e.Program); {
		case s.Orphaned(e):
			status = "orphaned"
		case status == "":
			status = "kept"
		case err != nil && status != "unwanted":
			status = "program-missing"
		}
		if r.add(e, status); !slices.Contains(r.AKM, e.Program) {
			r.AKM = append(r.AKM, e.Program)
		}
	}
	for _, e := range plan.Adds {
		r.add(e, "not-installed")
	}
}

func (r *RowReport) add(e backend.Entry, status string) {
	r.Bindings = append(r.Bindings, doctorBinding{e.ID, e.Ref, e.Program, status})
	if remedy := rowRemedies[status]; remedy != "" && !slices.Contains(r.Remediation, remedy) {
		r.Remediation = append(r.Remediation, remedy)
	}
}

// PrunedRows lists the rows whose bundle is gone.
type PrunedRows struct {
	Backend string      `json:"backend"`
	DryRun  bool        `json:"dryRun"`
	Preview []orphanRow `json:"preview"`
	Removed []string    `json:"removed"`
}

type orphanRow struct {
	ID        string `json:"id"`
	Ref       string `json:"ref"`
	BundleDir string `json:"bundleDir"`
}

// PruneRows removes the rows whose bundle is gone: all of them, or those with the given ids.
func (a *App) PruneRows(ctx context.Context, ids []string, dryRun bool) (PrunedRows, error) {
	return tasksync.With(ctx, a.Config, !dryRun, func(s *tasksync.State) (r PrunedRows, err error) {
		if s.Unreadable != nil {
			return r, s.Unreadable
		}
		orphans := slices.DeleteFunc(slices.Clone(s.Table.Entries), func(e backend.Entry) bool {
			return !s.Orphaned(e) || len(ids) > 0 && !slices.Contains(ids, e.ID)
		})
		for _, id := range ids {
			if !slices.Contains(tasksync.IDs(orphans), id) {
				return r, diag.Errorf(diag.InvalidFlagValue, "%q is not a row whose bundle is gone.", id).
					WithHint("`akm task prune` lists those. `akm task disable` removes the row of a task that exists.")
			}
		}
		r = PrunedRows{Backend: s.Backend.Name(), DryRun: dryRun, Preview: []orphanRow{}, Removed: []string{}}
		for _, e := range orphans {
			r.Preview = append(r.Preview, orphanRow{e.ID, e.Ref, e.BundleDir})
		}
		if !dryRun {
			r.Removed, err = tasksync.IDs(orphans), s.Write(ctx, nil, orphans)
		}
		return r, err
	})
}
