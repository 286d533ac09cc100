package cli

import (
	"os"

	"github.com/spf13/cobra"
)

func (a *akm) workflowAttachCommand() *cobra.Command {
	var step string
	var attempt int
	cmd := &cobra.Command{
		Use:   "attach <run>",
		Short: "Talk to the agent of a step, in its own interface",
		Long: `Open the harness's own interface on a branch of a step's conversation, in the
directory where it worked. The run must not be live.

Nothing that is said there is journaled, or seen by a later resume. Edits are made
to the real files, under your own settings and not the step's tool limits.`,
		Example: `  akm workflow attach 01JFY3Q8 --step fix
  akm workflow attach 01JFY3Q8 --attempt 4`,
		RunE: func(cmd *cobra.Command, args []string) error {
			branch, err := a.app().Attach(cmd.Context(), args[0], step, attempt)
			if err != nil {
				return err
			}
			for name, value := range branch.Env {
				if err := os.Setenv(name, value); err != nil {
					return err
				}
			}
			return a.become(branch.Engine, branch.Argv, branch.Dir)
		},
	}
	cmd.Flags().StringVar(&step, "step", "", "the step's `id` or path, if the run has several conversations")
	cmd.Flags().IntVar(&attempt, "attempt", 0, "the attempt's `number`, such as that of one item or of a judge")
	return cmd
}
