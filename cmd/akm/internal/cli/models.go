package cli

import "github.com/spf13/cobra"

func (a *akm) modelsCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "models",
		Short: "Show and customize model aliases",
		Example: `  akm models list
  akm models copy-defaults`,
	}
	group.AddCommand(a.modelsListCommand(), a.modelsCopyDefaultsCommand())
	return group
}
