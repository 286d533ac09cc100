package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
)

func (a *akm) taskCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "task",
		Short: "Run, schedule and inspect tasks",
		Example: `  akm task run backup
  akm task list`,
	}
	group.AddCommand(
		a.taskRunCommand(),
		a.taskHistoryCommand(),
		a.taskNextCommand(),
		a.taskListCommand(),
		a.taskExplainCommand(),
		a.taskValidateCommand(),
		a.taskAddCommand(),
		a.taskEnableCommand(),
		a.taskDisableCommand(),
		a.taskSyncCommand(),
		a.taskPruneCommand(),
		a.taskDoctorCommand(),
	)
	return group
}

func declareTaskBundle(cmd *cobra.Command, bundle *string) {
	cmd.Flags().StringVar(bundle, "bundle", "", "look only in this `bundle`")
}

func (a *akm) taskListCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "list [query]",
		Short: "List the tasks of the enabled bundles",
		Long: `List the tasks of the enabled bundles, broken ones too. A query keeps those whose
ref, name, description or tags hold each of its words.`,
		Example: `  akm task list
  akm task list backup --limit 5`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("limit") && limit < 1 {
				return usageError(cmd, diag.InvalidFlagValue, "--limit must be 1 or more.")
			}
			r, err := a.app().ListTasks(strings.Join(args, " "), limit)
			return a.finish(listing("hits", r, writeTasks), false, err)
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 0, "show at most `n` tasks")
	return cmd
}

func writeTasks(w io.Writer, l app.TaskList) {
	switch {
	case len(l.Hits) == 0 && l.Queried:
		fmt.Fprintln(w, "No task matches.")
		return
	case len(l.Hits) == 0:
		fmt.Fprintln(w, "No tasks. Write one as tasks/<id>.yml in a bundle, or use `akm task add`.")
		return
	}
	rows := [][]string{{"TASK", "RUNS", "SCHEDULE", "DESCRIPTION"}}
	for _, h := range l.Hits {
		if h.Error != "" {
			rows = append(rows, []string{h.Ref, "(does not load)", "", "see `akm task explain " + h.Ref + "`"})
			continue
		}
		schedule := strings.Join(h.Schedule, "; ")
		if schedule != "" && !h.Enabled {
			schedule += " (not enabled)"
		}
		rows = append(rows, []string{h.Ref, h.Target.String(), schedule, fmt.Sprintf("%.80s", h.Description)})
	}
	writeTable(w, rows)
}

const maxNextTimes = 10_000

func (a *akm) taskNextCommand() *cobra.Command {
	var bundle, from string
	var count int
	cmd := &cobra.Command{
		Use:   "next <task>",
		Short: "Show when a task or a YAML workflow is next due",
		Example: `  akm task next backup
  akm task next backup --from 2027-03-13T00:00:00Z --count 3`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if count < 1 || count > maxNextTimes {
				return usageError(cmd, diag.InvalidFlagValue, "--count must be between 1 and %d.", maxNextTimes)
			}
			after := time.Now()
			if cmd.Flags().Changed("from") {
				var ok bool
				if after, ok = parseLocalTime(from); !ok {
					return usageError(cmd, diag.InvalidFlagValue, "--from takes a time such as 2027-03-14, 2027-03-14T09:00 or 2027-03-14T09:00:00Z.")
				}
			}
			r, err := a.app().NextDue(args[0], bundle, after, count)
			return a.finish(withText(r, writeNextTimes), false, err)
		},
	}
	declareTaskBundle(cmd, &bundle)
	cmd.Flags().StringVar(&from, "from", "", "list the times after this `time` (default: now)")
	cmd.Flags().IntVar(&count, "count", 5, "list `n` times")
	return cmd
}

func parseLocalTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func writeNextTimes(w io.Writer, r app.NextTimes) {
	for _, due := range r.Times {
		fmt.Fprintln(w, due.Format("Mon 2006-01-02 15:04 MST"))
	}
	if len(r.Times) == 0 {
		fmt.Fprintf(w, "%s has no schedule.\n", r.Ref)
	} else if !r.Enabled {
		fmt.Fprintf(w, "It will not fire until you run `akm task enable %s`.\n", r.Ref)
	}
}

