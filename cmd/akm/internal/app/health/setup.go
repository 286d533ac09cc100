package health

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/assets"
	"akm/internal/diag"
	"akm/resolver"
	"akm/resolver/config"
	"akm/resolver/modelmap"
)

const (
	defaultEngine     = "default-engine"
	defaultLLMEngine  = "default-llm-engine"
	configuredEngines = "configured-engines"
	modelMapFiles     = "model-map-files"
	modelAliases      = "selected-model-aliases"
	bundles           = "bundles"
)

func (r *Report) checkSetup(ctx context.Context, o Options) {
	cfg, err := config.Load(o.Dirs)
	if err != nil {
		skip := func(name string) Check { return newCheck(name, Unknown, "Not checked: the config is invalid.") }
		r.HardChecks = []Check{newCheck("config-file", Fail, "The config is invalid.", diag.Lines(err)...), skip(defaultEngine), skip(defaultLLMEngine)}
		r.Advisories = []Check{skip(configuredEngines), skip(modelMapFiles), skip(modelAliases), skip(bundles)}
		return
	}
	file := newCheck("config-file", Pass, "The config is valid.")
	if len(cfg.Warnings) > 0 {
		file = newCheck("config-file", Warn, "Some of the config is not applied as written.", cfg.Warnings...)
	}
	res := resolver.New(cfg)
	engines := examineEngines(ctx, cfg, res, o)
	r.HardChecks = []Check{file, engines.checkDefault(), engines.checkDefaultLLM()}
	r.Advisories = slices.Concat([]Check{engines.checkAll()}, checkModels(cfg), []Check{checkBundles(cfg, res.Library())})
}

func checkModels(cfg *config.Config) []Check {
	models, err := modelmap.Load(cfg)
	if err != nil {
		return []Check{
			newCheck(modelMapFiles, Warn, "models.json is invalid, so nothing that names a model can start.", diag.Lines(err)...),
			newCheck(modelAliases, Unknown, "Not checked: models.json is invalid."),
		}
	}
	return []Check{newCheck(modelMapFiles, Pass, "The model map is valid."), checkAliases(cfg, models)}
}

func checkAliases(cfg *config.Config, models *modelmap.Map) Check {
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(cfg.Engines)) {
		if _, _, err := models.Lookup(cfg.Engines[name].Model, cfg.Engines[name]); err != nil {
			problems = append(problems, diag.Lines(err)...)
		}
	}
	if len(problems) > 0 {
		return newCheck(modelAliases, Warn, "An engine's own model is an alias with no entry for it.", problems...)
	}
	message := "No engine selects an unmapped alias."
	// These matter only once a file or a flag names them.
	if engine, ok := cfg.Engine(cfg.Defaults.Engine); ok {
		var unmapped []string
		for _, row := range models.Rows() {
			if _, _, err := models.Lookup(row.Alias, engine); err != nil {
				unmapped = append(unmapped, row.Alias)
			}
		}
		if len(unmapped) > 0 {
			message += fmt.Sprintf(" The default engine has no entry for: %s.", strings.Join(slices.Compact(unmapped), ", "))
		}
	}
	return newCheck(modelAliases, Pass, message)
}

func checkBundles(cfg *config.Config, library *assets.Library) Check {
	var problems []string
	for _, b := range cfg.Bundles {
		if err := library.Unavailable[b.Name]; err != nil && b.Enabled {
			problems = append(problems, diag.Lines(err)...)
		}
	}
	if err := library.WorkingErr; err != nil && !slices.Contains(problems, diag.Lines(err)[0]) {
		problems = append(problems, diag.Lines(err)...)
	}
	if len(problems) > 0 {
		return newCheck(bundles, Warn, "Some bundles are skipped.", problems...)
	}
	return newCheck(bundles, Pass, "No enabled bundle is missing.")
}
