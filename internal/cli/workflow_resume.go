package cli

import (
	"context"

	"github.com/spf13/cobra"

	"akm/engine"
)

func (a *app) workflowResumeCommand() *cobra.Command {
	var flags driveFlags
	cmd := &cobra.Command{
		Use:   "resume <run>",
		Short: "Go on with an interrupted, failed or blocked run",
		Long: `Go on with an interrupted, failed or blocked run, from its frozen plan.

Finished work is kept. A step that outlived its driver is picked up where it is.
No source file, config or model map is read.`,
		Example: `  akm workflow resume 01JFY3Q8
  akm workflow resume 01JFY3Q8 --force`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.check(cmd); err != nil {
				return err
			}
			a.driving = true
			return a.withRun(cmd.Context(), args[0], func(e *engine.Engine, id string) error {
				spell := spell{app: a, engine: e, flags: flags, withStatus: true}
				return spell.run(cmd.Context(), func(ctx context.Context, drive engine.Drive) (*engine.Report, error) {
					return e.Resume(ctx, id, drive)
				})
			})
		},
	}
	flags.declare(cmd)
	return cmd
}
