package harnesstest

import (
	"cmp"
	_ "embed"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"akm/ir"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

//go:embed testdata/claude.pl
var claudeStandIn string

var standIn = program{
	platform: "claude", folder: "stand-in", model: "m1", shell: "Bash", shellArguments: `{"command":%q}`,
	connect: func(s *e2e.Sandbox, url string) {
		s.Program("claude", claudeStandIn)
		s.Setenv("MODEL_URL", url+"/v1/chat/completions")
	},
}

// talkers are the programs that keep conversations. The build tag "harnesses" adds the real ones.
var talkers = []program{standIn}

func forEachTalker(t *testing.T, test func(*testing.T, program)) {
	t.Parallel()
	for _, p := range talkers {
		t.Run(p.name(), func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// editor is a machine whose model has an agent append 1 to 6 to a file, in six tool calls, in a workspace.
type editor struct {
	machine
	t *testing.T
	// served counts the model's replies.
	served atomic.Int64
	// disturb, if it returns true, has changed the reply to a request that follows so many edits.
	disturb func(r mockmodel.Request, edits int, reply *mockmodel.Reply) bool
}

const instructions = "Make the six edits."

var savedEdit = regexp.MustCompile(`saved(\d)`)

func newEditor(t *testing.T, p program, unit string) *editor {
	e := &editor{t: t}
	e.machine = newMachine(t, p, func(r mockmodel.Request) (reply mockmodel.Reply) {
		edits := len(savedEdit.FindAllString(strings.Join(r.ToolResults, " "), -1))
		caller := p
		if r.Model == "spare-model" {
			caller = standIn
		}
		if reply.Text = "done"; edits < 6 {
			reply = caller.runs(fmt.Sprintf("echo %d >> edits.txt; printf 'saved%%s\\n' %[1]d", edits+1))
		}
		if e.disturb == nil || !e.disturb(r, edits, &reply) || reply.Status == 0 && reply.Stall == nil {
			e.served.Add(1)
		}
		return reply
	})
	e.write("workspace: worktree\nsteps: [{id: work, unit: {"+unit+"}}]", "## work\n"+instructions)
	e.git("init -q; echo flow.md > .gitignore; git add .; git -c user.name=t -c user.email=t@example.com commit -qm start")
	return e
}

func (p program) runs(command string) mockmodel.Reply {
	return mockmodel.Reply{Call: &mockmodel.ToolCall{Name: p.shell, Arguments: fmt.Sprintf(p.shellArguments, command)}}
}

// write stores flow.md, whose agents have the machine's harness and a list of tools. The engine "spare" is the stand-in.
func (m machine) write(head, body string) {
	spare := m.Program("spare", "#!/bin/sh\nMODEL_URL="+m.mock.Endpoint()+` exec perl "$0.pl" "$@"`)
	m.Program("spare.pl", claudeStandIn)
	m.Write(e2e.ConfigFile, fmt.Sprintf(`{"execution": {"allowedTools": ["*"]}, "engines": {
		"spare": {"kind": "agent", "platform": "claude", "bin": %q, "model": "spare-model"},
		"chat": {"kind": "llm", "endpoint": %q, "model": "chat-model"}, "chat2": {"kind": "llm", "endpoint": %[2]q, "model": "chat2-model"}}}`, spare, m.mock.Endpoint()))
	m.Write("flow.md", fmt.Sprintf("---\ndefaults: {engine: %s, model: %q, tools: [Bash, Write]}\n%s\n---\n%s\n", m.platform, m.model, head, body))
}

func (e *editor) git(script string) string {
	cmd := exec.CommandContext(e.t.Context(), "sh", "-ec", "git "+script)
	cmd.Dir, cmd.Env = e.Dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + e.Home, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		e.t.Fatalf("git %s: %v: %s", script, err, out)
	}
	return string(out)
}

// once has the first request after three edits disturbed, and returns a test of whether that has come.
func (e *editor) once(change func(*mockmodel.Reply)) func() bool {
	var come atomic.Bool
	e.disturb = func(_ mockmodel.Request, edits int, reply *mockmodel.Reply) bool {
		if edits != 3 || come.Swap(true) {
			return false
		}
		change(reply)
		return true
	}
	return come.Load
}

// killInFourth starts a run, and kills all of akm and the agent in the fourth call of the model or of a tool.
func (e *editor) killInFourth(call string) (run string) {
	there := e.once(func(reply *mockmodel.Reply) { reply.Stall = make(chan struct{}) })
	if call == "tool" {
		e.once(func(reply *mockmodel.Reply) { *reply = e.runs("sleep 600; echo woke") })
		there = func() bool {
			return slices.ContainsFunc(e.Processes(), func(p e2e.Process) bool { return slices.Equal(p.Args, []string{"sleep", "600"}) })
		}
	}
	driver := e.Start("workflow", "run", "flow.md")
	e.WaitFor("the fourth "+call+" call", there)
	run = e.OK("workflow", "list").Get("runs.0.id")
	// Two of the harnesses write a turn a moment after it.
	e.WaitFor("three turns to be saved", func() bool {
		a := e.attempts(run)[0]
		return a.Conversation != nil && a.Conversation.Replies >= 3 || e.platform == "opencode-sdk" && tokensOf(a.Usage) >= 360
	})
	e.WaitFor("the third edit to be saved", func() bool {
		c := e.attempts(run)[0].Conversation
		return !slices.ContainsFunc(e.transcripts(c), func(path string) bool { return c.Bytes > 0 && !strings.Contains(e.Read(path)[:c.Bytes], "saved3") })
	})
	var pids []int
	for _, p := range e.Processes() {
		_ = syscall.Kill(p.PID, syscall.SIGSTOP) // So that none sees another die. One may have ended.
		pids = append(pids, p.PID)
	}
	e.Kill(pids...)
	driver.Wait()
	return run
}

func tokensOf(u ir.Usage) int64 { return *cmp.Or(u.Tokens(), new(int64)) }

// attempt is what `workflow show` prints of one.
type attempt struct {
	StepID, Engine, Prompt string
	Conversation           *ir.Conversation
	Continues, Branches    int
	Fallback               *struct{ InsteadOf, Reason string }
	Notices                []ir.Notice
	Usage                  ir.Usage
}

func (m machine) attempts(run string) []attempt {
	var shown struct{ Attempts []attempt }
	m.OK("workflow", "show", run).Decode(&shown)
	return shown.Attempts
}

func (a attempt) noticed(code string) bool {
	return slices.ContainsFunc(a.Notices, func(n ir.Notice) bool { return n.Code == code })
}

// wantDone checks the files, the tool limits and the usage of a completed run, and returns its last attempt.
func (e *editor) wantDone(result e2e.Result, mostReplies int64) attempt {
	e.t.Helper()
	run := result.WantExit(0).Want("run.status", "completed").Get("run.id")
	if got := e.git("show " + result.Get("run.workspace.branch") + ":edits.txt"); got != "1\n2\n3\n4\n5\n6\n" {
		e.t.Errorf("the edits are %q", got)
	}
	e.OK("workflow", "changes", run, "--step", "work").Want("files.0.added", "6")
	served := e.served.Load()
	if served > mostReplies {
		e.t.Errorf("the model replied %d times, want at most %d", served, mostReplies)
	}
	if counted, _ := strconv.ParseInt(result.Get("run.usage.inputTokens"), 10, 64); counted > served*100 || counted < (served-1)*100 {
		e.t.Errorf("the run has %d input tokens, and the model served %d", counted, served*100)
	}
	for _, call := range e.mock.Requests() {
		if first := e.mock.Requests()[0]; call.Model == first.Model && !slices.Equal(call.Tools, first.Tools) {
			e.t.Errorf("call %d offers %q, and the first %q", call.Index, call.Tools, first.Tools)
		}
		if strings.Count(call.User, instructions) != 1 {
			e.t.Errorf("call %d does not have the instructions once: %s", call.Index, call.User)
		}
	}
	e.OK("workflow", "replay", run)
	attempts := e.attempts(run)
	return attempts[len(attempts)-1]
}

func TestAKilledAgentGoesOnInItsConversation(t *testing.T) {
	for call, replies := range map[string]int64{"model": 7, "tool": 8} {
		t.Run(call, func(t *testing.T) {
			forEachTalker(t, func(t *testing.T, p program) {
				e := newEditor(t, p, "")
				last := e.wantDone(e.Run("workflow", "resume", e.killInFourth(call)), replies)
				if last.Continues != 1 || !strings.HasPrefix(last.Prompt, "You were interrupted by a crash") {
					t.Errorf("the last attempt is %+v", last)
				}
			})
		})
	}
}

// transcripts returns the files in which the machine's harness has a conversation.
func (m machine) transcripts(c *ir.Conversation) (paths []string) {
	_ = filepath.WalkDir(c.Store, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && (strings.HasSuffix(path, ".jsonl") && strings.Contains(path, c.ID[:8]) || strings.HasPrefix(entry.Name(), "opencode.db")) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestAnAgentWhoseTranscriptIsDamagedStartsOver(t *testing.T) {
	for damage, do := range map[string]func(path string, text []byte) error{
		"deleted": func(path string, _ []byte) error { return os.Remove(path) },
		// A power cut leaves a file with zeros at its end, and a database without its log.
		"cut": func(path string, text []byte) error {
			if strings.HasSuffix(path, "-wal") {
				return os.Truncate(path, 0)
			} else if !strings.HasSuffix(path, ".jsonl") {
				return nil
			}
			clear(text[strings.Index(string(text), "echo 3"):])
			return os.WriteFile(path, text, 0o600)
		},
	} {
		t.Run(damage, func(t *testing.T) {
			forEachTalker(t, func(t *testing.T, p program) {
				e := newEditor(t, p, "")
				run := e.killInFourth("model")
				for _, path := range e.transcripts(e.attempts(run)[0].Conversation) {
					if err := do(path, []byte(e.Read(path))); err != nil {
						t.Fatal(err)
					}
				}
				if last := e.wantDone(e.Run("workflow", "resume", run), 10); last.Continues != 0 || !last.noticed("started-over") {
					t.Errorf("the last attempt is %+v", last)
				}
			})
		})
	}
}

func TestATornLastLineCostsNothing(t *testing.T) {
	t.Parallel()
	e := newEditor(t, standIn, "")
	run := e.killInFourth("model")
	path := e.transcripts(e.attempts(run)[0].Conversation)[0]
	e.Write(path, e.Read(path)+`{"type":"assis`+"\x00\x00\x00")
	if e.wantDone(e.Run("workflow", "resume", run), 7); strings.Contains(e.Read(path), "\x00") {
		t.Error("the torn line is still in the transcript")
	}
}

func TestAHarnessThatStartsAfreshIsGivenTheWholePrompt(t *testing.T) {
	t.Parallel()
	e := newEditor(t, standIn, "")
	run := e.killInFourth("model")
	e.Program("claude", strings.Replace(claudeStandIn, `event type => 'system', subtype => 'init';`, `event type => 'system', subtype => 'init'; sleep 600 if $resumed;`, 1))
	e.Setenv("FORGETS", "1")
	if last := e.wantDone(e.Run("workflow", "resume", run), 10); !last.noticed("started-over") {
		t.Errorf("the last attempt is %+v", last)
	}
}

func TestOnInterruptChoosesWhatFollows(t *testing.T) {
	t.Run("restart", func(t *testing.T) {
		t.Parallel()
		e := newEditor(t, standIn, "on_interrupt: restart")
		if last := e.wantDone(e.Run("workflow", "resume", e.killInFourth("model")), 10); last.Continues != 0 || last.noticed("started-over") {
			t.Errorf("the last attempt is %+v", last)
		}
	})
	t.Run("block", func(t *testing.T) {
		t.Parallel()
		e := newEditor(t, standIn, "on_interrupt: block")
		run := e.killInFourth("model")
		e.Run("workflow", "resume", run).Want("run.status", "blocked")
		e.wantDone(e.Run("workflow", "resume", run), 7)
	})
}

// limit has every call of the first model after three edits answered 429, while limited holds.
func (e *editor) limit(limited func(r mockmodel.Request) bool) {
	e.disturb = func(r mockmodel.Request, edits int, reply *mockmodel.Reply) bool {
		if (edits >= 3 || r.Model == "spare-model") && limited(r) {
			*reply = mockmodel.Reply{Status: http.StatusTooManyRequests, Text: "Rate limit reached. Try again in 1s.", RetryAfter: "1"}
		}
		return reply.Status != 0
	}
}

// runPatiently has no time limit, since OpenCode 2 retries for a minute and a half before it gives up.
func (e *editor) runPatiently() e2e.Result {
	out, _ := e.Command("workflow", "run", "flow.md").Output() // The result says how the run ended.
	return e.Result(string(out))
}

func TestARateLimitInMidConversationIsWaitedOut(t *testing.T) {
	forEachTalker(t, func(t *testing.T, p program) {
		e := newEditor(t, p, "")
		// A harness may retry by itself, so the limit lasts until akm has taken over.
		e.limit(func(r mockmodel.Request) bool {
			return !strings.Contains(r.User, "You were interrupted")
		})
		last := e.wantDone(e.runPatiently(), 7)
		if last.Continues != 1 {
			t.Errorf("the last attempt is %+v", last)
		}
	})
}

func TestARateLimitInMidConversationFallsBack(t *testing.T) {
	forEachTalker(t, func(t *testing.T, p program) {
		e := newEditor(t, p, "fallback: [spare]")
		e.limit(func(r mockmodel.Request) bool { return r.Model != "spare-model" })
		// Another harness starts over, on files that have been rewound.
		replies := map[bool]int64{true: 7, false: 10}[p.binary == ""]
		if p.binary == "claude" {
			// The stand-in cannot read what the real one wrote.
			e.Write("flow.md", strings.Replace(e.Read("flow.md"), "[spare]", "[{engine: claude, model: spare-model}]", 1))
			replies = 7
		}
		last := e.wantDone(e.runPatiently(), replies)
		if f := last.Fallback; f == nil || f.Reason != "llm_rate_limit" || !strings.HasPrefix(f.InsteadOf, p.platform) {
			t.Errorf("the last attempt is %+v", last)
		}
	})
}

func TestWhenAllAreLimitedTheFirstGoesOnWithItsFilesPutBack(t *testing.T) {
	t.Parallel()
	e := newEditor(t, standIn, "fallback: [pi]")
	e.Program("pi", "#!/bin/sh\necho 'Error: 429 rate limit reached, try again in 60s' >&2; exit 1")
	e.limit(func(r mockmodel.Request) bool { return !strings.Contains(r.User, "You were interrupted") })
	result := e.Run("workflow", "run", "flow.md")
	if last := e.wantDone(result, 7); last.Continues != 1 || last.Fallback != nil || e.attempts(result.Get("run.id"))[1].Engine != "pi" {
		t.Errorf("the last attempt is %+v", last)
	}
}
