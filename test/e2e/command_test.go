package e2e_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

// bundleRoots has a directory name for each adapter of commands and agents.
var bundleRoots = []string{"akm", ".claude", ".opencode"}

// withLabEngine returns a sandbox whose default engine is a mock model. more
// holds further members of config.json, each after a comma.
func withLabEngine(t *testing.T, handler mockmodel.Handler, more string) (*e2e.Sandbox, *mockmodel.Server) {
	t.Helper()
	t.Parallel()
	model, s := mockmodel.Start(t, handler), e2e.New(t)
	s.Write(e2e.ConfigFile, fmt.Sprintf(`{"defaults": {"engine": "lab"},
		"engines": {"lab": {"kind": "llm", "model": "base", "endpoint": %q, "apiKey": "$LAB_KEY"}}%s}`, model.Endpoint(), more))
	s.Setenv("LAB_KEY", "lab-key-value")
	return s, model
}

type commandFailure struct{ Error, Hint string }

func failureOf(t *testing.T, r e2e.Result) commandFailure {
	t.Helper()
	var f commandFailure
	if err := json.Unmarshal([]byte(r.Stderr), &f); err != nil {
		t.Fatalf("stderr is not one document: %v\n%s", err, r)
	}
	return f
}

func TestAToolDenialIsExplicitWhicheverBundleAsked(t *testing.T) {
	s, model := withLabEngine(t, mockmodel.Say("done"), `, "execution": {"allowedTools": ["Read"]},
		"bundles": {"installed": {"path": "~/installed", "registryId": "x"}}`)
	var hint string
	for _, root := range append([]string{"~/installed"}, bundleRoots...) {
		const head = "---\ntools: Read, Bash(echo 'a', $HOME)\n---\n"
		command, agent := s.Write(root+"/commands/c.md", head+"Go."), s.Write(root+"/agents/a.md", head+"Persona.")
		for _, args := range [][]string{{"command", "run", command}, {"command", "run", command, "--dry-run"}, {"agent", agent, "--prompt", "Go."}} {
			f := failureOf(t, s.Run(args...).WantError(diag.NotAuthorized))
			if hint = f.Hint; !strings.Contains(f.Error, "allow: Bash(echo 'a', $HOME)") || !strings.Contains(f.Error, ".md:2") {
				t.Errorf("%v: %s", args, f.Error)
			}
		}
	}
	if n := len(model.Requests()); n != 0 {
		t.Errorf("%d denied requests were sent", n)
	}

	_, line, _ := strings.Cut(hint, "run: ")
	shell := s.Command()
	shell.Path, shell.Args = "/bin/sh", []string{"sh", "-c", line}
	s.StartCommand(shell).Wait().WantExit(0)
	s.OK("command", "run", "installed//commands/c", "--dry-run", "--show-request").Want("request.tools.allow", `["Read","Bash(echo 'a', $HOME)"]`)
}

func TestFrontmatterNeverReachesAModel(t *testing.T) {
	s, model := withLabEngine(t, mockmodel.Say("done"), "")
	for i, root := range bundleRoots {
		s.Write(root+"/agents/a.md", "\uFEFF---\r\ndescription: METADATA\r\nmode: METADATA\r\n---\r\nYou proofread.")
		command := s.Write(root+"/commands/c.md", "\n---\nagent: agents/a\nargument-hint: METADATA\nmodel: exact-1\n-----\nAbove.\n---\nBelow.\n")
		s.OK("command", "run", command).Want("stdout", "done").Want("shape", "agent-result")
		sent := model.Requests()[i]
		if sent.System != "You proofread." || sent.User != "Above.\n---\nBelow.\n" || sent.Model != "exact-1" || strings.Contains(string(sent.Body), "METADATA") {
			t.Errorf("%s sent %s", root, sent.Body)
		}
	}
}

func TestArgumentsExpandExactlyOnce(t *testing.T) {
	s, model := withLabEngine(t, mockmodel.Say("done"), "")
	const (
		plain     = "\nBudget $250\n```\nawk '{n+=$3}'\n```\n"
		arguments = " $ARGUMENTS $1 !`id` @a/b.md \"x\" "
	)
	for i, root := range bundleRoots {
		command := s.Write(root+"/commands/c.md", "<$ARGUMENTS>, <$ARGUMENTS>"+plain)
		s.OK("command", "run", command, "--arguments", arguments).Want("notices.0.code", "template-fenced-positional")
		if got, want := model.Requests()[i].User, "<"+arguments+">, <"+arguments+">"+plain; got != want {
			t.Errorf("%s sent %q, want %q", root, got, want)
		}
	}
}

