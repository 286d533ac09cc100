package mockmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// object is a JSON object that is written once and never read.
type object = map[string]any

// wire writes a response. A client that has left is no fault of the mock's, so
// write errors are dropped.
type wire struct{ http.ResponseWriter }

func (w wire) json(status int, v object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v)
}

func (w wire) fail(reply Reply) {
	if reply.RetryAfter != "" {
		w.Header().Set("Retry-After", reply.RetryAfter)
	}
	message := cmp.Or(reply.Text, http.StatusText(reply.Status))
	w.json(reply.Status, object{"type": "error", "error": object{"type": "mock_error", "code": reply.Status, "message": message}})
}

// event sends one server-sent event, named after its type if it has one.
func (w wire) event(v object) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name, ok := v["type"]; ok {
		_, _ = fmt.Fprintf(w, "event: %s\n", name)
	}
	data, _ := json.Marshal(v)
	w.data(string(data))
}

func (w wire) data(line string) {
	_, _ = fmt.Fprintf(w, "data: %s\n\n", line)
	_ = http.NewResponseController(w.ResponseWriter).Flush()
}

// deltas sends the reply's text in two pieces, or cuts the stream between them.
func (w wire) deltas(reply Reply, delta func(text string) object) {
	runes := []rune(reply.Text)
	w.event(delta(string(runes[:len(runes)/2])))
	if reply.Cut {
		panic(http.ErrAbortHandler)
	}
	w.event(delta(string(runes[len(runes)/2:])))
}

// text is a message's content: a string, or a list of parts that have text.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) == nil {
		return nil
	}
	var parts []struct{ Text string }
	err := json.Unmarshal(data, &parts)
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = part.Text
	}
	*t = text(strings.Join(texts, "\n"))
	return err
}

// add files a message's text under its role.
func (r *Request) add(role string, t text) {
	join := func(to *string) {
		if *to != "" && t != "" {
			*to += "\n"
		}
		*to += string(t)
	}
	switch role {
	case "system", "developer":
		join(&r.System)
	case "user":
		join(&r.User)
	case "tool":
		r.ToolResults = append(r.ToolResults, string(t))
	}
}
