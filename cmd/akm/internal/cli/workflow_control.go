package cli

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/engine"
	"akm/internal/diag"
	"akm/ir"
)

func (a *akm) workflowResumeCommand() *cobra.Command {
	flags := driveFlags{withStatus: true}
	cmd := &cobra.Command{
		Use:   "resume <run>",
		Short: "Go on with an interrupted, failed or blocked run",
		Long: `Go on with an interrupted, failed or blocked run, from its frozen plan.

Finished work is kept. A step that outlived its driver is picked up where it is.
No source file, config or model map is read. A new cap or directory is journaled,
and holds for the rest of the run.`,
		Example: `  akm workflow resume 01JFY3Q8
  akm workflow resume 01JFY3Q8 --max-cost 10
  akm workflow resume 01JFY3Q8 --force`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.check(cmd); err != nil {
				return err
			}
			budget := flags.Amend.Budget
			for name, limit := range map[string]float64{"max-cost": budget.MaxCostUSD, "max-tokens": float64(budget.MaxTokens), "max-units": float64(budget.MaxUnits)} {
				if finite := limit > 0 && limit <= math.MaxFloat64; cmd.Flags().Changed(name) && !finite {
					return usageError(cmd, diag.InvalidFlagValue, "--%s must be a number above 0.", name)
				}
			}
			if cmd.Flags().Changed("cwd") && flags.Amend.Dir == "" {
				return usageError(cmd, diag.InvalidFlagValue, `--cwd "" is not a directory.`)
			}
			return a.drive(cmd.Context(), flags, func(ctx context.Context, d app.Driving) (app.Outcome, error) {
				return a.app().Resume(ctx, args[0], d)
			})
		},
	}
	flags.declare(cmd)
	cmd.Flags().Float64Var(&flags.Amend.Budget.MaxCostUSD, "max-cost", 0, "cap the whole run at this many US `dollars`")
	cmd.Flags().Int64Var(&flags.Amend.Budget.MaxTokens, "max-tokens", 0, "cap the whole run at `n` tokens")
	cmd.Flags().IntVar(&flags.Amend.Budget.MaxUnits, "max-units", 0, "cap the whole run at `n` attempts")
	cmd.Flags().StringVar(&flags.Amend.Dir, "cwd", "", "the run's `directory`, if it has moved")
	return cmd
}

func (a *akm) answerCommand(name, short string) *cobra.Command {
	answer := engine.Answer{Approved: name == "approve"}
	cmd := &cobra.Command{
		Use:   name + " <run> <step>",
		Short: short,
		Long: short + `.

The answer is recorded with your user name and the time. If no process drives
the run, this one does. A gate with loops left sends a rejected step back, with
the comment as its feedback. A rejection that fails the run starts only handlers.

The step is a path such as 'migrate[2]/confirm', or an id that only one waiting
step has. The exit status is 3 if the run then waits again.`,
		Example: "  akm workflow " + name + ` 01JFY3Q8 sign-off --comment "Read the changelog"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			answer.Step = args[1]
			return a.drive(cmd.Context(), driveFlags{withStatus: true, rejects: !answer.Approved}, func(ctx context.Context, d app.Driving) (app.Outcome, error) {
				return a.app().Answer(ctx, args[0], answer, d)
			})
		},
	}
	cmd.Flags().StringVar(&answer.Comment, "comment", "", "a `remark` for the record, which later steps can read")
	return cmd
}

func (a *akm) workflowSignalCommand() *cobra.Command {
	var data string
	cmd := &cobra.Command{
		Use:   "signal <run> <signal>",
		Short: "Send the signal that a step waits for, and go on with the run",
		Long: `Send the signal that a step waits for, and go on with the run.

The data becomes the step's output, and must fit its schema. If no process drives
the run, this one does. A signal that comes early is kept, and starts nothing.
The exit status is 3 if the run then waits, and 1 if it is failed or needs a resume.`,
		Example: `  akm workflow signal 01JFY3Q8 deployed
  akm workflow signal 01JFY3Q8 deployed --data '{"version": "1.4.0"}'`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			signal := engine.Signal{Name: args[1]}
			if signal.Data, err = ir.Canonicalize([]byte(data)); err != nil {
				return usageError(cmd, diag.InvalidFlagValue, `--data is not JSON: %w. Text needs quotes of its own, as in --data '"done"'.`, err)
			}
			return a.drive(cmd.Context(), driveFlags{withStatus: true}, func(ctx context.Context, d app.Driving) (app.Outcome, error) {
				return a.app().Signal(ctx, args[0], signal, d)
			})
		},
	}
	cmd.Flags().StringVar(&data, "data", "null", "the step's output, as `json`")
	return cmd
}

func (a *akm) stopCommand(name, short string) *cobra.Command {
	return &cobra.Command{
		Use:   name + " <run>",
		Short: short,
		Long: short + `.

It returns once the steps' processes are gone: SIGTERM first, SIGKILL after 5 s.
The run is then failed, and can still be resumed.`,
		Example: "  akm workflow " + name + " 01JFY3Q8",
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := a.app().Cancel(cmd.Context(), args[0], name == "abandon", a.outputs(app.NoOutputs))
			return a.finish(withText(status, writeStatus), false, err)
		},
	}
}
