package cli

import (
	"context"

	"github.com/spf13/cobra"

	"akm/engine"
	"akm/engine/view"
)

func (a *akm) workflowCancelCommand() *cobra.Command {
	return a.stopCommand("cancel", "Stop a run's live steps, from any terminal", (*engine.Engine).Cancel)
}

func (a *akm) workflowAbandonCommand() *cobra.Command {
	return a.stopCommand("abandon", "Give up on a run, stopping its live steps", (*engine.Engine).Abandon)
}

func (a *akm) stopCommand(name, short string, stop func(*engine.Engine, context.Context, string) (*view.Report, error)) *cobra.Command {
	return &cobra.Command{
		Use:   name + " <run>",
		Short: short,
		Long: short + `.

It returns once the steps' processes are gone: SIGTERM first, SIGKILL after 5 s.
The run is then failed, and can still be resumed.`,
		Example: "  akm workflow " + name + " 01JFY3Q8",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.withRun(ctx, args[0], func(e *engine.Engine, id string) error {
				report, err := stop(e, ctx, id)
				if err != nil {
					return err
				}
				return a.printStatus(ctx, report, false)
			})
		},
	}
}
