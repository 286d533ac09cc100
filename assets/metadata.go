package assets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"akm/assets/internal/frontmatter"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/internal/opt"
	"akm/ir"
)

// metadata turns the frontmatter of one command or agent into its settings.
type metadata struct {
	kind    Kind
	adapter Adapter
	report  *diag.File
	prompt  *Prompt
	// fields has the keys under `akm` too, as "akm.engine".
	fields map[string]frontmatter.Field
	order  []string
	used   map[string]bool
}

// descriptive keys are there for people, so it is no news that nothing uses them.
var descriptive = []string{"name", "description", "type", "tags", "when_to_use", "updated"}

// limiting keys select tools in some kind of file, so ignoring one deserves a warning.
var limiting = lazy.Regexp(`(?i)^(akm\.)?(allowed[-_ ]?)?tools$`)

func (m *metadata) read(fields []frontmatter.Field) {
	m.fields, m.used = map[string]frontmatter.Field{}, map[string]bool{}
	repeats := m.index("", fields)
	if akm, ok := m.take("akm"); ok && !isNull(akm) {
		if !isMap(akm) {
			m.invalid(akm, "must be a valid YAML map")
		} else {
			repeats = append(repeats, m.index("akm.", frontmatter.Fields(akm.Value))...)
		}
	}
	m.readSettings()
	m.readExtensions()
	for _, key := range []string{"workspace", "environment", "runtime", "akm.workspace", "akm.environment", "akm.runtime"} {
		if f, ok := m.take(key); ok {
			m.report.Add(f.Line, 1, "host-only-key", fmt.Sprintf("%q cannot be set in frontmatter", key),
				"Remove it. Only whoever runs the file chooses this, with --cwd, an engine's workspace or a task's env.")
		}
	}
	for _, f := range repeats {
		// A description that runs on over lines such as `user: "..."` repeats
		// keys that mean nothing.
		if !m.adapter.native() || m.used[f.Key] || slices.Contains(descriptive, f.Key) {
			m.report.Add(f.Line, 1, "duplicate-key", fmt.Sprintf("%q is already set on line %d", f.Key, m.fields[f.Key].Line), "Keep one of them.")
		}
	}
	m.noteUnused()
}

// index records fields by key, and returns those whose key was already taken.
func (m *metadata) index(prefix string, fields []frontmatter.Field) (repeats []frontmatter.Field) {
	for _, f := range fields {
		f.Key = prefix + f.Key
		if _, seen := m.fields[f.Key]; seen {
			repeats = append(repeats, f)
			continue
		}
		m.fields[f.Key], m.order = f, append(m.order, f.Key)
		if prefix == "" && f.Value != nil && f.Key != "argument-hint" {
			frontmatter.Walk(f.Value, m.checkFeatures)
		}
	}
	return repeats
}

func (m *metadata) checkFeatures(n *yaml.Node) {
	switch {
	case n.Kind == yaml.AliasNode:
		m.report.Add(n.Line, n.Column, "yaml-alias", "frontmatter cannot use a YAML alias", "Write the value out.")
	case n.Anchor != "", n.Style&yaml.TaggedStyle != 0:
		m.notice("yaml-feature", ir.Warning, "line %d has a YAML anchor or tag, which has no effect", n.Line)
	}
}

// take returns the first of the keys that is present.
func (m *metadata) take(keys ...string) (frontmatter.Field, bool) {
	for _, key := range keys {
		if f, ok := m.fields[key]; ok {
			m.used[key] = true
			return f, true
		}
	}
	return frontmatter.Field{}, false
}

func (m *metadata) readSettings() {
	engineKeys := []string{"akm.engine", "akm.connection", "akm.harness"}
	timeoutKeys := []string{"akm.timeoutMs", "akm.timeout"}
	if !m.adapter.native() {
		engineKeys = []string{"engine", "akm.engine", "connection", "harness", "akm.connection", "akm.harness"}
		timeoutKeys = []string{"timeoutMs", "timeout", "akm.timeoutMs", "akm.timeout"}
	}
	s := &m.prompt.Settings
	if m.kind == Commands {
		s.Agent = setting(m, textValue, "agent")
		m.prompt.Body.Literal, _ = setting(m, boolValue, "akm.literal").Value.Get()
		if m.adapter == adapterClaude {
			m.prompt.Body.names, _ = setting(m, argumentNames, "arguments").Value.Get()
		}
	}
	s.Engine = setting(m, nameValue, engineKeys...)
	s.Model = setting(m, nameValue, "model")
	if model, _ := s.Model.Value.Get(); model == "inherit" || model == "default" {
		s.Model = Setting[string]{}
	}
	m.readTools()
	s.OutputSchema = setting(m, schemaValue, "schema", "akm.schema")
	s.TimeoutMs = setting(m, timeoutValue, timeoutKeys...)
	m.readInference()
}

