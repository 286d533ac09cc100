package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"akm/engine"
	"akm/internal/diag"
	"akm/ir"
)

const maxFormBytes = 64 << 10

func readForm(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if err := r.ParseForm(); err != nil {
		return diag.Errorf(diag.InvalidFlagValue, "the form cannot be read: %w", err).WithHint("A form may have %d KiB.", maxFormBytes>>10)
	}
	return nil
}

// typed returns a field of the form, with the line ends that its writer saw.
func typed(r *http.Request, name string) string {
	return strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n")
}

// action changes a run, and returns once the change is in the journal. Its form names
// what the person saw, so that a double click or an old tab cannot act on anything later.
type action func(r *http.Request, id string) error

func (s *Site) act(do action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var id string
		err := readForm(w, r)
		if err == nil {
			id, err = s.ops.Find(r.Context(), r.PathValue("run"))
		}
		if err == nil {
			err = do(r, id)
		}
		if err != nil {
			s.fail(w, r, err)
			return
		}
		redirect(w, r, runPath(id))
	}
}

func redirect(w http.ResponseWriter, r *http.Request, path string) {
	http.Redirect(w, r, rootOf(r)+path, http.StatusSeeOther)
}

func (s *Site) cancel(r *http.Request, id string) error { return s.ops.BeginCancel(r.Context(), id) }

func (s *Site) answer(approved bool) action {
	return func(r *http.Request, id string) (err error) {
		answer := engine.Answer{Step: r.PathValue("step"), Approved: approved, Comment: typed(r, "comment")}
		if answer.Asking, err = number("asking", typed(r, "asking")); err == nil {
			_, err = s.ops.Answer(r.Context(), id, answer)
		}
		return err
	}
}

func (s *Site) signal(r *http.Request, id string) (err error) {
	signal := engine.Signal{Name: r.PathValue("signal")}
	if signal.Data, err = ir.Canonicalize([]byte(cmp.Or(strings.TrimSpace(typed(r, "data")), "null"))); err != nil {
		return diag.Errorf(diag.InvalidFlagValue, "the signal's data is not JSON: %w", err).WithHint("Text needs quotes of its own, as in `\"done\"`.")
	}
	if wait := typed(r, "wait"); wait != "" {
		signal.ID = ir.Hash(fmt.Appendf(nil, "%s %s", wait, signal.Data))
	}
	_, err = s.ops.Signal(r.Context(), id, signal)
	return err
}

func (s *Site) resume(r *http.Request, id string) error {
	epoch, err := strconv.ParseUint(typed(r, "epoch"), 10, 64)
	if err != nil {
		return diag.Errorf(diag.InvalidFlagValue, "the form does not say which stop of the run it resumes")
	}
	capOf := func(name string) string { return cmp.Or(strings.TrimSpace(typed(r, name)), "0") }
	units, badUnits := strconv.Atoi(capOf("units"))
	tokens, badTokens := strconv.ParseInt(capOf("tokens"), 10, 64)
	cost, badCost := strconv.ParseFloat(capOf("cost"), 64)
	if cmp.Or(badUnits, badTokens, badCost) != nil {
		return diag.Errorf(diag.InvalidFlagValue, "a cap must be a number above 0, and a whole one for units and tokens")
	}
	return s.ops.ResumeEpoch(r.Context(), id, epoch, ir.Budget{MaxUnits: units, MaxTokens: tokens, MaxCostUSD: cost})
}

// origin leads to the attempt that made a result which a fork reused.
func (s *Site) origin(w http.ResponseWriter, r *http.Request) {
	item, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("item"), "0"))
	if err != nil {
		s.fail(w, r, diag.Errorf(diag.InvalidFlagValue, "item takes a number from 0"))
		return
	}
	id, err := s.ops.Find(r.Context(), r.PathValue("run"))
	if err != nil {
		s.fail(w, r, err)
		return
	}
	run, origin, err := s.App.MadeBy(r.Context(), id, r.PathValue("step"), item)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	redirect(w, r, attemptPath(run, origin.StepID, origin.Attempt))
}
