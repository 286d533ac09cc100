package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/ir"
)

const rowsPerPage = 100

type runPage struct {
	frame
	Run      view.Run
	Callouts callouts
	// Epoch is the one that a resume would follow.
	Epoch uint64
	// Total counts the steps at the top of the run, and Done those that are completed or skipped.
	Done, Total int
	// Tolerant are the first few steps that went on after failures.
	Tolerant []view.Step
	// Across and Down are the graph for a wide screen and a narrow one.
	Across, Down graph
	Timeline     timeline
	Params       []wording.Field
	// AllParams is the address of their exact text.
	AllParams string
	Sources   []ir.SourceFile
	Warnings  []string
	Pager     pager
	horizon   time.Time
}

func readRun(v *visit, report *view.Report) (page, error) {
	r := v.Request
	run, err := report.Run(r.Context())
	if err != nil {
		return nil, err
	}
	plan := report.Plan()
	p := &runPage{
		frame: frame{template: "run", Title: runName(run) + " · " + wording.RunState(run), Section: "runs", Final: run.Status == view.Completed},
		Run:   run, Epoch: report.State.Epoch, Done: report.State.StepsDone(), Total: len(report.State.Steps),
		Params: app.ShownParams(run), Sources: plan.Sources, Warnings: plan.Warnings,
	}
	if p.Callouts, err = p.readCallouts(v, report, ""); err != nil {
		return nil, err
	}
	if err := p.readTree(v, report); err != nil {
		return nil, err
	}
	p.AllParams = p.link(r, text{Title: "Params", body: pretty(run.Params)}).Whole
	p.addText(r, text{Title: "Outputs", body: pretty(run.Outputs)})
	edits, err := report.Edits("")
	p.addPatch(v, report, edits, p.Callouts)
	return p, err
}

// readTree draws one page of the run's tree. The page that is shown unasked has the step that the run stands at.
func (p *runPage) readTree(v *visit, report *view.Report) error {
	tree, err := report.Tree(v.Context())
	if err != nil {
		return err
	}
	current := 0
	for i, branch := range tree {
		if step := branch.Step; step != nil && p.Run.CurrentStepID != nil && step.ID == *p.Run.CurrentStepID {
			current = i
		} else if step != nil && step.Tolerant && len(p.Tolerant) < maxCallouts {
			p.Tolerant = append(p.Tolerant, *step)
		}
	}
	if p.Pager, err = newPager(v.Request, "page", rowsPerPage, current/rowsPerPage+1); err != nil {
		return err
	}
	from, to := p.Pager.count(len(tree))
	var top []view.Step
	for _, branch := range tree[from:to] {
		if branch.Depth == 0 {
			top = append(top, *branch.Step)
		}
	}
	layers := arrange(report.Plan(), top)
	p.Across, p.Down = layers.draw(p.Run.ID, across), layers.draw(p.Run.ID, down)
	p.horizon = report.Horizon(p.Run)
	p.Timeline = newTimeline(p.Run, tree[from:to], report.Spans(), p.horizon)
	return nil
}

func runName(run view.Run) string { return cmp.Or(run.Title, shortRef(run.Ref)) }

// Took also counts the work that has gone on since the run's driver was lost.
func (p *runPage) Took() string {
	run := p.Run
	run.UpdatedAt = p.horizon
	return wording.RunTime(run)
}

// Standing says why the run is not going on, and where.
func (p *runPage) Standing() string {
	run := p.Run
	if run.Usage = (ir.Usage{}); run.CurrentStepTitle != "" {
		run.CurrentStepID = new("“" + run.CurrentStepTitle + "”")
	}
	return wording.Standing(run)
}

// Workers is the advice for the steps that wait for one.
func (p *runPage) Workers() []view.Advice {
	return slices.DeleteFunc(slices.Clone(p.Run.Next), func(a view.Advice) bool { return a.Action != "worker" })
}

// wayOn is the advice for a run that has stopped short of its end.
type wayOn struct{ view.Advice }

// WayOn is nil if the run needs none.
func (p *runPage) WayOn() *wayOn {
	if at := slices.IndexFunc(p.Run.Next, func(a view.Advice) bool { return a.Action == "resume" || a.Action == "fork" }); at >= 0 {
		return &wayOn{p.Run.Next[at]}
	}
	return nil
}

// Reasons is the advice without its last sentence, which leads up to a command.
func (w wayOn) Reasons() string { return w.Text[:strings.LastIndex(w.Text, ". ")+1] }
