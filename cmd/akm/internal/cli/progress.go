package cli

import (
	"os"

	"akm/cmd/akm/internal/cli/livetree"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
)

// watcher reports a run's progress on stderr: as a live tree if that is a terminal,
// else in plain lines. Call closeTree before printing anything else.
func (a *akm) watcher() (w engine.Watcher) {
	switch {
	case a.background != nil:
		w.Progress = a.announcer()
	case a.flags.quiet:
	case !livetree.Fits(os.Stderr):
		w.Progress = wording.Progress(a.sayProgress)
	default:
		// The tree opens at the first snapshot, so that earlier warnings stay above it.
		w.Snapshot = func(s view.Snapshot) {
			if a.tree == nil {
				a.tree = livetree.Open(os.Stderr)
			}
			a.tree.Show(s)
		}
	}
	return w
}

func (a *akm) closeTree() {
	if a.tree != nil {
		a.tree.Close()
		a.tree = nil
	}
}

func (a *akm) sayProgress(u view.Update, label, text string) {
	switch {
	case u.Step.ID == "" || u.News != "" || u.Step.Status == view.Skipped:
		a.say(dim, label, text)
	case u.Step.Status == view.Completed:
		a.say(green, label, text)
	default:
		a.say(red, label, text)
	}
}
