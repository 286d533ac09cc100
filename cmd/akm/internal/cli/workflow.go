package cli

import "github.com/spf13/cobra"

func (a *akm) workflowCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "workflow",
		Short: "Run, resume and inspect workflows",
		Example: `  akm workflow run ./review.md
  akm workflow list --active`,
	}
	group.AddCommand(
		a.workflowRunCommand(),
		a.workflowResumeCommand(),
		a.workflowStatusCommand(),
		a.workflowWatchCommand(),
		a.workflowListCommand(),
		a.workflowCancelCommand(),
		a.workflowAbandonCommand(),
		a.workflowApproveCommand(),
		a.workflowRejectCommand(),
		a.workflowShowCommand(),
		a.workflowLogsCommand(),
		a.workflowReplayCommand(),
		a.workflowExportCommand(),
		a.workflowImportCommand(),
		a.workflowDiffCommand(),
		a.workflowForkCommand(),
		a.workflowPlanCommand(),
		a.workflowCreateCommand(),
	)
	return group
}
