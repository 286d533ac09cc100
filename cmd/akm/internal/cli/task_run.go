package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/cmd/akm/internal/app/timetable"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/resolver"
	"akm/scheduler"
)

type taskRunFlags struct {
	bundle              string
	dryRun, showRequest bool
	scheduled           bool
}

func (a *akm) taskRunCommand() *cobra.Command {
	var o taskRunFlags
	cmd := &cobra.Command{
		Use:   "run <task> [input flags]",
		Short: "Run a task now, whether or not it is enabled",
		Long: `Run a task now. Name it by id, by ref or by path, and give its inputs as flags
after that. Each call starts a new run, which is journaled like a workflow's.`,
		Example: `  akm task run backup
  akm task run digest --feed security --limit 5
  akm task run ./tasks/digest.yml --feed security --dry-run --show-request`,
	}
	declareTaskBundle(cmd, &o.bundle)
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "resolve the task and check its inputs, but run nothing")
	cmd.Flags().BoolVar(&o.showRequest, "show-request", false, "with --dry-run, show the prompt or the script too")
	cmd.Flags().BoolVar(&o.scheduled, "scheduled", false, scheduledUsage)
	a.acceptOpenFlags(cmd, func(cmd *cobra.Command, args []string, open []resolver.Flag) error {
		if o.showRequest && !o.dryRun {
			return usageError(cmd, diag.InvalidFlagValue, "--show-request needs --dry-run.")
		}
		if o.scheduled && !o.dryRun {
			return a.fireTask(cmd.Context(), args[0], o.bundle, open)
		}
		r, asset, err := a.locateTask(args[0], o.bundle)
		if err != nil {
			return err
		}
		task, err := r.FreezeTask(asset, open)
		if err != nil {
			return err
		}
		if o.dryRun {
			return a.previewTask(task, o.showRequest)
		}
		for _, warning := range task.Warnings {
			a.warnf("%s", warning)
		}
		a.driving = true
		return a.withEngine(cmd.Context(), func(e *engine.Engine) error {
			id, err := a.startByHand(cmd.Context(), e, task, open)
			if err != nil {
				return err
			}
			return a.driveTask(cmd.Context(), e, task, id)
		})
	})
	return cmd
}

func declareTaskBundle(cmd *cobra.Command, bundle *string) {
	cmd.Flags().StringVar(bundle, "bundle", "", "look only in this `bundle`")
}

func (a *akm) locateTask(name, bundle string) (*resolver.Resolver, assets.Asset, error) {
	cfg, err := a.app().Config()
	if err != nil {
		return nil, assets.Asset{}, err
	}
	dir, _ := os.Getwd() // Only a relative path needs it.
	r := resolver.New(cfg)
	asset, err := r.LocateTask(name, bundle, dir)
	return r, asset, err
}

// previewTask prints what `command run --dry-run` would, or for a workflow `workflow plan`.
func (a *akm) previewTask(task *resolver.TaskRun, showRequest bool) error {
	if task.Resolution == nil {
		plan, err := describePlan(task.Plan, showRequest, a.detail() == "full")
		if err != nil {
			return err
		}
		plan.Warnings = append([]string{}, task.Warnings...)
		return a.print(struct {
			DryRun bool `json:"dryRun"`
			*planResult
		}{true, plan})
	}
	resolved := *task.Resolution
	resolved.Warnings = task.Warnings
	explained := a.explain(&resolved)
	if explained.Shape = "task-dry-run"; showRequest {
		explained.Request = withoutSecretEnv(resolved.Request.Normalized())
	}
	return a.print(explained)
}

// startByHand creates the task's run, and its row in the task's history.
func (a *akm) startByHand(ctx context.Context, e *engine.Engine, task *resolver.TaskRun, flags []resolver.Flag) (run string, err error) {
	scope, err := a.app().Scope()
	if err != nil {
		return "", err
	}
	firing, err := scheduler.New(scheduler.Options{
		Journal: e.Journal(),
		Start: func(ctx context.Context, _ scheduler.Binding, id string) error {
			return e.Submit(ctx, engine.Submission{ID: id, Plan: task.Plan, Params: task.Params, Scope: scope})
		},
		// This only keeps the list of runs short, and an active one may be about to get its driver.
		Live: func(ctx context.Context, id string) (bool, error) {
			run, err := e.Outline(ctx, id)
			if unreadableRun(err) {
				return false, nil
			}
			return run.Status == view.Active, err
		},
	}).StartNow(ctx, scheduler.Binding{Ref: task.Source.Asset.Ref(), Inputs: timetable.Inputs(task.Source.Inputs, flags)})
	return firing.Run, err
}

func taskDrive(task *resolver.TaskRun) engine.Drive {
	return engine.Drive{MaxSteps: task.MaxSteps, MaxRetries: task.MaxRetries, Timeout: task.Timeout}
}

// driveTask drives a run of the task that has been submitted, keeps its log,
// and prints the result.
func (a *akm) driveTask(ctx context.Context, e *engine.Engine, task *resolver.TaskRun, id string) error {
	dirs, err := a.app().Dirs()
	if err != nil {
		return err
	}
	log := &taskLog{engine: e, run: id, path: taskLogPath(dirs, task.Source.ID, id), labelled: task.Resolution == nil}
	drive := taskDrive(task)
	done := func() {}
	if task.Resolution == nil || a.background != nil {
		drive.Watcher, done = a.watcher()
	} else if task.Resolution.Request.Exec != nil && a.format() == "text" && a.flags.output == "" {
		log.echo = a.echo()
	}
	progress := drive.Progress
	drive.Progress = func(u view.Update) {
		if log.follow(ctx); progress != nil {
			progress(u)
		}
	}
	report, signalStatus, err := interruptible(ctx, func(ctx context.Context) (*view.Report, error) { return e.Continue(ctx, id, drive) })
	done()
	if err := log.finish(ctx); err != nil {
		a.warnf("the log is incomplete, but `akm workflow logs %s` has all of it: %v", id, err)
	}
	if err != nil {
		return err
	}
	result, err := describeTaskRun(ctx, dirs, task.Source.ID, report)
	if err != nil {
		return err
	}
	run, err := report.Run(ctx)
	if err != nil {
		return err
	}
	outcome := taskOutcome{RunID: id, Result: result, ExitCode: result.exitStatus(run, signalStatus), Warnings: task.Warnings, Next: run.Next}
	outcome.OK = result.Status == string(view.Completed)
	if a.format() == "text" {
		return a.tellTask(ctx, report, outcome, log.echo != nil)
	}
	return a.printAndExit(outcome, outcome.ExitCode)
}
