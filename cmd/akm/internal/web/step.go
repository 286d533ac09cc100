package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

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
	Run  view.Run
	Step view.Step
	Spec *ir.Step

	// Attempt is the one that is shown, if any, and Tries the latest of the same work.
	Attempt *view.Attempt
	Tries   []view.Attempt
	// Item counts from 1, and is zero unless the attempt is of a map's item.
	Item       int
	Log        logView
	Provenance []ir.Provenance
	Notices    []ir.Notice

	// Items are one page of a map's, or of a step's rounds, if no attempt is shown.
	Items   []view.Item
	Filter  menu
	Tallies []tally
	Pager   pager
}

// tally counts the items that have a status, or all if that is empty.
type tally struct {
	Status string
	Count  int
}

// RunName is the run's title, or else its ref.
func (p *stepPage) RunName() string { return runName(p.Run) }

// Sibling is the path of a step in the same list.
func (p *stepPage) Sibling(id string) string { return strings.TrimSuffix(p.Step.ID, p.Spec.ID) + id }

// Asking reports whether the step can be answered.
func (p *stepPage) Asking() bool { return answerable(p.Run, p.Step) }

func (s *Site) step(v *visit, report *view.Report) (page, error) {
	p, err := readStep(v.Request, report)
	if err != nil || p.Attempt == nil {
		return p, err
	}
	p.Log, err = v.log.read(v.Context(), s.App.Engine, report, p.Attempt.Number)
	for i, t := range p.Texts {
		// A program's output is often all that its log has.
		if t.Name() == "output" && p.Attempt.Engine == "" && t.Shown() == p.Log.Text {
			p.Texts[i].Folded = true
		}
	}
	return p, err
}

func readStep(r *http.Request, report *view.Report) (p *stepPage, err error) {
	ctx, id := r.Context(), r.PathValue("step")
	p = &stepPage{}
	if p.Step, err = report.Step(id); err != nil {
		return nil, diag.Errorf(diag.FileNotFound, "%w", err)
	}
	if p.Run, err = report.Run(ctx); err != nil {
		return nil, err
	}
	id = p.Step.ID
	if p.Asking() {
		steps, err := report.StepsWithInputs(ctx)
		if err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(steps, func(s view.Step) bool { return s.ID == id }); at >= 0 {
			p.Step = steps[at]
		}
	}
	p.frame = frame{template: "step", Title: id + " · " + wording.StepState(p.Step), Section: "runs", Final: p.Run.Status == view.Completed}
	for place, spec := range report.Plan().Places() {
		if place == p.Step.Place {
			p.Spec = spec
			break
		}
	}
	n, err := number("attempt", r.URL.Query().Get("attempt"))
	if err != nil {
		return nil, err
	}
	if p.Spec.Kind() != ir.MapStep {
		n = cmp.Or(n, report.LastAttempt(id))
	}
	if n > 0 {
		err = p.readAttempt(r, report, n)
	} else {
		err = p.readOverview(r, report)
	}
	if err != nil {
		return nil, err
	}
	p.addPatch(r, report)
	inputs, err := report.Inputs(ctx, id)
	p.addText(r, text{Title: "Inputs", body: pretty(inputs), Folded: p.Asking() || p.Spec.Kind() != ir.ApprovalStep && p.Spec.Kind() != ir.RouteStep})
	return p, err
}

func (p *stepPage) readAttempt(r *http.Request, report *view.Report, n int) error {
	a, tries, err := report.Attempt(r.Context(), n)
	if err != nil {
		return err
	}
	if a.StepID != p.Step.ID {
		return diag.Errorf(diag.InvalidFlagValue, "attempt %d is of step %s, not %s", n, a.StepID, p.Step.ID)
	}
	p.Attempt, p.Tries, p.Provenance, p.Notices = &a, tries[max(0, len(tries)-maxTries):], a.Provenance, a.Notices
	if p.Spec.Kind() == ir.MapStep {
		p.Item = report.ItemOf(n) + 1
	}
	p.addText(r, text{Title: "Diagnostic", body: a.Diagnostic})
	p.addText(r, text{Title: "Output", body: cmp.Or(pretty(a.Output), wording.Text(a.Output))})
	p.addText(r, text{Title: "Item", body: pretty(a.Item)})
	p.addText(r, text{Title: "Prompt", body: a.Prompt})
	p.addText(r, text{Title: "Persona", body: a.Persona})
	p.addText(r, text{Title: "Command", body: commandLine(a.Argv), Folded: a.Prompt != ""})
	if sent := a.Invocation; sent != nil && sent.HTTP != nil {
		p.addText(r, text{Title: "Request", body: "POST " + sent.HTTP.URL + "\n\n" + pretty(ir.JSON(sent.HTTP.Body)), Folded: true})
	}
	return nil
}

// readOverview is for a map, and for a step with no attempt: it shows what the plan has.
func (p *stepPage) readOverview(r *http.Request, report *view.Report) error {
	evidence, err := report.Evidence(r.Context(), p.Step.ID)
	if err != nil {
		return err
	}
	if evidence != nil {
		p.addText(r, text{Title: "Output", body: pretty(evidence.Output), Folded: p.Spec.Kind() == ir.MapStep})
	}
	if p.Spec.Kind() == ir.ApprovalStep && !p.Asking() {
		p.addText(r, text{Title: "Question", body: p.Spec.Approval.Question})
	}
	if unit := p.Spec.Unit; unit != nil {
		p.Provenance, p.Notices = unit.Provenance, unit.Notices
		if exec := unit.Request.Exec; exec != nil {
			p.addText(r, text{Title: "Command", body: commandLine(exec.Argv)})
		} else {
			p.addText(r, text{Title: "Prompt", body: unit.Request.Prompt})
			p.addText(r, text{Title: "Persona", body: unit.Request.Persona})
		}
	}
	if p.Spec.Kind() != ir.MapStep && p.Spec.Block == nil {
		return nil
	}
	return p.readItems(r, report)
}

func (p *stepPage) readItems(r *http.Request, report *view.Report) (err error) {
	p.Filter = menu{Name: "status", Values: []string{"running", "pending", "failed", "completed"}}
	if err := p.Filter.read(r); err != nil {
		return err
	}
	if p.Pager, err = newPager(r, itemsPerPage, 1); err != nil {
		return err
	}
	var counts map[view.Status]int
	query := view.ItemQuery{Status: view.Status(p.Filter.Value), Offset: p.Pager.offset(), Limit: itemsPerPage}
	if p.Items, counts, err = report.Items(r.Context(), p.Step.ID, query); err != nil {
		return err
	}
	p.Tallies = []tally{{}}
	for _, n := range counts {
		p.Tallies[0].Count += n
	}
	for _, status := range p.Filter.Values {
		if n := counts[view.Status(status)]; n > 0 || status == p.Filter.Value {
			p.Tallies = append(p.Tallies, tally{status, n})
		}
	}
	for _, t := range p.Tallies {
		if t.Status == p.Filter.Value {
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
