package web

import (
	"net/http"
	"slices"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
)

// maxForkSteps bounds the steps that a fork's form offers, and that its forecast lists.
const maxForkSteps = 300

type forkPage struct {
	formPage
	Run     view.Run
	Request app.ServedFork
	// Steps are those that it can start from.
	Steps []view.Step
	// HasFiles means that the run changed the user's own files, and Preview is nil if it could not be made.
	HasFiles bool
	Preview  *app.ForkPreview
}

// fork previews the form as it stands, unless it was sent by the button that forks.
func (s *Site) fork(r *http.Request) (pageWithForm, error) {
	ctx := r.Context()
	id, err := s.ops.Find(ctx, r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	p := &forkPage{Request: app.ServedFork{
		Parent: id, From: r.FormValue("from"), Files: typed(r, "files"), Key: typed(r, "key"),
		Refreeze: r.Form.Has("refreeze"), Worktree: r.PostForm.Has("worktree"),
	}}
	if err := s.cache.Read(ctx, id, func(report *view.Report) error { return p.read(r, report) }); err != nil {
		return nil, err
	}
	if p.Request.Params = flags(p.Fields); r.Method == http.MethodPost && !r.PostForm.Has("preview") {
		outcome, err := s.ops.Fork(ctx, p.Request)
		p.settle(outcome.Run.ID, err)
		return p, nil
	}
	preview, err := s.ops.PreviewFork(ctx, p.Request)
	if p.settle("", err); err == nil {
		preview.Steps = preview.Steps[:min(len(preview.Steps), maxForkSteps)]
		p.Preview = &preview
	}
	return p, nil
}

func (p *forkPage) read(r *http.Request, report *view.Report) (err error) {
	if p.Run, err = report.Brief(r.Context()); err != nil {
		return err
	}
	p.formPage = newFormPage("fork", "Fork "+runName(p.Run), "runs")
	p.Fields = paramFields(r, app.DeclaredParams(report.Plan()))
	given := app.ShownParams(p.Run)
	for i, f := range p.Fields {
		if at := slices.IndexFunc(given, func(param wording.Field) bool { return param.Name == f.Name }); at >= 0 {
			p.Fields[i].Unset, p.Fields[i].Required = given[at].Text, false
		}
	}
	for _, step := range report.Steps() {
		if step.Parent == "" && len(p.Steps) < maxForkSteps || step.ID == p.Request.From {
			p.Steps = append(p.Steps, step)
		}
	}
	edits, err := report.Edits("")
	p.HasFiles = edits.Key() != "" && p.Run.Workspace == nil
	return err
}

// Name is that of a step of the forecast.
func (p *forkPage) Name(id string) string {
	if at := slices.IndexFunc(p.Steps, func(step view.Step) bool { return step.ID == id }); at >= 0 {
		return wording.FullName(p.Steps[at])
	}
	return id
}