// readInference lays the two top-level keys over akm.inference.
func (m *metadata) readInference() {
	s := &m.prompt.Settings
	s.Inference = setting(m, mapValue, "akm.inference")
	s.InferenceLines = map[string]int{}
	values, ok := s.Inference.Value.Get()
	if ok {
		for _, f := range frontmatter.Fields(m.fields["akm.inference"].Value) {
			s.InferenceLines[f.Key] = f.Line
		}
	} else {
		values = map[string]ir.JSON{}
	}
	overlay := func(key string, top Setting[ir.JSON]) {
		value, set := top.Value.Get()
		switch {
		case top.Value.IsZero():
			return
		case s.Inference.Value.IsNull():
			m.report.Add(top.Line, 1, "inference-conflict", fmt.Sprintf(`%q is set, but "akm.inference: null" clears all inference`, key), "Remove one of them.")
			return
		case !set:
			value = ir.JSON("null")
		}
		values[key], s.InferenceLines[key] = value, top.Line
		s.Inference = Setting[map[string]ir.JSON]{Value: opt.Of(values), File: top.File, Line: cmp.Or(s.Inference.Line, top.Line)}
	}
	overlay("temperature", setting(m, encoded(numberValue), "temperature"))
	overlay("effort", setting(m, encoded(nameValue), "effort"))
}

func (m *metadata) readExtensions() {
	var key, value string
	switch {
	case m.adapter == adapterClaude && m.kind == Commands:
		if f, ok := m.take("argument-hint"); ok {
			key, value = f.Key, rawText(f)
		}
	case m.adapter == adapterOpenCode:
		key = "mode"
		value, _ = setting(m, textValue, key).Value.Get()
	}
	if value != "" {
		m.prompt.Extensions = map[string]string{string(m.adapter) + "." + key: value}
	}
}

func (m *metadata) noteUnused() {
	var unused []string
	for _, key := range m.order {
		switch {
		case m.used[key], slices.Contains(descriptive, key):
		case limiting().MatchString(key):
			m.notice("unenforced-frontmatter", ir.Warning, "%q on line %d is not enforced: the %s adapter does not read it in %s", key, m.fields[key].Line, m.adapter, m.kind)
		default:
			unused = append(unused, fmt.Sprintf("%q", key))
		}
	}
	if unused != nil {
		m.notice("unused-frontmatter", ir.Info, "nothing uses the frontmatter keys %s", strings.Join(unused, ", "))
	}
}

func (m *metadata) notice(code string, severity ir.Severity, format string, args ...any) {
	field := "command"
	if m.kind == Agents {
		field = "persona"
	}
	m.prompt.Notices = append(m.prompt.Notices, ir.Notice{
		Code: code, Severity: severity, Adapter: string(m.adapter), Field: field,
		Message: m.prompt.Source.Ref + ": " + fmt.Sprintf(format, args...),
	})
}

func (m *metadata) invalid(f frontmatter.Field, problem string) {
	column := 1
	if f.Value != nil && f.Value.Line == f.Line {
		column = f.Value.Column
	}
	m.report.Add(f.Line, column, "invalid-frontmatter-value", fmt.Sprintf("%q %s", f.Key, problem), "Correct the value, or remove the key.")
}

// setting reads the first of the keys that is present.
func setting[T any](m *metadata, decode func(frontmatter.Field) (T, error), keys ...string) Setting[T] {
	f, ok := m.take(keys...)
	if !ok {
		return Setting[T]{}
	}
	s := Setting[T]{Value: opt.Null[T](), File: m.report.Path, Line: f.Line}
	if isNull(f) {
		return s
	}
	value, err := decode(f)
	if err != nil {
		m.invalid(f, err.Error())
		return Setting[T]{}
	}
	s.Value = opt.Of(value)
	return s
}
