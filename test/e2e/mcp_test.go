package e2e_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"akm/test/e2e"
)

// agent is the SDK's own client, and the `akm mcp` that it started.
type agent struct {
	*sdk.ClientSession
	bench  bench
	server *exec.Cmd
	// news is the last progress notification.
	news atomic.Pointer[string]
}

func (b bench) agent() *agent {
	a := &agent{bench: b, server: b.Command("mcp")}
	a.news.Store(new(""))
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { a.news.Store(&r.Params.Message) },
	})
	var err error
	if a.ClientSession, err = client.Connect(b.t.Context(), &sdk.CommandTransport{Command: a.server, TerminateDuration: e2e.Patience}, nil); err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { _ = a.Close() })
	return a
}

func (a *agent) try(tool, arguments string) (*sdk.CallToolResult, error) {
	call := &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}
	call.SetProgressToken(tool)
	return a.CallTool(a.bench.t.Context(), call)
}

// read gives a tool's result as a command's, with the exit status 1 for an error.
func (a *agent) read(result *sdk.CallToolResult, err error) e2e.Result {
	a.bench.t.Helper()
	if err != nil {
		a.bench.t.Fatal(err)
	}
	read := a.bench.Result(result.Content[0].(*sdk.TextContent).Text)
	if result.IsError {
		read.Exit = 1
	}
	return read
}

func (a *agent) ok(tool, arguments string) e2e.Result {
	a.bench.t.Helper()
	return a.read(a.try(tool, arguments)).WantExit(0)
}

func (a *agent) refused(tool, arguments, want string) {
	a.bench.t.Helper()
	if got := a.read(a.try(tool, arguments)).WantExit(1).Stdout; !strings.Contains(got, want) {
		a.bench.t.Errorf("%s %s: no %q in %s", tool, arguments, want, got)
	}
}

func about(run string, more ...string) string {
	return "{" + strings.Join(append(more, `"run":"`+run+`"`), ",") + "}"
}

const untilItStops = `"waitSeconds":60`

func TestARunOutlivesTheAgentThatStartedItAndAnotherFollowsItToTheEnd(t *testing.T) {
	b := newBench(t)
	b.workflow("type: workflow\ndescription: Three steps.\nparams: {note: {type: string}, new: {type: array}}", "a, "+working, "b, "+working, "c, "+working)
	b.Write("hold-b", "")

	first := b.agent()
	first.ok("list", `{}`).Want("entries.#", "6").Want("entries.1.ref", "builtin//backlog").Want("entries.0.ref", "./flow.md").
		Want("entries.0.description", "Three steps.").Want("entries.0.params.note.type", "string")
	first.ok("plan", `{"ref":"./flow.md"}`).Want("steps.#", "3")
	const start = `{"ref":"./flow.md","params":{"note":"--force $(x)\n","new":[1,"two"]}}`
	id := first.ok("start", start).Get("runId")
	first.ok("status", about(id)).Want("run.activity", "running").Want("run.params", `{"new":[1,"two"],"note":"--force $(x)\n"}`)
	first.refused("start", start, id)
	b.WaitForFile("holding-b")
	if err := syscall.Kill(-first.server.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = first.Close()

	second := b.agent()
	second.ok("runs", `{}`).Want("runs.#", "1").Want("runs.0.id", id)
	second.ok("status", about(id, `"waitSeconds":1`)).Want("run.activity", "running").Want("run.currentStepId", "b")
	second.news.Store(new(""))
	var result *sdk.CallToolResult
	followed := make(chan error)
	go func() {
		var err error
		result, err = second.try("status", about(id, untilItStops))
		followed <- err
	}()
	b.WaitFor("news of the run", func() bool { return strings.Contains(*second.news.Load(), "running at step") })
	b.release("b")
	err := <-followed
	second.read(result, err).Want("run.status", "completed").Want("workflow.steps.2.evidence.output", "output of c")
	second.ok("logs", about(id, `"lines":2`)).Want("lines", `["b #2 | output of b","c #3 | output of c"]`).Want("earlierLines", "1")
	second.ok("show", about(id, `"step":"b"`)).Want("attempts.#", "1").Want("attempts.0.argv", `["work"]`)
	second.ok("resume", about(id)).Want("runId", id)
	b.wantLedger("start a, end a, start b, end b, start c, end c")
	if err := second.Close(); err != nil {
		t.Errorf("the server did not end in good order: %v", err)
	}
}

func TestAnAgentCancelsAndResumesButCannotApprove(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working, "ask, approval: {}", "b, "+working)
	b.Write("hold-a", "")
	a := b.agent()
	id := a.ok("start", `{"ref":"flow.md"}`).Get("runId")
	b.WaitForFile("holding-a")
	a.ok("cancel", about(id)).Want("run.stoppedBy", "cancel")
	b.release("a")
	for range 2 {
		a.ok("resume", about(id))
		a.ok("status", about(id, untilItStops)).Want("run.activity", "waiting").Want("workflow.steps.1.question", "Do ask.")
	}
	b.wantLedger("start a, start a, end a")

	var names []string
	for tool, err := range a.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	if slices.Sort(names); strings.Join(names, " ") != "cancel list logs plan resume runs show start status" {
		t.Errorf("the tools are %v", names)
	}
}

