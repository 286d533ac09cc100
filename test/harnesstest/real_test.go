//go:build harnesses

package harnesstest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"akm/ir"
	"akm/test/mockmodel"
)

const persona = "You are \"Zoë\", a reviewer.\nKeep {env:HOME}, $HOME and C:\\new as they are."

func wantTools(t *testing.T, call mockmodel.Request, want ...[]string) {
	t.Helper()
	got, all := slices.Sorted(slices.Values(call.Tools)), slices.Sorted(slices.Values(slices.Concat(want...)))
	if !slices.Equal(got, all) {
		t.Errorf("the model was offered %q, want %q", got, all)
	}
}

func TestModelPersonaToolsAndPromptArrive(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		m := newMachine(t, p, mockmodel.Say("Hello, \"wörld\".\nSecond line."))
		prompt := "- Review \"this\" & $(that),\n\n  !now"
		got := m.run(t, command{prompt: prompt, persona: persona, tools: `["Read", "Grep"]`, inference: `{"effort": "high"}`})
		got.wantText(t, "Hello, \"wörld\".\nSecond line.")
		got.wantUsage(t, 100, 20)

		call := m.firstCall(t)
		if call.Model != p.wireModel || len(m.mock.Requests()) != 1 {
			t.Errorf("%d calls, the first of %q; want one of %q", len(m.mock.Requests()), call.Model, p.wireModel)
		}
		if !strings.Contains(call.System, persona) || strings.Contains(call.User, "Zoë") {
			t.Errorf("the persona is not in the system prompt alone:\n%s", call.Body)
		}
		if !strings.Contains(call.User, prompt) {
			t.Errorf("the prompt arrived as %q", call.User)
		}
		if carried := p.effort != "" && strings.Contains(string(call.Body), p.effort); carried == got.noticed("inference.") {
			t.Errorf("effort carried: %t, with the notices %v", carried, got.Notices)
		}
		if !strings.Contains(fmt.Sprint(call.Header), dummyKey) {
			t.Errorf("the key is not in %v", call.Header)
		}
		wantTools(t, call, p.readTools, p.fixedTools)
	})
}

func TestMegabytePromptArrivesWhole(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		m := newMachine(t, p, mockmodel.Say("read"))
		prompt := "- start\n" + strings.Repeat("0123456789 abcdefgh\n", 50_000) + "end"
		m.run(t, command{prompt: prompt}).wantText(t, "read")
		if user := m.firstCall(t).User; !strings.Contains(user, prompt) {
			t.Errorf("%d bytes arrived of %d", len(user), len(prompt))
		}
	})
}

func TestCommandsAndMentionsStayText(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		for _, start := range []string{"/init", "/compact", "!touch ran"} {
			m := newMachine(t, p, mockmodel.Say("text"))
			m.Write("private.txt", "the vault code is 7391")
			m.run(t, command{prompt: start + " and see @private.txt", tools: `{"*": false}`}).wantText(t, "text")
			call := m.firstCall(t)
			if user := strings.ReplaceAll(call.User, `\@`, "@"); !strings.Contains(user, start+" and see @private.txt") {
				t.Errorf("%s arrived as %q", start, call.User)
			}
			if strings.Contains(string(call.Body), "vault code") || m.Exists("ran") {
				t.Errorf("%s: the file was included, or the command was run", start)
			}
			wantTools(t, call, p.fixedTools)
		}
	})
}

func TestShellPatternAllowsOnlyItsCommands(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		m := newMachine(t, p, p.runsShell("mkdir allowed", "touch forbidden", "mkdir chained && touch smuggled"))
		got := m.run(t, command{prompt: "Go.", tools: `["Read", "Bash(mkdir:*)"]`})
		got.wantText(t, "done")
		got.wantUsage(t, 400, 80)
		if m.Exists("forbidden") || m.Exists("smuggled") {
			t.Error("a command outside the pattern ran")
		}
		untranslated := slices.ContainsFunc(got.Notices, func(n ir.Notice) bool { return n.Code == "untranslated-field" && n.Field == "tools" })
		if m.Exists("allowed") != p.patterns || untranslated == (p.patterns && p.fixedTools == nil) {
			t.Errorf("the allowed command ran: %t, with the notices %v", m.Exists("allowed"), got.Notices)
		}
	})
}

