//go:build harnesses

package harnesstest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"akm/internal/terminal"
	"akm/test/mockmodel"
)

// trust answers what the harnesses ask of a person on their first start.
func (m machine) trust() {
	m.Write("~/.claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [%q]},
		"projects": {%q: {"hasTrustDialogAccepted": true}}}`, dummyKey[len(dummyKey)-20:], m.Dir))
	if config := "~/.codex/config.toml"; m.Exists(config) {
		m.Write(config, m.Read(config)+fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", m.Dir))
	}
	m.Setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
	m.Setenv("COPILOT_ALLOW_ALL", "true")
	// An interface looks for news and updates.
	m.Setenv("HTTPS_PROXY", m.mock.URL)
	m.Setenv("NO_PROXY", "127.0.0.1,localhost")
}

func TestAttachHasTheHistoryAndLeavesItAsItWas(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		m := newMachine(t, p, recalls)
		m.trust()
		m.write("steps: [{id: a}, {id: ok, approval: {}}, {id: b, unit: {session: a}}]", "## a\nWORD-zebra\n## ok\nGood?\n## b\nWORD-b")
		run := m.Run("workflow", "run", "flow.md").Get("run.id")
		screen := m.StartOnTerminal("workflow", "attach", run)
		defer func() {
			if t.Failed() {
				t.Logf("the screen: %q", screen.Stdout())
			}
		}()
		answered := 0
		until := func(what string, done func() bool) {
			m.WaitFor(what, func() bool {
				// Codex does not start until it is told where the cursor is.
				for ; answered < strings.Count(screen.Stdout(), "\x1b[6n"); answered++ {
					screen.Type("\x1b[1;1R")
				}
				return done()
			})
		}
		until("the history", func() bool { return strings.Contains(screen.Stdout(), "zebra") })
		screen.Type("\x1b[200~WORD-aside\x1b[201~")
		until("the echo", func() bool { return strings.Contains(screen.Stdout(), "WORD-aside") })
		entered := time.Now()
		until("a call with the history", func() bool {
			// An Enter that follows a paste at once counts as a part of it.
			if time.Since(entered) > time.Second {
				entered = time.Now()
				screen.Type("\r")
			}
			return slices.ContainsFunc(m.mock.Requests(), func(r mockmodel.Request) bool { return recalls(r).Text == "zebra+aside" })
		})
		// A reply may be drawn in pieces.
		until("the reply", func() bool { return strings.Contains(terminal.Clean(screen.Stdout()), "+aside") })
		for _, process := range m.Processes() {
			m.Kill(process.PID)
		}
		screen.Wait()
		m.OK("workflow", "approve", run, "ok")
		if m.wantReplies(t, run, "zebra, zebra+b"); m.attempts(run)[1].Branches != 1 {
			t.Errorf("the attempts are %+v", m.attempts(run))
		}
	})
}
