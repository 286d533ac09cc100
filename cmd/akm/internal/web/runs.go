package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/internal/diag"
)

const runsPerPage = 50

// menu is a filter with a fixed set of values, of which "" admits all.
type menu struct {
	Name, Any, Value string
	Values           []string
}

var ages = map[string]time.Duration{"1h": time.Hour, "24h": 24 * time.Hour, "7d": 7 * 24 * time.Hour, "30d": 30 * 24 * time.Hour}

type runsPage struct {
	frame
	Search, Ref         string
	Status, Kind, Since menu
	Runs                []view.Run
	// Unreadable has the first few errors of damaged runs.
	Unreadable []string
	Pager      pager
}

func (m *menu) read(r *http.Request) error {
	if m.Value = r.URL.Query().Get(m.Name); m.Value != "" && !slices.Contains(m.Values, m.Value) {
		return diag.Errorf(diag.InvalidFlagValue, "%s takes one of %s, not %q", m.Name, strings.Join(m.Values, ", "), m.Value)
	}
	return nil
}

func (s *Site) runs(v *visit) (_ page, err error) {
	r := v.Request
	query := r.URL.Query()
	p := &runsPage{
		frame:  frame{template: "runs", Title: "Runs", Section: "runs"},
		Search: strings.TrimSpace(query.Get("q")), Ref: query.Get("ref"),
		Status: menu{Name: "status", Any: "Any status", Values: []string{"active", "running", "waiting", "interrupted", "completed", "blocked", "failed", "cancelled"}},
		Kind:   menu{Name: "kind", Any: "Any kind", Values: []string{"workflow", "task", "command", "agent"}},
		Since:  menu{Name: "since", Any: "Any time", Values: []string{"1h", "24h", "7d", "30d"}},
	}
	for _, m := range []*menu{&p.Status, &p.Kind, &p.Since} {
		if err := m.read(r); err != nil {
			return nil, err
		}
	}
	if p.Pager, err = newPager(r, runsPerPage, 1); err != nil {
		return nil, err
	}
	skip := p.Pager.offset()
	for run, err := range s.App.Engine.Runs(r.Context(), "", p.Ref) {
		switch {
		case err != nil && run.ID == "":
			return nil, err
		case err != nil:
			p.Unreadable = append(p.Unreadable[:min(len(p.Unreadable), 4)], err.Error())
		case !p.admits(run):
		case skip > 0:
			skip--
		case len(p.Runs) == runsPerPage:
			p.Pager.More = true
		default:
			p.Runs = append(p.Runs, run)
		}
		if p.Pager.More {
			break
		}
	}
	// In the order of their last change, runs under way would keep swapping places.
	slices.SortFunc(p.Runs, func(a, b view.Run) int {
		switch active := a.Status == view.Active; {
		case active == (b.Status == view.Active):
			return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(b.ID, a.ID))
		case active:
			return -1
		default:
			return 1
		}
	})
	return p, nil
}

func (p *runsPage) admits(run view.Run) bool {
	return slices.Contains([]string{"", string(run.Status), wording.RunState(run)}, p.Status.Value) &&
		slices.Contains([]string{"", string(run.Kind)}, p.Kind.Value) &&
		(p.Since.Value == "" || time.Since(run.UpdatedAt) <= ages[p.Since.Value]) &&
		(p.Search == "" || strings.Contains(strings.ToLower(run.ID+"\n"+run.Ref+"\n"+run.Title+"\n"+run.Scope), strings.ToLower(p.Search)))
}

// Filtered reports whether some runs may be left out.
func (p *runsPage) Filtered() bool {
	return p.Search+p.Ref+p.Status.Value+p.Kind.Value+p.Since.Value != ""
}
