package assets

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"akm/assets/internal/frontmatter"
	"akm/internal/lazy"
	"akm/internal/opt"
	"akm/ir"
)

// ToolChanges is what a command or an agent adds to and takes from a selection
// of tools, whichever layer made that selection.
type ToolChanges struct {
	// Grant is added, unless a nearer layer makes the selection.
	Grant []string
	// Deny is taken away.
	Deny []string
	// Confined names tools that the file's own selection allows for some uses
	// only, or for none. They are taken away if another layer selects or grants tools.
	Confined []string
	// File and Line are those of the first key that makes a change.
	File string
	Line int
}

// readingTools are those that Claude Code runs without asking.
var readingTools = []string{"Read", "Grep", "Glob"}

var (
	disallowedKey = lazy.Regexp(`(?i)^(akm\.)?disallowed[-_ ]?tools$`)
	modeKey       = lazy.Regexp(`(?i)^(akm\.)?permission[-_ ]?mode$`)
	permissionKey = lazy.Regexp(`(?i)^(akm\.)?permissions?$`)
	toolsKey      = lazy.Regexp(`(?i)^(akm\.)?tools$`)
)

// readTools reads the selection and the limits on it. Every adapter reads the
// limits, so that a read-only agent stays so in whatever folder it is put.
func (m *metadata) readTools() {
	var rules permissions
	s := &m.prompt.Settings
	_, approves := m.fields["allowed-tools"]
	switch f := m.fields["tools"]; {
	case approves && m.adapter == adapterClaude && m.kind == Commands:
		s.Tools = setting(m, toolsValue, "allowed-tools")
		m.addReadingTools()
	case m.adapter == adapterOpenCode && isMap(f):
		m.change(f, rules.readSwitches)
	default:
		s.Tools = setting(m, toolsValue, "tools")
	}
	for _, key := range m.order {
		switch f := m.fields[key]; {
		case disallowedKey().MatchString(key):
			m.change(f, m.readDisallowed)
		case permissionKey().MatchString(key):
			m.change(f, rules.read)
		case key != "tools" && toolsKey().MatchString(key):
			m.change(f, func(frontmatter.Field) error { return errors.New(`would limit nothing: the key is "tools"`) })
		}
	}
	m.applyPermissions(rules)
	for _, key := range m.order {
		if modeKey().MatchString(key) {
			m.change(m.fields[key], m.readMode)
		}
	}
}

// change reads a key that changes the tools, and refuses the file if it cannot.
func (m *metadata) change(f frontmatter.Field, read func(frontmatter.Field) error) {
	m.used[f.Key] = true
	if isNull(f) {
		return
	}
	if c := &m.prompt.ToolChanges; c.Line == 0 {
		c.File, c.Line = m.report.Path, f.Line
	}
	if err := read(f); err != nil {
		m.invalid(f, err.Error())
	}
}

func (m *metadata) addReadingTools() {
	s := &m.prompt.Settings
	tools, ok := s.Tools.Value.Get()
	if !ok || tools.Deny != nil || tools.Rules != nil || slices.Contains(tools.Allow, "*") {
		return
	}
	if dir := m.prompt.Body.SkillDir; dir != "" {
		for i, name := range tools.Allow {
			tools.Allow[i] = strings.ReplaceAll(name, "${CLAUDE_SKILL_DIR}", dir)
		}
	}
	added := slices.DeleteFunc(slices.Clone(readingTools), func(name string) bool { return slices.Contains(tools.Allow, name) })
	if len(added) > 0 {
		m.notice("reading-tools-added", ir.Info, `"allowed-tools" approves tools and does not restrict them, so the selection also has %s`, strings.Join(added, ", "))
	}
	s.Tools.Value = opt.Of(ir.Tools{Allow: append(tools.Allow, added...)})
}

func (m *metadata) readDisallowed(f frontmatter.Field) error {
	if isMap(f) {
		return errors.New("must be names between commas or spaces, or a list of names")
	}
	tools, err := toolsValue(f)
	if slices.Contains(tools.Allow, "*") {
		return errors.New(`cannot be "*": for no tools, write "tools: []"`)
	}
	m.prompt.ToolChanges.Deny = append(m.prompt.ToolChanges.Deny, tools.Allow...)
	return err
}

func (m *metadata) readMode(f frontmatter.Field) error {
	mode, err := nameValue(f)
	if err != nil {
		return err
	}
	switch strings.ToLower(mode) {
	case "plan":
		// A subagent could do what the agent itself may not.
		m.prompt.ToolChanges.Deny = append(m.prompt.ToolChanges.Deny, "Edit", "Write", "NotebookEdit", "Bash", "Task")
		if s := &m.prompt.Settings; s.Tools.Value.IsZero() {
			s.Tools = Setting[ir.Tools]{Value: opt.Of(ir.Tools{Allow: slices.Clone(readingTools)}), File: m.report.Path, Line: f.Line}
		}
	case "default", "manual", "dontask":
	case "acceptedits", "auto", "bypasspermissions":
		m.notice("unenforced-frontmatter", ir.Warning, `%q on line %d approves nothing here: list what may run under "tools"`, f.Key, f.Line)
	default:
		return fmt.Errorf("must be plan, default, manual, dontAsk, acceptEdits, auto or bypassPermissions, not %.40q", mode)
	}
	return nil
}

func (m *metadata) applyPermissions(rules permissions) {
	c, s := &m.prompt.ToolChanges, &m.prompt.Settings
	grant, deny, confined := rules.outcome()
	c.Deny, c.Confined = append(c.Deny, deny...), confined
	unnamed := slices.DeleteFunc(slices.Clone(openCodeDefaults), func(name string) bool {
		return slices.Contains(slices.Concat(grant, deny, confined), name)
	})
	if rules.closed && slices.ContainsFunc(m.order, permissionKey().MatchString) {
		c.Confined = slices.Concat(confined, unnamed)
	}
	switch {
	case !rules.closed && confined == nil:
		c.Grant = grant
		return
	case !s.Tools.Value.IsZero():
		m.report.Add(c.Line, 1, "tools-conflict", `these rules select the tools, and so does the list on line `+fmt.Sprint(s.Tools.Line), "Keep one of them.")
	case !rules.closed:
		// Only a list can say that a tool has just some uses.
		grant = append(grant, unnamed...)
	}
	s.Tools = Setting[ir.Tools]{Value: opt.Of(ir.Tools{Allow: grant}), File: c.File, Line: c.Line}
}
