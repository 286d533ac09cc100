package assets

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"akm/assets/internal/frontmatter"
)

// openCodeDefaults are the tools that an OpenCode agent has if no rule names them.
var openCodeDefaults = []string{"read", "grep", "glob", "edit", "write", "bash", "webfetch", "todowrite", "task", "skill"}

// openCodeAliases gives one name to the tools that OpenCode's versions call differently.
var openCodeAliases = map[string]string{"shell": "bash", "subagent": "task", "patch": "edit", "apply_patch": "edit", "multiedit": "edit"}

var errPermission = errors.New("must give each tool, or each of a tool's patterns, one of allow, ask and deny")

// permissions holds OpenCode's rules, of which the last that matches wins.
type permissions struct {
	// closed means that a tool with no rule is denied.
	closed bool
	rules  []permission
}

type permission struct {
	tool, pattern string
	allow         bool
}

// read takes the value of `permission`: a verdict, a map by tool, or version
// 2's list of {action, resource, effect}.
func (p *permissions) read(f frontmatter.Field) error {
	switch {
	case f.Value == nil:
		return errors.New("must be valid YAML")
	case f.Value.Kind == yaml.ScalarNode:
		return p.addVerdict("*", "*", f.Value.Value)
	case f.Value.Kind == yaml.SequenceNode:
		var list []struct{ Action, Resource, Effect string }
		if f.Value.Decode(&list) != nil {
			return errors.New("must list rules, each with an action, a resource and an effect")
		}
		for _, r := range list {
			if err := p.addVerdict(r.Action, cmp.Or(r.Resource, "*"), r.Effect); err != nil {
				return err
			}
		}
		return nil
	}
	for _, tool := range frontmatter.Fields(f.Value) {
		if err := p.readTool(tool, p.addVerdict); err != nil {
			return err
		}
	}
	return nil
}

// readSwitches takes the map under `tools`. Edit and write go together there
// too, unless the map sets both.
func (p *permissions) readSwitches(f frontmatter.Field) error {
	fields := frontmatter.Fields(f.Value)
	sets := func(key string) bool {
		return slices.ContainsFunc(fields, func(f frontmatter.Field) bool { return f.Key == key })
	}
	for _, tool := range fields {
		add := p.addOne
		switch {
		case openCodeAliases[tool.Key] == "edit" && sets("edit"):
			continue
		case sets("edit") && sets("write"):
		case tool.Key == "write" && slices.Contains([]string{"false", "deny", "ask"}, strings.ToLower(tool.Value.Value)):
			tool.Key, add = "edit", p.addVerdict
		default:
			add = p.addVerdict
		}
		if err := p.readTool(tool, add); err != nil {
			return err
		}
	}
	return nil
}

func (p *permissions) readTool(tool frontmatter.Field, add func(tool, pattern, verdict string) error) error {
	if !isMap(tool) {
		return add(tool.Key, "*", tool.Value.Value)
	}
	for _, pattern := range frontmatter.Fields(tool.Value) {
		if err := add(tool.Key, pattern.Key, pattern.Value.Value); err != nil {
			return err
		}
	}
	return nil
}

// addVerdict adds a rule. One for edit covers write as well.
func (p *permissions) addVerdict(tool, pattern, verdict string) error {
	err := p.addOne(tool, pattern, verdict)
	if err == nil && cmp.Or(openCodeAliases[tool], tool) == "edit" {
		return p.addOne("write", pattern, verdict)
	}
	return err
}

func (p *permissions) addOne(tool, pattern, verdict string) error {
	r := permission{tool: cmp.Or(openCodeAliases[tool], tool), pattern: pattern}
	switch strings.ToLower(verdict) {
	case "allow", "true":
		r.allow = true
	case "deny", "false", "ask": // Nobody is there to be asked.
	default:
		return errPermission
	}
	if pattern == "*" || pattern == "**" || pattern == "**/*" {
		r.pattern = ""
	}
	switch {
	case tool == "" || pattern == "":
		return errPermission
	case tool == "*" && r.pattern != "":
		return errors.New(`has a pattern for "*", which akm cannot enforce: name the tool`)
	case tool == "*":
		*p = permissions{closed: !r.allow}
		return nil
	case r.pattern == "":
		p.rules = slices.DeleteFunc(p.rules, func(earlier permission) bool { return earlier.tool == r.tool })
	}
	p.rules = append(p.rules, r)
	return nil
}

// outcome returns the rules as entries of a selection, in which a denial beats
// an allowance, and the tools that are allowed for some patterns only.
func (p *permissions) outcome() (grant, deny, confined []string) {
	whole, excepted := map[string]bool{}, map[string]bool{}
	for _, r := range p.rules {
		if r.pattern == "" {
			whole[r.tool] = r.allow
		} else if allowed, ruled := whole[r.tool]; r.allow && !allowed && (ruled || p.closed) && !excepted[r.tool] {
			excepted[r.tool], confined = true, append(confined, r.tool)
		}
	}
	for _, r := range p.rules {
		switch {
		case r.allow:
			grant = append(grant, r.tool+strings.TrimSuffix("("+r.pattern+")", "()"))
		case r.pattern != "" || !excepted[r.tool]:
			deny = append(deny, r.denial())
		}
	}
	return grant, deny, confined
}

// denial spells a rule that denies. Only a command or a relative path means the same to
// every harness, so any other pattern stands for the whole tool.
func (r permission) denial() string {
	isPath := slices.Contains([]string{"read", "edit", "write"}, r.tool) && strings.IndexAny(r.pattern, "/~$") != 0
	if r.pattern != "" && (r.tool == "bash" || isPath) {
		return r.tool + "(" + r.pattern + ")"
	}
	return r.tool
}
