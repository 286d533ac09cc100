package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/ir"
)

const (
	itemsPerPage = 100
	maxTries     = 50
)

type stepPage struct {
	frame
	Run      view.Run
	Step     view.Step
	Spec     *ir.Step
	Callouts callouts
	Answers  []view.Answer

	// Attempt is the one that is shown, if any, and Tries the latest of the same work.
	Attempt *view.Attempt
	Tries   []view.Attempt
	// OfAttempt means that the address names the attempt, so that the page is about it and not about the step.
	OfAttempt bool
	Log       logView
	Settings  []app.Setting
	Notices   []ir.Notice

	// Items are one page of a map's, or of a step's rounds, if no attempt is shown.
	Items   []view.Item
	Filter  menu
	Tallies []tally
	Pager   pager
}

// tally counts the items that are in a state, or all if that is empty.
type tally struct {
	State string
	Count int
}

// Sibling is the path of a step in the same list.
func (p *stepPage) Sibling(id string) string { return strings.TrimSuffix(p.Step.ID, p.Spec.ID) + id }

// Heading names what the page is about.
func (p *stepPage) Heading() string {
	switch name := wording.Name(p.Step); {
	case !p.OfAttempt:
		return name
	case p.Attempt.Label != "":
		return name + ", " + p.Attempt.Label
	case p.Attempt.Judge:
		return name + ", its judge"
	default:
		return fmt.Sprintf("%s, attempt #%d", name, p.Attempt.Number)
	}
}

// State is that of what the page is about.
func (p *stepPage) State() string {
	if p.OfAttempt {
		return attemptState(*p.Attempt)
	}
	return wording.StepState(p.Step)
}

// Reused reports whether the step's one result came from the run that this was forked from.
func (p *stepPage) Reused() bool { return p.Spec.Kind() == ir.UnitStep && p.Step.Reused > 0 }

func (s *Site) step(v *visit, report *view.Report) (page, error) {
	p, err := readStep(v, report)
	if err != nil || p.Attempt == nil {
		return p, err
	}
	p.Log, err = v.log.read(v.Context(), s.App.Engine, report, p.Attempt.Number)
	for i, t := range p.Texts {
		// A program's output is often all that its log has.
		if t.Name == "output" && p.Attempt.Engine == "" && t.Shown() == p.Log.Text {
			p.Texts[i].Folded = true
		}
	}
	return p, err
}

func readStep(v *visit, report *view.Report) (p *stepPage, err error) {
	r, ctx := v.Request, v.Context()
	p = &stepPage{}
	if p.Step, err = report.Step(r.PathValue("step")); err != nil {
		return nil, diag.Errorf(diag.FileNotFound, "%w", err)
	}
	if p.Run, err = report.Brief(ctx); err != nil {
		return nil, err
	}
	id := p.Step.ID
	p.frame = frame{template: "step", Section: "runs", Final: p.Run.Status == view.Completed}
	p.Spec = report.State.Step(id).Spec
	n, err := number("attempt", r.URL.Query().Get("attempt"))
	if err != nil {
		return nil, err
	}
	if p.OfAttempt = n > 0; !p.OfAttempt {
		if p.Callouts, err = p.readCallouts(v, report, id); err != nil {
			return nil, err
		}
		if p.Answers = report.Answers(id); p.Spec.Kind() != ir.MapStep {
			n = report.LastAttempt(id)
		}
	}
	if n > 0 {
		err = p.readAttempt(v, report, n)
	} else {
		err = p.readOverview(v, report)
	}
	if err != nil {
		return nil, err
	}
	p.Title = p.Heading() + " · " + p.State()
	inputs, err := report.Inputs(ctx, id)
	p.addText(r, text{Title: "Inputs", body: pretty(inputs), Folded: p.Step.Question != "" || p.Spec.Kind() != ir.ApprovalStep && p.Spec.Kind() != ir.RouteStep})
	return p, err
}

