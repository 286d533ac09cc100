package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"akm/internal/diag"
)

func (s *server) addTools() {
	reads := func(name, title, description string) *sdk.Tool {
		return &sdk.Tool{Name: name, Title: title, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}}
	}
	add(s, reads("list", "List what can be run",
		"List the workflows and tasks of the registered bundles and of the current directory, with their params. Any other file can be started by its path."), s.list)
	add(s, reads("plan", "Check a workflow or task",
		"Check a workflow or task, and show its steps, engines and models. It runs and stores nothing. Every fault in the file is given with its line and remedy."), s.plan)
	add(s, &sdk.Tool{Name: "start", Title: "Start a run", Description: "Start a workflow or task, and return its runId at once. " +
		"Its steps run commands with the user's rights, and may cost money. The run outlives this session. " +
		"A workflow that has an active run in this project is not started twice: that run goes on, or the error names it."}, s.start)
	add(s, reads("runs", "List runs", "List this project's runs, the most recently changed first. Use it to find a run of an earlier session."), s.runs)
	add(s, reads("status", "Follow a run", "Show where a run stands, with each step's state and output. "+
		"run.status is active, completed, failed or blocked. While it is active, run.activity is running, "+
		"waiting (for a person, a time or a worker) or interrupted (it needs resume)."), s.status)
	add(s, reads("logs", "Read a run's output", "Give the last lines that a run's steps wrote to stdout and stderr, with secrets scrubbed."), s.logs)
	add(s, reads("show", "Explain a run", "Show exactly what ran and why: each attempt's prompt or argv, model, output and cost, and where each setting came from."), s.show)
	add(s, &sdk.Tool{Name: "resume", Title: "Resume a run", Description: "Go on with an interrupted, failed or blocked run, and return at once. " +
		"Finished steps are kept. It uses the plan as it was frozen, so edits to the workflow's file need a new start."}, s.resume)
	add(s, &sdk.Tool{Name: "cancel", Title: "Cancel a run", Description: "Stop a run's live steps, and return once they are gone. The run is then failed, and can be resumed.",
		Annotations: &sdk.ToolAnnotations{IdempotentHint: true, OpenWorldHint: new(false)}}, s.cancel)
}

// Catalogue is what can be started.
type Catalogue struct {
	Entries  []Entry  `json:"entries"`
	Warnings []string `json:"warnings,omitempty"`
}

