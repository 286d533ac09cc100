package modelmap

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"akm/internal/diag"
	"akm/internal/jsondoc"
	"akm/internal/lazy"
)

// wildcard is the column that serves an engine with no column of its own.
const wildcard = "*"

var (
	kebabCase   = lazy.Regexp(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
	profileKeys = []string{"model", "inference", "engine"}
)

// profile is an entry as written. Each field is nil if omitted.
type profile struct {
	model, engine, inference *jsondoc.Node
	at                       jsondoc.Position
}

// layer is one file's profiles, by alias and then by column.
type layer map[string]map[string]profile

type parser struct{ faults []diag.Diagnostic }

func (p *parser) fault(n *jsondoc.Node, code, message, remedy string) {
	p.faults = append(p.faults, n.At.Fault(code, message, remedy))
}

func (p *parser) file(root *jsondoc.Node) layer {
	const shape = `Write {"version": 1, "aliases": {"fast": {"claude": "model-id"}}}.`
	p.onlyKeys(root, []string{"version", "aliases"})
	if version := root.Get("version"); version == nil {
		p.fault(root, "missing-key", `the file needs "version"`, shape)
	} else if v, _ := strconv.ParseFloat(version.Text, 64); v != 1 || !version.Is(jsondoc.Number) {
		p.fault(version, "unsupported-version", "version must be the number 1", `Write "version": 1.`)
	}
	aliases := root.Get("aliases")
	if aliases == nil {
		p.fault(root, "missing-key", `the file needs "aliases"`, shape)
	} else if !aliases.Is(jsondoc.Object) {
		p.fault(aliases, "wrong-type", "aliases must be an object", shape)
	}
	l := layer{}
	for _, alias := range aliases.Members() {
		name := p.name(alias, "alias")
		if _, taken := l[name]; taken {
			p.duplicate(alias)
		}
		l[name] = p.columns(alias)
	}
	return l
}

func (p *parser) columns(alias *jsondoc.Node) map[string]profile {
	if len(alias.Members()) == 0 {
		p.fault(alias, "empty-alias", fmt.Sprintf("alias %q must be an object with at least one entry", alias.Key),
			`Write {"claude": "model-id"} for one engine, or {"model": "model-id"} for all.`)
	}
	columns := map[string]profile{}
	if slices.ContainsFunc(profileKeys, func(key string) bool { return alias.Get(key) != nil }) {
		columns[wildcard] = p.profile(alias)
	}
	for _, entry := range alias.Members() {
		if slices.Contains(profileKeys, entry.Key) {
			continue
		}
		column := wildcard
		if entry.Key != wildcard {
			column = p.name(entry, "column")
		}
		if _, taken := columns[column]; taken {
			p.duplicate(entry)
		}
		switch {
		case entry.Is(jsondoc.String):
			columns[column] = profile{model: p.text(entry), at: entry.At}
		case len(entry.Members()) > 0:
			p.onlyKeys(entry, profileKeys)
			columns[column] = p.profile(entry)
		default:
			p.fault(entry, "wrong-type", fmt.Sprintf("column %q must be a model id or a profile", entry.Key),
				`Write a string, or an object with "model", "inference" or "engine".`)
		}
	}
	return columns
}

func (p *parser) profile(n *jsondoc.Node) profile {
	out := profile{model: p.text(n.Get("model")), engine: p.text(n.Get("engine")), inference: n.Get("inference"), at: n.At}
	if out.model != nil && out.engine != nil {
		p.fault(out.engine, "conflicting-keys", `"engine" cannot be used with "model"`, `Keep one of them: "engine" borrows that engine's model.`)
	}
	if i := out.inference; i != nil && !i.Is(jsondoc.Object) && !i.Is(jsondoc.Null) {
		p.fault(i, "wrong-type", "inference must be an object or null", `Write it like {"effort": "high"}.`)
	}
	return out
}

func (p *parser) text(n *jsondoc.Node) *jsondoc.Node {
	if n != nil && (!n.Is(jsondoc.String) || n.Text == "" || n.Text != strings.TrimSpace(n.Text)) {
		p.fault(n, "invalid-value", fmt.Sprintf("%q must be a string that is not empty and has no space around it", n.Key), "Correct the value.")
	}
	return n
}

func (p *parser) name(n *jsondoc.Node, what string) string {
	name := strings.ToLower(n.Key)
	if !kebabCase().MatchString(name) {
		p.fault(n, "invalid-name", fmt.Sprintf("%s %q is not kebab-case", what, n.Key), "Use letters, digits and single hyphens, starting with a letter.")
	}
	return name
}

func (p *parser) duplicate(n *jsondoc.Node) {
	p.fault(n, "duplicate-key", fmt.Sprintf("%q is already defined", n.Key),
		`Keep one. Names ignore case, and profile keys directly under an alias are its "*".`)
}

func (p *parser) onlyKeys(n *jsondoc.Node, known []string) {
	for _, member := range n.Members() {
		if slices.Contains(known, member.Key) {
			continue
		}
		remedy := "The keys here are " + strings.Join(known, ", ") + "."
		if meant := diag.Suggest(member.Key, known); meant != "" {
			remedy = fmt.Sprintf("Did you mean %q?", meant)
		}
		p.fault(member, "unknown-key", fmt.Sprintf("unknown key %q", member.Key), remedy)
	}
}
