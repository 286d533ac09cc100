package harnesstest

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/mockmodel"
)

var codeWord = regexp.MustCompile(`WORD-\w+|Gate feedback|Correction`)

// recalls answers with the code words of all prompts that it is sent, in order.
func recalls(r mockmodel.Request) mockmodel.Reply {
	return mockmodel.Reply{Text: strings.ReplaceAll(strings.Join(codeWord.FindAllString(r.User, -1), "+"), "WORD-", "")}
}

// wantReplies compares the output of each attempt of a model.
func (m machine) wantReplies(t *testing.T, run, want string) {
	t.Helper()
	var shown struct {
		Attempts []struct{ Engine, Output string }
	}
	m.OK("workflow", "show", run).Decode(&shown)
	var got []string
	for _, a := range shown.Attempts {
		if a.Engine != "" {
			got = append(got, a.Output)
		}
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("the replies are %q, want %s", got, want)
	}
}

const (
	branchingSteps = `steps:
  - {id: plan, gate: {max_loops: 2, check: [grep, -q, feedback]}}
  - {id: left, unit: {session: plan}}
  - {id: right, unit: {session: plan}}`
	branchingBody = "## plan\nWORD-plan\n## left\nWORD-left\n## right\nWORD-right"
)

func testBranches(t *testing.T, m machine) {
	result := m.OK("workflow", "run", "flow.md").Want("run.usage.inputTokens", "400")
	parent := result.Get("run.id")
	m.wantReplies(t, parent, "plan, plan+Gate feedback, plan+Gate feedback+left, plan+Gate feedback+right")
	if a := m.attempts(parent); a[2].Continues != 1 || a[4].Branches != 3 || a[5].Branches != 3 {
		t.Errorf("the attempts are %+v", a)
	}

	m.Write("flow.md", strings.Replace(m.Read("flow.md"), "WORD-right", "WORD-other", 1))
	fork := m.OK("workflow", "fork", parent, "--refreeze").Want("run.usage.inputTokens", "100").Get("run.id")
	m.wantReplies(t, fork, "plan+Gate feedback+other")
	if a := m.attempts(fork)[0]; a.noticed("session-retold") {
		t.Errorf("the fork's attempt is %+v", a)
	}
}

func TestFeedbackContinuesAndSessionsBranch(t *testing.T) {
	forEachTalker(t, func(t *testing.T, p program) {
		m := newMachine(t, p, recalls)
		m.write(branchingSteps, branchingBody)
		testBranches(t, m)

		attempts := m.attempts(m.OK("workflow", "list").Get("runs.1.id"))
		m.OK("journal", "prune", "--older-than", "1ms", "--yes").Want("runs.#", "2")
		for _, a := range attempts {
			if c := a.Conversation; c != nil && p.binary != "opencode" && slices.ContainsFunc(m.transcripts(c), func(path string) bool { return strings.Contains(m.Read(path), "WORD-") }) {
				t.Errorf("prune left %q", m.transcripts(c))
			} else if c != nil && p.binary == "opencode" && m.holds(c.ID) {
				t.Errorf("prune left the session %s", c.ID)
			}
		}
	})
}

// holds asks OpenCode whether it has a session.
func (m machine) holds(id string) bool {
	cmd := m.Command()
	cmd.Path, cmd.Args = m.Bin+"/opencode", []string{"opencode", "export", id}
	if m.folder != "" {
		cmd.Args = []string{"opencode", "session", "export", "--standalone", id}
	}
	return cmd.Run() == nil
}

func TestAnLLMIsSentTheJournaledMessages(t *testing.T) {
	t.Parallel()
	p := standIn
	p.platform, p.model = "chat", "chat-model"
	m := newMachine(t, p, recalls)
	m.write(branchingSteps, branchingBody)
	testBranches(t, m)
	if body := string(m.mock.Requests()[2].Body); !strings.Contains(body, `{"role":"assistant","content":"plan+Gate feedback"}`) {
		t.Errorf("the branch was sent %s", body)
	}
}

func TestAStepBranchesItsOwnPreviousRound(t *testing.T) {
	t.Parallel()
	m := newMachine(t, standIn, recalls)
	m.write("steps: [{id: rounds, loop: {max: 3, until: loop.round == 3, steps: [{id: a, unit: {session: a}}, {id: b}]}}]", "## a\nWORD-a\n## b\nWORD-b")
	m.wantReplies(t, m.OK("workflow", "run", "flow.md").Get("run.id"), "a, b, a+a, b, a+a+a, b")
}

