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
	log  engine.AttemptLog
	data []byte
	cut  bool
}

// logView is a tail, fit for a page.
type logView struct {
	Text string
	// Cut means that the beginning is left out.
	Cut bool
}

// read takes in what is new. Another attempt starts it afresh.
func (t *tail) read(ctx context.Context, e *engine.Engine, report *view.Report, attempt int) (logView, error) {
	if attempt != t.log.Attempt {
		*t = tail{log: engine.AttemptLog{Attempt: attempt, Readable: true}}
	}
	err := e.ReadOn(ctx, report, &t.log, func(out engine.Output) error {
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

// Turns sorts the lines of an agent's transcript: what it said, each call of a tool, what is
// indented under that, and each problem.
func (l logView) Turns() (turns []line) {
	kind := "said"
	for words := range strings.SplitSeq(l.Text, "\n") {
		switch {
		case strings.HasPrefix(words, "→ "):
			kind = "call"
		case strings.HasPrefix(words, "! "):
			kind = "problem"
		case strings.HasPrefix(words, "    ") && (kind == "call" || kind == "result"):
			kind = "result"
		default:
			kind = "said"
		}
		turns = append(turns, line{Kind: kind, Text: words})
	}
	return joinAlike(turns)
}

// wholeLog sends all that an attempt has printed so far as plain text: as it was printed, or as an agent's turns.
func (s *Site) wholeLog(readable bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, log := r.Context(), engine.AttemptLog{Readable: readable}
		id, err := s.ops.Find(ctx, r.PathValue("run"))
		if err == nil {
			log.Attempt, err = number("attempt", r.PathValue("attempt"))
		}
		var report *view.Report
		if err == nil {
			report, err = s.App.Engine.Inspect(ctx, id)
		}
		if err == nil {
			_, _, err = report.Attempt(ctx, log.Attempt)
		}
		if err != nil {
			s.fail(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		err = s.App.Engine.ReadOn(ctx, report, &log, func(out engine.Output) error {
			_, err := w.Write(out.Data)
			return err
		})
		if err != nil {
			// A broken connection tells the reader that the log is not whole.
			panic(http.ErrAbortHandler)
		}
	}
}
