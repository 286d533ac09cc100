package web

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

	"akm/cmd/akm/internal/app"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
)

const maxFormBytes = 64 << 10

// action changes a run, and returns once the change is in the journal.
type action func(r *http.Request, id string) error

func (s *Site) act(do action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		if err := r.ParseForm(); err != nil {
			s.fail(w, r, diag.Errorf(diag.InvalidFlagValue, "the form cannot be read: %w", err).WithHint("A form may have %d KiB.", maxFormBytes>>10))
			return
		}
		id, err := s.App.Engine.Find(r.Context(), r.PathValue("run"))
		if err == nil {
			err = do(r, id)
		}
		if err != nil {
			s.fail(w, r, err)
			return
		}
		http.Redirect(w, r, rootOf(r)+runPath(id), http.StatusSeeOther)
	}
}

// cancel goes on if the browser leaves: half a cancel would leave steps running.
func (s *Site) cancel(_ *http.Request, id string) error {
	_, err := s.App.Cancel(s.life, id, false, app.NoOutputs)
	return err
}

// answer drives the run onward in the background, if no other process does.
func (s *Site) answer(approved bool) action {
	return func(r *http.Request, id string) error {
		answer := engine.Answer{Step: r.PathValue("step"), Approved: approved, Comment: strings.ReplaceAll(r.PostFormValue("comment"), "\r\n", "\n")}
		outcome := make(chan error, 1)
		s.drives.Go(func() {
			drove := false
			recorded := sync.OnceFunc(func() { drove = true; outcome <- nil })
			// The answer is in the driver's first record.
			drive := engine.Drive{Supervised: true, Watcher: engine.Watcher{Progress: func(view.Update) { recorded() }}}
			_, err := s.App.Answer(s.life, id, answer, app.Driving{Drive: drive})
			if !drove {
				outcome <- err
				return
			}
			if ctx := context.WithoutCancel(s.life); err == nil {
				err = s.cache.Read(ctx, id, func(report *view.Report) error { s.Stopped(ctx, report); return nil })
			}
			if err != nil && !errors.Is(err, engine.ErrReleased) {
				s.Log.Error("cannot drive a run", "run", id, "error", err)
			}
		})
		return <-outcome
	}
}
