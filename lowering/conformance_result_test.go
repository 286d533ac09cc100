package lowering_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"akm/ir"
	"akm/lowering"
)

// refusals is how each harness tells of a refused tool, after which the model says "Done.".
var refusals = []struct{ platform, stdout, stderr, tool, line string }{
	{"claude", `{"type":"result","result":"Done.","permission_denials":[{"tool_name":"Write"}]}`, "", "Write", "Edit, Write"},
	{"codex", codexDone, "T ERROR codex_core::tools::router: error=patch rejected: writing is blocked by read-only sandbox", "Write", "Edit, Write, Bash"},
	{"codex", codexDone, "T  WARN codex_sandboxing::violation: recorded sandbox violation: reason=read_only_file_system", "Write", "Edit, Write, Bash"},
	{"copilot", `{"type":"tool.execution_start","data":{"toolCallId":"1","toolName":"bash"}}
		{"type":"tool.execution_complete","data":{"toolCallId":"1","error":{"code":"denied"}}}
		{"type":"assistant.message","data":{"content":"Done."}}
		{"type":"result"}`, "", "Bash", "Bash"},
	{"gemini", `{"type":"tool_use","tool_name":"replace","tool_id":"1"}
		{"type":"tool_result","tool_id":"1","error":{"type":"tool_not_registered"}}
		{"type":"message","role":"assistant","content":"Done."}
		{"type":"result","status":"success"}`, "", "Edit", "Edit, Write"},
}

const codexDone = `{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}` + "\n" + `{"type":"turn.completed"}`

func TestARefusalFailsUnlessTheUserAskedForIt(t *testing.T) {
	for _, c := range refusals {
		under := func(tools *ir.Tools, judge bool) lowering.Result {
			req := request(c.platform)
			req.Tools = tools
			return lowering.Parse(req, lowering.Capture{Stdout: []byte(c.stdout), Stderr: []byte(c.stderr), Judge: judge})
		}
		for _, tools := range []*ir.Tools{nil, {Allow: []string{"*"}}, {Deny: []string{"WebFetch"}}} {
			if r := under(tools, false); r.Failure != ir.ReasonPermissionDenied || r.Text != "Done." ||
				!strings.Contains(r.Detail, "\n  tools: [Read, Grep, Glob, "+c.line+"]\n") {
				t.Errorf("%s under %v: %+v", c.platform, tools, r)
			}
		}
		for _, r := range []lowering.Result{under(&ir.Tools{Allow: []string{"Read"}}, false), under(&ir.Tools{Deny: []string{c.tool}}, false), under(nil, true)} {
			if r.Failure != "" || len(r.Notices) != 1 || r.Notices[0].Severity != ir.Warning || !strings.Contains(r.Notices[0].Message, c.tool) {
				t.Errorf("%s, asked for: %+v", c.platform, r)
			}
		}
	}
}

func TestClaudesOwnRulesAndHooksAreAskedFor(t *testing.T) {
	r := parse("claude", captured(t, "claude/refused-four-ways.jsonl"), "", 0)
	if !strings.HasPrefix(r.Detail, "claude was refused Bash, since") || len(r.Notices) != 1 || !strings.Contains(r.Notices[0].Message, "Bash, Read, Write") {
		t.Errorf("%+v", r)
	}
}

func TestACrashIsNeverALimitOrABadKey(t *testing.T) {
	traces := []string{
		"TypeError: x is not a function\n    at throttled (/app/node_modules/lodash/throttle.js:62:10)\n    at rateLimit (/app/authentication.js:429:1)",
		"Error: Cannot find module 'express-rate-limit'",
		"Error: 429 Too Many Requests\n    at fetch (/srv/mcp/index.js:1:1)",
		"hook: rate limit exceeded for api.github.com\nSegmentation fault",
	}
	for _, platform := range lowering.Platforms() {
		if platform == "opencode-sdk" {
			continue // Its server's stderr is no part of a reply.
		}
		for _, trace := range traces {
			if r := parse(platform, "", trace, 1); r.Failure != ir.ReasonNonZeroExit {
				t.Errorf("%s, %q: %s", platform, trace, r.Failure)
			}
		}
		for stderr, want := range map[string]ir.Reason{
			"Claude AI usage limit reached|1804694400": ir.ReasonRateLimit, "Error: Not logged in": ir.ReasonAuth, "Credit balance is too low": ir.ReasonQuota,
		} {
			if r := parse(platform, "", stderr, 1); r.Failure != want {
				t.Errorf("%s, %q: %s", platform, stderr, r.Failure)
			}
		}
	}
}

