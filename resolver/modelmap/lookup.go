package modelmap

import (
	"maps"
	"slices"
	"strings"

	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
	"akm/resolver/config"
)

// Map is the built-in map with the user's laid over it, for one config.
type Map struct {
	cfg     *config.Config
	aliases map[string]map[string]Entry
}

// Entry is what an alias means for one engine.
type Entry struct {
	// Model is exact. It is never looked up again.
	Model string
	// Inference is shared, and must not be changed. Null clears farther values.
	Inference opt.Value[map[string]ir.JSON]
	// Engine is the one that Model was borrowed from, if any.
	Engine string
	// At is where the model, or the engine that lends it, was named.
	At config.Position
	// User is false if all of the entry is built in.
	User bool
}

// Lookup expands model for an engine. A name that is no alias is an exact id,
// and comes back unchanged. An alias with no entry for the engine is an error.
func (m *Map) Lookup(model string, engine config.Engine) (entry Entry, isAlias bool, err error) {
	alias := strings.ToLower(model)
	// served is the engine whose model ids are the valid ones.
	served := engine
	if llm, ok := m.cfg.Connection(engine); ok && engine.Model == "" {
		served = llm
	}
	column, catchAll := served.Platform, wildcard
	if served.Kind == config.KindLLM {
		column, catchAll = served.Name, config.KindLLM
	}

	root, inRoot := m.cfg.ModelAliases[alias]
	for _, a := range []config.Alias{engine.ModelAliases[alias], served.ModelAliases[alias], root[column], root[catchAll], root[wildcard]} {
		if a.Model != "" {
			return Entry{Model: a.Model, At: a.At, User: true}, true, nil
		}
	}
	columns, inFiles := m.aliases[alias]
	for _, name := range []string{column, wildcard} {
		if entry, ok := columns[name]; ok {
			return entry, true, nil
		}
	}
	if !inRoot && !inFiles {
		return Entry{Model: model}, false, nil
	}
	return Entry{}, true, diag.Errorf(diag.InvalidConfig, "The model alias %q has no entry for the engine %q (column %q).", alias, engine.Name, column).
		WithHint("Run `akm config set modelAliases.%s.%s <model-id>`, add aliases.%[1]s.%[2]s to %s, or name an exact model.",
			alias, column, m.cfg.Dirs.ModelsFile())
}

// Row is one alias and column of the two files.
type Row struct {
	Alias, Column string
	Entry
}

// Rows lists the entries of the two files, by alias and then by column.
func (m *Map) Rows() []Row {
	var rows []Row
	for _, alias := range slices.Sorted(maps.Keys(m.aliases)) {
		for _, column := range slices.Sorted(maps.Keys(m.aliases[alias])) {
			rows = append(rows, Row{alias, column, m.aliases[alias][column]})
		}
	}
	return rows
}