func (p *stepPage) readAttempt(v *visit, report *view.Report, n int) error {
	r := v.Request
	a, tries, err := report.Attempt(r.Context(), n)
	if err != nil {
		return err
	}
	if a.StepID != p.Step.ID {
		return diag.Errorf(diag.InvalidFlagValue, "attempt %d is of step %s, not %s", n, a.StepID, p.Step.ID)
	}
	p.Attempt, p.Tries, p.Settings, p.Notices = &a, tries[max(0, len(tries)-maxTries):], app.Settings(a.Request, a.Provenance), a.Notices
	if !slices.ContainsFunc(p.Callouts.Failures, func(f view.Failure) bool { return f.Detail == a.Diagnostic && len(f.Detail) <= maxDetail }) {
		p.addText(r, text{Title: "Diagnostic", body: a.Diagnostic})
	}
	p.addText(r, text{Title: "Output", body: cmp.Or(pretty(a.Output), wording.Text(a.Output))})
	if err := p.addChanges(v, report); err != nil {
		return err
	}
	p.addText(r, text{Title: "Item", body: pretty(a.Item)})
	p.addText(r, text{Title: "Prompt", body: a.Prompt})
	p.addText(r, text{Title: "Persona", body: a.Persona})
	p.addText(r, text{Title: "Command", body: commandLine(a.Argv), Folded: a.Prompt != ""})
	if sent := a.Invocation; sent != nil && sent.HTTP != nil {
		p.addText(r, text{Title: "Request", body: "POST " + sent.HTTP.URL + "\n\n" + pretty(ir.JSON(sent.HTTP.Body)), Folded: true})
	}
	return nil
}

// addChanges shows the patch of what the page is about.
func (p *stepPage) addChanges(v *visit, report *view.Report) error {
	edits, err := report.Edits(p.Step.ID)
	if p.OfAttempt || p.Attempt != nil && p.Attempt.Uncollected {
		edits = report.AttemptEdits(*p.Attempt)
	}
	p.addPatch(v, report, edits, p.Callouts)
	return err
}

// readOverview is for a step with several units, and for one with no attempt.
func (p *stepPage) readOverview(v *visit, report *view.Report) error {
	r := v.Request
	evidence, err := report.Evidence(r.Context(), p.Step.ID)
	if err != nil {
		return err
	}
	if evidence != nil {
		p.addText(r, text{Title: "Output", body: pretty(evidence.Output), Folded: p.Spec.Kind() == ir.MapStep || p.Answers != nil})
	}
	if err := p.addChanges(v, report); err != nil {
		return err
	}
	if p.Spec.Kind() == ir.ApprovalStep && p.Callouts.Questions == nil {
		p.addText(r, text{Title: "Question", body: p.Spec.Approval.Question})
	}
	if unit := p.Spec.Unit; unit != nil && !p.Reused() {
		p.Settings, p.Notices = app.Settings(&unit.Request, unit.Provenance), unit.Notices
		const planned = "as planned, not as sent"
		if exec := unit.Request.Exec; exec != nil {
			p.addText(r, text{Title: "Command", Note: planned, body: commandLine(exec.Argv)})
		} else {
			p.addText(r, text{Title: "Prompt", Note: planned, body: unit.Request.Prompt})
			p.addText(r, text{Title: "Persona", Note: planned, body: unit.Request.Persona})
		}
	}
	if p.Spec.Kind() != ir.MapStep && p.Spec.Block == nil {
		return nil
	}
	return p.readItems(r, report)
}

func (p *stepPage) readItems(r *http.Request, report *view.Report) (err error) {
	p.Filter = menu{Name: "status", Values: []string{"running", "waiting", "interrupted", "pending", "failed", "completed"}}
	if err := p.Filter.read(r); err != nil {
		return err
	}
	if p.Pager, err = newPager(r, "page", itemsPerPage, 1); err != nil {
		return err
	}
	var counts map[string]int
	query := view.ItemQuery{State: p.Filter.Value, Offset: p.Pager.offset(), Limit: itemsPerPage}
	if p.Items, counts, err = report.Items(r.Context(), p.Step.ID, query); err != nil {
		return err
	}
	p.Tallies = []tally{{}}
	for _, n := range counts {
		p.Tallies[0].Count += n
	}
	for _, state := range p.Filter.Values {
		if n := counts[state]; n > 0 || state == p.Filter.Value {
			p.Tallies = append(p.Tallies, tally{state, n})
		}
	}
	for _, t := range p.Tallies {
		if t.State == p.Filter.Value {
			p.Pager.count(t.Count)
		}
	}
	return nil
}

var plainWord = lazy.Regexp(`^[\w@%+=:,./-]+$`)

// commandLine quotes argv as a shell would read it.
func commandLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		if words[i] = word; !plainWord().MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