func TestAnUnsupportedTemplateNeverDispatches(t *testing.T) {
	s, model := withLabEngine(t, mockmodel.Say("done"), "")
	const body = "Compare $1 with $2\n"
	for _, root := range bundleRoots {
		command := s.Write(root+"/commands/c.md", "---\ntools: Denied\n---\n"+body)
		r := s.Run("command", "run", command, "--arguments", "red blue").WantError(diag.InvalidFlagValue)
		f := failureOf(t, r)
		if !strings.Contains(f.Error, "c.md:4:9") || !strings.Contains(f.Error, "$2") || !strings.Contains(f.Hint, "--literal") ||
			strings.Contains(r.Stderr, "Compare") || strings.Contains(r.Stderr, "red blue") {
			t.Errorf("%s: %s", root, r)
		}
	}
	if len(model.Requests()) > 0 || s.Exists(e2e.DataDir) {
		t.Fatal("a refused template was dispatched or journaled")
	}

	s.OK("command", "run", s.Write("flag.md", body), "--literal").Want("notices.0.code", "template-literal")
	s.OK("command", "run", s.Write("key.md", "---\nakm: {literal: true}\n---\n"+body))
	s.OK("agent", "--prompt", body)
	for _, sent := range model.Requests() {
		if sent.User != body {
			t.Errorf("sent %q", sent.User)
		}
	}
}

func TestResumeDoesNotSeeLaterEdits(t *testing.T) {
	s, model := withLabEngine(t, func(r mockmodel.Request) mockmodel.Reply {
		if r.Index < len(bundleRoots) {
			return mockmodel.Reply{Status: 429, RetryAfter: "3600", Text: "slow down"}
		}
		return mockmodel.Reply{Text: "done"}
	}, "")
	s.Write(e2e.ModelsFile, `{"version": 1, "aliases": {"careful": {"lab": {"model": "frozen-1", "inference": {"temperature": 0.5}}}}}`)
	var runs []string
	for _, root := range bundleRoots {
		s.Write(root+"/agents/a.md", "---\nmodel: careful\n---\nPersona of "+root)
		command := s.Write(root+"/commands/c.md", "---\nagent: agents/a\n---\nCommand of "+root)
		runs = append(runs, s.Run("command", "run", command).WantExit(1).Want("reason", "llm_rate_limit").Get("runId"))
	}

	s.Write(e2e.ConfigFile, "{ broken")
	s.Write(e2e.ModelsFile, `{"version": 1, "aliases": {"careful": {"lab": "edited-2"}}}`)
	for i, root := range bundleRoots {
		s.Write(root+"/commands/c.md", "Edited.")
		if err := os.Remove(s.Path(root + "/agents/a.md")); err != nil {
			t.Fatal(err)
		}
		s.OK("workflow", "resume", runs[i]).Want("run.status", "completed")
		first, again := model.Requests()[i], model.Requests()[len(bundleRoots)+i]
		if string(again.Body) != string(first.Body) || again.Model != "frozen-1" || again.System != "Persona of "+root {
			t.Errorf("first %s\nagain %s", first.Body, again.Body)
		}
	}
}

// describeTree records the names, modes, times and bytes under a directory.
func describeTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var data []byte
		if !info.IsDir() {
			data, err = os.ReadFile(path)
		}
		files[path] = fmt.Sprint(info.Mode(), info.ModTime(), string(data))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestNativeBundlesAreUnchangedByListingLintingAndRunning(t *testing.T) {
	s, _ := withLabEngine(t, mockmodel.Say("done"), "")
	s.Write(".claude/commands/c.md", "---\r\nargument-hint: [city] [days: 3]\r\n---\r\nVisit $ARGUMENTS")
	s.Write(".claude/commands/bad.md", "---\ntools: [Read\n---\n!`date`")
	s.Write(".claude/agents/a.md", "---\ndescription: Checks two things: spelling and links\n---\nPersona.")
	s.Write(".opencode/command/c.md", "Visit $ARGUMENTS")
	s.Write(".opencode/agent/a.md", "---\nmode: subagent\n---\nPersona.")
	before := describeTree(t, s.Dir)

	for _, name := range []string{"claude", "opencode"} {
		s.OK("bundle", "add", "."+name, "--name", name)
		s.OK("command", "run", name+"//commands/c", "--agent", name+"//agents/a", "--arguments", "Oslo").Want("stdout", "done")
	}
	s.OK("bundle", "list").Want("sources.name=claude.itemCount", "3")
	s.OK("lint", "--fix").Want("summary.flagged", "2")
	if after := describeTree(t, s.Dir); !maps.Equal(before, after) {
		t.Errorf("before %v\nafter %v", before, after)
	}
}

