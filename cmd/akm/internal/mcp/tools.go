package mcp

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/internal/terminal"
	"akm/ir"
)

func (s *server) addTools() {
	reads := func(name, title, description string) *sdk.Tool {
		return &sdk.Tool{Name: name, Title: title, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}}
	}
	add(s, reads("list", "List what can be run",
		"List the workflows and tasks of the registered bundles and of the current directory, with their params. Any other file can be started by its path."), toolCall.list)
	add(s, reads("plan", "Check a workflow or task",
		"Check a workflow or task, and show its steps, engines and models. It runs and stores nothing. Every fault in the file is given with its line and remedy."), toolCall.plan)
	add(s, &sdk.Tool{Name: "start", Title: "Start a run", Description: "Start a workflow or task, and return its runId at once. " +
		"Its steps run commands with the user's rights, and may cost money. The run outlives this session. " +
		"A workflow that has an active run in this project is not started twice: that run goes on, or the error names it."}, toolCall.start)
	add(s, reads("runs", "List runs", "List this project's runs, the most recently changed first. Use it to find a run of an earlier session."), toolCall.runs)
	add(s, reads("status", "Follow a run", "Show where a run stands, with each step's state and output. "+
		"run.status is active, completed, failed or blocked. While it is active, run.activity is running, "+
		"waiting (for a person, a signal, a time or a worker) or interrupted (it needs resume)."), toolCall.status)
	add(s, reads("logs", "Read a run's output", "Give the last lines that a run's steps wrote to stdout and stderr, with secrets scrubbed."), toolCall.logs)
	add(s, reads("show", "Explain a run", "Show exactly what ran and why: each attempt's prompt or argv, model, output and cost, and where each setting came from."), toolCall.show)
	add(s, &sdk.Tool{Name: "resume", Title: "Resume a run", Description: "Go on with an interrupted, failed or blocked run, and return at once. " +
		"Finished steps are kept. It uses the plan as it was frozen, so edits to the workflow's file need a new start."}, toolCall.resume)
	add(s, &sdk.Tool{Name: "cancel", Title: "Cancel a run", Description: "Stop a run's live steps, and return once they are gone. The run is then failed, and can be resumed.",
		Annotations: &sdk.ToolAnnotations{IdempotentHint: true, OpenWorldHint: new(false)}}, toolCall.cancel)
}

type listInput struct {
	Query string `json:"query,omitempty" jsonschema:"keep those whose ref, title or description holds each of these words"`
}

func (c toolCall) list(_ context.Context, in listInput) (app.Startables, error) {
	return c.app.Startables(in.Query)
}

type planInput struct {
	Ref    string                     `json:"ref" jsonschema:"a ref from list, or a file's path"`
	Kind   string                     `json:"kind,omitempty" jsonschema:"what the ref names"`
	Params map[string]json.RawMessage `json:"params,omitempty" jsonschema:"the workflow's params or the task's inputs, by name; null is as if omitted"`
	Engine string                     `json:"engine,omitempty" jsonschema:"the engine for a workflow that names none, such as claude or codex"`
	Model  string                     `json:"model,omitempty" jsonschema:"the model or alias for a workflow that names none"`
	Cwd    string                     `json:"cwd,omitempty" jsonschema:"the directory for a workflow's steps, if not the server's"`
}

// params checks the arguments, and returns the params as the command line has them.
func (in planInput) params() (flags []app.Flag, err error) {
	if in.Kind == "task" && in.Engine+in.Model+in.Cwd != "" {
		return nil, workflowOnly("engine, model and cwd")
	}
	for _, name := range slices.Sorted(maps.Keys(in.Params)) {
		if name == "" || strings.Contains(name, "=") {
			return nil, diag.Errorf(diag.InputBindingInvalid, "%q is not the name of a param", name)
		}
		if value := in.Params[name]; string(value) != "null" {
			flags = append(flags, app.Flag{Name: name, Value: wording.Text(value)})
		}
	}
	return flags, nil
}

func workflowOnly(arguments string) error {
	return diag.Errorf(diag.InvalidFlagValue, "%s are for a workflow", arguments).WithHint("Leave them out. A task's file has its own settings.")
}

// plan returns an app.PlanView, or an app.DryRun for a task that uses no workflow.
func (c toolCall) plan(_ context.Context, in planInput) (any, error) {
	params, err := in.params()
	if err != nil {
		return nil, err
	}
	cfg, err := c.app.Config()
	if err != nil {
		return nil, err
	}
	detail := app.PlanDetail{Provenance: cfg.Output.Detail == "full"}
	if in.Kind == "task" {
		plan, call, err := c.app.PreviewTask(app.TaskRequest{Name: in.Ref, Inputs: params}, detail)
		if plan == nil {
			return call, err
		}
		return plan, err
	} else if len(in.Params) > 0 {
		return nil, diag.Errorf(diag.InvalidFlagValue, "a workflow's plan does not depend on its params").WithHint("Leave them out here. start checks them before it runs anything.")
	}
	return c.app.Preview(ir.Flags{Target: in.Ref, Engine: in.Engine, Model: in.Model, Cwd: in.Cwd}, detail)
}

