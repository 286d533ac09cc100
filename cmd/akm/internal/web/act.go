package web

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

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
		id, err := s.Engine.Find(r.Context(), r.PathValue("run"))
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
	_, err := s.Engine.Cancel(s.life, id)
	return err
}

// answer drives the run onward in the background, if no other process does.
func (s *Site) answer(approved bool) action {
	return func(r *http.Request, id string) error {
		answer := engine.Answer{
			Step: r.PathValue("step"), Approved: approved, By: s.User,
			Comment: strings.ReplaceAll(r.PostFormValue("comment"), "\r\n", "\n"),
		}
		outcome := make(chan error, 1)
		s.drives.Go(func() {
			drove := false
			recorded := sync.OnceFunc(func() { drove = true; outcome <- nil })
			// The answer is in the driver's first record.
			drive := engine.Drive{Supervised: true, Watcher: engine.Watcher{Progress: func(view.Update) { recorded() }}}
			report, err := s.Engine.Answer(s.life, id, answer, drive)
			switch {
			case !drove:
				outcome <- err
			case err == nil:
				s.Stopped(context.WithoutCancel(s.life), report)
			case !errors.Is(err, engine.ErrReleased):
				s.Log.Error("cannot drive a run", "run", id, "error", err)
			}
		})
		return <-outcome
	}
}
