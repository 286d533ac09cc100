package web

import (
	"cmp"
	"slices"
	"time"

	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/ir"
)

const (
	stepsPerPage = 100
	// maxCallouts bounds the questions, and the failures, at the top of a run.
	maxCallouts = 10
)

type runPage struct {
	frame
	Run view.Run
	// Steps are one page of the run's tree. Total counts those at its top, and Done
	// the ones among them that are completed or skipped.
	Steps               []view.Step
	Done, Total         int
	Questions, Failures []view.Step
	// Across and Down are the graph for a wide screen and a narrow one.
	Across, Down graph
	Sources      []ir.SourceFile
	Warnings     []string
	Pager        pager

	spans []view.Span
	busy  bool
}

func readRun(v *visit, report *view.Report) (page, error) {
	r := v.Request
	run, err := report.Run(r.Context())
	if err != nil {
		return nil, err
	}
	steps, err := report.StepsWithInputs(r.Context())
	if err != nil {
		return nil, err
	}
	plan := report.Plan()
	p := &runPage{
		frame: frame{template: "run", Title: runName(run) + " · " + wording.RunState(run), Section: "runs", Final: run.Status == view.Completed},
		Run:   run, Sources: plan.Sources, Warnings: plan.Warnings, spans: report.Spans(), busy: report.Busy(),
	}
	for _, step := range steps {
		if answerable(run, step) && len(p.Questions) < maxCallouts {
			p.Questions = append(p.Questions, step)
		} else if step.Fault && len(p.Failures) < maxCallouts {
			p.Failures = append(p.Failures, step)
		}
	}
	tree, err := report.Tree(r.Context())
	if err != nil {
		return nil, err
	}
	// The page that is shown unasked has the first step that is not done.
	steps, current := nil, -1
	for _, branch := range tree {
		if branch.Step == nil {
			continue
		}
		if steps = append(steps, *branch.Step); branch.Depth > 0 {
			continue
		}
		if p.Total++; branch.Step.Status == view.Completed || branch.Step.Status == view.Skipped {
			p.Done++
		} else if current < 0 {
			current = len(steps) - 1
		}
	}
	if p.Pager, err = newPager(r, stepsPerPage, max(current, 0)/stepsPerPage+1); err != nil {
		return nil, err
	}
	from, to := p.Pager.count(len(steps))
	p.Steps = slices.Clone(steps[from:to])
	layers := arrange(plan, p.Steps)
	p.Across, p.Down = layers.draw(run.ID, across), layers.draw(run.ID, down)
	p.addText(r, text{Title: "Outputs", body: pretty(run.Outputs)})
	p.addText(r, patchText(r, report, ""))
	p.addText(r, text{Title: "Params", body: pretty(run.Params)})
	return p, nil
}

func runName(run view.Run) string { return cmp.Or(run.Title, shortRef(run.Ref)) }

// Name is the run's title, or else its ref.
func (p *runPage) Name() string { return runName(p.Run) }

// Standing explains a stop that the run's state does not.
func (p *runPage) Standing() string { return wording.Standing(p.Run) }

// Signals is the advice for the steps that wait for one.
func (p *runPage) Signals() []view.Advice {
	return slices.DeleteFunc(slices.Clone(p.Run.Next), func(a view.Advice) bool { return a.Action != "signal" })
}

// WayOn is the advice for a run that has stopped short of its end, or nil.
func (p *runPage) WayOn() *view.Advice {
	if at := slices.IndexFunc(p.Run.Next, func(a view.Advice) bool { return a.Action == "resume" || a.Action == "fork" }); at >= 0 {
		return &p.Run.Next[at]
	}
	return nil
}

func answerable(run view.Run, step view.Step) bool {
	return step.Question != "" && !run.Imported && (run.Status == view.Active || run.Status == view.Blocked)
}

// Timeline is drawn up to the present while the run is active.
func (p *runPage) Timeline() timeline {
	end := p.Run.UpdatedAt
	if p.Run.Status == view.Active && !p.Run.Imported {
		end = time.Now()
	}
	return newTimeline(p.Run, p.Steps, p.spans, end, p.busy)
}
