package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"akm/cmd/akm/internal/app"
	"akm/internal/diag"
	"akm/ir"
)

const runsPerPage = 50

// menu is a filter with a fixed set of values, of which "" admits all.
type menu struct {
	Name, Any, Value string
	Values           []string
}

func (m *menu) read(r *http.Request) error {
	if m.Value = r.URL.Query().Get(m.Name); m.Value != "" && !slices.Contains(m.Values, m.Value) {
		return diag.Errorf(diag.InvalidFlagValue, "%s takes one of %s, not %q", m.Name, strings.Join(m.Values, ", "), m.Value)
	}
	return nil
}

var ages = map[string]time.Duration{"1h": time.Hour, "24h": 24 * time.Hour, "7d": 7 * 24 * time.Hour, "30d": 30 * 24 * time.Hour}

type runsPage struct {
	frame
	Search, Ref         string
	Status, Kind, Since menu
	app.FoundRuns
	Pager pager
}

func (s *Site) runs(v *visit) (_ page, err error) {
	r := v.Request
	query := r.URL.Query()
	p := &runsPage{
		frame:  frame{template: "runs", Title: "Runs", Section: "runs"},
		Search: strings.TrimSpace(query.Get("q")), Ref: query.Get("ref"),
		Status: menu{Name: "status", Any: "Any status", Values: app.SearchStates},
		Kind:   menu{Name: "kind", Any: "Any kind", Values: []string{"workflow", "task", "command", "agent"}},
		Since:  menu{Name: "since", Any: "Any time", Values: []string{"1h", "24h", "7d", "30d"}},
	}
	for _, m := range []*menu{&p.Status, &p.Kind, &p.Since} {
		if err := m.read(r); err != nil {
			return nil, err
		}
	}
	if p.Pager, err = newPager(r, "page", runsPerPage, 1); err != nil {
		return nil, err
	}
	search := app.RunSearch{Words: p.Search, Ref: p.Ref, Kind: ir.Kind(p.Kind.Value), State: p.Status.Value, Offset: p.Pager.offset(), Limit: runsPerPage}
	if p.Since.Value != "" {
		search.Since = time.Now().Add(-ages[p.Since.Value])
	}
	p.FoundRuns, err = s.App.SearchRuns(r.Context(), s.live, search)
	p.Pager.More = p.More
	return p, err
}

// Filtered reports whether some runs may be left out.
func (p *runsPage) Filtered() bool {
	return p.Search+p.Ref+p.Status.Value+p.Kind.Value+p.Since.Value != ""
}
