package lowering_test

import (
	"strings"
	"testing"

	"akm/ir"
)

func allow(names ...string) *ir.Tools { return &ir.Tools{Allow: names} }
func deny(names ...string) *ir.Tools  { return &ir.Tools{Deny: names} }
func rules(text string) *ir.Tools     { return &ir.Tools{Rules: ir.JSON(text)} }

// words returns all that the engine is told, with " | " between the pieces.
func (l lowered) words() string {
	c := l.channels()
	return strings.Join(c["argument"], " ") + " | " + strings.Join(c["variable"], " ") + " | " + strings.Join(c["file"], " ") + " | " + c["body"][0]
}

func TestToolsTranslate(t *testing.T) {
	tsc := rules(`{"read":true,"edit":"deny","bash":{"*":"deny","tsc *":"allow"}}`)
	change := &ir.Tools{Grant: []string{"write"}, Deny: []string{"bash"}}
	for _, c := range []struct {
		platform string
		tools    *ir.Tools
		want     string
		noticed  bool
	}{
		{"claude", allow("read", "webfetch"), "--tools Read,WebFetch --permission-mode dontAsk --allowedTools Read,WebFetch --strict-mcp-config |", false},
		{"claude", allow("Bash(git add:*)", "Bash(git status)"), "--tools Bash --permission-mode dontAsk --allowedTools Bash(git add:*),Bash(git status) ", false},
		{"claude", allow("Read", "mcp__db__query", "mcp__web__*"), "--tools Read --permission-mode dontAsk --allowedTools Read,mcp__db__query,mcp__web |", false},
		{"claude", &ir.Tools{}, "--tools  --permission-mode dontAsk --strict-mcp-config |", false},
		{"claude", deny("bash", "write"), "--verbose --disallowedTools Bash,Write |", false},
		{"claude", change, "--verbose --allowedTools Write --disallowedTools Bash |", false},
		{"claude", &ir.Tools{Grant: []string{"Edit"}}, "--verbose --allowedTools Edit |", false},
		{"claude", &ir.Tools{Grant: []string{"Edit"}, Deny: []string{"*"}}, "--tools Edit ", false},
		{"codex", change, "--sandbox workspace-write --disable shell_tool", true},
		{"codex", deny("Edit(*.env)"), "--sandbox read-only", true},
		{"copilot", change, "--excluded-tools=bash,read_bash,stop_bash --allow-tool=write", false},
		{"gemini", change, "toolName = \"write_file\"\ndecision = \"allow\"", false},
		{"opencode", change, `"permission":{"edit":"allow","bash":"deny"}`, false},
		{"aider", deny("Write"), "--chat-mode ask", true},
		{"claude", allow("*"), "--verbose |", false},
		{"claude", &ir.Tools{Allow: []string{"read"}, Deny: []string{"*"}}, "--allowedTools Read --strict-mcp-config |", false},
		{"claude", allow("NotebookEdit"), "--tools NotebookEdit ", false},
		{"claude", allow("codebase"), "--tools codebase ", true},
		{"claude", allow("default"), "--tools  ", true},
		{"claude", tsc, "--allowedTools Bash(tsc *),Read --strict-mcp-config --disallowedTools Edit |", false},
		{"claude", rules(`{"read":"allow","bash":"ask"}`), "--allowedTools Read --strict-mcp-config --disallowedTools Bash |", true},
		{"codex", allow("Read"), "--sandbox read-only --disable shell_tool", true},
		{"codex", allow("Bash", "Edit"), "--sandbox workspace-write --disable view_image", true},
		{"codex", deny("write"), "--sandbox read-only - |", true},
		{"copilot", &ir.Tools{}, "--available-tools=none ", false},
		{"copilot", allow("TodoWrite"), "--available-tools=none ", true},
		{"copilot", allow("Edit", "Write", "Bash(git add:*)"), "stop_bash --allow-tool=shell(git add:*) --allow-tool=write", false},
		{"copilot", allow("Edit"), "--available-tools=edit,apply_patch ", true},
		{"copilot", &ir.Tools{Allow: []string{"Bash"}, Deny: []string{"Bash(git push:*)"}}, "--deny-tool=shell(git push:*) --available-tools=bash,", false},
		{"gemini", allow("Bash(git add:*)"), "toolName = \"run_shell_command\"\ndecision = \"allow\"\npriority = 600\ncommandPrefix = \"git add\"\n", false},
		{"gemini", allow("mcp__db"), `toolName = "mcp_db_*"`, false},
		{"gemini", allow("read_file"), `toolName = "read_file"`, false},
		{"opencode", allow("Read", "mcp__db__query"), `"permission":{"*":"deny","read":"allow","db_query":"allow"}`, false},
		{"opencode", tsc, `"permission":{"*":"deny","bash":{"tsc *":"allow"},"read":"allow","edit":"deny"}`, false},
		{"opencode", rules(`{"bash":{"rm *":"deny","*":"allow"}}`), `"bash":{"*":"allow","rm *":"deny"}`, false},
		{"opencode", allow("Bash({env:KEY})"), `"bash":{"\u007benv:KEY}":"allow"}`, false},
		{"opencode", &ir.Tools{Allow: []string{"edit"}, Deny: []string{"write"}}, `"permission":{"*":"deny","edit":"deny"}`, true},
		{"opencode-sdk", allow("Read"), `"tools":{"*":false,"question":false,"read":true}`, false},
		{"opencode-sdk", allow("Bash(git add:*)"), `"permission":{"*":"deny","bash":{"git add *":"allow"}}`, false},
		{"pi", allow("Glob", "LS", "WebFetch"), "--tools find,ls --no-mcp |", true},
		{"pi", allow("Bash(git add:*)"), "--no-tools", true},
		{"pi", deny("Bash(rm:*)"), "--exclude-tools bash |", true},
		{"amazonq", allow("Read"), "--trust-tools=fs_read |", true},
		{"aider", allow("Read"), "--chat-mode ask", true},
		{"openhands", allow("Read"), "--headless", true},
		{"llm", allow("Read"), `"messages"`, true},
		{"llm", &ir.Tools{}, `"messages"`, false},
	} {
		r := request(c.platform)
		r.Tools = c.tools
		l := lower(t, r)
		if n, noticed := l.notice("tools"); !strings.Contains(l.words(), c.want) || noticed != c.noticed || noticed && n.Severity != ir.Warning {
			t.Errorf("%s with %s:\n got %s\nwant %s\nnotices: %v", c.platform, asJSON(t, c.tools), l.words(), c.want, l.notices)
		}
	}
}

