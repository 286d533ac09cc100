package wording

import (
	"cmp"
	"fmt"
	"time"

	"akm/engine/view"
)

// routineGap spaces the lines that count a map's items.
const routineGap = 2 * time.Second

// Progress returns a function that words the updates of a run, one line each, and passes
// them to tell with a label to put before them. It leaves out most routine ones.
func Progress(tell func(u view.Update, label, text string)) func(view.Update) {
	last := time.Now()
	return func(u view.Update) {
		if u.Routine && time.Since(last) < routineGap {
			return
		}
		last = time.Now()
		switch step := u.Step; {
		case step.ID == "":
			tell(u, "run", u.Run+" "+u.News)
		case u.News != "":
			tell(u, Mark(step), step.ID+": "+u.News)
		case step.Status == view.Completed:
			tell(u, Mark(step), fmt.Sprintf("%s: %s (%s)", step.ID, step.Summary, Took(step)))
		default:
			tell(u, Mark(step), fmt.Sprintf("%s: %s, %s", step.ID, step.Status, step.Summary))
		}
	}
}

var marks = map[view.Status]string{view.Completed: "✓", view.Failed: "✗", view.Blocked: "!", view.Skipped: "-"}

// Mark is one character for a step's status.
func Mark(step view.Step) string { return cmp.Or(marks[step.Status], "·") }
