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
		a.stopCommand("cancel", "Stop a run's live steps, from any terminal"),
		a.stopCommand("abandon", "Give up on a run, stopping its live steps"),
		a.answerCommand("approve", "Approve a step that waits, and go on with the run"),
		a.answerCommand("reject", "Reject a step that waits, which fails it or sends it back"),
		a.workflowSignalCommand(),
		a.workflowShowCommand(),
		a.workflowLogsCommand(),
		a.workflowChangesCommand(),
		a.workflowApplyCommand(),
		a.workflowCleanCommand(),
		a.workflowAttachCommand(),
		a.workflowReplayCommand(),
		a.workflowExportCommand(),
		a.workflowImportCommand(),
		a.workflowDiffCommand(),
		a.workflowForkCommand(),
		a.workflowPlanCommand(),
		a.workflowTestCommand(),
		a.workflowCreateCommand(),
	)
	return group
}
