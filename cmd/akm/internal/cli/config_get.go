package cli

import (
	"github.com/spf13/cobra"

	"akm/resolver/config"
)

func (a *akm) configGetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "get <key>",
		Short: "Print one value, or null if it is not set",
		Example: `  akm config get engines
  engine=$(akm config get defaults.engine --format text)`,
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := config.SplitKey(args[0])
			if err != nil {
				return err
			}
			cfg, err := a.app().Config()
			if err != nil {
				return err
			}
			value := cfg.Shown().Get(path...)
			if value == nil {
				a.warnIfUnread(path)
			}
			return a.printBare(value)
		},
	}
}
