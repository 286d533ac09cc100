package workflow

import (
	"maps"
	"math"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/secret"
	"akm/ir"
	"akm/ir/github"
)

const (
	// maxArgumentBytes is what Linux allows one argument or variable, less room for a name.
	maxArgumentBytes = 127 << 10
	maxVariables     = 256
)

// A scope is what a step inherits from its job and its workflow.
type scope struct {
	// variables has each level that sets any, the outermost first, and literals what needs no expression in each.
	variables []ir.Variables
	literals  []map[string]string
	// secrets has the variables whose nearest value is one.
	secrets          map[string]Word
	shell, directory ir.Template
	tools            assets.Setting[ir.Tools]
}

// setEnv lays an `env` over the scope, and returns it.
func (r *reader) setEnv(s *scope, n *yamldoc.Node, at site) (level ir.Variables) {
	if n == nil {
		return level
	} else if computed(n) {
		level.From = r.template(n, at)
		s.variables = append(slices.Clip(s.variables), level)
		return level
	}
	literals, secrets := map[string]string{}, map[string]Word{}
	maps.Copy(secrets, s.secrets)
	level.Values = map[string]ir.Template{}
	for _, member := range n.Members(maxVariables) {
		name, text := variable.read(member.Key), ""
		if held, ok := wholeSecret(member); ok {
			secrets[name], level.Secrets = held, append(level.Secrets, name)
			continue
		}
		if delete(secrets, name); !member.Is(yamldoc.Null) {
			text = argument(member, maxArgumentBytes, "Keep it in a file.")
		}
		if level.Values[name] = ir.Template(text); computed(member) {
			r.template(member, at)
		} else if literals[name] = text; secret.LooksSecret(name, text) {
			r.w.warn(position(member), "%s looks like a secret, and literal variables are stored in clear; use ${{ secrets.%[1]s }}", name)
		}
	}
	if s.secrets, s.variables = secrets, append(slices.Clip(s.variables), level); len(literals) > 0 {
		s.literals = append(slices.Clip(s.literals), literals)
	}
	return level
}

func (r *reader) setDefaults(s *scope, n *yamldoc.Node, at site) {
	if !n.Only(yamldoc.Keys{Known: []string{"run", "tools"}}) {
		return
	}
	if n.Get("run").Only(yamldoc.Keys{Known: strings.Fields("shell working-directory")}) {
		r.setRun(s, n.Get("run"), at)
	}
	if tools := n.Get("tools"); tools != nil {
		s.tools = yamlfield.Setting(r.source.Path, tools, yamlfield.Tools)
	}
}

func (r *reader) setRun(s *scope, n *yamldoc.Node, at site) {
	if shell := n.Get("shell"); shell.Text() != "" {
		s.shell = r.template(shell, at)
		if _, err := github.Run(shell.Value, ""); err != nil && !computed(shell) {
			shell.Fault("unsupported-shell", err.Error(),
				yamldoc.Choices(shell.Value, append(github.Shells(), "python"))+` For another, write its command, as in "perl {0}".`)
		}
	}
	if dir := n.Get("working-directory"); computed(dir) {
		s.directory = r.template(dir, at)
	} else if dir != nil {
		s.directory = ir.Template(directory(dir))
	}
}

// sets reports whether the file gives a variable a value.
func (s *scope) sets(name string) bool {
	return slices.ContainsFunc(s.variables, func(level ir.Variables) bool {
		_, ok := level.Values[name]
		return ok || slices.Contains(level.Secrets, name)
	})
}

// minutes returns a "timeout-minutes" in milliseconds, or zero.
func minutes(n *yamldoc.Node) int64 {
	count, ok := n.Float()
	ms := math.Round(count * 60e3)
	if ok && (ms < 1 || ms > assets.MaxTimeoutMs) {
		n.Must("more than 0 and at most 35791", "Choose a number of minutes in that range.")
		return 0
	}
	return int64(ms)
}