func TestAHarnessPassesOnItsProvidersKindOfError(t *testing.T) {
	for platform, event := range map[string]string{
		"claude":  `{"type":"result","is_error":true,"result":%q}`,
		"codex":   `{"type":"turn.failed","error":{"message":%q}}`,
		"copilot": `{"type":"session.error","data":{"message":%q}}`,
		"gemini":  `{"type":"result","status":"error","error":{"message":%q}}`,
		"pi":      `{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":%q}}`,

		"openhands": `{"kind":"ConversationErrorEvent","code":"LLMError","detail":%q}`,
	} {
		for message, want := range map[string]ir.Reason{
			"429 insufficient_quota": ir.ReasonQuota, "Incorrect API key provided": ir.ReasonAuth, "Too many requests": ir.ReasonRateLimit,
			"TypeError: boom\n    at throttled (/app/rate-limit.js:1:1)": ir.ReasonSpawnFailed,
		} {
			if r := parse(platform, fmt.Sprintf(event, message), "", 1); r.Failure != want {
				t.Errorf("%s, %q: %s", platform, message, r.Failure)
			}
		}
	}
}

func TestHalfAnAnswerOrNoneFails(t *testing.T) {
	const geminiEnd = "\n" + `{"type":"result","status":"success"}`
	for _, c := range []struct{ platform, stdout, want string }{
		{"claude", `{"type":"result","result":"Half","stop_reason":"max_tokens"}`, `llm_truncated "Half"`},
		{"claude", `{"type":"result","result":"Half","stop_reason":"abort"}`, `spawn_failed "Half"`},
		{"codex", `{"type":"turn.completed"}`, `parse_error ""`},
		{"copilot", `{"type":"result"}`, `parse_error ""`},
		{"gemini", geminiEnd, `parse_error ""`},
		{"gemini", `{"type":"message","role":"assistant","content":"Looking."}` + "\n" + `{"type":"tool_result"}` + geminiEnd, `parse_error "Looking."`},
		{"gemini", `{"type":"error","severity":"error","message":"The model response was blocked due to safety settings."}` + geminiEnd, `llm_content_filter ""`},
		{"pi", `{"type":"message_end","message":{"role":"assistant","stopReason":"stop"}}`, `parse_error ""`},
		{"pi", `{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"Provider finish_reason: model_length"}}`, `llm_truncated ""`},
		{"aider", "Half\nTokens: 1k sent, 20 received.\nModel m has hit a token limit!\n", `llm_truncated "Half" 1000/20`},
	} {
		if got := summary(t, parse(c.platform, c.stdout, "", 0)); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.platform, c.stdout, got, c.want)
		}
	}
}

func TestTheValueIsTakenFromTheResultThatHasOne(t *testing.T) {
	req := request("claude")
	req.OutputSchema = ir.JSON(`{"type":"array"}`)
	r := lowering.Parse(req, lowering.Capture{Stdout: []byte(`{"type":"result","result":"[1]","structured_output":[1]}
		{"type":"result","result":"The task ended."}`)})
	if got := summary(t, r); got != `"[1]" [1]` {
		t.Error(got)
	}
}

