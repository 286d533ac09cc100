package lowering

import (
	"slices"
	"strings"
)

var piTools = dialect{
	names: map[string][]string{
		toolRead: {"read"}, toolList: {"ls"}, toolGlob: {"find"}, toolGrep: {"grep"}, toolEdit: {"edit"}, toolWrite: {"write"}, toolShell: {"bash"},
	},
	mcp: func(server, name string) string { return "mcp__" + server + "__" + name },
}

func lowerPi(d *draft) (Invocation, error) {
	d.arg("-p", "--mode", "json")
	if o := d.place.Opening; o.Branch {
		d.arg("--fork", o.Transcript)
	} else if o.From != nil {
		d.arg("--session", o.Transcript)
	}
	d.option("--model", take(&d.rest.Model))
	if persona := take(&d.rest.Persona); persona != "" {
		d.arg("--append-system-prompt", d.file("persona.md", persona))
	}
	d.option("--thinking", d.takeEffort("off", "minimal", "low", "medium", "high", "xhigh", "max"))
	if s := d.takeTools(); s != nil {
		restrictPi(d, s)
	}
	return d.run(d.takeGuardedPrompt("/"))
}

func restrictPi(d *draft, s *selection) {
	allow, deny := d.translate(s, piTools)
	d.option("--exclude-tools", strings.Join(ruleNames(deny), ","))
	if !s.exact {
		return
	}
	names := ruleNames(allow)
	if len(names) == 0 {
		d.arg("--no-tools")
	}
	d.option("--tools", strings.Join(names, ","))
	// A list that names no MCP tool would keep them all.
	if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "mcp__") }) {
		d.arg("--no-mcp")
	}
}
