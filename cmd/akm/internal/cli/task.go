package cli

import "github.com/spf13/cobra"

func (a *akm) taskCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "task",
		Short: "Run, schedule and inspect tasks",
		Example: `  akm task run backup
  akm task list`,
	}
	group.AddCommand(
		a.taskRunCommand(),
		a.taskHistoryCommand(),
		a.taskNextCommand(),
		a.taskListCommand(),
		a.taskExplainCommand(),
		a.taskValidateCommand(),
		a.taskAddCommand(),
		a.taskEnableCommand(),
		a.taskDisableCommand(),
		a.taskSyncCommand(),
		a.taskPruneCommand(),
		a.taskDoctorCommand(),
	)
	return group
}
