package resolver

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"akm/assets"
	"akm/assets/task"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
)

const (
	taskTimeout = 6 * time.Hour
	// maxRunBytes is what Linux allows one argument.
	maxRunBytes = 128<<10 - 1
)

// TaskRun is a task that is ready to start.
type TaskRun struct {
	// Plan is of ir.KindTask, or is the plan of the workflow that the task uses.
	Plan *ir.Plan
	// Inputs are the task's own, with their defaults, and Params are the run's.
	// Both are canonical JSON objects.
	Inputs, Params ir.JSON
	// Resolution is nil for a workflow.
	Resolution *Resolution
	// MaxSteps, MaxRetries and Timeout bound the driving of a workflow. Zero is
	// no bound. Any other target has its timeout in its request.
	MaxSteps, MaxRetries int
	Timeout              time.Duration
	// Warnings are the plan's, the task file's and those about its inputs.
	Warnings []string
	Source   *TaskSource
}

// FreezeTask reads a task, resolves it and binds its inputs.
func (r *Resolver) FreezeTask(asset assets.Asset, flags []Flag) (*TaskRun, error) {
	source, err := r.tasks.get(asset, ReadTask)
	if err != nil {
		return nil, err
	}
	inputs, warnings, err := BindParams(source.Inputs, flags)
	if err != nil {
		return nil, err
	}
	run, err := r.ResolveTask(source)
	if err != nil {
		return nil, err
	}
	run.Inputs, run.Warnings = inputs, append(run.Warnings, warnings...)
	if run.Params = inputs; source.Target.Kind == task.Workflow {
		if run.Params, err = run.workflowParams(); err != nil {
			return nil, err
		}
	}
	return run, nil
}

// ResolveTask is FreezeTask short of the inputs, for a caller that only
// explains or checks the task. The result has no Inputs or Params.
func (r *Resolver) ResolveTask(t *TaskSource) (*TaskRun, error) {
	if t.Target.Kind == task.Workflow {
		return r.resolveWorkflowTask(t)
	}
	call := Call{From: assets.Scope{Home: t.Asset.Bundle, Confined: true}, Dir: t.Asset.Bundle.Root}
	if err := t.fill(&call); err != nil {
		return nil, err
	}
	resolved, err := r.Resolve(call)
	if err != nil {
		return nil, t.locate(err)
	}
	resolved.Request.Redact = t.Redact
	if resolved.Request.Exec != nil {
		resolved.Request.Context.InheritEnv = true
		resolved.Request.Context.DefaultTimeoutMs = taskTimeout.Milliseconds()
	}
	resolved.Sources = slices.Insert(resolved.Sources, 0, t.file)
	resolved.Warnings = slices.Concat(t.Warnings, resolved.Warnings)
	plan := resolved.Plan(ir.KindTask)
	plan.Title, plan.Params, plan.Flags = cmp.Or(t.Name, t.ID), t.Inputs, t.flags()
	return &TaskRun{Source: t, Plan: plan, Resolution: resolved, Warnings: slices.Clone(plan.Warnings)}, nil
}

func (t *TaskSource) flags() ir.Flags { return ir.Flags{Target: t.file.Path, Task: t.Asset.Ref()} }

// fill gives a call the task's work and its layer. Refs are qualified, so that
// they mean the same when a workflow in another bundle makes the call.
func (t *TaskSource) fill(call *Call) error {
	call.Task = t.Settings
	if agent, _ := t.Settings.Agent.Value.Get(); assets.NamesAgent(agent) {
		call.Task.Agent.Value = opt.Of(t.qualify(agent))
	}
	switch target := t.Target; {
	case target.Kind == task.Action:
		return t.Runnable()
	case target.Kind == task.Shell:
		call.Work = Process{target.Exec}
		return t.checkShell()
	case target.Kind == task.Script:
		call.Work = Script{t.qualify(target.Ref)}
	case target.Ref != "":
		call.Work = Command{Ref: t.qualify(target.Ref), Arguments: target.Arguments}
	default:
		call.Work = Inline{Content: target.Content, Arguments: target.Arguments, File: t.file.Path, Line: target.Line}
	}
	return nil
}

