package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"akm/cmd/akm/internal/wording"
	"akm/internal/terminal"
	"akm/ir"
)

// maxShown is how much of one text is in a page. A link gives all of it.
const maxShown = 32 << 10

// text is a block that a person, a program or a model wrote.
type text struct {
	Title string
	// Folded has the block closed at first.
	Folded bool
	// Whole is the address of the exact text.
	Whole string
	body  string
}

// Name identifies the text within its page.
func (t text) Name() string { return strings.ToLower(t.Title) }

// Shown is the beginning of the text, with no control sequence.
func (t text) Shown() string {
	return strings.TrimRight(terminal.Clean(strings.ToValidUTF8(t.body[:min(len(t.body), maxShown)], "\ufffd")), "\n")
}

// Cut is empty if all is shown.
func (t text) Cut() string {
	if len(t.body) <= maxShown {
		return ""
	}
	return fmt.Sprintf("the first %d of %d KiB", maxShown>>10, (len(t.body)+1023)>>10)
}

// addText leaves out an empty one.
func (f *frame) addText(r *http.Request, t text) {
	if t.body == "" {
		return
	}
	query := url.Values{"text": {t.Name()}}
	if attempt := r.URL.Query().Get("attempt"); attempt != "" {
		query.Set("attempt", attempt)
	}
	t.Whole = "?" + query.Encode()
	f.Texts = append(f.Texts, t)
}

// pretty gives nothing for an empty object.
func pretty(value ir.JSON) string {
	if string(value) == "{}" {
		return ""
	}
	return wording.Pretty(value)
}
