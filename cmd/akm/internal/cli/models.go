package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/ir"
)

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

func (a *akm) modelsListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List what each alias means for each engine",
		Example: "  akm models list",
		RunE: func(*cobra.Command, []string) error {
			r, err := a.app().ListModels()
			return a.finish(listing("rows", r, writeModels), false, err)
		},
	}
}

func writeModels(w io.Writer, l app.ModelList) {
	rows := [][]string{{"ALIAS", "COLUMN", "MODEL", "SOURCE", "INFERENCE"}}
	for _, r := range l.Rows {
		var inference ir.JSON
		if !r.Inference.IsZero() {
			inference, _ = ir.Encode(r.Inference) // The values are JSON already.
		}
		if r.Engine != "" {
			r.Source += ", from engine " + r.Engine
		}
		rows = append(rows, []string{r.Alias, r.Column, r.Model, r.Source, string(inference)})
	}
	writeTable(w, rows)
	if len(l.Overrides) > 0 {
		fmt.Fprintln(w, "\nThese, in config.json, come first:")
	}
	for _, o := range l.Overrides {
		fmt.Fprintf(w, "  %s=%s\n", o.Key, o.Model)
	}
}

func (a *akm) modelsCopyDefaultsCommand() *cobra.Command {
	var overwrite bool
	cmd := &cobra.Command{
		Use:     "copy-defaults",
		Short:   "Copy the built-in model map to models.json, for editing",
		Example: "  akm models copy-defaults",
		RunE: func(*cobra.Command, []string) error {
			r, err := a.app().CopyDefaultModels(overwrite)
			return a.finish(withLine(r, "Copied the built-in model map to %s.", r.Path), false, err)
		},
	}
	cmd.Flags().BoolVar(&overwrite, "overwrite", false, "replace an existing models.json")
	return cmd
}
