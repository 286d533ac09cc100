package cli

import (
	"github.com/spf13/cobra"

	"akm/resolver/config"
)

func (a *akm) configCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "config",
		Short: "Read and change config.json",
		Example: `  akm config set defaults.engine claude
  akm config list`,
	}
	group.AddCommand(a.configListCommand(), a.configGetCommand(), a.configSetCommand(), a.configUnsetCommand(), a.configPathCommand())
	return group
}

// editConfig changes config.json. What follows sees the new config, and its warnings.
func (a *akm) editConfig(cmd *cobra.Command, change func(*config.Draft) error) (*config.Config, error) {
	dirs, err := a.app().Dirs()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Edit(cmd.Context(), dirs, change)
	if err != nil {
		return nil, err
	}
	a.app().LoadConfig = func() (*config.Config, error) { return cfg, nil }
	return a.app().Config()
}

// printEdited ends `config set` and `config unset`.
func (a *akm) printEdited(cfg *config.Config, silent bool) error {
	if silent {
		a.flushConfigWarnings()
		return nil
	}
	return a.printConfig(cfg)
}
