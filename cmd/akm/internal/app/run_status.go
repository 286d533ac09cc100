package app

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/ir"
)

// Outputs says which steps' outputs a Status loads, since they may be large.
type Outputs int

// The choices.
const (
	NoOutputs Outputs = 0
	// LastOutput is for Status.Last.
	LastOutput Outputs = 1 << iota
	AllOutputs
	// Streamed, beside another, leaves large values out of the result. The caller must write them from its Rest.
	Streamed
)

// Status is where a run stands.
type Status struct {
	Run      view.Run       `json:"run"`
	Workflow WorkflowStatus `json:"workflow"`
	Units    []view.Unit    `json:"units,omitzero"`
	Warnings []string       `json:"warnings,omitempty"`
	// Change is that of a run that has not completed, if it has a workspace or asks for an approval.
	Change *FileChange `json:"change,omitempty"`

	Rest `json:"-"`
	// Last is the start of the run's result as text, once it has completed: its only
	// output, or all of them, or that of the last top-level step that completed.
	Last string        `json:"-"`
	Tree []view.Branch `json:"-"`
	// Busy says that a process works on the run, or is about to.
	Busy bool `json:"-"`
}

// WorkflowStatus is where each of a run's steps stands.
type WorkflowStatus struct {
	Ref   string      `json:"ref"`
	Title string      `json:"title"`
	Steps []view.Step `json:"steps"`
}

// StatusQuery names a run, and says how much to tell of it.
type StatusQuery struct {
	Run RunName
	// AllScopes looks for a workflow's latest run in every scope.
	AllScopes bool
	Units     bool
	Outputs   Outputs
}

// Status reads a run.
func (a *App) Status(ctx context.Context, q StatusQuery) (status Status, err error) {
	err = a.withRun(ctx, q.Run, q.AllScopes, func(e *engine.Engine, id string) error {
		report, err := e.Inspect(ctx, id)
		if err != nil {
			return err
		}
		if status, err = statusOf(ctx, report, q.Outputs); q.Units {
			status.Units = report.Units()
		}
		return err
	})
	return status, err
}

// Watch follows a run until no process works on it or until ends, and then reads it.
func (a *App) Watch(ctx, until context.Context, q StatusQuery, w engine.Watcher) (status Status, err error) {
	err = a.withRun(ctx, q.Run, q.AllScopes, func(e *engine.Engine, id string) error {
		run, err := e.Outline(ctx, id)
		if err != nil {
			return err
		}
		if w.Progress != nil {
			w.Progress(view.Update{Run: id, News: "of " + run.Ref + ": " + wording.Standing(run)})
		}
		if err := e.Watch(until, id, w); err != nil && until.Err() == nil {
			return err
		}
		q.Run = id
		status, err = a.On(e).Status(ctx, q)
		if run = status.Run; run.Unattended && run.Activity == view.Waiting && run.StoppedBy == "" && !status.Busy && !e.Supervised(ctx) {
			a.Warn(unsupervised)
		}
		return err
	})
	return status, err
}

// Stuck reports whether the run is failed, blocked or interrupted, other than by a limit on its steps.
func (s Status) Stuck() bool {
	return s.Run.Status == view.Failed || s.Run.Status == view.Blocked || s.Run.Activity == view.Interrupted && s.Run.StoppedBy != view.ByMaxSteps
}

// Folded leaves out the steps that the tree does, if there are more than most.
func (s Status) Folded(most int) Status {
	all := len(s.Workflow.Steps)
	if all <= most {
		return s
	}
	shown := map[string]bool{}
	for _, branch := range s.Tree {
		if branch.Step != nil {
			shown[branch.Step.ID] = true
		}
	}
	s.Workflow.Steps = slices.DeleteFunc(slices.Clone(s.Workflow.Steps), func(step view.Step) bool { return !shown[step.ID] })
	if left := all - len(s.Workflow.Steps); left > 0 {
		s.Warnings = append(slices.Clip(s.Warnings), wording.Count(left, "step")+" of rounds and items are left out; show gives any step by its path")
	}
	return s
}

func statusOf(ctx context.Context, report *view.Report, outputs Outputs) (s Status, err error) {
	plan := report.Plan()
	s = Status{Workflow: WorkflowStatus{Ref: plan.Ref, Title: plan.Title}, Warnings: slices.Clone(plan.Warnings), Busy: report.Busy(), Rest: restOf(report, outputs)}
	if s.Run, err = report.Brief(ctx); err != nil {
		return s, err
	}
	if s.Run.Outputs, err = s.output(ctx, report.Outputs(), "run", "outputs"); err != nil {
		return s, err
	}
	s.Change = changeSoFar(ctx, report, s.Run)
	if s.Tree, err = report.Tree(ctx); err != nil {
		return s, err
	}
	if s.Workflow.Steps, err = report.StepsWithInputs(ctx); err != nil {
		return s, err
	}
	switch {
	case outputs&AllOutputs != 0:
		err = s.addEvidence(ctx, s.Workflow.Steps, "workflow", "steps")
	case outputs&LastOutput != 0 && s.Run.Status == view.Completed:
		s.Last, err = lastOutput(ctx, report, s.Workflow.Steps)
	}
	return s, err
}

func lastOutput(ctx context.Context, report *view.Report, steps []view.Step) (string, error) {
	output := report.Outputs()
	declared := !output.IsZero()
	if !declared {
		output = lastArtifact(report, steps)
	}
	var start valueStart
	if err := output.Write(ctx, report, &start); errors.Is(err, errEnough) {
		return string(start[:min(len(start), 1<<20)]), nil
	} else if err != nil {
		return "", err
	}
	var outputs map[string]ir.JSON
	if declared && json.Unmarshal(start, &outputs) == nil && len(outputs) == 1 {
		for _, only := range outputs {
			return wording.Text(only), nil
		}
	}
	return wording.Text(ir.JSON(start)), nil
}

// lastArtifact is that of the last top-level step that completed.
func lastArtifact(report *view.Report, steps []view.Step) view.Output {
	for _, step := range slices.Backward(steps) {
		if step.Status == view.Completed && step.Parent == "" {
			return report.Artifact(step.ID)
		}
	}
	return view.Output{}
}

// valueStart takes writes until it has 10 MiB, and then only a closing bracket. One
// step's output comes in one write, and so is always whole.
type valueStart []byte

var errEnough = errors.New("enough has been read")

func (s *valueStart) Write(data []byte) (int, error) {
	if len(*s) > 10<<20 && len(data) > 1 {
		return 0, errEnough
	}
	*s = append(*s, data...)
	return len(data), nil
}
