package lowering

import (
	"fmt"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

const (
	// geminiMaxPrompt is where Gemini stops reading stdin, and goes on with what it has.
	geminiMaxPrompt = 8 << 20
	// geminiAuthExit is for missing credentials. An HTTP error exits with its
	// status modulo 256.
	geminiAuthExit = 41
)

var (
	geminiTools = dialect{
		names: map[string][]string{
			toolRead: {"read_file"}, toolList: {"list_directory"}, toolGlob: {"glob"}, toolGrep: {"grep_search"},
			toolEdit: {"replace"}, toolWrite: {"write_file"}, toolShell: {"run_shell_command"},
			toolFetch: {"web_fetch"}, toolSearch: {"google_web_search"}, toolTodo: {"write_todos"}, toolSkill: {"activate_skill"},
		},
		mcp:     func(server, name string) string { return "mcp_" + server + "_" + name },
		pattern: tool.commandPrefix,
	}
	// geminiVariables are those that Gemini replaces in a system prompt's file.
	geminiVariables = lazy.Regexp(`\$\{(AgentSkills|SubAgents|AvailableTools|\w+_ToolName)\}`)
)

func lowerGemini(d *draft) (Invocation, error) {
	d.arg("--skip-trust", "--output-format", "stream-json")
	if o := d.place.Opening; o.Branch {
		d.arg("--session-file", o.Transcript)
	} else if o.From != nil {
		d.arg("--resume", o.From.ID)
	}
	d.option("--model", take(&d.rest.Model))
	if d.rest.Persona != "" && !geminiVariables().MatchString(d.rest.Persona) {
		d.setenv("GEMINI_SYSTEM_MD", d.file("persona.md", take(&d.rest.Persona)))
	}
	d.option("--include-directories", d.rest.SkillDir)
	if s := d.takeTools(); s != nil && s.changes() {
		d.arg("--policy", d.file("policy.toml", geminiPolicy(d, s)))
	}
	prompt := d.takeGuardedPrompt("/")
	if escaped := escapeMentions(prompt); escaped != prompt {
		d.notify(codePromptEscaped, ir.Info, "prompt", "would read a word with @ as a file to include, so a backslash was put before each")
		prompt = escaped
	}
	if len(prompt) > geminiMaxPrompt {
		return Invocation{}, d.tooLong(len(prompt), geminiMaxPrompt, "bytes")
	}
	return d.run(prompt)
}

// escapeMentions puts a backslash before each @ that has none and could start a path.
func escapeMentions(prompt string) string {
	var b strings.Builder
	for i := range len(prompt) {
		if prompt[i] == '@' && (i == 0 || prompt[i-1] != '\\') && i+1 < len(prompt) && !strings.ContainsRune(" \t\r\n", rune(prompt[i+1])) {
			b.WriteByte('\\')
		}
		b.WriteByte(prompt[i])
	}
	return b.String()
}

func geminiPolicy(d *draft, s *selection) string {
	var b strings.Builder
	write := func(decision string, priority int, rules ...rule) {
		for _, r := range rules {
			fmt.Fprintf(&b, "[[rule]]\ntoolName = %s\ndecision = %q\npriority = %d\n", quoted(r.name), decision, priority)
			if r.pattern != "" {
				fmt.Fprintf(&b, "commandPrefix = %s\n", quoted(r.pattern))
			} else if r.name == "run_shell_command" && decision == "allow" {
				b.WriteString("allowRedirection = true\n")
			}
		}
	}
	allow, deny := d.translate(s, geminiTools)
	if s.exact {
		write("deny", 500, rule{name: "*"})
	}
	write("allow", 600, allow...)
	write("deny", 700, deny...)
	return b.String()
}