func TestNothingButTheWholeShellGivesTheWholeShell(t *testing.T) {
	wholeShell := map[string]func(words string) bool{
		"claude":       anyOf("--allowedTools Bash ", ",Bash ", ",Bash,"),
		"codex":        func(words string) bool { return !strings.Contains(words, "--disable shell_tool") },
		"copilot":      anyOf("bash --allow-all-tools", "--allow-tool=shell "),
		"gemini":       anyOf("allowRedirection"),
		"opencode":     anyOf(`"bash":"allow"`, `"*":"allow"`),
		"opencode-sdk": anyOf(`"bash":"allow"`, `"*":"allow"`, `"bash":true`, `"*":true`),
		"pi":           anyOf("--tools bash", ",bash", "+bash"),
		"amazonq":      anyOf("execute_bash"),
	}
	for platform, granted := range wholeShell {
		grants := func(tools *ir.Tools) bool {
			r := request(platform)
			r.Tools = tools
			return granted(lower(t, r).words())
		}
		if !grants(allow("Bash")) || !grants(allow("bash(*)")) {
			t.Errorf("%s: Bash does not give the shell", platform)
		}
		for _, tools := range []*ir.Tools{
			allow("Bash(git add:*)"), allow("Bash(git status)"), allow("Bash(git * main)"), allow("Bash()"), allow("Bash(:*)"),
			allow("Bash(a),Bash,Read(b)"), allow("read,bash"), allow("+bash"), allow("ba*"), allow("Read", "Grep"),
			{Allow: []string{"Bash"}, Deny: []string{"bash"}},
			rules(`{"bash":"ask"}`), rules(`{"bash":{"*":"ask","ls":"allow"}}`), rules(`{"bash":{},"read":true}`), rules(`[1]`),
		} {
			if grants(tools) {
				t.Errorf("%s: %s gives the whole shell", platform, asJSON(t, tools))
			}
		}
	}
}

func anyOf(parts ...string) func(string) bool {
	return func(words string) bool {
		for _, part := range parts {
			if strings.Contains(words, part) {
				return true
			}
		}
		return false
	}
}
