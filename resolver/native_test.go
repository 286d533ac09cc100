package resolver_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"akm/assets"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
)

// openWorld allows every tool, and has no symlink in its path.
func openWorld(t *testing.T) world {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	w := world{t, dir}
	w.must(err)
	return w.with("config.json", `{"execution": {"allowedTools": ["*"]}}`)
}

func (w world) link(name, target string) {
	w.must(os.MkdirAll(filepath.Dir(filepath.Join(w.dir, name)), 0o755))
	w.must(os.Symlink(filepath.Join(w.dir, target), filepath.Join(w.dir, name)))
}

func withHead(head string) string { return "---\n" + head + "\n---\nGo." }

func TestASkillIsACommandThatKnowsItsFolder(t *testing.T) {
	w := openWorld(t).with("akm/skills/pdf/SKILL.md",
		"---\ndescription: Use when: a form\nallowed-tools: Bash(${CLAUDE_SKILL_DIR}/fill.sh *)\n---\nRun ${CLAUDE_SKILL_DIR}/fill.sh on $ARGUMENTS.",
		"akm/skills/pdf/commands/notes.md", "", "akm/skills/pdf/examples/SKILL.md", "", "akm/skills/README.md", "", "akm/commands/skills/old.md", "Old.")
	dir := w.dir + "/akm/skills/pdf"
	for _, ref := range []string{"pdf", "skills/pdf", "commands/pdf", "stash//skills/pdf", "akm/skills/pdf/SKILL.md", "./akm/skills/pdf", "akm/skills/pdf/"} {
		r := w.resolved(resolver.Command{Ref: ref, Arguments: new("a.pdf")}, onEngine("claude")).Request
		if r.Command.Ref != "stash//skills/pdf" || r.Command.Adapter != "claude" || r.SkillDir != dir ||
			r.Prompt != "Base directory for this skill: "+dir+"\n\nRun "+dir+"/fill.sh on a.pdf." || r.Tools.Allow[0] != "Bash("+dir+"/fill.sh *)" {
			t.Errorf("%s: got %s", ref, encode(r))
		}
	}
	if r := w.resolved(resolver.Command{Ref: "skills/old"}, onEngine("claude")).Request; r.Prompt != "Old." {
		t.Errorf("a command under commands/skills is %s", encode(r))
	}
	list, faults := w.load("").Library().Working.List(assets.Commands)
	if len(list) != 2 || list[1].ID != "skills/pdf" || faults != nil {
		t.Errorf("listed %v, with the faults %v", list, faults)
	}
}

func TestAllowedToolsApprovesAndLeavesReading(t *testing.T) {
	w := openWorld(t).with(".claude/commands/x.md", withHead("allowed-tools: Read Grep Bash(git diff *)"))
	work := resolver.Command{Ref: ".claude/commands/x.md"}
	r := w.resolved(work, onEngine("claude"))
	if got := encode(r.Request.Tools); got != `{"allow":["Read","Grep","Bash(git diff *)","Glob"]}` || !strings.Contains(encode(r.Notices), "also has Glob") {
		t.Errorf("got %s, with %v", got, r.Notices)
	}
	_, err := w.with("config.json", `{"execution": {"allowedTools": ["Read", "Grep", "Bash(git diff *)"]}}`).try(work, onEngine("claude"))
	wantError(t, err, diag.NotAuthorized, "Glob")
}

