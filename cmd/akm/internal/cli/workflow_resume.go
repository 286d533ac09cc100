package cli

import (
	"context"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
)

func (a *akm) workflowResumeCommand() *cobra.Command {
	var flags driveFlags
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
			if err := checkAmendment(cmd, &flags.Amend); err != nil {
				return err
			}
			a.driving = true
			return a.withRun(cmd.Context(), args[0], func(e *engine.Engine, id string) error {
				spell := spell{akm: a, engine: e, flags: flags, withStatus: true}
				return spell.run(cmd.Context(), func(ctx context.Context, drive engine.Drive) (*view.Report, error) {
					return e.Resume(ctx, id, drive)
				})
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

// checkAmendment also makes its directory absolute.
func checkAmendment(cmd *cobra.Command, amend *engine.Amendment) error {
	budget := amend.Budget
	for name, limit := range map[string]float64{"max-cost": budget.MaxCostUSD, "max-tokens": float64(budget.MaxTokens), "max-units": float64(budget.MaxUnits)} {
		if finite := limit > 0 && limit <= math.MaxFloat64; cmd.Flags().Changed(name) && !finite {
			return usageError(cmd, diag.InvalidFlagValue, "--%s must be a number above 0.", name)
		}
	}
	if !cmd.Flags().Changed("cwd") {
		return nil
	}
	info, err := os.Stat(amend.Dir)
	if err != nil || !info.IsDir() {
		return usageError(cmd, diag.InvalidFlagValue, "--cwd %q is not a directory.", amend.Dir)
	}
	amend.Dir, err = filepath.Abs(amend.Dir)
	return err
}
