package cli

import (
	"github.com/spf13/cobra"

	"akm/resolver"
	"akm/resolver/config"
)

type configPaths struct {
	Config string  `json:"config"`
	Models string  `json:"models"`
	Bundle *string `json:"bundle"`
	Cache  string  `json:"cache"`
	Data   string  `json:"data"`
	State  string  `json:"state"`
	// Index is the journal's directory, which holds the run index.
	Index string `json:"index"`
}

func (a *akm) configPathCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "path",
		Short: "Print the path of config.json, even if the file is broken",
		Example: `  $EDITOR "$(akm config path)"
  akm config path --all`,
		RunE: func(*cobra.Command, []string) error {
			dirs, err := a.app().Dirs()
			if err != nil {
				return err
			}
			if !all {
				return a.emit([]byte(dirs.ConfigFile() + "\n"))
			}
			cfg, err := a.app().LoadConfig()
			if err != nil {
				cfg = &config.Config{Dirs: dirs}
			}
			return a.print(configPaths{
				Config: dirs.ConfigFile(), Models: dirs.ModelsFile(), Bundle: workingDir(resolver.New(cfg).Library()),
				Cache: dirs.Cache, Data: dirs.Data, State: dirs.State, Index: dirs.Journal(),
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "print every path that akm uses")
	return cmd
}
