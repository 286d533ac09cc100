package web

import (
	"cmp"
	"net/http"
	"strings"

	"akm/cmd/akm/internal/app"
)

const workflowsPerPage = 100

type workflowsPage struct {
	frame
	Search string
	app.Startables
	Pager pager
}

func (s *Site) workflows(v *visit) (_ page, err error) {
	p := &workflowsPage{frame: frame{template: "workflows", Title: "Workflows", Section: "workflows", Final: true}}
	p.Search = strings.TrimSpace(v.URL.Query().Get("q"))
	if p.Pager, err = newPager(v.Request, "page", workflowsPerPage, 1); err != nil {
		return nil, err
	}
	p.Startables, err = s.ops.Workflows(p.Search)
	from, to := p.Pager.count(len(p.Entries))
	p.Entries = p.Entries[from:to]
	return p, err
}

type startPage struct {
	formPage
	Workflow app.Startable
	Dir      string
}

func (s *Site) start(r *http.Request) (pageWithForm, error) {
	workflow, err := s.ops.Workflow(r.URL.Query().Get("ref"))
	if err != nil {
		return nil, err
	}
	p := &startPage{formPage: newFormPage("start", "Start "+cmp.Or(workflow.Title, shortRef(workflow.Ref)), "workflows"), Workflow: workflow, Dir: s.App.Dir}
	if p.Fields = paramFields(r, workflow.Params); r.Method == http.MethodPost {
		outcome, err := s.ops.Start(r.Context(), app.ServedStart{Ref: workflow.Ref, Params: flags(p.Fields), Key: typed(r, "key")})
		p.settle(outcome.Run.ID, err)
	}
	return p, nil
}