type startInput struct {
	planInput
	New     bool   `json:"new,omitempty" jsonschema:"start a run even if the workflow has an active one"`
	Timeout string `json:"timeout,omitempty" jsonschema:"stop a workflow after this long, such as 90s or 2h; it can be resumed"`
}

func (toolCall) start(ctx context.Context, in startInput) (started, error) {
	params, err := in.params()
	if err != nil {
		return started{}, err
	} else if in.Kind == "task" && (in.New || in.Timeout != "") {
		return started{}, workflowOnly("new and timeout")
	}
	flags := []string{"engine=" + in.Engine, "model=" + in.Model, "cwd=" + in.Cwd, "timeout=" + in.Timeout}
	if in.New {
		flags = append(flags, "new=true")
	}
	for _, param := range params {
		flags = append(flags, "param="+param.Name+"="+param.Value)
	}
	return detach(ctx, in.Kind, "run", in.Ref, flags...)
}

type runInput struct {
	Run string `json:"run" jsonschema:"the run's id"`
}

type resumeInput struct {
	runInput
	Timeout string `json:"timeout,omitempty" jsonschema:"stop after this long, such as 90s or 2h"`
}

func (toolCall) resume(ctx context.Context, in resumeInput) (started, error) {
	return detach(ctx, "workflow", "resume", in.Run, "timeout="+in.Timeout)
}

// cancel goes on if the client leaves, since half a cancel would leave steps running.
func (c toolCall) cancel(ctx context.Context, in runInput) (app.Status, error) {
	return folded(c.app.Cancel(context.WithoutCancel(ctx), in.Run, false, app.AllOutputs))
}

type runsInput struct {
	Status string `json:"status,omitempty" jsonschema:"only runs in this state: active, running, waiting, interrupted, completed, blocked or failed"`
	Limit  int    `json:"limit,omitempty" jsonschema:"how many at most"`
}

func (c toolCall) runs(ctx context.Context, in runsInput) (app.RunList, error) {
	return c.app.List(ctx, app.ListQuery{State: in.Status, Limit: in.Limit})
}

type statusInput struct {
	runInput
	WaitSeconds int `json:"waitSeconds,omitempty" jsonschema:"first wait up to this long for the run to stop; 50 suits a client that gives a call a minute"`
}

// status sends the plain lines of "watch" while it waits, to a client that asks for progress.
func (c toolCall) status(ctx context.Context, in statusInput) (app.Status, error) {
	query := app.StatusQuery{Run: in.Run, Outputs: app.AllOutputs}
	if in.WaitSeconds == 0 {
		return folded(c.app.Status(ctx, query))
	}
	var watcher engine.Watcher
	if note := (sdk.ProgressNotificationParams{ProgressToken: c.request.Params.GetProgressToken()}); note.ProgressToken != nil {
		watcher.Progress = wording.Progress(func(_ view.Update, label, text string) {
			note.Progress, note.Message = note.Progress+1, terminal.Clean(label+" "+text)
			_ = c.request.Session.NotifyProgress(ctx, new(note)) // A client that has gone ends ctx too.
		})
	}
	until, cancel := context.WithTimeout(ctx, time.Duration(in.WaitSeconds)*time.Second)
	defer cancel()
	return folded(c.app.Watch(ctx, until, query, watcher))
}

// maxSteps is how many steps a status may have before its finished rounds and items give way to the rest.
const maxSteps = 50

func folded(s app.Status, err error) (app.Status, error) { return s.Folded(maxSteps), err }

type stepInput struct {
	runInput
	Step string `json:"step,omitempty" jsonschema:"only this step and those inside it, by its id or its path, such as migrate[3]/test"`
}

func (c toolCall) show(ctx context.Context, in stepInput) (app.Details, error) {
	return c.app.Show(ctx, in.Run, in.Step, app.AllOutputs)
}

type logsInput struct {
	stepInput
	Lines int `json:"lines,omitempty" jsonschema:"how many lines at most, from the end"`
}

type lastLines struct {
	EarlierLines int      `json:"earlierLines"`
	Lines        []string `json:"lines"`
}

func (c toolCall) logs(ctx context.Context, in logsInput) (lastLines, error) {
	last := &tail{most: in.Lines}
	_, err := c.app.Logs(ctx, in.Run, engine.LogQuery{Step: in.Step, Readable: true}, last.add)
	lines := last.within(maxResult - 1000)
	return lastLines{last.count - len(lines), lines}, err
}
