package app

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"akm/assets"
	"akm/internal/atomicfile"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
	"akm/resolver/config"
	"akm/resolver/modelmap"
)

// ModelList is what each alias means for each engine.
type ModelList struct {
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

// ListModels reads the model map and the config's aliases.
func (a *App) ListModels() (r ModelList, err error) {
	cfg, err := a.Config()
	if err != nil {
		return r, err
	}
	models, err := modelmap.Load(cfg)
	if err != nil {
		return r, err
	}
	list := ModelList{Overrides: modelOverrides(cfg)}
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
	return list, nil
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

// CopiedModels is the file that CopyDefaultModels wrote.
type CopiedModels struct {
	Path        string `json:"path"`
	Copied      bool   `json:"copied"`
	Overwritten bool   `json:"overwritten"`
}

// CopyDefaultModels writes the built-in model map to models.json.
func (a *App) CopyDefaultModels(overwrite bool) (r CopiedModels, err error) {
	dirs, err := a.Dirs()
	if err != nil {
		return r, err
	}
	r = CopiedModels{Path: dirs.ModelsFile(), Copied: true}
	write := atomicfile.Create
	if info, err := os.Lstat(r.Path); err == nil && !info.Mode().IsRegular() {
		return r, diag.Errorf(diag.AlreadyExists, "%s exists, and is not a regular file.", r.Path).WithHint("Move it away first.")
	} else if err == nil && overwrite {
		write, r.Overwritten = atomicfile.Replace, true
	}
	if err = os.MkdirAll(filepath.Dir(r.Path), 0o700); err == nil {
		err = write(r.Path, []byte(assets.BuiltInModels()), 0o600)
	}
	if errors.Is(err, fs.ErrExist) {
		return r, diag.Errorf(diag.AlreadyExists, "%s already exists.", r.Path).WithHint("Pass --overwrite to replace it.")
	}
	if err != nil {
		return r, diag.Errorf(diag.InvalidConfig, "writing %s: %w", r.Path, err)
	}
	return r, nil
}
