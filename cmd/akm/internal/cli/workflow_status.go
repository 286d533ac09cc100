package cli

import (
	"context"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/engine/view"
)

func (a *akm) workflowStatusCommand() *cobra.Command {
	var q app.StatusQuery
	cmd := &cobra.Command{
		Use:   "status <workflow-or-run>",
		Short: "Show where a run stands",
		Long:  "Show where a run stands. A workflow's ref or path means its latest run in this scope.",
		Example: `  akm workflow status 01JFY3Q8
  akm workflow status ./review.md --units`,
		RunE: func(cmd *cobra.Command, args []string) error {
			q.Run, q.Outputs = args[0], a.outputs(app.NoOutputs)
			status, err := a.app().Status(cmd.Context(), q)
			return a.finish(withText(status, writeStatus), false, err)
		},
	}
	cmd.Flags().BoolVar(&q.Units, "units", false, "list every unit of every step")
	cmd.Flags().BoolVar(&q.AllScopes, "all-scopes", false, "look for the workflow's runs in every scope")
	return cmd
}

func (a *akm) workflowWatchCommand() *cobra.Command {
	var q app.StatusQuery
	cmd := &cobra.Command{
		Use:   "watch <workflow-or-run>",
		Short: "Follow a run that another process drives",
		Long: `Follow a run until no process works on it: as a live tree on a terminal, else in
plain lines on stderr. A workflow's ref or path means its latest run in this scope.

Ctrl-C ends the watching, and leaves the run alone. The result is that of
"status". The exit status is 1 if the run is left failed, blocked or interrupted,
and 3 if it waits.`,
		Example: `  akm workflow watch 01JFY3Q8
  akm workflow watch workflows/review`,
		RunE: func(cmd *cobra.Command, args []string) error {
			q.Run, q.Outputs = args[0], a.outputs(app.LastOutput)
			status, exit, err := interruptible(cmd.Context(), func(until context.Context) (app.Status, error) {
				defer a.closeTree()
				return a.app().Watch(cmd.Context(), until, q, a.watcher())
			})
			switch {
			case err != nil:
				return err
			case exit != 0:
			case status.Stuck():
				exit = 1
			case status.Run.Activity == view.Waiting:
				exit = waitingStatus
			}
			return a.printAndExit(withText(status, writeWatched), exit)
		},
	}
	cmd.Flags().BoolVar(&q.AllScopes, "all-scopes", false, "look for the workflow's runs in every scope")
	return cmd
}
