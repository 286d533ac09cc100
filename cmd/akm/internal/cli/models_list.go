package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"akm/internal/opt"
	"akm/ir"
	"akm/resolver/config"
	"akm/resolver/modelmap"
)

type modelList struct {
	Rows []modelRow `json:"rows"`
	// Overrides are the config's modelAliases, which win over every row.
	Overrides []modelOverride `json:"overrides,omitempty"`
}

type modelRow struct {
	Alias     string                        `json:"alias"`
	Column    string                        `json:"column"`
	Model     string                        `json:"model"`
	Inference opt.Value[map[string]ir.JSON] `json:"inference,omitzero"`
	Source    string                        `json:"source"`
	Via       string                        `json:"via"`
	Engine    string                        `json:"engine,omitempty"`
}

type modelOverride struct {
	Key   string `json:"key"`
	Model string `json:"model"`
}

func (a *akm) modelsListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List what each alias means for each engine",
		Example: "  akm models list",
		RunE: func(*cobra.Command, []string) error {
			cfg, err := a.app().Config()
			if err != nil {
				return err
			}
			models, err := modelmap.Load(cfg)
			if err != nil {
				return err
			}
			list := modelList{Overrides: modelOverrides(cfg)}
			for _, r := range models.Rows() {
				row := modelRow{Alias: r.Alias, Column: r.Column, Model: r.Model, Inference: r.Inference, Source: "default", Via: "literal", Engine: r.Engine}
				if r.User {
					row.Source = "user"
				}
				if r.Engine != "" {
					row.Via = "engine"
				}
				list.Rows = append(list.Rows, row)
			}
			return a.print(list)
		},
	}
}

func modelOverrides(cfg *config.Config) []modelOverride {
	var overrides []modelOverride
	add := func(prefix string, table map[string]config.Alias) {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			overrides = append(overrides, modelOverride{Key: prefix + "." + name, Model: table[name].Model})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Engines)) {
		add("engines."+name+".modelAliases", cfg.Engines[name].ModelAliases)
	}
	for _, alias := range slices.Sorted(maps.Keys(cfg.ModelAliases)) {
		add("modelAliases."+alias, cfg.ModelAliases[alias])
	}
	return overrides
}

func (modelList) listKey() string { return "rows" }

func (l modelList) writeText(w io.Writer) {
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