// Entry is a workflow or a task. Kind and Ref are as "start" takes them.
type Entry struct {
	Kind        string `json:"kind"`
	Ref         string `json:"ref"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Params has each one's JSON Schema.
	Params map[string]json.RawMessage `json:"params,omitempty"`
	// Error says why the file does not load.
	Error string `json:"error,omitempty"`
}

type listInput struct {
	Query string `json:"query,omitempty" jsonschema:"keep those whose ref, title or description holds each of these words"`
}

func (s *server) list(_ context.Context, _ *sdk.CallToolRequest, in listInput) ([]byte, error) {
	catalogue, err := s.Catalogue()
	if err != nil {
		return nil, err
	}
	words := strings.Fields(strings.ToLower(in.Query))
	catalogue.Entries = slices.DeleteFunc(catalogue.Entries, func(e Entry) bool {
		text := strings.ToLower(e.Ref + " " + e.Title + " " + e.Description)
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	})
	return json.Marshal(catalogue)
}

type planInput struct {
	Ref    string                     `json:"ref" jsonschema:"a ref from list, or a file's path"`
	Kind   string                     `json:"kind,omitempty" jsonschema:"what the ref names"`
	Params map[string]json.RawMessage `json:"params,omitempty" jsonschema:"the workflow's params or the task's inputs, by name; null is as if omitted"`
	Engine string                     `json:"engine,omitempty" jsonschema:"the engine for a workflow that names none, such as claude or codex"`
	Model  string                     `json:"model,omitempty" jsonschema:"the model or alias for a workflow that names none"`
	Cwd    string                     `json:"cwd,omitempty" jsonschema:"the directory for a workflow's steps, if not the server's"`
}

func (in planInput) command(name string) (command, error) {
	c := with(with(with(akm(name, in.Ref), "engine", in.Engine), "model", in.Model), "cwd", in.Cwd)
	if in.Kind == "task" && in.Engine+in.Model+in.Cwd != "" {
		return c, workflowOnly("engine, model and cwd")
	}
	for _, name := range slices.Sorted(maps.Keys(in.Params)) {
		if name == "" || strings.Contains(name, "=") {
			return c, diag.Errorf(diag.InputBindingInvalid, "%q is not the name of a param", name)
		}
		if text := string(in.Params[name]); text != "null" {
			_ = json.Unmarshal(in.Params[name], &text) // Any value but a string leaves its JSON there, with every digit.
			c = with(c, "param", name+"="+text)
		}
	}
	return c, nil
}

func workflowOnly(arguments string) error {
	return diag.Errorf(diag.InvalidFlagValue, "%s are for a workflow", arguments).WithHint("Leave them out. A task's file has its own settings.")
}

func (s *server) plan(ctx context.Context, _ *sdk.CallToolRequest, in planInput) ([]byte, error) {
	name := "workflow plan"
	if in.Kind == "task" {
		name = "task run --dry-run"
	} else if len(in.Params) > 0 {
		return nil, diag.Errorf(diag.InvalidFlagValue, "a workflow's plan does not depend on its params").WithHint("Leave them out here. start checks them before it runs anything.")
	}
	c, err := in.command(name)
	if err != nil {
		return nil, err
	}
	return s.run(ctx, c)
}

type startInput struct {
	planInput
	New     bool   `json:"new,omitempty" jsonschema:"start a run even if the workflow has an active one"`
	Timeout string `json:"timeout,omitempty" jsonschema:"stop a workflow after this long, such as 90s or 2h; it can be resumed"`
}

func (s *server) start(ctx context.Context, _ *sdk.CallToolRequest, in startInput) ([]byte, error) {
	c, err := in.command(in.Kind + " run")
	if err != nil {
		return nil, err
	} else if in.Kind == "task" && (in.New || in.Timeout != "") {
		return nil, workflowOnly("new and timeout")
	}
	return s.drive(ctx, with(with(c, "new", in.New), "timeout", in.Timeout))
}

type runInput struct {
	Run string `json:"run" jsonschema:"the run's id"`
}

type resumeInput struct {
	runInput
	Timeout string `json:"timeout,omitempty" jsonschema:"stop after this long, such as 90s or 2h"`
}

func (s *server) resume(ctx context.Context, _ *sdk.CallToolRequest, in resumeInput) ([]byte, error) {
	return s.drive(ctx, with(akm("workflow resume", in.Run), "timeout", in.Timeout))
}

func (s *server) drive(ctx context.Context, c command) ([]byte, error) {
	driver, err := s.launch(ctx, c)
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		OK       bool     `json:"ok"`
		RunID    string   `json:"runId"`
		Warnings []string `json:"warnings,omitempty"`
	}{true, driver.Run.ID, driver.Warnings})
}

func (s *server) cancel(ctx context.Context, _ *sdk.CallToolRequest, in runInput) ([]byte, error) {
	// A stop that has begun is seen through.
	return s.run(context.WithoutCancel(ctx), akm("workflow cancel", in.Run))
}

type runsInput struct {
	Status string `json:"status,omitempty" jsonschema:"only runs in this state: active, running, waiting, interrupted, completed, blocked or failed"`
	Limit  int    `json:"limit,omitempty" jsonschema:"how many at most"`
}

func (s *server) runs(ctx context.Context, _ *sdk.CallToolRequest, in runsInput) ([]byte, error) {
	return s.run(ctx, with(with(akm("workflow list --kind=all"), "status", in.Status), "limit", in.Limit))
}

type statusInput struct {
	runInput
	WaitSeconds int `json:"waitSeconds,omitempty" jsonschema:"first wait up to this long for the run to stop; 50 suits a client that gives a call a minute"`
}

func (s *server) status(ctx context.Context, request *sdk.CallToolRequest, in statusInput) ([]byte, error) {
	if in.WaitSeconds > 0 {
		waiting, cancel := context.WithTimeout(ctx, time.Duration(in.WaitSeconds)*time.Second)
		defer cancel()
		if err := s.await(waiting, request, in.Run); err != nil && waiting.Err() == nil {
			return nil, err
		}
	}
	return s.run(ctx, akm("workflow status", in.Run))
}

// await returns when the run stops or ctx ends. A client that asks for progress gets the plain lines of "watch".
func (s *server) await(ctx context.Context, request *sdk.CallToolRequest, run string) error {
	cmd := s.process(ctx, akm("workflow watch --format=text", run))
	news, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	token := request.Params.GetProgressToken()
	for n, lines := 1.0, bufio.NewScanner(news); lines.Scan(); n++ {
		if token != nil {
			// A client that has gone ends ctx too.
			_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: n, Message: lines.Text()})
		}
	}
	_ = cmd.Wait() // Whatever is wrong with the run, "status" says.
	return nil
}

type stepInput struct {
	runInput
	Step string `json:"step,omitempty" jsonschema:"only this step, by its id"`
}

func (s *server) show(ctx context.Context, _ *sdk.CallToolRequest, in stepInput) ([]byte, error) {
	return s.run(ctx, with(akm("workflow show", in.Run), "step", in.Step))
}

type logsInput struct {
	stepInput
	Lines int `json:"lines,omitempty" jsonschema:"how many lines at most, from the end"`
}

func (s *server) logs(ctx context.Context, _ *sdk.CallToolRequest, in logsInput) ([]byte, error) {
	// The text form is streamed, so a log of any length costs the same memory.
	last, c := &tail{most: in.Lines}, with(akm("workflow logs", in.Run), "step", in.Step)
	if err := s.runTo(ctx, last, with(c, "format", "text")); err != nil {
		return nil, err
	}
	lines := last.within(maxResult - 1000)
	return json.Marshal(struct {
		OK           bool     `json:"ok"`
		EarlierLines int      `json:"earlierLines"`
		Lines        []string `json:"lines"`
	}{true, last.count - len(lines), lines})
}
