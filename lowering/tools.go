package lowering

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// The common tools, under Claude Code's names, which most files use.
const (
	toolRead   = "Read"
	toolList   = "LS"
	toolGlob   = "Glob"
	toolGrep   = "Grep"
	toolEdit   = "Edit"
	toolWrite  = "Write"
	toolShell  = "Bash"
	toolFetch  = "WebFetch"
	toolSearch = "WebSearch"
	toolTodo   = "TodoWrite"
	toolTask   = "Task"
	toolSkill  = "Skill"
)

// These belong to one harness each. The second is OpenCode's permission to reach outside the working
// directory.
const (
	toolNotebook     = "NotebookEdit"
	outsideDirectory = "external_directory"
)

// commonTools is keyed by lower-case spelling, which takes in OpenCode's names.
var commonTools = map[string]string{
	"read": toolRead, "ls": toolList, "list": toolList, "glob": toolGlob, "grep": toolGrep,
	"edit": toolEdit, "multiedit": toolEdit, "patch": toolEdit, "write": toolWrite, "bash": toolShell,
	"webfetch": toolFetch, "websearch": toolSearch, "todowrite": toolTodo,
	"task": toolTask, "agent": toolTask, "skill": toolSkill,
}

// tool is one entry of a selection.
type tool struct {
	// name is a common tool's, or else as it was written.
	name   string
	common bool
	// pattern limits the tool to some of its uses, as in Bash(git add:*).
	pattern string
}

var (
	patternedTool = lazy.Regexp(`(?s)^([^(]+)\((.+)\)$`)
	// plainToolName matches a name that no harness's list syntax reads as more.
	plainToolName = lazy.Regexp(`^\w[\w./-]*\*?$`)
)

func parseTool(entry string) tool {
	t := tool{name: strings.TrimSpace(entry)}
	if m := patternedTool().FindStringSubmatch(t.name); m != nil {
		t.name = strings.TrimSpace(m[1])
		if m[2] != "*" {
			t.pattern = m[2]
		}
	}
	if name, ok := commonTools[strings.ToLower(t.name)]; ok {
		t.name, t.common = name, true
	}
	return t
}

// mcp splits mcp__server__tool. The tool is "*" for all of a server's.
func (t tool) mcp() (server, name string, ok bool) {
	rest, ok := strings.CutPrefix(t.name, "mcp__")
	server, name, _ = strings.Cut(rest, "__")
	return server, cmp.Or(name, "*"), ok
}

// commandPrefix returns "git add" for Bash(git add:*) and Bash(git add *), and "" for
// any other pattern.
func (t tool) commandPrefix() string {
	prefix, ok := strings.CutSuffix(t.pattern, ":*")
	if !ok {
		prefix, ok = strings.CutSuffix(t.pattern, " *")
	}
	if !ok || t.name != toolShell || strings.TrimSpace(prefix) == "" || strings.ContainsAny(prefix, "*?(),") {
		return ""
	}
	return prefix
}

// selection is an ir.Tools in one form. A denial beats an allowance.
type selection struct {
	// exact means that nothing but allow is offered. Otherwise the engine's own
	// set is too, and everything tells whether the author asked for that with "*".
	exact, everything bool
	allow, deny       []tool
}

// takeTools returns nil if the request selects nothing.
func (d *draft) takeTools() *selection {
	tools := take(&d.rest.Tools)
	if tools == nil {
		return nil
	}
	allow, deny := slices.Clone(tools.Allow), slices.Clone(tools.Deny)
	if tools.Rules != nil {
		allowed, denied := d.readRules(tools.Rules)
		allow, deny = append(allow, allowed...), append(deny, denied...)
	}
	closed := slices.Contains(deny, "*")
	s := &selection{everything: slices.Contains(allow, "*") && !closed}
	s.exact = !s.everything && (closed || len(allow) > 0 || len(deny)+len(tools.Grant) == 0)
	for _, entry := range deny {
		if entry != "*" {
			s.deny = append(s.deny, parseTool(entry))
		}
	}
	if !s.exact {
		allow = nil
	}
	for _, entry := range slices.Concat(allow, tools.Grant) {
		if t := parseTool(entry); entry != "*" && !s.denies(t.name) {
			s.allow = append(s.allow, t)
		}
	}
	return s
}

// readRules flattens OpenCode's form, in which a tool has a verdict or a map of
// patterns to verdicts.
func (d *draft) readRules(rules ir.JSON) (allow, deny []string) {
	allows := func(verdict ir.JSON) bool {
		v := strings.TrimSpace(string(verdict))
		if !slices.Contains([]string{`true`, `false`, `"allow"`, `"deny"`}, v) {
			d.untranslated("tools", `runs unattended, so a tool rule that is neither "allow" nor "deny" denies`)
		}
		return v == `true` || v == `"allow"`
	}
	var byTool map[string]ir.JSON
	if json.Unmarshal(rules, &byTool) != nil {
		d.untranslated("tools", "cannot read the tool rules, so it offers no tool")
	}
	for _, name := range slices.Sorted(maps.Keys(byTool)) {
		var byPattern map[string]ir.JSON
		if json.Unmarshal(byTool[name], &byPattern) != nil || len(byPattern) == 0 {
			byPattern = map[string]ir.JSON{"*": byTool[name]}
		}
		var allowed, denied []string
		for _, pattern := range slices.Sorted(maps.Keys(byPattern)) {
			entry := strings.TrimSuffix(name+"("+pattern+")", "(*)")
			if allows(byPattern[pattern]) {
				allowed = append(allowed, entry)
			} else {
				denied = append(denied, entry)
			}
		}
		if len(allowed) > 0 {
			// Its "*" was only the verdict for what the other patterns leave.
			denied = slices.DeleteFunc(denied, func(entry string) bool { return entry == name })
		}
		allow, deny = append(allow, allowed...), append(deny, denied...)
	}
	return allow, deny
}