func (t *TaskSource) qualify(ref string) string {
	if strings.Contains(ref, "//") {
		return ref
	}
	return t.Asset.Bundle.Name + "//" + ref
}

// locate says which line of the task asked for something that is missing.
func (t *TaskSource) locate(err error) error {
	if diag.CodeOf(err) != diag.AssetNotFound || strings.Contains(err.Error(), t.file.Path) {
		return err
	}
	return origin{file: t.file.Path, line: t.Target.Line}.locate(err)
}

// checkShell finds what would keep the process from starting. The worker checks
// the directory again.
func (t *TaskSource) checkShell() error {
	target, root := t.Target, t.Asset.Bundle.Root
	if len(target.Exec.Argv[len(target.Exec.Argv)-1]) > maxRunBytes {
		return t.refuse(diag.TaskSourceInvalid, target.Position, "limit-exceeded",
			`"run" is 128 KiB or more, which is too long for a shell's argument`, `Move the text into scripts/, and run it with "uses".`)
	}
	dir := filepath.Join(root, target.Exec.Cwd)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return t.refuse(diag.TaskSourceInvalid, target.CwdAt, "working-directory-missing",
			fmt.Sprintf("there is no directory %.200q in %s", target.Exec.Cwd, root), "Create it, or write the path from the bundle's root.")
	}
	if !inside(root, dir) {
		return t.refuse(diag.PathEscape, target.CwdAt, "working-directory-escape",
			`"working-directory" leads out of the bundle through a symlink`, `Use "cd" in "run" to work elsewhere.`)
	}
	return nil
}

// LocateTask finds a task by "<id>", "tasks/<id>", a qualified ref, or a path
// from dir. A bundle, if given, is the only one searched. It does not parse the file.
func (r *Resolver) LocateTask(name, bundle, dir string) (assets.Asset, error) {
	ref := name
	if bundle != "" && !assets.IsPath(name) && !strings.Contains(name, "//") {
		ref = bundle + "//" + name
	}
	asset, err := r.library.Locate(assets.Tasks, ref, dir)
	if err == nil && bundle != "" && asset.Bundle.Name != bundle {
		return assets.Asset{}, diag.Errorf(diag.InvalidFlagValue, "%s is in bundle %q, but --bundle is %q", name, asset.Bundle.Name, bundle).
			WithHint("Leave out --bundle.")
	}
	return asset, err
}

// TaskSource is a task file that has been read.
type TaskSource struct {
	*task.Task
	Asset assets.Asset
	// ID has no bundle and no "tasks/".
	ID   string
	file ir.SourceFile
}

func (t *TaskSource) refuse(exit diag.Code, at task.Position, code, message, remedy string) error {
	return diag.FromDiagnostics(exit, []diag.Diagnostic{t.Fault(at, code, message, remedy)})
}

// ReadTask checks a task's id and parses its file.
func ReadTask(asset assets.Asset) (*TaskSource, error) {
	file, err := asset.Read()
	if err != nil {
		return nil, err
	}
	parsed, err := task.Parse(file.Path, []byte(file.Text))
	if err != nil {
		return nil, err
	}
	id := strings.TrimPrefix(asset.ID, "tasks/")
	if err := task.CheckID(id); err != nil {
		return nil, diag.FromDiagnostics(diag.TaskSourceInvalid, []diag.Diagnostic{{
			Path: file.Path, Code: "invalid-task-id", Message: fmt.Sprintf("the task id %q %v", id, err), Remedy: "Name the file tasks/<id>.yml.",
		}})
	}
	return &TaskSource{Task: parsed, Asset: asset, ID: id, file: file.SourceFile}, nil
}
