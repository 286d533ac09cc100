package cli

import (
	"github.com/spf13/cobra"

	"akm/resolver/config"
)

func (a *akm) configListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "Print the config, merged over its bases",
		Example: "  akm config list --format yaml",
		RunE: func(*cobra.Command, []string) error {
			cfg, err := a.app().Config()
			if err != nil {
				return err
			}
			return a.printConfig(cfg)
		},
	}
}

func (a *akm) printConfig(cfg *config.Config) error {
	shown := cfg.Shown()
	switch {
	case a.format() != "text":
		return a.print(shown)
	case len(shown.Children) == 0:
		return a.emit([]byte("Nothing is set in " + cfg.Dirs.ConfigFile() + ".\n"))
	default:
		return a.printBare(shown)
	}
}
