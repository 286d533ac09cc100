package livetree

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
)

// frame lays a snapshot out for one moment and one size of screen.
type frame struct {
	*view.Snapshot
	now           time.Time
	width, height int
	colour        bool
	// final marks the frame that stays on the screen, where nothing may seem to move.
	final bool
}

// lines returns at most height lines of at most width columns.
func (f frame) lines() []string {
	head, foot := f.head(), f.foot()
	room := f.height - len(head) - len(foot)
	steps, work := f.Steps[:min(len(f.Steps), max(room, 1))], maxWorkRows
	for f.rows(steps, work) > room && (len(steps) > 1 || work > 0) {
		// What is idle gives way first, then the detail of what is not.
		if last := steps[len(steps)-1]; len(steps) > 1 && (work == 0 || (last.Activity == "" && len(steps) > minSteps)) {
			steps = steps[:len(steps)-1]
		} else {
			work--
		}
	}
	lines := slices.Concat(head, f.body(steps, work), foot)
	lines = lines[:min(len(lines), max(f.height, 1))]
	for i, line := range lines {
		lines[i] = cut(strings.TrimRight(line, " "), f.width)
	}
	return lines
}

const (
	// maxWorkRows bounds the rows under one step.
	maxWorkRows = 6
	// minSteps are kept in view, for context, before a step's detail is.
	minSteps = 5
)

func (f frame) head() []string {
	title := cmp.Or(f.Run.Title, f.Run.Ref)
	return []string{f.paint(bold, cut(plain(title), f.width-len(f.Run.ID)-2)) + "  " + f.paint(faint, f.Run.ID)}
}

// foot is left out of the final frame, which the command's own summary follows.
func (f frame) foot() []string {
	if f.final {
		return nil
	}
	state := f.paint(cyan, wording.RunState(f.Run))
	var deadline string
	switch {
	case f.Stopping != "":
		state = f.paint(yellow, fmt.Sprintf("stopping (%s)", f.Stopping))
	case f.Run.Activity == view.Interrupted:
		state = f.paint(yellow, "its driver is gone")
	case f.Deadline != nil:
		deadline = "times out in " + clock(f.Deadline.Sub(f.now))
	}
	done := fmt.Sprintf("%d/%s", f.Done, wording.Count(f.Total, "step"))
	return []string{"", join(f.paint(faint, " · "), state, clock(f.now.Sub(f.Run.CreatedAt)-f.Run.Paused), done, spending(f.Run.Usage), deadline)}
}

// walk visits steps in the plan's order. It tells of the steps left out before
// each, and after the last with a nil step, and whether a job begins there.
func (f frame) walk(steps []view.StepSnapshot, visit func(step *view.StepSnapshot, left, leftDone int, newJob bool)) {
	inOrder := make([]*view.StepSnapshot, len(steps))
	for i := range steps {
		inOrder[i] = &steps[i]
	}
	slices.SortFunc(inOrder, func(a, b *view.StepSnapshot) int { return a.Index - b.Index })
	next, done, job := 0, 0, ""
	for _, step := range inOrder {
		visit(step, step.Index-next, step.DoneBefore-done, step.Job != job)
		next, done, job = step.Index+1, step.DoneBefore, step.Job
		if step.Status == view.Completed || step.Status == view.Skipped {
			done++
		}
	}
	visit(nil, f.Total-next, f.Done-done, false)
}

// rows is the length of body, without the cost of wording it.
func (f frame) rows(steps []view.StepSnapshot, work int) (rows int) {
	f.walk(steps, func(step *view.StepSnapshot, left, _ int, newJob bool) {
		if rows += min(left, 1); newJob {
			rows++
		}
		if step != nil {
			rows += 1 + min(work, f.workRows(step))
		}
	})
	return rows
}

func (f frame) body(steps []view.StepSnapshot, work int) (lines []string) {
	nameWidth := 0
	for _, step := range steps {
		nameWidth = max(nameWidth, min(ansi.StringWidth(plain(step.Title)), f.width/3))
	}
	f.walk(steps, func(step *view.StepSnapshot, left, leftDone int, newJob bool) {
		if left > 0 {
			lines = append(lines, f.paint(faint, "  ⋮ "+leftOut(left, leftDone)))
		}
		if newJob {
			lines = append(lines, plain(step.Job))
		}
		if step != nil {
			lines = append(append(lines, f.step(step, nameWidth)), f.work(step, min(work, f.workRows(step)))...)
		}
	})
	return lines
}

func leftOut(steps, done int) string {
	switch done {
	case steps:
		return wording.Count(steps, "step") + " done"
	case 0:
		return wording.Count(steps, "more step")
	default:
		return fmt.Sprintf("%d more steps, %d of them done", steps, done)
	}
}