func TestAServerEndsWithItsClientInTheMiddleOfAWait(t *testing.T) {
	b := newBench(t)
	driver, id := b.threeSteps()
	server := b.Command("mcp")
	stdin, err := server.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	running := b.StartCommand(server)
	if _, err := stdin.Write([]byte(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"status","_meta":{"progressToken":1},"arguments":` + about(id, `"waitSeconds":600`) + "}}\n")); err != nil {
		t.Fatal(err)
	}
	b.WaitFor("the wait to begin", func() bool { return strings.Contains(running.Stdout(), "notifications/progress") })
	_ = stdin.Close()
	running.Wait().WantExit(0)
	b.release("b")
	driver.Wait().WantExit(0)
}

func TestAnAgentStartsATaskAndItsLargeOutputIsCutToFit(t *testing.T) {
	b := newBench(t)
	b.Write("tasks/count.yml", "version: 4\ndescription: Counts.\nrun: seq 100000\n")
	b.Write("tasks/broken.yml", "version: 4\nrnu: x\n")
	a := b.agent()
	a.ok("list", `{"query":"COUNTS"}`).Want("entries.#", "1").Want("entries.0.kind", "task").Want("entries.0.ref", "./tasks/count.yml")
	if fault := a.ok("list", `{"query":"broken"}`).Get("entries.0.error"); !strings.Contains(fault, "rnu") {
		t.Errorf("the broken task's error: %s", fault)
	}
	const task = `{"kind":"task","ref":"./tasks/count.yml"}`
	a.ok("plan", task).Want("dryRun", "true")
	id := a.ok("start", task).Get("runId")
	status := a.ok("status", about(id, untilItStops)).Want("run.status", "completed")
	if len(status.Stdout) > 48<<10 || !strings.Contains(status.Get("shortened"), "workflow.steps.0.evidence.output") {
		t.Errorf("%d bytes, shortened: %s", len(status.Stdout), status.Get("shortened"))
	}
	a.ok("logs", about(id)).Want("lines.#", "100").Want("earlierLines", "99900")
}

func TestAnAgentsMistakesAreExplainedAndStartNothing(t *testing.T) {
	b := newBench(t)
	b.workflow("params: {count: {type: integer}}", "a, "+working)
	b.Write("bad.md", markdown("", "a, nedes: []"))
	a := b.agent()
	for _, c := range [][3]string{
		{"start", `{"ref":"bad.md"}`, `bad.md:4`},
		{"start", `{"ref":"--help"}`, `"code":"`},
		{"start", `{"ref":"flow.md","params":{"count":"many"}}`, "INPUT_BINDING_INVALID"},
		{"start", `{"ref":"flow.md","params":{"cuont":1}}`, "Did you mean --count?"},
		{"start", `{"ref":"flow.md","params":{"count=1":1}}`, "not the name of a param"},
		{"start", `{"ref":"flow.md","params":{"count":"` + strings.Repeat("1", 4<<20) + `"}}`, "too large"},
		{"start", `{"ref":"flow.md","kind":"config"}`, "kind"},
		{"start", `{"ref":"flow.md","force":true}`, "force"},
		{"status", about("01JFY3Q8", untilItStops), "_NOT_FOUND"},
		{"resume", about("01JFY3Q8"), "_NOT_FOUND"},
		{"logs", about("01JFY3Q8"), "_NOT_FOUND"},
	} {
		a.refused(c[0], c[1], c[2])
	}
	a.ok("runs", `{}`).Want("runs.#", "0")
}