func TestACorrectionIsAllThatIsSentAgain(t *testing.T) {
	t.Parallel()
	m := newMachine(t, standIn, func(r mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: []string{"prose", fmt.Sprintf("[%q]", recalls(r).Text)}[r.Index]}
	})
	m.write("steps: [{id: a, output: {type: array}}]\noutputs: {a: {from: steps.a.output}}", "## a\nWORD-a")
	m.OK("workflow", "run", "flow.md").Want("run.outputs.a.0", "a+Correction")
}

func TestALostSessionIsRetoldAndAForkKeepsItsTranscript(t *testing.T) {
	t.Parallel()
	m := newMachine(t, standIn, recalls)
	m.write("steps: [{id: a}, {id: b, unit: {session: a}}, {id: ok, approval: {}}]", "## a\nWORD-a\n## b\nWORD-b\n## ok\nGood?")
	parent := m.Run("workflow", "run", "flow.md").Get("run.id")
	m.OK("workflow", "approve", parent, "ok")
	m.Run("workflow", "resume", parent)
	source := m.transcripts(m.attempts(parent)[0].Conversation)[0]
	fork := m.Run("workflow", "fork", parent, "--from", "b").Get("run.id")
	if m.OK("journal", "prune", "--older-than", "1ms", "--yes").Want("runs.#", "1"); !m.Exists(source) {
		t.Fatal("prune took a transcript that a fork branches")
	}
	if err := os.Remove(source); err != nil {
		t.Fatal(err)
	}
	again := m.Run("workflow", "fork", fork, "--from", "b").Get("run.id")
	if m.wantReplies(t, again, "a+b"); !m.attempts(again)[0].noticed("session-retold") {
		t.Errorf("the attempt is %+v", m.attempts(again)[0])
	}
}

func TestAForkOfAnImportedRunLeavesItsTranscriptsAlone(t *testing.T) {
	t.Parallel()
	m := newMachine(t, standIn, recalls)
	m.write("steps: [{id: a}, {id: b, unit: {session: a}}]", "## a\nWORD-a\n## b\nWORD-b")
	run := m.OK("workflow", "run", "flow.md").Get("run.id")
	source := m.transcripts(m.attempts(run)[0].Conversation)[0]
	m.OK("workflow", "export", run, "--output", "run.akm")
	m.Setenv("AKM_DATA_DIR", m.Path("~/other"))
	m.OK("workflow", "import", "run.akm")
	m.wantReplies(t, m.OK("workflow", "fork", run, "--refreeze=flow.md", "--from", "b").Get("run.id"), "a+b")
	if m.OK("journal", "prune", "--older-than", "1ms", "--yes").Want("runs.#", "2"); !m.Exists(source) {
		t.Error("prune took a transcript of another store")
	}
}

func TestAForkInARestoredStoreLeavesTheOriginalsTranscriptsAlone(t *testing.T) {
	t.Parallel()
	m := newMachine(t, standIn, recalls)
	m.write("steps: [{id: a}, {id: b, unit: {session: a}}]", "## a\nWORD-a\n## b\nWORD-b")
	run := m.OK("workflow", "run", "flow.md").Get("run.id")
	source := m.transcripts(m.attempts(run)[0].Conversation)[0]
	m.OK("journal", "backup", "all.gz")
	m.Setenv("AKM_DATA_DIR", m.Path("~/other"))
	m.OK("journal", "restore", "all.gz")
	fork := m.OK("workflow", "fork", run, "--from", "b").Get("run.id")
	branch := m.transcripts(m.attempts(fork)[0].Conversation)[0]
	if m.OK("journal", "prune", "--older-than", "1ms", "--yes").Want("runs.#", "2"); !m.Exists(source) || m.Exists(branch) {
		t.Errorf("the original's transcript is left: %v; the fork's own: %v", m.Exists(source), m.Exists(branch))
	}
}

func TestAttachOpensABranchInTheStepsDirectory(t *testing.T) {
	t.Parallel()
	e := newEditor(t, standIn, "")
	release := make(chan struct{})
	there := e.once(func(reply *mockmodel.Reply) { reply.Stall = release })
	driver := e.Start("workflow", "run", "flow.md")
	e.WaitFor("the fourth call", there)
	run := e.OK("workflow", "list").Get("runs.0.id")
	e.Run("workflow", "attach", run, "--step", "work").WantError(diag.RunStateInvalid)
	close(release)
	dir := driver.Wait().Get("run.workspace.path")
	want := fmt.Sprintf("--resume %s --fork-session --model m1 in %s\n", e.attempts(run)[0].Conversation.ID, dir)
	if got := e.Run("workflow", "attach", run, "--step", "work"); got.Stdout != want {
		t.Errorf("want %q, got %s", want, got)
	}
	e.Setenv("CLAUDE_CONFIG_DIR", e.Path("~/elsewhere"))
	if got := e.Run("workflow", "attach", run); !strings.HasSuffix(got.Stdout, e.Path("~/.claude")+"\n") {
		t.Errorf("the harness is not pointed at the conversation: %s", got)
	}
	e.OK("workflow", "show", run).Want("attempts.0.dir", dir)
}

