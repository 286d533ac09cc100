package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"akm/engine/view"
)

const (
	// tick is how often an open page is read again, and gap how soon after the
	// last reading if its run has news.
	tick, gap = time.Second, 200 * time.Millisecond
	// rest is how many times as long as a reading took is left idle after it, up
	// to maxRest, so that a costly page does not slow the runs that it shows.
	rest, maxRest = 9, 5 * time.Second
	// writePatience ends the stream of a browser that has stopped reading.
	writePatience = 30 * time.Second
)

// visit is one request for a page, which a stream reads many times.
type visit struct {
	*http.Request
	// run is the full id of the one that the page is of, once that is known.
	run     string
	log     tail
	patches patches
}

// reader returns a page as it stands.
type reader func(*visit) (page, error)

// ofRun is the reader of a page about the run in the request's path.
func (s *Site) ofRun(read func(*visit, *view.Report) (page, error)) reader {
	return func(v *visit) (p page, err error) {
		if v.run == "" {
			if v.run, err = s.App.Engine.Find(v.Context(), v.PathValue("run")); err != nil {
				return nil, err
			}
		}
		err = s.cache.Read(v.Context(), v.run, func(report *view.Report) (err error) {
			p, err = read(v, report)
			return err
		})
		return p, err
	}
}

// update is one server-sent event.
type update struct {
	Title string `json:"title"`
	HTML  string `json:"html"`
	Final bool   `json:"final"`
}

// stream sends a page's rendering each time it differs from the last one sent.
// If it just ends, the browser connects again, which outlasts a passing fault.
func (s *Site) stream(w http.ResponseWriter, v *visit, read reader) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	fmt.Fprint(w, "retry: 2000\n\n")
	var sent string
	var news <-chan struct{}
	for {
		began := time.Now()
		v.patches.age()
		p, err := read(v)
		if err != nil {
			failure := explain(err)
			if p = failure; failure.status == http.StatusInternalServerError {
				return
			}
		}
		html, err := render(v.Request, p, "main")
		if err != nil {
			s.Log.Error("cannot render a page", "error", err)
			return
		}
		rested, due := time.After(min(max(gap, rest*time.Since(began)), maxRest)), time.After(tick)
		if f := p.outline(); f.Final || html != sent {
			if sent = html; send(w, update{f.Title, html, f.Final}) != nil || f.Final {
				return
			}
		}
		if v.run != "" && news == nil {
			var stop func()
			if news, stop, err = s.App.Changes(v.run); err != nil {
				return
			}
			defer stop()
		}
		select {
		case <-news:
		case <-due:
		case <-v.Context().Done():
		}
		select {
		case <-rested:
		case <-v.Context().Done():
			return
		}
	}
}

func send(w http.ResponseWriter, u update) error {
	control := http.NewResponseController(w)
	if err := control.SetWriteDeadline(time.Now().Add(writePatience)); err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	fmt.Fprint(w, "data: ")
	if err := encoder.Encode(u); err != nil {
		return err
	}
	fmt.Fprint(w, "\n")
	return control.Flush()
}
