package lowering

import (
	"unicode/utf8"
)

const codexMaxPrompt = 1 << 20

func lowerCodex(d *draft) (Invocation, error) {
	d.subcommand("exec")
	// With unbounded retries, an unreachable server keeps the step alive for ever.
	d.arg("--json", "--skip-git-repo-check", "--disable", "unbounded_connection_retries")
	d.setenv("RUST_LOG", codexLogFilter)
	d.option("--model", take(&d.rest.Model))
	// A branch ignores this setting, so there the persona leads the prompt.
	opening := d.place.Opening
	if persona := quoted(d.rest.Persona); d.rest.Persona != "" && fitsArgv(persona) && !opening.Branch {
		take(&d.rest.Persona)
		d.arg("-c", "developer_instructions="+persona)
	}
	if effort := d.takeEffort(); effort != "" {
		d.arg("-c", "model_reasoning_effort="+quoted(effort))
	}
	if isStrictSchema(d.rest.OutputSchema) {
		d.arg("--output-schema", d.file("schema.json", string(take(&d.rest.OutputSchema))))
	}
	if s := d.takeTools(); s != nil && s.changes() {
		restrictCodex(d, s)
	}
	// Its flags are refused after these.
	if opening.Branch {
		d.arg("fork", opening.From.ID)
	} else if opening.From != nil {
		d.arg("resume", opening.From.ID)
	}
	d.arg("-")
	prompt := d.takePrompt()
	if n := utf8.RuneCountInString(prompt); n > codexMaxPrompt {
		return Invocation{}, d.tooLong(n, codexMaxPrompt, "characters")
	}
	return d.run(prompt)
}

// restrictCodex comes as near to s as the sandbox and the switches allow.
func restrictCodex(d *draft, s *selection) {
	d.untranslated("tools", "has no tool list: its sandbox and feature switches follow the selection, and MCP servers stay on")
	for _, t := range s.deny {
		if _, _, isMCP := t.mcp(); isMCP || t.name == outsideDirectory {
			d.cannotDeny("cannot deny an MCP tool, or the reading of other directories")
		} else if t.name == toolRead && s.permits(toolShell) {
			d.cannotDeny("reads files through its shell, so it cannot deny Read while Bash is allowed")
		}
	}
	d.arg("-c", "approval_policy=never")
	switch {
	case !s.permits(toolEdit) && !s.permits(toolWrite), !s.exact && (s.limits(toolEdit) || s.limits(toolWrite)):
		d.arg("--sandbox", "read-only")
	case s.exact, s.grants(toolEdit), s.grants(toolWrite):
		d.arg("--sandbox", "workspace-write")
	}
	if !s.permits(toolShell) {
		d.arg("--disable", "shell_tool")
		if s.permits(toolRead) || s.permits(toolGrep) || s.permits(toolGlob) {
			d.untranslated("tools", "reads files only through its shell, which is off unless all of Bash is allowed")
		}
	}
	if !s.permits(toolRead) {
		d.arg("--disable", "view_image")
	}
	if !s.permits(toolTask) {
		// A branch has the subagents of its source, whatever the feature says.
		if d.arg("--disable", "multi_agent"); d.place.Opening.From != nil {
			d.arg("-c", "agents.enabled=false")
		}
	}
	if s.exact {
		for _, feature := range []string{"apps", "browser_use", "computer_use", "goals", "image_generation"} {
			d.arg("--disable", feature)
		}
	}
	if !s.permits(toolSearch) {
		d.arg("-c", "web_search=disabled")
	}
}
