package lowering

import (
	"slices"
	"strconv"
	"strings"
)

var claudeTools = dialect{
	names: map[string][]string{
		toolRead: {"Read"}, toolGlob: {"Glob"}, toolGrep: {"Grep"}, toolEdit: {"Edit"}, toolWrite: {"Write"}, toolShell: {"Bash"},
		toolFetch: {"WebFetch"}, toolSearch: {"WebSearch"}, toolTodo: {"TodoWrite"}, toolTask: {"Task"}, toolSkill: {"Skill"},
	},
	others: []string{"AskUserQuestion", "BashOutput", "KillShell", "NotebookEdit", "TaskOutput", "TaskStop"},
	mcp:    func(server, name string) string { return "mcp__" + server + strings.TrimSuffix("__"+name, "__*") },
	pattern: func(t tool) string {
		// A bracket would end the entry, and what follows would be another.
		if strings.ContainsAny(t.pattern, "()") {
			return ""
		}
		return t.pattern
	},
}

func lowerClaude(d *draft) (Invocation, error) {
	// Only partial messages tell a message's output tokens before the run ends.
	d.arg("-p", "--output-format", "stream-json", "--include-partial-messages", "--verbose")
	if o := d.place.Opening; o.From != nil {
		if d.arg("--resume", o.From.ID); o.Branch {
			d.arg("--fork-session")
		}
		// Otherwise a branch has the persona of the conversation that it came from, each time it goes on.
		if o.Branch || o.From.Inherited > 0 {
			d.arg("--system-prompt-snapshot", "off")
		}
	}
	// Otherwise @path in the prompt pulls that file in, whatever the tools.
	d.setenv("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
	d.option("--model", take(&d.rest.Model))
	d.option("--agent", take(&d.rest.Agent))
	if persona := take(&d.rest.Persona); persona != "" {
		d.arg("--append-system-prompt-file", d.file("persona.md", persona))
	}
	d.option("--effort", d.takeEffort("low", "medium", "high", "xhigh", "max"))
	if v, ok := takeInference[float64](d, "temperature"); ok {
		d.setenv("CLAUDE_CODE_EXTRA_BODY", `{"temperature":`+strconv.FormatFloat(v, 'f', -1, 64)+`}`)
	}
	if v, ok := takeInference[int64](d, "maxTokens"); ok {
		d.setenv("CLAUDE_CODE_MAX_OUTPUT_TOKENS", strconv.FormatInt(v, 10))
	}
	if schema := d.rest.OutputSchema; isObjectSchema(schema) && fitsArgv(string(schema)) {
		d.arg("--json-schema", string(take(&d.rest.OutputSchema)))
	}
	d.option("--add-dir", d.rest.SkillDir)
	if s := d.takeTools(); s != nil {
		restrictClaude(d, s)
	}
	return d.run(d.takeGuardedPrompt("/"))
}

func restrictClaude(d *draft, s *selection) {
	list := func(rules []rule) string {
		entries := make([]string, len(rules))
		for i, r := range rules {
			entries[i] = strings.TrimSuffix(r.name+"("+r.pattern+")", "()")
		}
		return strings.Join(entries, ",")
	}
	allow, deny := d.translate(s, claudeTools)
	// To --tools, this word means all of them.
	allow = slices.DeleteFunc(allow, func(r rule) bool { return strings.EqualFold(r.name, "default") })
	if s.exact {
		names := ruleNames(allow)
		builtIn := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.HasPrefix(name, "mcp__") })
		// --tools offers them, --allowedTools lets them run, and dontAsk refuses the rest.
		d.arg("--tools", strings.Join(builtIn, ","), "--permission-mode", "dontAsk")
		d.option("--allowedTools", list(allow))
		if len(builtIn) == len(names) {
			d.arg("--strict-mcp-config")
		}
	} else {
		d.option("--allowedTools", list(allow))
	}
	d.option("--disallowedTools", list(deny))
}
