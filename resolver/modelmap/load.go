package modelmap

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"akm/assets"
	"akm/internal/diag"
	"akm/internal/jsondoc"
	"akm/internal/opt"
	"akm/ir"
	"akm/resolver/config"
)

// builtInFile is the file name in a position within the built-in map.
const builtInFile = "built-in models.json"

// Load lays the user's models.json, if there is one, over the built-in map. All
// faults come in one error, with the code diag.InvalidConfig.
func Load(cfg *config.Config) (*Map, error) {
	var p parser
	var builtIn *jsondoc.Node
	builtIn, p.faults = jsondoc.Parse(builtInFile, []byte(assets.BuiltInModels()))
	merged := p.file(builtIn)

	user, err := config.ReadJSON(cfg.Dirs.ModelsFile())
	if err == nil {
		merged.overlay(p.file(user))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	m := &Map{cfg: cfg, aliases: map[string]map[string]Entry{}}
	wellFormed := len(p.faults) == 0
	for alias, columns := range merged {
		m.aliases[alias] = map[string]Entry{}
		for column, profile := range columns {
			switch {
			case profile.model != nil || profile.engine != nil:
				m.aliases[alias][column] = p.entry(cfg, profile)
			case column == wildcard && len(columns) > 1:
				// It only adds inference to the other columns.
			case wellFormed:
				p.faults = append(p.faults, profile.at.Fault("missing-model",
					fmt.Sprintf("alias %q has no model in column %q", alias, column), `Add "model" or "engine".`))
			}
		}
	}
	if len(p.faults) > 0 {
		diag.Sort(p.faults)
		return nil, config.Invalid(slices.Compact(p.faults))
	}
	return m, nil
}

// overlay applies, field by field, over's wildcard and then over's own column.
func (l layer) overlay(over layer) {
	for alias, columns := range over {
		if l[alias] == nil {
			l[alias] = map[string]profile{}
		}
		all := maps.Clone(l[alias])
		maps.Copy(all, columns)
		for column := range all {
			l[alias][column] = l[alias][column].under(columns[wildcard]).under(columns[column])
		}
	}
}

// under returns p with over laid on it. A model and an engine displace each other.
func (p profile) under(over profile) profile {
	if over.model != nil || over.engine != nil {
		p.model, p.engine = over.model, over.engine
	}
	p.inference = jsondoc.Merge(p.inference, over.inference)
	p.at = cmp.Or(over.at, p.at)
	return p
}

// entry completes a profile that has a model or an engine.
func (p *parser) entry(cfg *config.Config, from profile) Entry {
	source := cmp.Or(from.model, from.engine)
	e := Entry{Model: source.Text, At: source.At, User: from.at.File != builtInFile}
	inference := from.inference
	if from.model == nil {
		lender := p.lender(cfg, from.engine)
		e.Engine, e.Model = from.engine.Text, lender.Model
		if len(lender.Inference) > 0 {
			text, _ := ir.Encode(lender.Inference) // The values are JSON already.
			borrowed, _ := jsondoc.Parse("", text)
			inference = jsondoc.Merge(borrowed, inference)
		}
	}
	if inference.Is(jsondoc.Null) {
		e.Inference = opt.Null[map[string]ir.JSON]()
	} else if inference.Is(jsondoc.Object) {
		values := map[string]ir.JSON{}
		for _, member := range inference.Children {
			values[member.Key], _ = ir.Canonicalize(member.JSON()) // A node is one JSON value.
		}
		e.Inference = opt.Of(values)
	}
	return e
}

// lender returns the engine whose model a profile borrows.
func (p *parser) lender(cfg *config.Config, name *jsondoc.Node) config.Engine {
	engine, configured := cfg.Engines[name.Text]
	if llm, ok := cfg.Connection(engine); ok && engine.Model == "" {
		engine = llm
	}
	if !configured {
		p.fault(name, "unknown-engine", fmt.Sprintf("engine %q is not configured", name.Text), `Add it to "engines" in config.json, or give "model" instead.`)
	} else if engine.Model == "" {
		p.fault(name, "missing-model", fmt.Sprintf("engine %q has no model to borrow", name.Text), `Set that engine's "model", or give "model" here instead.`)
	}
	return engine
}
