package app

import (
	"encoding/json"
	"fmt"
	"slices"

	"akm/assets/task"
	"akm/internal/opt"
	"akm/internal/secret"
	"akm/ir"
	"akm/resolver"
)

// TaskExplanation is what a task would run, and where each of its values came from.
type TaskExplanation struct {
	Ref               string                `json:"ref"`
	TaskID            string                `json:"taskId"`
	BundleName        string                `json:"bundleName"`
	SourcePath        string                `json:"sourcePath"`
	SourceVersion     int                   `json:"sourceVersion"`
	Name              string                `json:"name,omitempty"`
	Description       string                `json:"description,omitempty"`
	Target            writtenTarget         `json:"target"`
	InputDeclarations map[string]ir.JSON    `json:"inputDeclarations"`
	SuppliedInputs    map[string]shownInput `json:"suppliedInputs"`
	Execution         taskExecution         `json:"execution"`
	Schedule          []scheduleEntry       `json:"schedule"`
	Warnings          []string              `json:"warnings,omitempty"`
}

// ExplainTask resolves a task and runs nothing. A required input may be left out.
func (a *App) ExplainTask(name, bundle string, inputs []Flag) (r TaskExplanation, err error) {
	res, asset, err := a.locateTask(name, bundle)
	if err != nil {
		return r, err
	}
	source, err := resolver.ReadTask(asset)
	if err != nil {
		return r, err
	}
	supplied, err := suppliedInputs(source, inputs)
	if err != nil {
		return r, err
	}
	run, err := res.ResolveTask(source)
	if err != nil {
		return r, err
	}
	cfg, _ := a.LoadConfig() // The task was found with it.
	a.warn(run.Warnings...)
	return TaskExplanation{
		Ref: asset.Ref(), TaskID: source.ID, BundleName: asset.Bundle.Name, SourcePath: asset.Path(), SourceVersion: source.Version,
		Name: source.Name, Description: source.Description, Target: describeTarget(source.Target),
		InputDeclarations: shownDeclarations(source.Inputs), SuppliedInputs: supplied, Execution: describeExecution(run),
		Schedule: describeSchedule(source.Task, slices.Contains(cfg.Scheduler.Enabled, asset.Ref())), Warnings: run.Warnings,
	}, nil
}

// writtenTarget leaves out shell text and prompts, which may hold secrets.
type writtenTarget struct {
	Kind  task.TargetKind `json:"kind"`
	Ref   string          `json:"ref,omitempty"`
	Shell string          `json:"shell,omitempty"`
}

func describeTarget(target task.Target) writtenTarget {
	switch {
	case target.Kind == task.Shell:
		return writtenTarget{Kind: target.Kind, Shell: target.Exec.Argv[0]}
	case target.Ref == "":
		return writtenTarget{Kind: target.Kind, Ref: "akm/command"}
	}
	return writtenTarget{Kind: target.Kind, Ref: target.Ref}
}

func (t writtenTarget) String() string { return fmt.Sprintf("%s (%s)", t.Ref+t.Shell, t.Kind) }

type shownInput struct {
	Value      ir.JSON `json:"value"`
	Provenance string  `json:"provenance"`
	Redacted   bool    `json:"redacted,omitempty"`
}

const redactedInput = `"<redacted>"`

func showInput(name string, value ir.JSON, provenance string) shownInput {
	if holdsSecret(name, value) {
		return shownInput{ir.JSON(redactedInput), provenance, true}
	}
	return shownInput{value, provenance, false}
}

// holdsSecret reports whether a value, or any text inside it, looks like a secret.
func holdsSecret(name string, value ir.JSON) bool {
	var (
		text    string
		items   []ir.JSON
		members map[string]ir.JSON
	)
	switch {
	case json.Unmarshal(value, &text) == nil:
		return secret.LooksSecret(name, text)
	case json.Unmarshal(value, &items) == nil:
		return slices.ContainsFunc(items, func(item ir.JSON) bool { return holdsSecret(name, item) })
	case json.Unmarshal(value, &members) == nil:
		for key, member := range members {
			if holdsSecret(key, member) {
				return true
			}
		}
	}
	return false
}

func shownDeclarations(declared map[string]ir.JSON) map[string]ir.JSON {
	shown := map[string]ir.JSON{}
	for name, declaration := range declared {
		var keywords map[string]ir.JSON
		_ = json.Unmarshal(declaration, &keywords) // The parser took it for a mapping.
		for _, key := range []string{"default", "enum"} {
			if holdsSecret(name, keywords[key]) {
				keywords[key] = ir.JSON(redactedInput)
			}
		}
		shown[name], _ = ir.Encode(keywords) // All its parts are JSON.
	}
	return shown
}

// suppliedInputs binds flags as a run would, but requires no input.
func suppliedInputs(source *resolver.TaskSource, flags []resolver.Flag) (map[string]shownInput, error) {
	optional := map[string]ir.JSON{}
	for name := range source.Inputs {
		optional[name] = source.Schema(name)
	}
	bound, _, err := resolver.BindParams(optional, flags)
	if err != nil {
		return nil, err
	}
	var values map[string]ir.JSON
	err = json.Unmarshal(bound, &values)
	supplied := map[string]shownInput{}
	for name, value := range values {
		provenance := "default"
		if slices.ContainsFunc(flags, func(f resolver.Flag) bool { return f.Name == name }) {
			provenance = "flag"
		}
		supplied[name] = showInput(name, value, provenance)
	}
	return supplied, err
}

type taskExecution struct {
	Engine string `json:"engine,omitempty"`
	Model  string `json:"model,omitempty"`
	// TimeoutMs is the limit in effect, and null for none.
	TimeoutMs  opt.Value[int64] `json:"timeoutMs"`
	MaxSteps   int              `json:"maxSteps,omitempty"`
	MaxRetries int              `json:"maxRetries,omitempty"`
	Provenance []ir.Provenance  `json:"provenance"`
}

func describeExecution(run *resolver.TaskRun) taskExecution {
	e := taskExecution{MaxSteps: run.MaxSteps, MaxRetries: run.MaxRetries, Provenance: []ir.Provenance{}}
	timeout, limited := run.Timeout, run.Timeout > 0
	if resolved := run.Resolution; resolved != nil {
		timeout, limited = resolved.Request.Timeout()
		e.Model, e.Provenance = resolved.Request.Model, maskProvenance(resolved.Provenance)
		if engine := resolved.Request.Engine; engine != nil {
			e.Engine = engine.Name
		}
	}
	if limited {
		e.TimeoutMs = opt.Of(timeout.Milliseconds())
	}
	return e
}

type scheduleEntry struct {
	Ordinal int                   `json:"ordinal"`
	Cron    string                `json:"cron"`
	Enabled bool                  `json:"enabled"`
	Source  string                `json:"source"`
	Inputs  map[string]shownInput `json:"inputs"`
}

func describeSchedule(t *task.Task, enabled bool) []scheduleEntry {
	entries := make([]scheduleEntry, len(t.Schedules))
	for i, s := range t.Schedules {
		entries[i] = scheduleEntry{i, s.Cron, enabled, s.Source, map[string]shownInput{}}
		for name, value := range s.Inputs {
			entries[i].Inputs[name] = showInput(name, value, "schedule-binding")
		}
	}
	return entries
}
