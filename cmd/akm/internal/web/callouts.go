package web

import (
	"fmt"
	"strings"

	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
)

const (
	// maxCallouts bounds the questions, and the failures, at the top of a page.
	maxCallouts = 10
	// maxDetail is how many characters of a failure's cause are shown there.
	maxDetail = 2000
)

// callouts are what holds up a run, or a step and those inside it.
type callouts struct {
	RunID     string
	Questions []question
	Signals   []view.AwaitedSignal
	Failures  []view.Failure
	// MoreQuestions and MoreFailures count those that are left out.
	MoreQuestions, MoreFailures int
}

type question struct {
	view.Question
	// Shown are its subjects and its patch, and Words what it asks.
	Shown []text
	Words text
}

// readCallouts is for the whole run if step is empty.
func (f *frame) readCallouts(v *visit, report *view.Report, step string) (c callouts, err error) {
	c.RunID, c.Signals = report.State.ID, report.Signals(step)
	var total int
	if c.Failures, total, err = report.Failures(v.Context(), step, maxCallouts); err != nil {
		return c, err
	}
	c.MoreFailures = total - len(c.Failures)
	asked, total, err := report.Questions(v.Context(), step, maxCallouts)
	c.MoreQuestions = total - len(asked)
	seen := map[string]bool{}
	for _, q := range asked {
		// A name holds for as long as its question does, so that a link gives what was beside it.
		link := func(part string, t text) text {
			t.Name = fmt.Sprintf("%s-%d-%s", q.Step.ID, q.Asking, part)
			return f.link(v.Request, t)
		}
		shown := question{Question: q, Words: link("question", text{body: strings.TrimSpace(q.Step.Question)})}
		for _, subject := range q.Subjects {
			shown.Shown = append(shown.Shown, link(subject.Reference, text{Title: subject.Reference, body: wording.Readable(subject.Value)}))
		}
		if patch := v.patch(report, q.Edits); patch.body != "" {
			patch.Folded, seen[q.Edits.Key()] = seen[q.Edits.Key()], true
			shown.Shown = append(shown.Shown, link("changes", patch))
		}
		c.Questions = append(c.Questions, shown)
	}
	return c, err
}

// addPatch shows one, unless a question does.
func (f *frame) addPatch(v *visit, report *view.Report, edits view.Edits, c callouts) {
	patch := v.patch(report, edits)
	for _, q := range c.Questions {
		if q.Edits.Key() == edits.Key() {
			f.link(v.Request, patch)
			return
		}
	}
	f.addText(v.Request, patch)
}
