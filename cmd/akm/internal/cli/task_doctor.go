package cli

import (
	"fmt"
	"io"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app/tasksync"
	"akm/cmd/akm/internal/wording"
	"akm/scheduler/backend"
)

type doctorReport struct {
	Backend string `json:"backend"`
	// AKM lists the programs that the rows run, and Caller is this one.
	AKM            []string        `json:"akm"`
	Caller         string          `json:"caller"`
	Bindings       []doctorBinding `json:"bindings"`
	Remediation    []string        `json:"remediation,omitempty"`
	LogDir         string          `json:"logDir"`
	HistoryDir     string          `json:"historyDir"`
	Engine         doctorEngine    `json:"engine"`
	ScheduleSubset string          `json:"scheduleSubset"`
	Warnings       []string        `json:"warnings"`
}

type doctorBinding struct {
	ID      string `json:"id"`
	Ref     string `json:"ref"`
	Program string `json:"program"`
	Status  string `json:"status"`
}

type doctorEngine struct {
	DefaultEngine string `json:"defaultEngine,omitempty"`
}

var scheduleSubsets = map[string]string{
	"cron":    "every schedule without CRON_TZ",
	"launchd": "every schedule without CRON_TZ whose fields make at most 1024 combinations",
}

// rowRemedies gives the command that cures each status of a row.
var rowRemedies = map[string]string{
	"not-installed": "akm task sync", "outdated": "akm task sync", "unwanted": "akm task sync",
	"program-missing": "akm task sync --rebind", "orphaned": "akm task prune --yes",
}

func (a *akm) taskDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Compare the scheduler's rows with the enabled schedules, and say what to do",
		Example: "  akm task doctor",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withRows(cmd.Context(), false, func(s *tasksync.State) error {
				plan, err := s.Plan(tasksync.Options{})
				if err != nil {
					return err
				}
				r := doctorReport{
					Backend: s.Backend.Name(), AKM: []string{}, Bindings: []doctorBinding{}, Warnings: append([]string{}, plan.Warnings...),
					LogDir: tasksync.LogDir(s.Config.Dirs), HistoryDir: s.Config.Dirs.Journal(),
					Engine: doctorEngine{s.Config.Defaults.Engine}, ScheduleSubset: scheduleSubsets[s.Backend.Name()],
				}
				if r.Caller, err = tasksync.Program(); err != nil {
					return err
				}
				for _, f := range plan.Failures {
					r.Warnings = append(r.Warnings, f.Ref+": "+f.Reason)
				}
				if s.Unreadable != nil {
					r.Warnings = append(r.Warnings, tasksync.Reason(s.Unreadable))
				} else {
					r.examine(s, plan)
				}
				return a.print(r)
			})
		},
	}
}

func (r *doctorReport) examine(s *tasksync.State, plan *tasksync.Plan) {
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

func (r *doctorReport) add(e backend.Entry, status string) {
	r.Bindings = append(r.Bindings, doctorBinding{e.ID, e.Ref, e.Program, status})
	if remedy := rowRemedies[status]; remedy != "" && !slices.Contains(r.Remediation, remedy) {
		r.Remediation = append(r.Remediation, remedy)
	}
}

func (r doctorReport) writeText(w io.Writer) {
	fmt.Fprintf(w, "%s: %s. Their output goes to %s.\n", r.Backend, wording.Count(len(r.Bindings), "row"), r.LogDir)
	var rows [][]string
	for _, b := range r.Bindings {
		rows = append(rows, []string{b.Status, b.ID, b.Ref, b.Program})
	}
	writeTable(w, rows)
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	for _, remedy := range r.Remediation {
		fmt.Fprintln(w, "Run:", remedy)
	}
}
