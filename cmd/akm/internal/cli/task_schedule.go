package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/app/tasksync"
	"akm/cmd/akm/internal/wording"
)

const rebindUsage = "give the installed rows this akm and this shell's environment"

func (a *akm) taskAddCommand() *cobra.Command {
	var o app.NewTask
	var params string
	var timeoutMs int64
	cmd := &cobra.Command{
		Use:   "add <id>",
		Short: "Write a scheduled task, enable it and install its row",
		Example: `  akm task add backup --schedule @daily --command 'tar czf ~/notes.tgz ~/notes'
  akm task add digest --schedule '30 7 * * mon' --workflow digest --params '{"feed": "security"}'
  akm task add triage --schedule @hourly --prompt 'Label the new issues.' --engine claude`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.Params = []byte(params); cmd.Flags().Changed("timeout-ms") {
				o.TimeoutMs = &timeoutMs
			}
			r, err := a.app().AddTask(cmd.Context(), args[0], o)
			return a.finish(withText(r, writeAddedTask), r.Sync.Failed(r.Ref), err)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Schedule, "schedule", "", "when it fires: five `cron` fields, or an alias such as @daily")
	flags.StringVar(&o.Uses, "workflow", "", "run the workflow with this `ref` or path")
	flags.StringVar(&params, "params", "", "the workflow's params, as a `JSON` object")
	flags.StringVar(&o.Prompt, "prompt", "", "send this `text` to an engine")
	flags.StringVar(&o.Engine, "engine", "", "the prompt's `engine`")
	flags.StringVar(&o.Model, "model", "", "the prompt's `model`")
	flags.StringVar(&o.Run, "command", "", "run this shell `text`")
	flags.Int64Var(&timeoutMs, "timeout-ms", 0, "stop it after this many `milliseconds`")
	flags.StringVar(&o.Name, "name", "", "a `title` for it")
	flags.StringVar(&o.Description, "description", "", "`text` that says what it does")
	flags.StringVar(&o.WhenToUse, "when-to-use", "", "`text` that says when to run it")
	flags.StringSliceVar(&o.Tags, "tags", nil, "its `tags`, separated by commas")
	flags.StringVar(&o.Bundle, "bundle", "", "write it to this `bundle`, not the working one")
	flags.BoolVar(&o.Disabled, "disabled", false, "write it, and leave it disabled")
	flags.BoolVar(&o.Force, "force", false, "replace a task with this id")
	flags.BoolVar(&o.Rebind, "rebind", false, rebindUsage)
	return cmd
}

func writeAddedTask(w io.Writer, r app.AddedTask) {
	fmt.Fprintf(w, "Created %s\n", r.Path)
	writeActivation(w, app.Activation{Ref: r.Ref, Enabled: r.Enabled, Changed: true, Sync: r.Sync})
}

func (a *akm) taskEnableCommand() *cobra.Command {
	return a.switchCommand(true, &cobra.Command{
		Use:   "enable <task>",
		Short: "Let a task's or a YAML workflow's schedule fire on this machine",
		Example: `  akm task enable backup
  akm task enable workflows/nightly`,
	})
}

func (a *akm) taskDisableCommand() *cobra.Command {
	return a.switchCommand(false, &cobra.Command{
		Use:     "disable <task>",
		Short:   "Stop a schedule from firing; the task can still be run by hand",
		Example: "  akm task disable backup",
	})
}

func (a *akm) switchCommand(enable bool, cmd *cobra.Command) *cobra.Command {
	var bundle string
	declareTaskBundle(cmd, &bundle)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := a.app().SetEnabled(cmd.Context(), args[0], bundle, enable)
		return a.finish(withText(r, writeActivation), enable && r.Sync.Failed(r.Ref), err)
	}
	return cmd
}

func writeActivation(w io.Writer, r app.Activation) {
	state := "disabled"
	if r.Enabled {
		state = "enabled"
	}
	if !r.Changed {
		state = "already " + state
	}
	fmt.Fprintf(w, "%s is %s.\n", r.Ref, state)
	r.Sync.Skipped = nil
	writeSync(w, r.Sync)
}