func TestADryRunExplainsButShowsNoValueAndWritesNothing(t *testing.T) {
	s, model := withLabEngine(t, mockmodel.Say("done"), "")
	command := s.Write("commands/c.md", "---\nmodel: HIDDEN-model\nakm:\n  inference: {HIDDEN_key: 1}\n---\nHIDDEN prompt $ARGUMENTS")
	args := []string{"command", "run", "commands/c.md", "--arguments", "HIDDEN", "--verbose"}

	dry := s.OK(append(args, "--dry-run")...).Want("shape", "command-dry-run").Want("engine", "lab").Want("notices.0.field", "inference.*")
	dry.Want("provenance.field=model.file", command).Want("provenance.field=model.line", "2").Want("provenance.field=/inference/*.line", "4")
	if strings.Contains(dry.Stdout+dry.Stderr, "HIDDEN") || len(model.Requests()) > 0 || s.Exists(e2e.DataDir) {
		t.Errorf("the dry run showed a value, sent a request or made a journal:\n%s", dry)
	}
	shown := s.OK(append(args, "--dry-run", "--show-request")...).Want("request.prompt", "HIDDEN prompt HIDDEN").Want("request.model", "HIDDEN-model")
	if strings.Contains(shown.Stdout, "lab-key-value") {
		t.Errorf("the key was shown:\n%s", shown)
	}
	if live := s.OK(args...); !strings.Contains(dry.Stderr, "c.md:2") || live.Stderr != dry.Stderr {
		t.Errorf("--verbose said\n%s\nin a dry run, and\n%s\nin a real one", dry.Stderr, live.Stderr)
	}
}

func TestAHarnessGetsTheCommandsTextAndNeverItsName(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Program("claude", "#!/bin/sh\necho \"$@\" >argv; cat >stdin; echo '{\"type\":\"result\",\"result\":\"hi\"}'\n")
	s.Write(".claude/commands/triage.md", "---\nmodel: fast\n---\nLook at $ARGUMENTS")
	s.Write("sub/keep", "")
	r := s.OK("command", "run", ".claude/commands/triage.md", "--engine", "claude", "--arguments", "it", "--cwd", "sub").Want("stdout", "hi").Want("exitCode", "0")
	if argv := s.Read("sub/argv"); s.Read("sub/stdin") != "Look at it" || strings.Contains(argv, "triage") || !strings.Contains(argv, "claude-haiku") {
		t.Errorf("argv %q, stdin %q", argv, s.Read("sub/stdin"))
	}
	s.OK("workflow", "status", r.Get("runId")).Want("run.status", "completed")
}

func TestAgentReadsALongPromptFromStdin(t *testing.T) {
	s, model := withLabEngine(t, mockmodel.Say("done"), "")
	prompt := strings.Repeat("A line with $ARGUMENTS.\n", 20_000)
	cmd := s.Command("agent", "--prompt-stdin")
	cmd.Stdin = strings.NewReader(prompt)
	s.StartCommand(cmd).Wait().WantExit(0).Want("stdout", "done")
	if got := model.Requests()[0].User; got != prompt {
		t.Errorf("sent %d bytes, not the %d that were given", len(got), len(prompt))
	}
}

func TestAgentWithNoPromptHandsTheTerminalToTheHarness(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Program("codex", "#!/bin/sh\ntest -t 0 && read -r line && echo \"got $line in ${PWD##*/}\"; exit 7\n")
	s.Write("sub/keep", "")
	session := s.StartOnTerminal("agent", "--engine", "codex", "--cwd", "sub")
	session.Type("hello\n")
	if r := session.Wait().WantExit(7); !strings.Contains(r.Stdout, "got hello in sub") || s.Exists(e2e.DataDir) {
		t.Errorf("%s", r)
	}
}

func TestMisuseOfCommandRunAndAgentIsRefused(t *testing.T) {
	s, _ := withLabEngine(t, mockmodel.Say("done"), "")
	s.Write("c.md", "Go.")
	for line, code := range map[string]diag.Code{
		"agent":                                diag.MissingArgument,
		"agent --engine claude --model fast":   diag.MissingArgument,
		"agent agents/a":                       diag.MissingArgument,
		"agent --prompt=":                      diag.MissingArgument,
		"agent --prompt x --prompt-stdin":      diag.InvalidFlagValue,
		"agent --prompt \xff":                  diag.InvalidFlagValue,
		"agent --command commands/c":           diag.UnknownFlag,
		"agent plan --prompt x":                diag.InvalidConfig,
		"command run c.md --show-request":      diag.InvalidFlagValue,
		"command run c.md --timeout-ms -1":     diag.InvalidFlagValue,
		"command run c.md --cwd nowhere":       diag.InvalidFlagValue,
		"command run c.md --engine=":           diag.InvalidFlagValue,
		"command run c.md --model fast":        diag.InvalidConfig,
		"command run agents/a":                 diag.InvalidFlagValue,
		"command run commands/c":               diag.AssetNotFound,
		"command run missing.md":               diag.FileNotFound,
		"command run commands/../../elsewhere": diag.PathEscape,
	} {
		s.Run(strings.Fields(line)...).WantError(code)
	}
}
