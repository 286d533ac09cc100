package resolver

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/ir"
)

// Binding is one schedule entry of a task or of a YAML workflow. Whether it is
// active is the config's to say.
type Binding struct {
	// ID is the task's id for a task's first entry, and else "task-" or "wf-" and a hash.
	ID string
	// Kind is ir.KindTask or ir.KindWorkflow.
	Kind ir.Kind
	// Ref is qualified, and Name is the id without its bundle and its directory.
	Ref, Name         string
	Bundle, BundleDir string
	Path              string
	// Ordinal is the entry's index in its file, from 0.
	Ordinal int
	Cron    string
	// Inputs are those that the entry itself gives, without defaults.
	Inputs map[string]ir.JSON
}

// Flags returns the inputs as a command line gives them: sorted by name, with
// all but strings as JSON.
func (b Binding) Flags() []Flag {
	var flags []Flag
	for _, name := range slices.Sorted(maps.Keys(b.Inputs)) {
		text := string(b.Inputs[name])
		_ = json.Unmarshal(b.Inputs[name], &text) // Any other value, null too, leaves its JSON there.
		flags = append(flags, Flag{Name: name, Value: text})
	}
	return flags
}

// SourceFailure is a file that could not be read as a task or a workflow.
type SourceFailure struct {
	// Ref is empty if the file is no asset.
	Ref, Bundle, Path string
	Err               error
}

// Schedules is what the enabled bundles ask to have scheduled.
type Schedules struct {
	Bindings []Binding
	// Unscheduled has the qualified refs of the sound tasks with no schedule.
	Unscheduled []string
	Failures    []SourceFailure
}

// Schedules reads every task and every YAML workflow, bundle by bundle. It
// resolves no target, and a file that fails hides no other.
func (r *Resolver) Schedules() Schedules {
	var all Schedules
	for _, bundle := range r.library.Bundles {
		tasks, faults := bundle.List(assets.Tasks)
		for _, fault := range faults {
			err := diag.FromDiagnostics(diag.TaskSourceInvalid, []diag.Diagnostic{fault})
			all.Failures = append(all.Failures, SourceFailure{Bundle: bundle.Name, Path: fault.Path, Err: err})
		}
		workflows, _ := bundle.List(assets.Workflows) // A file that is not listed has no schedule to lose.
		for _, asset := range slices.Concat(tasks, workflows) {
			bindings, err := Bindings(asset)
			switch {
			case err != nil:
				all.Failures = append(all.Failures, SourceFailure{Ref: asset.Ref(), Bundle: bundle.Name, Path: asset.Path(), Err: err})
			case len(bindings) == 0 && asset.Kind == assets.Tasks:
				all.Unscheduled = append(all.Unscheduled, asset.Ref())
			}
			all.Bindings = append(all.Bindings, bindings...)
		}
	}
	return all
}

// Bindings reads the schedule entries of one task or workflow.
func Bindings(asset assets.Asset) ([]Binding, error) {
	var bindings []Binding
	add := func(kind ir.Kind, prefix, cron string, inputs map[string]ir.JSON) {
		b := Binding{
			Kind: kind, Ref: asset.Ref(), Name: strings.TrimPrefix(asset.ID, string(asset.Kind)+"/"),
			Bundle: asset.Bundle.Name, BundleDir: asset.Bundle.Root, Path: asset.Path(),
			Ordinal: len(bindings), Cron: cron, Inputs: inputs,
		}
		if b.ID = b.Name; kind != ir.KindTask || b.Ordinal > 0 {
			key, _ := ir.Encode([]any{kind, b.Ref, b.Ordinal}) // Strings and a number always encode.
			b.ID = prefix + ir.Hash(key)[:32]
		}
		bindings = append(bindings, b)
	}
	if asset.Kind == assets.Tasks {
		t, err := ReadTask(asset)
		if err != nil {
			return nil, err
		}
		for _, s := range t.Schedules {
			add(ir.KindTask, "task-", s.Cron, s.Inputs)
		}
		return bindings, nil
	}
	if strings.EqualFold(path.Ext(asset.File), ".md") {
		return nil, nil
	}
	file, err := asset.Read()
	// A broken workflow that never asked to be scheduled is not the scheduler's failure.
	if err != nil || !strings.Contains(file.Text, "schedule") && !strings.HasPrefix(asset.File, "tasks/") {
		return nil, err
	}
	w, err := workflow.Parse(file.Path, []byte(file.Text))
	if err != nil {
		return nil, err
	}
	for _, cron := range w.Schedules {
		add(ir.KindWorkflow, "wf-", cron, nil)
	}
	return bindings, nil
}