func TestAnAgentsLimitsReachTheRequest(t *testing.T) {
	const plan = `"deny":["Edit","Write","NotebookEdit","Bash","Task"]}`
	for _, c := range []struct {
		dir, head string
		nearer    *ir.Tools
		want      string
	}{
		{".claude", "disallowedTools: Write, Bash(rm *)", nil, `{"deny":["Write","Bash(rm *)"]}`},
		{".claude", "description: a: b\ntools: Read Bash\ndisallowed-tools: [Bash]", nil, `{"allow":["Read","Bash"],"deny":["Bash"]}`},
		{"plain", "disallowedTools: Bash", &ir.Tools{Allow: []string{"Bash"}}, `{"allow":["Bash"],"deny":["Bash"]}`},
		{".claude", "tools: []\ndisallowedTools: Bash", nil, `{"deny":["*","Bash"]}`},
		{".claude", "permissionMode: plan", nil, `{"allow":["Read","Grep","Glob"],` + plan},
		{".claude", "permissionMode: Plan\ntools: Read, Bash", nil, `{"allow":["Read","Bash"],` + plan},
		{".claude", "permissionMode: default", nil, `null`},
		{".opencode", "tools: {write: true, bash: false}", nil, `{"deny":["bash"],"grant":["write"]}`},
		{".opencode", "tools: {write: true, bash: false}", &ir.Tools{Allow: []string{"Read"}}, `{"allow":["Read"],"deny":["bash"]}`},
		{".opencode", "tools: {write: false}", nil, `{"deny":["edit","write"]}`},
		{".opencode", "tools: {write: false, edit: true}", nil, `{"deny":["write"],"grant":["edit"]}`},
		{".opencode", `tools: {"*": false, read: true}`, nil, `{"allow":["read"]}`},
		{".opencode", "tools: {bash: true}\npermission: {edit: deny, bash: ask}", nil, `{"deny":["edit","write","bash"]}`},
		{".opencode", `permission: {"*": deny, read: allow}`, &ir.Tools{Allow: []string{"Read", "Bash"}},
			`{"allow":["Read","Bash"],"deny":["grep","glob","edit","write","bash","webfetch","todowrite","task","skill"]}`},
		{".opencode", "permission: deny", nil, `{}`},
		{".opencode", `permission: {bash: {"ls *": allow, "*": deny}}`, nil, `{"deny":["bash"]}`},
		{".opencode", `permission: {bash: {"*": allow, "git push *": deny}}`, nil, `{"deny":["bash(git push *)"],"grant":["bash"]}`},
		{".opencode", `permission: {read: {"/etc/*": deny}}`, nil, `{"deny":["read"]}`},
		{".opencode", `permission: {edit: deny, bash: {"*": ask, "ls *": allow}}`, nil,
			`{"allow":["bash(ls *)","read","grep","glob","webfetch","todowrite","task","skill"],"deny":["edit","write"]}`},
		{".opencode", `permission: {bash: {"*": deny, "ls *": allow}}`, &ir.Tools{Allow: []string{"Bash"}}, `{"allow":["Bash"],"deny":["bash"]}`},
		{".opencode", `permissions: [{action: shell, resource: "*", effect: deny}]`, nil, `{"deny":["bash"]}`},
	} {
		current := onEngine("claude")
		current.Agent = given(c.dir + "/agents/x.md")
		if c.nearer != nil {
			current.Tools = given(*c.nearer)
		}
		r := openWorld(t).with(c.dir+"/agents/x.md", withHead(c.head)).resolved(resolver.Prose{Text: "Go."}, current)
		if got := encode(r.Request.Tools); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.head, got, c.want)
		}
	}
}

func TestACommandCannotGrantWhatItsAgentConfines(t *testing.T) {
	w := openWorld(t).with(".opencode/commands/x.md", withHead("agent: agents/a\ntools: {bash: true}"),
		".opencode/agents/a.md", withHead(`permission: {bash: {"*": deny, "ls *": allow}}`))
	if tools := w.resolved(resolver.Command{Ref: ".opencode/commands/x.md"}, onEngine("claude")).Request.Tools; encode(tools.Deny) != `["bash"]` {
		t.Errorf("got %s", encode(tools))
	}
}

func TestALimitThatCannotBeEnforcedRefusesTheFile(t *testing.T) {
	for _, c := range []struct {
		head, engine string
		code         diag.Code
		want         string
	}{
		{"disallowedTools: Bash", "openhands", diag.InvalidConfig, "cannot enforce"},
		{"permissionMode: plan", "amazonq", diag.InvalidConfig, "cannot enforce"},
		{"disallowedTools: mcp__db", "codex", diag.InvalidConfig, "MCP"},
		{"permission: {external_directory: deny}", "claude", diag.InvalidConfig, "x.md:2"},
		{"permission: {bash: never}", "claude", diag.InvalidFlagValue, "allow, ask and deny"},
		{"permissionMode: readonly", "claude", diag.InvalidFlagValue, "must be plan"},
		{"disallowedTools: {Bash: true}", "claude", diag.InvalidFlagValue, "list of names"},
		{"description: a\n  disallowedTools: Bash", "claude", diag.InvalidFlagValue, "would be lost"},
		{`disallowedTools: "*"`, "claude", diag.InvalidFlagValue, "tools: []"},
		{"Tools: Read", "claude", diag.InvalidFlagValue, "would limit nothing"},
		{"tools: {write: true}", "claude", diag.NotAuthorized, "write"},
	} {
		w := openWorld(t).with(".opencode/commands/x.md", withHead(c.head), "config.json", `{"execution": {"allowedTools": ["Read", "Grep", "Glob"]}}`)
		_, err := w.try(resolver.Command{Ref: ".opencode/commands/x.md"}, onEngine(c.engine))
		wantError(t, err, c.code, c.want)
	}
}

