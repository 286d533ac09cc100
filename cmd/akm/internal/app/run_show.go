package app

import (
	"cmp"
	"context"

	"akm/engine"
	"akm/engine/view"
	"akm/ir"
)

// Show reads a run or an exported file in full: all its steps, or only the one named and those inside it.
// It gives all outputs, which may be Streamed.
func (a *App) Show(ctx context.Context, name, step string, outputs Outputs) (Details, error) {
	return OnReport(ctx, a, name, func(report *view.Report) (Details, error) { return detailsOf(ctx, report, step, outputs) })
}

// Diff compares two runs, each of which may be an exported file.
func (a *App) Diff(ctx context.Context, first, second string) (*view.Difference, error) {
	return OnReport(ctx, a, first, func(x *view.Report) (*view.Difference, error) {
		return OnReport(ctx, a, second, func(y *view.Report) (*view.Difference, error) { return Compare(ctx, x, y) })
	})
}

// Details is what a run sent, why, and what came back.
type Details struct {
	Run      view.Run        `json:"run"`
	Totals   Totals          `json:"totals"`
	Sources  []ir.SourceFile `json:"sources"`
	Steps    []view.Step     `json:"steps"`
	Attempts []view.Attempt  `json:"attempts"`
	Timeline []view.Moment   `json:"timeline"`
	Warnings []string        `json:"warnings,omitempty"`
	// Changes has the attempts that changed files, but for the number of EarlierChanges.
	Changes        []AttemptChange `json:"changes,omitempty"`
	EarlierChanges int             `json:"earlierChanges,omitempty"`

	// OneStep says that the plan has only one step.
	OneStep bool `json:"-"`
	Rest    `json:"-"`
}

// Totals cover the steps that are shown.
type Totals struct {
	ir.Usage
	Attempts     int `json:"attempts"`
	LostAttempts int `json:"lostAttempts"`
	ReusedUnits  int `json:"reusedUnits"`
	// DurationMs is the whole run's, waits and downtime included.
	DurationMs int64 `json:"durationMs"`
}

func detailsOf(ctx context.Context, report *view.Report, step string, outputs Outputs) (r Details, err error) {
	r.OneStep, r.Rest = len(report.Steps()) == 1, restOf(report, outputs)
	r.Sources, r.Warnings = append([]ir.SourceFile{}, report.Plan().Sources...), report.Plan().Warnings
	if r.Attempts, err = report.Attempts(ctx, step); err != nil {
		return r, err
	}
	r.Changes, r.EarlierChanges = attemptChanges(ctx, report, r.Attempts)
	if r.Timeline, err = report.Timeline(ctx, step); err != nil {
		return r, err
	}
	if r.Steps, err = report.StepsWithInputs(ctx); err != nil {
		return r, err
	}
	if step != "" {
		named, err := report.Step(step)
		if err != nil {
			return r, err
		}
		r.Steps = within(r.Steps, named)
	}
	parents := map[string]bool{}
	for _, s := range r.Steps {
		parents[s.Parent] = true
	}
	for _, s := range r.Steps {
		// A step's usage includes that of the steps inside it, and its units are blocks of those.
		if s.Parent == r.Steps[0].Parent {
			r.Totals.Usage = r.Totals.Add(s.Usage)
		}
		if !parents[s.ID] {
			r.Totals.ReusedUnits += s.Reused
		}
	}
	if err := cmp.Or(r.addEvidence(ctx, r.Steps, "steps"), r.completeAttempts(ctx, r.Attempts)); err != nil {
		return r, err
	}
	for _, attempt := range r.Attempts {
		if attempt.StartedAt != nil {
			r.Totals.Attempts++
		}
		if attempt.Outcome == "lost" {
			r.Totals.LostAttempts++
		}
	}
	if r.Run, err = report.Brief(ctx); err != nil {
		return r, err
	}
	r.Run.Outputs, err = r.output(ctx, report.Outputs(), "run", "outputs")
	r.Totals.DurationMs = r.Run.UpdatedAt.Sub(r.Run.CreatedAt).Milliseconds()
	return r, err
}

// within returns a step and those inside it.
func within(all []view.Step, step view.Step) []view.Step {
	list, inside := []view.Step{step}, map[string]bool{step.ID: true}
	for _, s := range all {
		if s.ID == step.ID {
			list[0] = s
		} else if inside[s.Parent] {
			list, inside[s.ID] = append(list, s), true
		}
	}
	return list
}

// Attach returns the command that opens a branch of a step's conversation, or of an attempt's if that is not zero.
func (a *App) Attach(ctx context.Context, name RunName, step string, attempt int) (engine.Attachment, error) {
	return onStored(ctx, a, name, func(report *view.Report) (engine.Attachment, error) { return engine.Attach(report, step, attempt) })
}
