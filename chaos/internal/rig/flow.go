package rig

import (
	"fmt"
	"iter"
	"os"
	"path"
	"slices"
	"strings"
)

// Flow is a workflow whose programs are all step.pl.
type Flow struct {
	Name string
	// Jobs, if set, are those of a YAML workflow, which has no Steps.
	Jobs string
	// Steps are the insides of YAML maps, each starting with the step's id.
	Steps []string
	// Callees are the workflows that it calls, however indirectly. No id is in two of them.
	Callees []Flow
	// Workspace has it run in a checkout of its own, whose last tree counts among its outputs.
	Workspace bool
}

// Exec returns a unit that runs step.pl with args, and has the keys in more.
func Exec(args string, more ...string) string {
	command := `exec: {command: [step, "` + strings.ReplaceAll(args, " ", `", "`) + `"], context: file}`
	return "unit: {" + strings.Join(append([]string{command}, more...), ", ") + "}"
}

// Keys for Exec.
const (
	Retries = "retry: {max: 2, on: [non_zero_exit], backoff: 20ms}"
	Blocks  = "on_interrupt: block"
	Lists   = "output: {type: array}"
)

// Model is a unit that calls the model.
const Model = "unit: {timeout: 3s, retry: {max: 2, on: [timeout, spawn_failed], backoff: 20ms}}"

// Agent is a unit that step.pl does as an agent, and Editor one in which each turn edits a file.
const (
	Agent  = "unit: {engine: agent}"
	Editor = "unit: {engine: editor}"
)

func (f Flow) file() string {
	if f.Jobs != "" {
		return f.Name + ".yml"
	}
	return f.Name + ".md"
}

func (f Flow) String() string {
	if f.Jobs != "" {
		return "on: workflow_dispatch\njobs:" + f.Jobs
	}
	var front, body strings.Builder
	for _, step := range f.Steps {
		fmt.Fprintf(&front, "  - {id: %s}\n", step)
	}
	for id, own := range f.steps() {
		fmt.Fprintf(&body, "## %s\nDo %[1]s.\n", id)
		if strings.Contains(own, rubric) {
			body.WriteString("### gate\nIt is finished.\n")
		}
	}
	if f.Workspace {
		front.WriteString("workspace: worktree\n")
	}
	return "---\nparams: {side: {type: string, default: left}}\nsteps:\n" + front.String() + "---\n" + body.String()
}

// rubric is a gate that has a model as its judge.
const rubric = "gate: {max_loops: 2"

// steps yields each step's id, at any depth, with its text up to the next step.
func (f Flow) steps() iter.Seq2[string, string] {
	return func(yield func(id, own string) bool) {
		for own := range strings.SplitSeq(strings.Join(f.Steps, "{id: "), "{id: ") {
			if id, _, _ := strings.Cut(own, ","); !yield(id, own) {
				return
			}
		}
	}
}

// blocks reports whether the step at a path says on_interrupt: block.
func (f Flow) blocks(step string) bool {
	for id, own := range f.steps() {
		if id == path.Base(step) {
			return strings.Contains(own, Blocks)
		}
	}
	return slices.ContainsFunc(f.Callees, func(callee Flow) bool { return callee.blocks(step) })
}

// List writes steps as the value of a key "steps".
func List(steps ...string) string { return "steps: [{id: " + strings.Join(steps, "}, {id: ") + "}]" }

func holdFile(step string) string { return "hold-" + strings.ReplaceAll(step, "/", ",") }

// Hold keeps a step's programs from ending, until Release.
func (r *Rig) Hold(step string) { r.Write(holdFile(step), "") }

// Release undoes Hold.
func (r *Rig) Release(step string) {
	if err := os.Remove(r.Path(holdFile(step))); err != nil {
		r.tb.Error(err)
	}
}
