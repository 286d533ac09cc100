package cli

import (
	"github.com/spf13/cobra"

	"akm/resolver/config"
)

func (a *akm) configUnsetCommand() *cobra.Command {
	var silent bool
	cmd := &cobra.Command{
		Use:     "unset <key>",
		Short:   "Remove one dotted key",
		Example: "  akm config unset engines.local.timeoutMs",
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := config.SplitKey(args[0])
			if err != nil {
				return err
			}
			removed := false
			cfg, err := a.editConfig(cmd, func(d *config.Draft) error {
				removed = d.Unset(path)
				return nil
			})
			if err != nil {
				return err
			}
			if at := cfg.Position(path...); at.Line > 0 {
				a.warnf("%s is set by a base config, at %s:%d; set it to null to override that", args[0], at.File, at.Line)
			} else if !removed {
				a.warnf("%s was not set", args[0])
			}
			return a.printEdited(cfg, silent)
		},
	}
	cmd.Flags().BoolVar(&silent, "silent", false, "do not print the config")
	return cmd
}
