package lowering

import (
	"cmp"
	"slices"
	"strings"
)

const copilotUsageFile = "usage.json"

// Claude models edit with "edit" and "create", GPT models with "apply_patch".
var copilotTools = dialect{
	names: map[string][]string{
		toolRead: {"view"}, toolGlob: {"glob"}, toolGrep: {"grep"}, toolEdit: {"edit", "apply_patch"}, toolWrite: {"create", "apply_patch"},
		toolShell: {"bash", "read_bash", "stop_bash"}, toolFetch: {"web_fetch"}, toolSearch: {"web_search"}, toolTask: {"task"}, toolSkill: {"skill"},
	},
	mcp: func(server, name string) string { return server + strings.TrimSuffix("-"+name, "-*") },
	pattern: func(t tool) string {
		if prefix := t.commandPrefix(); prefix != "" {
			return "shell(" + prefix + ":*)"
		}
		return ""
	},
}

func lowerCopilot(d *draft) (Invocation, error) {
	d.arg("--output-format", "json", "--no-ask-user", "--no-auto-update", "--usage-output-file", d.path(copilotUsageFile))
	d.process.Collect = []string{copilotUsageFile}
	switch o := d.place.Opening; {
	case o.Branch:
		d.arg("--resume="+o.NewID, "-C", d.place.Dir)
	case o.From != nil:
		d.arg("--resume=" + o.From.ID)
	default:
		d.option("--session-id", o.NewID)
	}
	d.option("--model", take(&d.rest.Model))
	d.option("--agent", take(&d.rest.Agent))
	if persona := take(&d.rest.Persona); persona != "" {
		d.file("persona/.github/agents/akm.agent.md", "---\nname: akm\ndescription: The persona of this request\n---\n"+persona)
		d.arg("--add-dir", d.path("persona"), "--agent", "akm")
	}
	d.option("--reasoning-effort", d.takeEffort("none", "minimal", "low", "medium", "high", "xhigh", "max"))
	d.option("--add-dir", d.rest.SkillDir)
	if s := d.takeTools(); s != nil {
		restrictCopilot(d, s)
	}
	return d.run(d.takeGuardedPrompt("/"))
}

// restrictCopilot sets both what the model sees and, apart from that, what may run.
func restrictCopilot(d *draft, s *selection) {
	allow, deny := d.translate(s, copilotTools)
	permissions := func(flag string, rules []rule) {
		for _, r := range rules {
			if r.name == "bash" && r.pattern != "" {
				d.arg(flag + "=" + r.pattern)
			}
		}
	}
	if names := ruleNames(wholeTools(deny)); len(names) > 0 {
		d.arg("--excluded-tools=" + strings.Join(names, ","))
	}
	permissions("--deny-tool", deny)
	if s.exact {
		// An empty list would mean every tool.
		d.arg("--available-tools=" + cmp.Or(strings.Join(ruleNames(allow), ","), "none"))
		if !hasPattern(allow) || slices.Contains(allow, rule{name: "bash"}) {
			d.arg("--allow-all-tools")
			return
		}
	}
	permissions("--allow-tool", allow)
	for _, t := range s.allow {
		server, _, isMCP := t.mcp()
		switch {
		case t.pattern != "":
		case t.name == toolEdit || t.name == toolWrite:
			d.arg("--allow-tool=write")
		case t.name == toolShell:
			d.arg("--allow-tool=shell")
		case t.name == toolFetch:
			d.arg("--allow-tool=url")
		case isMCP && server != "shell" && copilotTools.knows(t):
			d.arg("--allow-tool=" + server)
		}
	}
}