func TestTerminalTextIsReadWhole(t *testing.T) {
	const turn, end, green = "\x1b[38;5;141m> \x1b[0m", "\x1b[0m\x1b[0m\n", "\x1b[38;5;10m"
	stdout := turn + "Looking." + end + turn + "Run " + green + "make\x1b[0m, \x1b[1mtwice\x1b[22m:" + end +
		"\x1b[1msh\n\x1b[0m" + green + "> make\n> make\n\x1b[0m" + end + green + "> x\n\x1b[0m" + end + "\x1b[38;5;8m│ Quoted." + end
	if got, want := parse("amazonq", stdout, "", 0).Text, "Run `make`, **twice**:\n```sh\n> make\n> make\n```\n```\n> x\n```\n> Quoted."; got != want {
		t.Errorf("amazonq: got %q, want %q", got, want)
	}

	req, long := request("aider"), strings.Repeat("word ", 40)+"end"
	r := lowering.Parse(req, lowering.Capture{
		Stdout: []byte("word word\nword end\nTokens: 1k sent, 20 received.\n"),
		Files: map[string][]byte{lower(t, req).Process.Collect[0]: []byte(
			"TO LLM 2027-03-10T14:00:00\nASSISTANT Ok.\nUSER Go.\nLLM RESPONSE 2027-03-10T14:00:01\nASSISTANT " + long + "\nASSISTANT \nASSISTANT \tx\n")},
	})
	if r.Text != long+"\n\n\tx" {
		t.Errorf("aider: %q", r.Text)
	}
}

func TestProgressCountsEachCallOnceAndKnowsTheResult(t *testing.T) {
	for name, want := range map[string]string{
		"claude/continued.jsonl": "200/40", "pi/tool-call.jsonl": "200/40", "opencode/tool-call.jsonl": "100/20",
		"codex/tool-call.jsonl": "", "copilot/tool-call.jsonl": "", "gemini/tool-call.jsonl": "",
	} {
		platform, _, _ := strings.Cut(name, "/")
		p, lines := lowering.NewProgress(platform), strings.Split(strings.TrimSpace(captured(t, name)), "\n")
		for i, line := range lines[:len(lines)-1] {
			if p.Read([]byte(line), false); p.Grace > 0 && !strings.Contains(line, "agent_end") {
				t.Errorf("%s: line %d is taken for the result", name, i+1)
			}
		}
		if got := summary(t, lowering.Result{Usage: p.Usage}); got != strings.TrimSpace(`"" `+want) && !strings.HasPrefix(got, `"" `+want+" $") {
			t.Errorf("%s: before its last line, the usage is %s", name, got)
		}
		if p.Read([]byte(lines[len(lines)-1]), false); p.Grace == 0 {
			t.Errorf("%s: the result is missed", name)
		}
	}
}

func TestClaudeIsGivenTimeForWhatItRunsInTheBackground(t *testing.T) {
	for task, want := range map[string]time.Duration{"local_bash": 10 * time.Minute, "local_agent": 0} {
		p := lowering.NewProgress("claude")
		p.Read([]byte(`{"type":"system","subtype":"background_tasks_changed","tasks":[{"task_type":"`+task+`"}]}`), false)
		if p.Read([]byte(`{"type":"result"}`), false); p.Grace != want {
			t.Errorf("%s: %s", task, p.Grace)
		}
	}
}

func TestCachedTokensAreCounted(t *testing.T) {
	for _, platform := range []string{"claude", "codex", "gemini", "pi"} {
		if u := parse(platform, captured(t, platform+"/tool-call.jsonl"), "", 0).Usage; u.CachedInputTokens != 60 {
			t.Errorf("%s: %d", platform, u.CachedInputTokens)
		}
	}
}

func TestATranscriptHasTheTurnsAndNoEvent(t *testing.T) {
	for _, platform := range []string{"claude", "codex", "copilot", "gemini", "opencode", "pi"} {
		transcript := lowering.NewTranscript(platform)
		var text []byte
		for _, b := range []byte(captured(t, platform+"/tool-call.jsonl") + `Not an event {"cut`) {
			text = append(text, transcript.Add([]byte{b})...)
		}
		got := string(append(text, transcript.Close()...))
		if !strings.HasPrefix(got, "Let me check.\n→ ") || !strings.Contains(got, ".txt") || strings.Contains(got, `"type"`) ||
			!strings.HasSuffix(got, "\nHello from the mock.\nNot an event {\"cut\n") {
			t.Errorf("%s:\n%s", platform, got)
		}
	}
}
