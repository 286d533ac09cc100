package cli

import (
	"os"
	"time"

	"akm/cmd/akm/internal/cli/livetree"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
)

// routineGap spaces the lines that count a map's items.
const routineGap = 2 * time.Second

// watcher tells of a run on stderr: as a live tree if that is a terminal, else
// in plain lines. Nothing else may be printed until done has been called.
func (a *akm) watcher() (w engine.Watcher, done func()) {
	switch {
	case a.background != nil:
		return engine.Watcher{Progress: a.announcer()}, func() {}
	case a.flags.quiet:
		return w, func() {}
	case !livetree.Fits(os.Stderr):
		return engine.Watcher{Progress: a.progress()}, func() {}
	}
	view := livetree.Open(os.Stderr)
	return engine.Watcher{Snapshot: view.Show}, view.Close
}

// progress returns a function that tells of a run on stderr, a line at a time.
func (a *akm) progress() func(view.Update) {
	last := time.Now()
	return func(u view.Update) {
		if u.Routine && time.Since(last) < routineGap {
			return
		}
		last = time.Now()
		switch step := u.Step; {
		case step.ID == "":
			a.progressf(dim, "run", "%s %s", u.Run, u.News)
		case u.News != "":
			a.progressf(dim, mark(step), "%s: %s", step.ID, u.News)
		case step.Status == view.Skipped:
			a.progressf(dim, mark(step), "%s: skipped, %s", step.ID, step.Summary)
		case step.Status == view.Completed:
			a.progressf(green, mark(step), "%s: %s (%s)", step.ID, step.Summary, wording.Took(step))
		default:
			a.progressf(red, mark(step), "%s: %s, %s", step.ID, step.Status, step.Summary)
		}
	}
}

func mark(step view.Step) string {
	switch step.Status {
	case view.Completed:
		return "✓"
	case view.Failed:
		return "✗"
	case view.Blocked:
		return "!"
	case view.Skipped:
		return "-"
	default:
		return "·"
	}
}