func (a *akm) taskExplainCommand() *cobra.Command {
	var bundle string
	cmd := &cobra.Command{
		Use:   "explain <task> [input flags]",
		Short: "Show what a task would run, with which inputs and settings",
		Long: `Show a task's target, inputs, settings and schedule, and where each came from.
Nothing runs, and a required input may be left out.`,
		Example: `  akm task explain digest
  akm task explain digest --feed security`,
	}
	declareTaskBundle(cmd, &bundle)
	a.acceptOpenFlags(cmd, func(_ *cobra.Command, args []string, open []app.Flag) error {
		r, err := a.app().ExplainTask(args[0], bundle, open)
		return a.finish(withText(r, writeExplanation), false, err)
	})
	return cmd
}

func writeExplanation(w io.Writer, e app.TaskExplanation) {
	timeout := "none"
	if ms, limited := e.Execution.TimeoutMs.Get(); limited {
		timeout = (time.Duration(ms) * time.Millisecond).String()
	}
	rows := [][]string{
		{"Task", e.Ref}, {"Name", e.Name}, {"Description", e.Description},
		{"File", fmt.Sprintf("%s (version %d)", e.SourcePath, e.SourceVersion)}, {"Runs", e.Target.String()},
		{"Engine", e.Execution.Engine}, {"Model", e.Execution.Model}, {"Timeout", timeout},
	}
	for _, entry := range e.Schedule {
		words := []string{entry.Cron}
		for _, name := range slices.Sorted(maps.Keys(entry.Inputs)) {
			words = append(words, fmt.Sprintf("%s=%s", name, entry.Inputs[name].Value))
		}
		if !entry.Enabled {
			words = append(words, "(not enabled)")
		}
		rows = append(rows, []string{"Schedule", strings.Join(words, "  ")})
	}
	writeTable(w, slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))

	if len(e.InputDeclarations) > 0 {
		rows = [][]string{{"INPUT", "VALUE", "FROM", "DECLARATION"}}
		for _, name := range slices.Sorted(maps.Keys(e.InputDeclarations)) {
			input := e.SuppliedInputs[name]
			rows = append(rows, []string{"--" + name, string(input.Value), input.Provenance, string(e.InputDeclarations[name])})
		}
		fmt.Fprintln(w)
		writeTable(w, rows)
	}
	if len(e.Execution.Provenance) > 0 {
		fmt.Fprintln(w)
		writeProvenance(w, e.Execution.Provenance, nil)
	}
}

func (a *akm) taskValidateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate <path>",
		Short: "Check one task file, wherever it is",
		Long: `Check one task file by itself. It needs no bundle and no engine.
"akm lint" also checks the refs in it, and "akm task explain" its engine and model.`,
		Example: "  akm task validate ./tasks/digest.yml",
		RunE: func(_ *cobra.Command, args []string) error {
			r, err := a.app().ValidateTask(args[0])
			return a.finish(withText(r, writeValidation), r.Outcome != "valid", err)
		},
	}
}

func writeValidation(w io.Writer, v app.TaskValidation) {
	for _, d := range v.Diagnostics {
		fmt.Fprintf(w, "%s\n\n", d)
	}
	verdicts := map[string]string{"valid": "is a valid task", "blocked": "needs migration", "invalid": "is not valid", "not-a-task": "is not a task"}
	fmt.Fprintf(w, "%s %s.\n", v.Path, verdicts[v.Outcome])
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
			r, err := a.app().TaskHistory(cmd.Context(), name, bundle, limit)
			return a.finish(listing("rows", r, writeHistory), false, err)
		},
	}
	declareTaskBundle(cmd, &bundle)
	cmd.Flags().StringVar(&name, "id", "", "only this `task`, as the argument names it")
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `n` rows; 0 lists all")
	return cmd
}

func writeHistory(w io.Writer, r app.History) {
	if len(r.Rows) == 0 {
		fmt.Fprintln(w, "Nothing has run or fired.")
		return
	}
	rows := [][]string{{"WHEN", "TASK", "TRIGGER", "STATUS", "TOOK", "RUN", "WHY"}}
	for _, row := range r.Rows {
		var took string
		if row.Message == "" && row.Standing == "" {
			took = wording.Duration(row.FinishedAt.Sub(row.StartedAt))
		}
		why, _, _ := strings.Cut(cmp.Or(row.Message, row.Standing, strings.TrimSpace(row.Detail.Error), row.Detail.Reason), "\n")
		task := strings.TrimSpace(fmt.Sprintf("%s %.40s", row.ID, row.Inputs))
		rows = append(rows, []string{wording.Minute(cmp.Or(row.DueAt, row.StartedAt)), task, row.Trigger, row.Status, took, row.Detail.RunID, why})
	}
	writeTable(w, rows)
	if r.Truncated {
		fmt.Fprintln(w, "There are more. --limit 0 lists all.")
	}
}