func TestAFallbackServesOnlyWhenAnEngineWillNot(t *testing.T) {
	t.Parallel()
	p := standIn
	p.platform, p.model = "chat", "chat-model"
	m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
		if r.Model == "chat2-model" {
			return mockmodel.Reply{Text: "spare"}
		}
		return mockmodel.Reply{Status: map[string]int{"limit": http.StatusTooManyRequests, "broke": http.StatusPaymentRequired, "bad": http.StatusBadRequest}[recalls(r).Text]}
	})
	m.write("steps: [{id: a, unit: {fallback: chat2}}, {id: b, unit: {fallback: chat2}}, {id: c, unit: {fallback: chat2}}]", "## a\nWORD-limit\n## b\nWORD-broke\n## c\nWORD-bad")
	run := m.Run("workflow", "run", "flow.md").WantExit(1).Get("run.id")
	m.wantReplies(t, run, ", spare, , spare, ")
	if text := m.OK("workflow", "show", run, "--step", "a", "--format", "text").Stdout; !strings.Contains(text, "for chat (chat-model), which failed attempt 1 with llm_rate_limit") {
		t.Errorf("show says:\n%s", text)
	}
}

func TestWhatCannotBeKeptIsRefusedAtTheFreeze(t *testing.T) {
	t.Parallel()
	m := newMachine(t, standIn, recalls)
	for steps, want := range map[string]string{
		"{id: a, unit: {session: b}}, {id: b}":                                               "does not come before",
		"{id: a, unit: {session: a}}, {id: b}":                                               "no previous round",
		"{id: a, unit: {engine: chat}}, {id: b, unit: {session: a}}":                         `runs on engine "chat"`,
		"{id: a, unit: {exec: {command: [ls]}}}, {id: b, unit: {session: a}}":                "has no conversation",
		"{id: a, map: {over: \"fromJSON('[1]')\"}}, {id: b, unit: {session: a}}":             "no one conversation",
		"{id: a, unit: {engine: aider}}, {id: b, unit: {engine: aider, session: a}}":         "keeps no conversation",
		"{id: a, unit: {engine: pi}}, {id: b, unit: {engine: pi, session: a, tools: ['*']}}": "keep the tool limits",
		"{id: a, unit: {fallback: [openhands]}}, {id: b}":                                    "cannot enforce its tool limits",
		"{id: a, unit: {fallback: [chat]}}, {id: b}":                                         "has no tools",
		"{id: a, unit: {fallback: [nobody]}}, {id: b}":                                       "is not configured",
	} {
		m.write("steps: ["+steps+"]", "## a\nGo.\n## b\nGo.")
		if got := m.Run("workflow", "plan", "flow.md", "--format", "text"); got.Exit == 0 || !strings.Contains(got.Stderr, want) || !strings.Contains(got.Stderr, "flow.md:3") {
			t.Errorf("%s: want %q with its line, got %s", steps, want, got)
		}
	}
}

// The parent's conversation goes on after the fork has been made.
func TestAForkBranchesAConversationAsItWas(t *testing.T) {
	forEachTalker(t, func(t *testing.T, p program) {
		m := newMachine(t, p, recalls)
		m.write("steps: [{id: a, gate: {approval: true, max_loops: 2}}, {id: b, unit: {session: a}}]", "## a\nWORD-a\n## b\nWORD-b")
		parent := m.Run("workflow", "run", "flow.md").Get("run.id")
		revised, approved := m.Run("workflow", "fork", parent).Get("run.id"), m.Run("workflow", "fork", parent).Get("run.id")
		m.Run("workflow", "reject", revised, "a", "--comment", "WORD-fork")
		if m.wantReplies(t, revised, "a+a+Gate feedback+fork"); m.attempts(revised)[0].noticed("session-retold") {
			t.Errorf("the revision is %+v", m.attempts(revised)[0])
		}
		m.Run("workflow", "reject", parent, "a", "--comment", "WORD-parent")
		m.wantReplies(t, parent, "a, a+Gate feedback+parent")
		m.OK("workflow", "approve", approved, "a")
		m.wantReplies(t, approved, "a+b")
	})
}
