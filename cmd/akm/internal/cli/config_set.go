package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"akm/resolver/config"
)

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
			path, err := config.SplitKey(args[0])
			if err != nil {
				return err
			}
			cfg, err := a.editConfig(cmd, func(d *config.Draft) error { return d.SetTyped(path, args[1]) })
			if err != nil {
				return err
			}
			a.warnIfUnread(path)
			return a.printEdited(cfg, silent)
		},
	}
	cmd.Flags().BoolVar(&silent, "silent", false, "do not print the config")
	return cmd
}

func (a *akm) warnIfUnread(path []string) {
	meant, unread := config.Unread(path)
	if meant != "" {
		meant = "; did you mean " + meant + "?"
	}
	if unread {
		a.warnf("%s is not a setting that this program reads%s", strings.Join(path, "."), meant)
	}
}
