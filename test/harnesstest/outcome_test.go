//go:build harnesses

package harnesstest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"akm/ir"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

// forPrograms runs test in parallel for the programs of some platforms.
func forPrograms(t *testing.T, platforms string, test func(*testing.T, program)) {
	t.Parallel()
	for _, p := range programs {
		if slices.Contains(strings.Fields(platforms), p.platform) {
			t.Run(p.platform, func(t *testing.T) {
				t.Parallel()
				test(t, p)
			})
		}
	}
}

func TestRefusedEditFailsAndItsLineMendsIt(t *testing.T) {
	forPrograms(t, "claude codex copilot gemini", func(t *testing.T, p program) {
		m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			r.Index %= 2
			return p.runsShell("echo x > made.txt")(r)
		})
		got := m.run(t, command{prompt: "Go."})
		got.wantFailure(t, "permission_denied")
		line := regexp.MustCompile(`tools: (\[.*\])`).FindStringSubmatch(got.Error)
		if line == nil || got.Stdout != "done" || m.Exists("made.txt") {
			t.Fatalf("the file exists: %t, with %+v", m.Exists("made.txt"), got)
		}

		got = m.run(t, command{prompt: "Go.", tools: line[1]})
		if got.wantText(t, "done"); !m.Exists("made.txt") || got.has("permission-denied") {
			t.Errorf("under %s the file exists: %t, with the notices %v", line[1], m.Exists("made.txt"), got.Notices)
		}
	})
}

func TestRefusalUnderAListWarns(t *testing.T) {
	forPrograms(t, "claude codex copilot gemini pi", func(t *testing.T, p program) {
		m := newMachine(t, p, p.runsShell("echo x > made.txt"))
		tools := `["Read"]`
		if p.platform == "codex" {
			tools = `["Read", "Bash"]`
		}
		got := m.run(t, command{prompt: "Go.", tools: tools})
		if got.wantText(t, "done"); m.Exists("made.txt") || !got.has("permission-denied") {
			t.Errorf("the file exists: %t, with the notices %v", m.Exists("made.txt"), got.Notices)
		}
	})
}

func TestReplyAtTheTokenLimitIsWholeOrFails(t *testing.T) {
	finish := map[string]string{"claude": "max_tokens", "codex": "max_output_tokens", "copilot": "length", "pi": "length"}
	forPrograms(t, "claude codex copilot pi", func(t *testing.T, p program) {
		m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			if r.Index == 0 {
				return mockmodel.Reply{Text: "First half, ", Finish: finish[p.platform]}
			}
			return mockmodel.Reply{Text: "second half."}
		})
		if got := m.run(t, command{prompt: "Go."}); got.OK {
			got.wantText(t, "First half, second half.")
		} else {
			got.wantFailure(t, "llm_truncated")
		}
	})
}

func TestTokenCapStopsARunningAgent(t *testing.T) {
	forPrograms(t, "claude codex pi", func(t *testing.T, p program) {
		m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			if r.Index > 1 {
				return mockmodel.Reply{Stall: make(chan struct{})}
			}
			return p.runsShell("echo one", "echo two")(r)
		})
		m.Write(e2e.ConfigFile, `{"execution": {"allowedTools": ["*"]}}`)
		m.Write("flow.md", "---\nbudget: {max_tokens: 230}\ndefaults: {tools: [Bash], timeout: 90s}\nsteps: [{id: work}]\n---\n## work\nGo.\n")
		result := m.Run("workflow", "run", "flow.md", "--engine", p.platform, "--model", p.model).WantExit(1)
		result.Want("run.usage.inputTokens", "200").Want("run.usage.outputTokens", "40")
		logs := fmt.Sprint(m.OK("workflow", "logs", result.Get("run.id"), "--format", "text"))
		if strings.Contains(fmt.Sprint(result), "timed out") || !strings.Contains(logs, "echo one") || strings.Contains(logs, `"type"`) {
			t.Errorf("%s\n%s", result, logs)
		}
	})
}

func (o outcome) has(code string) bool {
	return slices.ContainsFunc(o.Notices, func(n ir.Notice) bool { return n.Code == code })
}
