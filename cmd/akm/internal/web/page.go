package web

import (
	"errors"
	"html/template"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"akm/cmd/akm/internal/app"
	"akm/internal/diag"
)

// page is plain data for a template. It holds no view.Report, so it is
// rendered and sent without holding up the other readers of its run.
type page interface{ outline() *frame }

// frame is what every page has.
type frame struct {
	// template names a file in pages/.
	template string
	Title    string
	// Section is the entry of the menu that the page is under.
	Section string
	// Final means that the page will not change.
	Final bool
	// Texts are shown in order. The page's address gives each in full, and also each of those that it shows elsewhere.
	Texts, elsewhere []text
}

func (f *frame) outline() *frame { return f }

// templates are parsed on first use, so that other commands start sooner.
var templates = sync.OnceValue(func() map[string]*template.Template {
	all := map[string]*template.Template{}
	for _, name := range []string{"runs", "run", "step", "diff", "schedules", "workflows", "start", "fork", "error"} {
		all[name] = template.Must(template.New(name).Funcs(templateFuncs).ParseFS(files, "pages/layout.html", "pages/parts.html", "pages/callouts.html", "pages/"+name+".html"))
	}
	return all
})

// render executes "layout" for a whole document, or "main" for what changes.
func render(r *http.Request, p page, part string) (string, error) {
	var b strings.Builder
	err := templates()[p.outline().template].ExecuteTemplate(&b, part, p)
	return rootLinks(r, b.String()), err
}

// show serves a page, one of its texts in full, or the stream of its changes.
func (s *Site) show(read reader) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept") == "text/event-stream" {
			s.stream(w, &visit{Request: r}, read)
			return
		}
		p, err := read(&visit{Request: r})
		switch name := r.URL.Query().Get("text"); {
		case err != nil:
			s.fail(w, r, err)
		case name != "":
			s.writeText(w, r, p, name)
		default:
			s.write(w, r, http.StatusOK, p)
		}
	}
}

func (s *Site) write(w http.ResponseWriter, r *http.Request, status int, p page) {
	html, err := render(r, p, "layout")
	if err != nil {
		s.Log.Error("cannot render a page", "error", err)
		http.Error(w, "The page cannot be rendered. The log of `akm serve` says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, html) // The reader has left.
}

func (s *Site) writeText(w http.ResponseWriter, r *http.Request, p page, name string) {
	for _, t := range slices.Concat(p.outline().Texts, p.outline().elsewhere) {
		if t.Name == name {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, _ = io.WriteString(w, t.body) // The reader has left.
			return
		}
	}
	s.fail(w, r, diag.Errorf(diag.FileNotFound, "this page has no text called %q", name))
}

type errorPage struct {
	frame
	Message, Hint string
	// Back is the run that an action was meant for.
	Back string
	// Typed is what the form of that action held.
	Typed  string
	status int
}

// sourceFaults are those of a workflow, its params or the config, which the reader can put right.
var sourceFaults = []diag.Code{
	diag.InputBindingInvalid, diag.UnknownFlag, diag.WorkflowSourceInvalid, diag.CompositionInvalid, diag.TaskSourceInvalid,
	diag.TaskVersionUnsupported, diag.InvalidConfig, diag.NotAuthorized, diag.PathEscape, diag.MissingArgument,
}

func explain(err error) *errorPage {
	p := &errorPage{frame: frame{template: "error", Final: true}, Message: err.Error()}
	if known, ok := errors.AsType[*diag.Error](err); ok {
		p.Hint = known.Hint
	}
	switch code := diag.CodeOf(err); {
	case code == diag.FileNotFound, code == diag.AssetNotFound, code == diag.BundleNotFound, app.IsMissingRun(err):
		p.Title, p.status = "Not found", http.StatusNotFound
	case code == diag.InvalidFlagValue:
		p.Title, p.status = "Cannot do that", http.StatusBadRequest
	case code == diag.RunStateInvalid, code == diag.RunLeaseHeld, code == diag.AlreadyExists:
		p.Title, p.status = "Nothing was changed", http.StatusConflict
	case slices.Contains(sourceFaults, code):
		p.Title, p.status = "Cannot do that", http.StatusUnprocessableEntity
	default:
		p.Title, p.status = "Something failed", http.StatusInternalServerError
	}
	return p
}

func (s *Site) fail(w http.ResponseWriter, r *http.Request, err error) {
	p := explain(err)
	if p.status == http.StatusInternalServerError && r.Context().Err() == nil {
		s.Log.Error("cannot serve a page", "path", r.URL.Path, "error", err)
	}
	if p.status != http.StatusNotFound {
		p.Back, p.Typed = r.PathValue("run"), r.PostForm.Get("comment")+r.PostForm.Get("data")
	}
	s.write(w, r, p.status, p)
}

// maxNumber is above every count of attempts or pages, and far from overflow.
const maxNumber = 10_000_000

// number reads a parameter that counts from 1. It is zero if absent.
func number(name, value string) (int, error) {
	n, err := strconv.Atoi(value)
	if value != "" && (err != nil || n < 1 || n > maxNumber) {
		return 0, diag.Errorf(diag.InvalidFlagValue, "%s takes a number from 1 to %d, not %q", name, maxNumber, value)
	}
	return n, nil
}

// pager is one page of a list.
type pager struct {
	// Number counts from 1, and Last is zero if it is not known.
	Number, Last int
	More         bool
	// name is that of the parameter with its number.
	name  string
	size  int
	query url.Values
}

// newPager starts at the page that the address asks for, or else at first.
func newPager(r *http.Request, name string, size, first int) (pager, error) {
	p := pager{name: name, size: size, query: r.URL.Query()}
	n, err := number(name, p.query.Get(name))
	if p.Number = n; n == 0 {
		p.Number = first
	}
	return p, err
}

// count tells the pager the list's length, and returns the bounds of its page.
func (p *pager) count(total int) (from, to int) {
	p.Last = max(1, (total+p.size-1)/p.size)
	p.More = p.Number < p.Last
	return min(p.offset(), total), min(p.offset()+p.size, total)
}

func (p pager) offset() int { return (p.Number - 1) * p.size }

// To is the address of page n.
func (p pager) To(n int) string {
	query := maps.Clone(p.query)
	query.Set(p.name, strconv.Itoa(n))
	return "?" + query.Encode()
}
