package web

import (
	"bytes"
	"context"
	"net/http"
	"strings"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/terminal"
)

// tail is the end of one attempt's output, kept from report to report.
type tail struct {
	cursor  engine.LogCursor
	attempt int
	data    []byte
	cut     bool
}

// logView is a tail, fit for a page.
type logView struct {
	Text string
	// Cut means that the beginning is left out.
	Cut bool
}

// read takes in what is new. A later attempt starts it afresh: the cursor never
// passes the output of an attempt that the last report did not know.
func (t *tail) read(ctx context.Context, e *engine.Engine, report *view.Report, attempt int) (logView, error) {
	if attempt != t.attempt {
		t.attempt, t.data, t.cut = attempt, nil, false
	}
	err := e.NewOutput(ctx, report, &t.cursor, func(out engine.Output) error {
		if out.Attempt != attempt {
			return nil
		}
		if t.data = append(t.data, out.Data...); len(t.data) > maxShown {
			t.data, t.cut = t.data[len(t.data)-maxShown:], true
		}
		return nil
	})
	data := t.data
	if _, lines, found := bytes.Cut(data, []byte("\n")); t.cut && found && len(lines) > 0 {
		data = lines
	}
	// A progress bar redraws its line after a carriage return.
	lines := strings.Split(strings.TrimRight(strings.ToValidUTF8(string(data), "\ufffd"), "\n"), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return logView{terminal.Clean(strings.Join(lines, "\n")), t.cut}, err
}

// wholeLog sends all that an attempt has printed so far, as plain text.
func (s *Site) wholeLog(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	id, err := s.App.Engine.Find(ctx, r.PathValue("run"))
	var n int
	if err == nil {
		n, err = number("attempt", r.PathValue("attempt"))
	}
	var report *view.Report
	if err == nil {
		report, err = s.App.Engine.Inspect(ctx, id)
	}
	if err == nil {
		_, _, err = report.Attempt(ctx, n)
	}
	if err != nil {
		s.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	err = s.App.Engine.NewOutput(ctx, report, new(engine.LogCursor), func(out engine.Output) (err error) {
		if out.Attempt == n {
			_, err = w.Write(out.Data)
		}
		return err
	})
	if err != nil {
		// A broken connection tells the reader that the log is not whole.
		panic(http.ErrAbortHandler)
	}
}