func (a *akm) taskSyncCommand() *cobra.Command {
	var o tasksync.Options
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Bring crontab or launchd in line with the enabled schedules",
		Example: `  akm task sync --dry-run
  akm task sync`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.app().SyncTasks(cmd.Context(), o, dryRun)
			if !dryRun {
				return a.finish(withText(r, writeSync), len(r.Failures) > 0, err)
			}
			preview := syncPreview{r.Backend, true, r.Installed, r.Updated, r.Removed, r.Unchanged, len(r.Removed) > 0, r.Failures, r.Warnings, r}
			return a.finish(withText(preview, writeSyncPreview), len(r.Removed)+len(r.Failures) > 0, err)
		},
	}
	cmd.Flags().StringVar(&o.Bundle, "bundle", "", "change only the rows of this `bundle`")
	cmd.Flags().BoolVar(&o.Rebind, "rebind", false, rebindUsage)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change; exit 1 if a row would be removed")
	return cmd
}

func writeSync(w io.Writer, r app.SyncResult) {
	fmt.Fprintf(w, "%s: %d installed, %d updated, %d removed, %d unchanged.\n", r.Backend, len(r.Installed), len(r.Updated), len(r.Removed), len(r.Unchanged))
	var rows [][]string
	for i, ids := range [][]string{r.Installed, r.Updated, r.Removed} {
		if len(ids) > 0 {
			rows = append(rows, []string{[]string{"installed", "updated", "removed"}[i], strings.Join(ids, ", ")})
		}
	}
	for _, skip := range r.Skipped {
		rows = append(rows, []string{"skipped", skip.Ref + ": " + skip.Reason})
	}
	for _, f := range r.Failures {
		label := "failed"
		if f.NeedsServe {
			label = "no row"
		}
		rows = append(rows, []string{label, f.Ref + ": " + f.Reason})
	}
	for _, warning := range r.Warnings {
		rows = append(rows, []string{"warning", warning})
	}
	writeTable(w, rows)
}

type syncPreview struct {
	Backend     string             `json:"backend"`
	DryRun      bool               `json:"dryRun"`
	Adds        []string           `json:"adds"`
	Updates     []string           `json:"updates"`
	Removes     []string           `json:"removes"`
	Unchanged   []string           `json:"unchanged"`
	HasRemovals bool               `json:"hasRemovals"`
	Failures    []tasksync.Failure `json:"failures"`
	Warnings    []string           `json:"warnings,omitempty"`

	result app.SyncResult
}

func writeSyncPreview(w io.Writer, p syncPreview) {
	fmt.Fprintln(w, "Dry run: nothing was changed.")
	writeSync(w, p.result)
}

func (a *akm) taskPruneCommand() *cobra.Command {
	var yes bool
	var ids []string
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove the scheduler's rows whose bundle is gone",
		Example: `  akm task prune
  akm task prune --yes --id backup,digest`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.app().PruneRows(cmd.Context(), ids, !yes)
			return a.finish(withText(r, writePrunedRows), !yes && len(r.Preview) > 0, err)
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "remove them; without it they are only listed, and the exit status is 1")
	cmd.Flags().StringSliceVar(&ids, "id", nil, "only the rows with these `ids`, separated by commas")
	return cmd
}

func writePrunedRows(w io.Writer, r app.PrunedRows) {
	var rows [][]string
	for _, row := range r.Preview {
		rows = append(rows, []string{row.ID, row.Ref, row.BundleDir})
	}
	writeTable(w, rows)
	switch {
	case len(rows) == 0:
		fmt.Fprintln(w, "Every row has its bundle.")
	case r.DryRun:
		fmt.Fprintf(w, "Run again with --yes to remove %s.\n", wording.Count(len(rows), "row"))
	default:
		fmt.Fprintf(w, "Removed %s.\n", wording.Count(len(rows), "row"))
	}
}

func (a *akm) taskDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Compare the scheduler's rows with the enabled schedules, and say what to do",
		Example: "  akm task doctor",
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := a.app().CheckRows(cmd.Context())
			return a.finish(withText(r, writeRowReport), false, err)
		},
	}
}

func writeRowReport(w io.Writer, r app.RowReport) {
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
