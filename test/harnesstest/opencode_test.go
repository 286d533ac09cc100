//go:build harnesses

package harnesstest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// forEachOpenCode runs test for both engines on both versions.
func forEachOpenCode(t *testing.T, test func(*testing.T, program)) {
	t.Parallel()
	for _, p := range programs {
		if p.binary == "opencode" {
			t.Run(p.name(), func(t *testing.T) {
				t.Parallel()
				test(t, p)
			})
		}
	}
}

func TestOpenCodeIsTheFallbackAndBorrowsAConnection(t *testing.T) {
	forEachOpenCode(t, func(t *testing.T, p program) {
		if p.platform != "opencode-sdk" {
			t.Skip("the fallback is the server")
		}
		m := newMachine(t, p, mockmodel.Say("fine"))
		m.OK("agent", "--model", p.model, "--prompt", "Go.").Want("stdout", "fine")
		if report := m.Run("health").Stdout; !strings.Contains(report, "the fallback opencode-sdk is used") {
			t.Errorf("health says %s", report)
		}
		m.Setenv("LENT", "the-key-that-is-lent")
		for _, query := range []string{"", "?api-version=2025-04-01-preview"} {
			m.Write(e2e.ConfigFile, fmt.Sprintf(`{"defaults": {"llmEngine": "lab"},
				"engines": {"lab": {"kind": "llm", "endpoint": %q, "model": "lent", "apiKey": "$LENT", "temperature": 0.25}}}`, m.mock.Endpoint()+query))
			m.OK("agent", "--prompt", "Go.").Want("stdout", "fine")
			calls := m.mock.Requests()
			call := calls[len(calls)-1]
			key := call.Header.Get("Authorization")
			if query != "" {
				key = call.Header.Get("Api-Key")
			}
			if call.Model != "lent" || !strings.Contains(key, "the-key-that-is-lent") || !strings.Contains(string(call.Body), `"temperature":0.25`) {
				t.Errorf("with %q the model is %q, the headers are %v, and the body starts %.200s", query, call.Model, call.Header, call.Body)
			}
		}
	})
}

func TestOpenCodeFailsWhenRefusedATool(t *testing.T) {
	forEachOpenCode(t, func(t *testing.T, p program) {
		m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			if len(r.ToolResults) > 0 {
				return mockmodel.Reply{Text: "Working."}
			}
			return mockmodel.Reply{Text: "Working.", Call: &mockmodel.ToolCall{Name: p.shell, Arguments: fmt.Sprintf(p.shellArguments, "touch made")}}
		})
		m.Write("opencode.json", `{"permission": {"bash": "ask"}}`)
		got := m.run(t, command{prompt: "Go.", timeoutMs: 90_000})
		got.wantFailure(t, "permission_denied")
		if m.Exists("made") || got.Stdout != "Working." || !strings.Contains(got.Error, "tools: [") || !strings.Contains(got.Error, "Bash") {
			t.Errorf("the command ran: %t, with the outcome %+v", m.Exists("made"), got)
		}
		if m.run(t, command{prompt: "Go.", tools: `["Bash"]`}).wantText(t, "Working."); !m.Exists("made") {
			t.Error("the command did not run with the advised tools")
		}
	})
}

func TestOpenCodeFailsOnHalfAnAnswerOrAnEmptyAccount(t *testing.T) {
	forEachOpenCode(t, func(t *testing.T, p program) {
		for reason, reply := range map[string]mockmodel.Reply{
			"llm_truncated":        {Text: "Half", Finish: "length"},
			"llm_content_filter":   {Text: "Half", Finish: "content_filter"},
			"llm_quota_exceeded":   {Status: http.StatusPaymentRequired, Text: "Insufficient Balance"},
			"llm_request_rejected": {Status: http.StatusBadRequest, Text: "Unknown parameter"},
		} {
			m := newMachine(t, p, func(mockmodel.Request) mockmodel.Reply { return reply })
			if got := m.run(t, command{prompt: "Go.", timeoutMs: 90_000}); got.Reason != reason {
				t.Errorf("want the failure %s, got %+v after %d calls", reason, got, len(m.mock.Requests()))
			}
		}
	})
}

func TestOpenCodeRunsWithoutAnEffortThatItsModelLacks(t *testing.T) {
	forEachOpenCode(t, func(t *testing.T, p program) {
		got := newMachine(t, p, mockmodel.Say("fine")).run(t, command{prompt: "Go.", inference: `{"effort": "heroic"}`})
		if got.wantText(t, "fine"); p.folder != "" && !got.noticed("inference.effort") {
			t.Errorf("notices: %v", got.Notices)
		}
	})
}

func TestOpenCodeIsStoppedAtTheRunsCap(t *testing.T) {
	forEachOpenCode(t, func(t *testing.T, p program) {
		m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			if r.Index > 1 {
				return mockmodel.Reply{Stall: make(chan struct{})}
			}
			return p.runsShell("true", "echo")(r)
		})
		m.Write("flow.md", fmt.Sprintf("---\nbudget: {max_tokens: 200}\ndefaults: {engine: %s, model: %s}\nsteps: [{id: work}]\n---\n## work\nGo.\n", p.platform, p.model))
		m.Run("workflow", "run", "flow.md").WantExit(1).Want("run.usage.inputTokens", "200").Want("run.usage.outputTokens", "40")
	})
}