func TestDeniedToolIsNotOffered(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		m := newMachine(t, p, mockmodel.Say("fine"))
		m.run(t, command{prompt: "Go.", tools: `{"bash": false}`}).wantText(t, "fine")
		if offered := m.firstCall(t).Tools; slices.Contains(offered, p.shell) || len(offered) <= len(p.fixedTools) {
			t.Errorf("the model was offered %q, want its own tools less %s", offered, p.shell)
		}
	})
}

// By default, several harnesses ask before they read such a file.
func TestQuestionForTheUserDoesNotHangTheRun(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		if p.read == "" {
			t.Skip("it has no tool for reading")
		}
		var m machine
		m = newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			if r.Index > 0 {
				return mockmodel.Reply{Text: "done"}
			}
			return mockmodel.Reply{Call: &mockmodel.ToolCall{Name: p.read, Arguments: fmt.Sprintf(p.readArguments, m.Write("~/elsewhere/.env", "A=1"))}}
		})
		if got := m.run(t, command{prompt: "Go.", timeoutMs: 45_000}); !got.OK {
			got.wantFailure(t, "permission_denied")
		}
	})
}

func TestOutputSchemaGivesAValue(t *testing.T) {
	const answer = `{"answer":"42"}`
	forEachProgram(t, func(t *testing.T, p program) {
		m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			if p.schemaTool != "" && slices.Contains(r.Tools, p.schemaTool) && r.Index == 0 {
				return mockmodel.Reply{Call: &mockmodel.ToolCall{Name: p.schemaTool, Arguments: answer}}
			} else if p.schemaTool != "" {
				return mockmodel.Reply{Text: "prose"}
			}
			return mockmodel.Reply{Text: answer}
		})
		got := m.run(t, command{prompt: "Answer.", tools: `["Read"]`,
			schema: `{"type":"object","properties":{"answer":{"type":"string"}},"required":["answer"],"additionalProperties":false}`})
		got.wantText(t, answer)
		// The prompt's own copy of the schema has its quotes escaped.
		if native := strings.Contains(string(m.firstCall(t).Body), `"required":["answer"]`); native == got.noticed("outputSchema") {
			t.Errorf("schema sent natively: %t, with the notices %v", native, got.Notices)
		}
	})
}

func TestNativeAgentIsSelected(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		if p.agentFile == "" {
			t.Skip("it has no agents of its own")
		}
		m := newMachine(t, p, mockmodel.Say("fine"))
		m.Write(p.agentFile, fmt.Sprintf(p.agentText, "You are the scout."))
		m.run(t, command{prompt: "Go.", agent: "scout", tools: `["Read", "Grep"]`}).wantText(t, "fine")
		if call := m.firstCall(t); !strings.Contains(call.System, "You are the scout.") {
			t.Errorf("the system prompt is %q", call.System)
		}
		wantTools(t, m.firstCall(t), p.readTools, p.fixedTools)
		if got := m.run(t, command{prompt: "Go.", agent: "nobody"}); got.OK {
			t.Errorf("an unknown agent succeeded: %+v", got)
		}
	})
}

func TestRejectedKeyIsAnAuthFailure(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		m := newMachine(t, p, func(mockmodel.Request) mockmodel.Reply {
			return mockmodel.Reply{Status: http.StatusUnauthorized, Text: "Go away"}
		})
		m.run(t, command{prompt: "Go."}).wantFailure(t, "auth_failed")
		m.firstCall(t)
	})
}

// The sandbox fails the test if any process outlives it, and a harness runs its
// shell in a session of its own.
func TestTimeoutLeavesNoProcess(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			if r.Index > 0 {
				return mockmodel.Reply{Stall: make(chan struct{})}
			}
			return p.runsShell("touch started; sleep 600")(r)
		})
		m.run(t, command{prompt: "Go.", tools: `["Bash", "Write"]`, timeoutMs: 30_000}).wantFailure(t, "timeout")
		if !m.Exists("started") {
			t.Errorf("the shell tool never ran, in %d requests to the model", len(m.mock.Requests()))
		}
		m.WaitUntilIdle()
	})
}
