package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"akm/cmd/akm/internal/wording"
	"akm/internal/terminal"
	"akm/ir"
)

// maxShown is how much of one text is in a page. A link gives all of it.
const maxShown = 32 << 10

// text is a block that a person, a program or a model wrote.
type text struct {
	Title, Note string
	// Name identifies the text within its page.
	Name string
	// Folded has the block closed at first.
	Folded bool
	// Whole is the address of the exact text.
	Whole string
	body  string
	patch bool
}

// Shown is the beginning of the text, with no control sequence.
func (t text) Shown() string {
	return strings.TrimRight(terminal.Clean(strings.ToValidUTF8(t.body[:min(len(t.body), maxShown)], "\ufffd")), "\n")
}

// Lines is Shown for a patch, and nil for any other text.
func (t text) Lines() []line {
	if !t.patch {
		return nil
	}
	return patchLines(t.Shown())
}

// Cut is empty if all is shown.
func (t text) Cut() string {
	if len(t.body) <= maxShown {
		return ""
	}
	return fmt.Sprintf("the first %d of %d KiB", maxShown>>10, (len(t.body)+1023)>>10)
}

// addressed gives a text its address in the page that r asks for.
func addressed(r *http.Request, t text) text {
	query := r.URL.Query()
	t.Name = cmp.Or(t.Name, strings.ToLower(t.Title))
	query.Set("text", t.Name)
	t.Whole = "?" + query.Encode()
	return t
}

// addText leaves out an empty one.
func (f *frame) addText(r *http.Request, t text) {
	if t.body != "" {
		f.Texts = append(f.Texts, addressed(r, t))
	}
}

// link is addText for one that the page shows in a place of its own.
func (f *frame) link(r *http.Request, t text) text {
	t = addressed(r, t)
	f.elsewhere = append(f.elsewhere, t)
	return t
}

// line is one of a text whose lines differ in kind. Edit is the part to mark, between Text and Rest.
type line struct{ Kind, Text, Edit, Rest string }

// pretty gives nothing for an empty object.
func pretty(value ir.JSON) string {
	if string(value) == "{}" {
		return ""
	}
	return wording.Pretty(value)
}
