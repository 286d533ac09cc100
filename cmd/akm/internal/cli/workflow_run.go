package cli

import (
	"context"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/engine"
	"akm/internal/diag"
	"akm/ir"
)

func (a *akm) workflowRunCommand() *cobra.Command {
	var (
		r      app.StartRequest
		flags  driveFlags
		detach bool
		queue  string
	)
	cmd := &cobra.Command{
		Use:   "run <workflow-or-run> [param flags]",
		Short: "Freeze a workflow and run it, or go on with its active run",
		Long: `Freeze a workflow and run it. Name it by ref or by path, and give its params
as flags after that.

If the workflow has an active run in this project, that run goes on instead,
from its frozen plan, provided that the params, flags and directory are the same.
--new starts another. The exit status is 3 while the run waits for an approval
or a signal.`,
		Example: `  akm workflow run examples/workflows/repo-report.md
  akm workflow run builtin//review --base main --engine claude
  akm workflow run ./release.yml --new --timeout 2h
  akm workflow run workflows/review --detach`,
	}
	flags.declare(cmd)
	declareFreezeFlags(cmd, &r.Flags)
	cmd.Flags().BoolVar(&r.New, "new", false, "start a run even if the workflow has an active one")
	cmd.Flags().BoolVar(&detach, "detach", false, "start a new run, and leave it for \"akm serve\" to drive")
	cmd.Flags().StringVar(&queue, "queue", "", "with --detach, the worker `queue` for the units that name none")
	cmd.Flags().BoolVar(&flags.scheduled, "scheduled", false, scheduledUsage)
	a.acceptOpenFlags(cmd, func(cmd *cobra.Command, args []string, open []app.Flag) error {
		r.Target, r.Params = args[0], app.Params{Flags: open, Ambiguous: a.lateFlags}
		err := flags.check(cmd)
		if err == nil && !flags.scheduled {
			err = a.offerToAllowTools(cmd.Context(), r.Flags)
		}
		switch {
		case err != nil:
			return err
		case detach && flags.scheduled:
			return usageError(cmd, diag.InvalidFlagValue, "Give --detach or --scheduled, not both.")
		case (detach || flags.scheduled) && (engine.IsID(r.Target) || flags.Force):
			return usageError(cmd, diag.InvalidFlagValue, "--detach and --scheduled start a new run, so they take neither a run's id nor --force.")
		case cmd.Flags().Changed("queue") && !detach:
			return usageError(cmd, diag.InvalidFlagValue, "--queue needs --detach.")
		case cmd.Flags().Changed("queue") && !app.IsQueue(queue):
			return app.CheckQueue(queue)
		case detach:
			outcome, err := a.app().Detach(cmd.Context(), r, queue, flags.Drive)
			return a.finish(withText(outcome, writeDriven), false, err)
		case flags.scheduled:
			row, err := a.app().FireWorkflow(cmd.Context(), r, func(on *app.App, id string, warnings []string) error {
				return a.drive(cmd.Context(), flags, func(ctx context.Context, d app.Driving) (app.Outcome, error) {
					return on.Continue(ctx, id, d, warnings...)
				})
			})
			if row == nil {
				return err
			}
			return a.finish(skippedRun(row.Detail.Reason, row.Message), false, err)
		}
		return a.drive(cmd.Context(), flags, func(ctx context.Context, d app.Driving) (app.Outcome, error) {
			return a.app().Start(ctx, r, d)
		})
	})
	return cmd
}

// declareFreezeFlags declares the flags that become part of a workflow's plan.
func declareFreezeFlags(cmd *cobra.Command, f *ir.Flags) {
	cmd.Flags().StringVar(&f.Engine, "engine", "", "the engine's `name`, where the workflow names none")
	cmd.Flags().StringVar(&f.Model, "model", "", "the model or `alias`, where the workflow names none")
	cmd.Flags().StringVar(&f.Cwd, "cwd", "", "run the steps in this `directory`")
	cmd.Flags().BoolVar(&f.Worktree, "worktree", false, "work in a git checkout of the run's own, on a new branch")
}