// changes reports whether the selection differs from the engine's own set.
func (s *selection) changes() bool { return s.exact || len(s.allow)+len(s.deny) > 0 }

// grants reports whether the selection itself allows every use of a common tool.
func (s *selection) grants(name string) bool {
	return s.permits(name) && slices.Contains(s.allow, tool{name: name, common: true})
}

// limits reports whether any use of the tool is denied.
func (s *selection) limits(name string) bool {
	return slices.ContainsFunc(s.deny, func(t tool) bool { return t.name == name })
}

// denies reports whether every use of the tool is denied.
func (s *selection) denies(name string) bool {
	return slices.ContainsFunc(s.deny, func(t tool) bool { return t.name == name && t.pattern == "" })
}

// permits reports whether every use of a common tool is allowed.
func (s *selection) permits(name string) bool {
	return (!s.exact || slices.Contains(s.allow, tool{name: name, common: true})) && !s.limits(name)
}

// dialect is how one harness writes tools.
type dialect struct {
	// names gives the harness's own for each common tool that it has.
	names map[string][]string
	// others are more of its own tools, which files often name.
	others []string
	// mcp spells a server's tool, or returns "" if it cannot.
	mcp func(server, name string) string
	// pattern spells a tool's pattern, or returns "" if it cannot. Nil is never.
	pattern func(tool) string
}

// rule is a tool in a harness's own words.
type rule struct{ name, pattern string }

// translate puts s in a dialect, and only ever narrows it: an allowance that
// cannot be said is dropped, and a denial that cannot be said takes the whole tool.
func (d *draft) translate(s *selection, in dialect) (allow, deny []rule) {
	for _, t := range s.deny {
		names, pattern := in.translateTool(t)
		if t.pattern != "" && pattern == "" && len(names) > 0 {
			d.untranslated("tools", "cannot deny only some uses of "+t.title()+", so all of it is denied")
		}
		switch {
		case t.common || in.knows(t):
		case t.name == toolNotebook:
			continue // No other harness has it.
		case t.name == outsideDirectory, len(names) == 0 && !s.exact:
			d.cannotDeny("has no way to say one of the denials")
		default:
			d.untranslated("tools", "does not know one of the denied tools' names, so that denial may have no effect")
		}
		for _, name := range names {
			deny = append(deny, rule{name, pattern})
		}
	}
	for _, t := range s.allow {
		names, pattern := in.translateTool(t)
		switch {
		case len(names) == 0:
			d.untranslated("tools", "has no equivalent of "+t.title()+", which is left out")
			continue
		case t.pattern != "" && pattern == "":
			d.untranslated("tools", "cannot limit "+t.title()+" to one of the patterns given, which is left out")
			continue
		case !in.knows(t):
			d.untranslated("tools", "is given a tool name that akm cannot translate, as it was written")
		}
		for _, name := range names {
			if slices.Contains(deny, rule{name: name}) {
				d.untranslated("tools", "cannot separate "+t.title()+" from a denied tool, so it is left out")
			} else {
				allow = appendNew(allow, rule{name, pattern})
			}
		}
	}
	joint := func(r rule) bool {
		return slices.Contains(in.names[toolEdit], r.name) && slices.Contains(in.names[toolWrite], r.name)
	}
	if slices.ContainsFunc(allow, joint) && s.permits(toolEdit) != s.permits(toolWrite) {
		d.untranslated("tools", "has one tool for Edit and Write, so either brings the other")
	}
	return allow, deny
}

func (in dialect) translateTool(t tool) (names []string, pattern string) {
	if t.pattern != "" && in.pattern != nil {
		pattern = in.pattern(t)
	}
	if t.common {
		return in.names[t.name], pattern
	}
	name := t.name
	if server, inner, ok := t.mcp(); ok {
		name = in.mcp(server, inner)
	}
	if name == "" || !plainToolName().MatchString(t.name) {
		return nil, pattern
	}
	return []string{name}, pattern
}

// knows reports whether the tool is sure to be understood as it is spelled.
func (in dialect) knows(t tool) bool {
	if _, _, ok := t.mcp(); ok {
		names, _ := in.translateTool(t)
		return len(names) > 0
	}
	return t.common || slices.Contains(in.others, t.name) ||
		slices.ContainsFunc(slices.Collect(maps.Values(in.names)), func(names []string) bool { return slices.Contains(names, t.name) })
}

// title names the tool in a notice. A notice must not quote the author's text.
func (t tool) title() string {
	if t.common {
		return t.name
	}
	return "a selected tool"
}

// ruleNames returns the tools that the rules name, once each.
func ruleNames(rules []rule) []string {
	var names []string
	for _, r := range rules {
		names = appendNew(names, r.name)
	}
	return names
}

// wholeTools returns the rules that have no pattern.
func wholeTools(rules []rule) []rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return r.pattern != "" })
}

func hasPattern(rules ...[]rule) bool {
	return slices.ContainsFunc(slices.Concat(rules...), func(r rule) bool { return r.pattern != "" })
}
