package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"akm/assets/task"
	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/internal/terminal"
)

const scheduledUsage = "fire the latest due minute, unless it has fired or a run is still live"

// configErrorStatus is EX_CONFIG, which a task passes on from its process.
const configErrorStatus = 78

func (a *akm) taskRunCommand() *cobra.Command {
	var r app.TaskRequest
	var dryRun, showRequest, scheduled bool
	cmd := &cobra.Command{
		Use:   "run <task> [input flags]",
		Short: "Run a task now, whether or not it is enabled",
		Long: `Run a task now. Name it by id, by ref or by path, and give its inputs as flags
after that. Each call starts a new run, which is journaled like a workflow's.`,
		Example: `  akm task run backup
  akm task run digest --feed security --limit 5
  akm task run ./tasks/digest.yml --feed security --dry-run --show-request`,
	}
	declareTaskBundle(cmd, &r.Bundle)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "resolve the task and check its inputs, but run nothing")
	cmd.Flags().BoolVar(&showRequest, "show-request", false, "with --dry-run, show the prompt or the script too")
	cmd.Flags().BoolVar(&scheduled, "scheduled", false, scheduledUsage)
	a.acceptOpenFlags(cmd, func(cmd *cobra.Command, args []string, open []app.Flag) error {
		r.Name, r.Inputs = args[0], open
		ctx := cmd.Context()
		drive := func(run app.TaskRun) error { return a.driveTask(ctx, run) }
		switch {
		case dryRun:
			return a.previewTask(r, showRequest)
		case showRequest:
			return usageError(cmd, diag.InvalidFlagValue, "--show-request needs --dry-run.")
		case !scheduled:
			return a.app().StartTask(ctx, r, drive)
		}
		row, err := a.app().FireTask(ctx, r, drive)
		if row == nil {
			return err
		}
		return a.finish(withLine(skippedTask{Result: *row}, "Skipped: %s.", row.Message), false, err)
	})
	return cmd
}

// skippedTask is an app.TaskOutcome with no run. It is not ok, and yet exits 0.
type skippedTask struct {
	OK       bool           `json:"ok"`
	Result   app.HistoryRow `json:"result"`
	ExitCode int            `json:"exitCode"`
}

// previewTask prints what `command run --dry-run` would, or for a workflow `workflow plan`.
func (a *akm) previewTask(r app.TaskRequest, showRequest bool) error {
	plan, call, err := a.app().PreviewTask(r, a.planDetail(showRequest))
	if err != nil {
		return err
	} else if call != nil {
		a.explain(*call)
		return a.print(withText(*call, writeDryRun))
	}
	return a.print(withText(*plan, writePlan))
}

// driveTask drives a task's new run, and prints the result.
func (a *akm) driveTask(ctx context.Context, run app.TaskRun) error {
	var w app.TaskWatcher
	if run.Kind() == task.Workflow || a.background != nil {
		w.Watcher = a.watcher()
	} else if run.Kind() != task.Command && a.format() == "text" && a.flags.output == "" {
		w.Output = a.echo()
	}
	o, signalStatus, err := abortable(ctx, func(ctx context.Context, aborting engine.Aborting) (app.TaskOutcome, error) {
		defer a.closeTree()
		w.Aborting = aborting
		return run.Drive(ctx, w)
	})
	if err != nil {
		return err
	}
	if o.ExitCode = taskExitStatus(o.Result, o.Run, signalStatus); a.format() == "text" {
		return a.tellTask(ctx, o, w.Output != nil)
	}
	return a.printAndExit(o, o.ExitCode)
}

// echo returns a function that passes output on to the stream it was printed to.
func (a *akm) echo() func(engine.Output) {
	streams := map[string]io.Writer{"stdout": a.stdout, "stderr": os.Stderr}
	if a.stderrIsTerminal {
		streams["stderr"] = &terminal.Writer{To: os.Stderr}
	}
	return func(o engine.Output) { _, _ = streams[o.Stream].Write(o.Data) } // The log has it.
}

func taskExitStatus(r app.TaskResult, run view.Run, signalStatus int) int {
	switch {
	case run.StoppedBy.IsWait() && run.Trigger != view.BySchedule:
		return waitingStatus
	case r.Status == string(view.Completed), r.Status == string(view.Active):
		return 0
	case run.StoppedBy == view.ByInterrupt && signalStatus != 0:
		return signalStatus
	case r.Target.Cmd != nil && r.Detail.ExitCode != nil && *r.Detail.ExitCode == configErrorStatus:
		return configErrorStatus
	}
	return 1
}

// tellTask prints the text form. Stdout gets only what the task produced, so
// that it can be piped; echoed says that a process's output is there already.
func (a *akm) tellTask(ctx context.Context, o app.TaskOutcome, echoed bool) error {
	r, run, report, output := o.Result, o.Run, o.Report, o.Result.Output
	if steps := report.Steps(); output == nil && o.OK && !echoed {
		steps = slices.DeleteFunc(steps, func(s view.Step) bool { return s.Parent != "" })
		last, err := report.Evidence(ctx, steps[len(steps)-1].ID)
		if err != nil {
			return err
		} else if last != nil {
			output = last.Output
		}
	}
	exit := a.printAndExit(withText(wording.Text(output), writeOutput), o.ExitCode)

	steps, err := report.StepsWithInputs(ctx)
	if err != nil {
		return err
	}
	var next strings.Builder
	writeNextMove(&next, run, steps)
	switch {
	case o.OK:
		a.progressf(green, "✓", "%s completed in %s (run %s)", r.ID, wording.Duration(r.FinishedAt.Sub(r.StartedAt)), run.ID)
	case r.Status == string(view.Active):
		a.progressf(dim, "·", "run %s %s\n%s", run.ID, wording.Standing(run), next.String())
	default:
		why := strings.TrimSpace(r.Detail.Error)
		if why != "" {
			why = fmt.Sprintf(": %s [%s]", why, r.Detail.Reason)
		}
		a.say(red, "error:", fmt.Sprintf("%s %s%s\n  Its log is %s\n%s", r.ID, r.Status, why, r.Log, indented(wording.Advice(run.Next...))))
	}
	return exit
}
