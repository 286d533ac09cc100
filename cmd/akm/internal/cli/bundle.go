package cli

import (
	"github.com/spf13/cobra"

	"akm/assets"
)

func (a *akm) bundleCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "bundle",
		Short: "Register directories of commands, agents, tasks and workflows",
		Example: `  akm bundle add ~/.claude
  akm bundle list`,
	}
	group.AddCommand(a.bundleAddCommand(), a.bundleListCommand())
	return group
}

// workingDir returns the working bundle's root, or nil if there is none.
func workingDir(library *assets.Library) *string {
	if library.Working == nil {
		return nil
	}
	return &library.Working.Root
}
