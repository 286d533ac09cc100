package web

import (
	"fmt"
	"net/http"

	"akm/cmd/akm/internal/app"
	"akm/engine/view"
)

// maxPatch bounds a patch, even as plain text.
const maxPatch = 1 << 20

// patchText is the patch of a step, or of the run if step is empty. Its body is empty if there is none.
func patchText(r *http.Request, report *view.Report, step string) text {
	t := text{Title: "Changes"}
	if report.Foreign {
		return t
	}
	changes, err := report.Changes(r.Context(), step)
	var patch []byte
	var cut bool
	if err == nil {
		patch, cut, err = app.ReadPatch(r.Context(), changes, maxPatch)
	}
	if t.body = string(patch); err != nil {
		t.body = err.Error()
	} else if cut {
		t.body += fmt.Sprintf("… The patch is cut at %d MiB. `akm workflow changes %s` has all of it.\n", maxPatch>>20, report.State.ID)
	}
	return t
}

// addPatch shows what the step changed, or the run's change so far if the step asks for an approval.
func (p *stepPage) addPatch(r *http.Request, report *view.Report) {
	step := p.Step.ID
	if p.Asking() {
		step = ""
	}
	p.addText(r, patchText(r, report, step))
}

// TextsAt returns those that go under the run's questions, which is the patch, or else the rest.
func (p *runPage) TextsAt(underQuestions bool) (texts []text) {
	for _, t := range p.Texts {
		if (len(p.Questions) > 0 && t.Name() == "changes") == underQuestions {
			texts = append(texts, t)
		}
	}
	return texts
}
