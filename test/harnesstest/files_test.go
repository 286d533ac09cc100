//go:build harnesses

package harnesstest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// runFile runs a command that is stored as its own tool would have it.
func runFile(m machine, p program, file string) outcome {
	m.Write(e2e.ConfigFile, `{"execution": {"allowedTools": ["*"]}}`)
	var o outcome
	m.Run("command", "run", file, "--engine", p.platform, "--model", p.model).Decode(&o)
	return o
}

func TestAFilesDenialKeepsTheShellFromRunning(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		for _, c := range []struct {
			dir, head string
			runs      bool
		}{
			{".claude", "allowed-tools: Bash Write", true},
			{".claude", "allowed-tools: Bash Write\ndisallowed-tools: Bash", false},
			{".claude", "allowed-tools: Bash Write\npermissionMode: plan", false},
			{".opencode", "tools: {bash: true, write: true}", true},
			{".opencode", "tools: {bash: true, write: true}\npermission: {bash: deny}", false},
		} {
			m := newMachine(t, p, p.runsShell("touch ran"))
			got := runFile(m, p, m.Write(c.dir+"/commands/go.md", "---\n"+c.head+"\n---\nGo."))
			if offered := slices.Contains(m.firstCall(t).Tools, p.shell); offered != c.runs || m.Exists("ran") != c.runs {
				t.Errorf("%q: the shell was offered: %t, and ran: %t, with %+v", c.head, offered, m.Exists("ran"), got)
			}
		}
	})
}

func TestASkillReadsTheFilesBesideIt(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		if p.read == "" {
			t.Skip("it has no tool for reading")
		}
		var notes string
		m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			if r.Index > 0 {
				return mockmodel.Reply{Text: "done"}
			}
			return mockmodel.Reply{Call: &mockmodel.ToolCall{Name: p.read, Arguments: fmt.Sprintf(p.readArguments, notes)}}
		})
		notes = m.Write("~/dotfiles/skills/forms/notes.md", "the form is 7391")
		runFile(m, p, m.Write("~/dotfiles/skills/forms/SKILL.md", "Read notes.md.")).wantText(t, "done")
		calls := m.mock.Requests()
		if !strings.Contains(calls[0].User, filepath.Dir(notes)) || !strings.Contains(string(calls[len(calls)-1].Body), "the form is 7391") {
			t.Errorf("the folder was not told, or its file not read: the prompt was %q", calls[0].User)
		}
	})
}
