package cli

import (
	"github.com/spf13/cobra"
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

func (a *akm) configListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "Print the config, merged over its bases",
		Example: "  akm config list --format yaml",
		RunE: func(*cobra.Command, []string) error {
			return a.printConfig(false)
		},
	}
}

// printConfig prints the config in force or, if silent, only its warnings.
func (a *akm) printConfig(silent bool) error {
	cfg, err := a.app().Config()
	if err != nil || silent {
		a.flushConfigWarnings()
		return err
	}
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

func (a *akm) configGetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "get <key>",
		Short: "Print one value, or null if it is not set",
		Example: `  akm config get engines
  engine=$(akm config get defaults.engine --format text)`,
		RunE: func(_ *cobra.Command, args []string) error {
			value, err := a.app().ConfigValue(args[0])
			if err != nil {
				return err
			}
			return a.printBare(value)
		},
	}
}

func (a *akm) configSetCommand() *cobra.Command {
	var silent bool
	cmd := &cobra.Command{
		Use:   "set <key> <value>",
		Short: "Set one dotted key",
		Long: `Set one dotted key. The value is JSON if it parses as JSON, and else a string.
An object is merged deeply, and a list replaces. A change that would make the
config invalid is refused, so give a new engine all its required keys at once.`,
		Example: `  akm config set defaults.engine claude
  akm config set execution.allowedTools '["Read", "Grep"]'
  akm config set engines.local '{"kind": "llm", "model": "qwen3", "endpoint": "http://localhost:11434/v1/chat/completions"}'
  akm config set engines.local.apiKey '$LOCAL_API_KEY'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.app().SetConfig(cmd.Context(), args[0], args[1]); err != nil {
				return err
			}
			return a.printConfig(silent)
		},
	}
	cmd.Flags().BoolVar(&silent, "silent", false, "do not print the config")
	return cmd
}

func (a *akm) configUnsetCommand() *cobra.Command {
	var silent bool
	cmd := &cobra.Command{
		Use:     "unset <key>",
		Short:   "Remove one dotted key",
		Example: "  akm config unset engines.local.timeoutMs",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.app().UnsetConfig(cmd.Context(), args[0]); err != nil {
				return err
			}
			return a.printConfig(silent)
		},
	}
	cmd.Flags().BoolVar(&silent, "silent", false, "do not print the config")
	return cmd
}

func (a *akm) configPathCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "path",
		Short: "Print the path of config.json, even if the file is broken",
		Example: `  $EDITOR "$(akm config path)"
  akm config path --all`,
		RunE: func(*cobra.Command, []string) error {
			paths, err := a.app().Paths()
			if err != nil || all {
				return a.finish(paths, false, err)
			}
			return a.emit([]byte(paths.Config + "\n"))
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "print every path that akm uses")
	return cmd
}