func TestArgumentsArriveAsInTheFilesOwnTool(t *testing.T) {
	const named = "---\narguments: [issue, branch]\n---\n"
	for _, c := range []struct{ dir, text, want string }{
		{".claude", "Review.\n", "Review.\n\nARGUMENTS: $1 x"},
		{".opencode", "Review.\n", "Review.\n\n$1 x"},
		{".claude", `Say \$ARGUMENTS.`, "Say $ARGUMENTS.\n\nARGUMENTS: $1 x"},
		{".claude", `\$ARGUMENTS[0] \$1 \$HOME C:\\$ARGUMENTS`, `$ARGUMENTS[0] $1 \$HOME C:\\$1 x`},
		{".claude", named + `\$issue $issues $ARGUMENTS`, `$issue $issues $1 x`},
	} {
		w := openWorld(t).with(c.dir+"/commands/x.md", c.text)
		if got := w.resolved(resolver.Command{Ref: c.dir + "/commands/x.md", Arguments: new("$1 x")}, onEngine("claude")).Request.Prompt; got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
	for _, text := range []string{named + "Fix $issue.", "---\narguments: issue branch\n---\n```\ngit switch $branch\n```"} {
		_, err := openWorld(t).with(".claude/commands/x.md", text).try(resolver.Command{Ref: ".claude/commands/x.md"}, onEngine("claude"))
		wantError(t, err, diag.InvalidFlagValue, "a named argument")
	}
}

func TestAPathIsFollowedThroughSymlinks(t *testing.T) {
	w := openWorld(t).with("dotfiles/commands/x.md", withHead("agent: agents/a\nallowed-tools: Edit"), "dotfiles/agents/a.md", "You edit.",
		"dotfiles/commands/nosy.md", withHead("agent: agents/key"), "key", "private", "store/pdf/SKILL.md", "Fill.")
	w.link(".claude/commands", "dotfiles/commands")
	w.link(".claude/agents/a.md", "dotfiles/agents/a.md")
	w.link(".claude/agents/key.md", "key")
	w.link(".claude/skills/pdf", "store/pdf")
	if r := w.resolved(resolver.Command{Ref: ".claude/commands/x.md"}, onEngine("claude")).Request; r.Persona != "You edit." || r.Command.Adapter != "claude" {
		t.Errorf("got %s", encode(r))
	}
	if r := w.resolved(resolver.Command{Ref: ".claude/skills/pdf"}, onEngine("claude")).Request; r.SkillDir != w.dir+"/store/pdf" {
		t.Errorf("got %s", encode(r))
	}
	_, err := w.try(resolver.Command{Ref: ".claude/commands/nosy.md"}, onEngine("claude"))
	wantError(t, err, diag.PathEscape, "key.md")
}

func TestAnExtensionInCapitalsIsReadLikeAnyOther(t *testing.T) {
	const flow = "on: workflow_dispatch\njobs: {a: {runs-on: self-hosted, steps: [{run: date}]}}\n"
	w := openWorld(t).with("plan/T.YML", flow, "akm/workflows/u.Yaml", flow, "akm/commands/c.MD", "Go.", "akm/tasks/t.YML", "version: 4\nrun: date\n")
	r := w.load("")
	for _, name := range []string{"plan/T.YML", "u"} {
		asset, err := r.LocateWorkflow(name, w.dir)
		w.must(err)
		_, err = r.FreezeWorkflow(asset, resolver.WorkflowOptions{Dir: w.dir})
		w.must(err)
	}
	for kind, want := range map[assets.Kind]string{assets.Commands: "commands/c", assets.Tasks: "tasks/t", assets.Workflows: "workflows/u"} {
		found, err := r.Library().Find(kind, want, assets.Scope{})
		if list, _ := r.Library().Working.List(kind); err != nil || len(list) != 1 || list[0] != found {
			t.Errorf("%s: found %v (%v), and listed %v", want, found, err, list)
		}
	}
}
