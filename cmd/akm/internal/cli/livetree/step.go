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
	"akm/ir"
)

// step gives a step's own row: mark, name, time, what there is to say, and its cost at the right.
func (f frame) step(s *view.StepSnapshot, nameWidth int) string {
	name := column(plain(s.Title), nameWidth)
	if s.Status == view.Skipped || (s.Status == view.Pending && s.Activity == "") {
		name = f.paint(faint, name)
	}
	row := fmt.Sprintf("  %s %s  %s  ", f.mark(s), name, f.paint(faint, fmt.Sprintf("%*s", clockWidth, f.elapsed(s))))
	room, cost := f.width-ansi.StringWidth(row), spending(s.Usage)
	// The cost gives way to the news: first its tokens, then all of it.
	for _, cost := range []string{cost, wording.Cost(s.Usage)} {
		left := room - len(cost) - 2
		if news := f.news(s, left); cost != "" && ansi.StringWidth(news) <= left {
			return row + column(news, left) + "  " + f.paint(faint, cost)
		}
	}
	return row + f.news(s, room)
}

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// mark differs in shape for each state, so that colour is never needed.
func (f frame) mark(s *view.StepSnapshot) string {
	switch {
	case s.Status == view.Completed:
		return f.paint(green, "✓")
	case s.Status == view.Failed:
		return f.paint(red, "✗")
	case s.Status == view.Blocked:
		return f.paint(red, "!")
	case s.Status == view.Skipped:
		return f.paint(faint, "-")
	case s.Activity == view.Interrupted:
		return f.paint(yellow, "■")
	case s.Question != "":
		return f.paint(yellow, "?")
	case s.Activity == view.Waiting, len(s.Work) > 0 && !slices.ContainsFunc(s.Work, inHand):
		return f.paint(yellow, "◷")
	case s.Activity == "":
		return f.paint(faint, "·")
	case f.final:
		return f.paint(cyan, "▸")
	default:
		return f.paint(cyan, string(spinner[f.now.UnixMilli()/frameGap.Milliseconds()%int64(len(spinner))]))
	}
}

// inHand is false of a unit that waits for its next attempt, or for a worker of a named queue.
func inHand(w view.UnitSnapshot) bool { return w.Since != nil || (w.Queue == "" && w.Wait == "") }

func (f frame) elapsed(s *view.StepSnapshot) string {
	switch {
	case s.StartedAt == nil || s.Status == view.Skipped || s.Activity == view.Interrupted:
		return ""
	case s.Status == view.Pending && s.Activity == "":
		return ""
	case s.CompletedAt == nil:
		return clock(f.now.Sub(*s.StartedAt) - s.Paused)
	case s.CompletedAt.Sub(*s.StartedAt)-s.Paused < 10*time.Second:
		return wording.Took(s.Step)
	default:
		return clock(s.CompletedAt.Sub(*s.StartedAt) - s.Paused)
	}
}

// news is what there is to say of a step. A bar is fitted to room; words may overrun it.
func (f frame) news(s *view.StepSnapshot, room int) string {
	switch {
	case s.Status == view.Failed || s.Status == view.Blocked:
		return f.paint(red, plain(s.Summary))
	case s.Status == view.Skipped:
		return f.paint(faint, join(": ", "skipped", plain(s.Summary)))
	case s.Status == view.Completed && s.FailedUnits > 0:
		return f.paint(yellow, plain(s.Summary))
	case s.Status == view.Completed:
		return strings.TrimPrefix(plain(s.Summary), string(view.Completed))
	case s.Activity == "":
		return ""
	case s.Question != "" && s.Activity == view.Waiting:
		return f.paint(yellow, s.Summary)
	}
	var loop, state string
	if s.Kind == ir.LoopStep || s.Kind == ir.WaitStep {
		state = plain(s.Summary)
	}
	if s.Loop > 1 {
		loop = f.paint(yellow, fmt.Sprintf("loop %d", s.Loop))
	}
	if s.Activity == view.Interrupted {
		state = f.paint(yellow, string(s.Activity))
	} else if !listsWork(s) && len(s.Work) > 0 {
		state = f.doing(s.Work[0])
	}
	if s.Kind == ir.MapStep {
		return f.bar(s, room, join(", ", loop, state))
	}
	return join(", ", loop, state)
}

const minBar, maxBar = 8, 24

func (f frame) bar(s *view.StepSnapshot, room int, remark string) string {
	total := fmt.Sprint(s.UnitCount)
	count := fmt.Sprintf("%*d/%s", len(total), s.DoneUnits, total)
	if s.FailedUnits > 0 {
		count += ", " + f.paint(red, fmt.Sprintf("%d failed", s.FailedUnits))
	}
	count = join(", ", count, remark)
	width := min(max(room-ansi.StringWidth(count)-1, minBar), maxBar)
	full := width * s.DoneUnits / max(s.UnitCount, 1)
	return f.paint(cyan, strings.Repeat("━", full)) + f.paint(faint, strings.Repeat("─", width-full)) + " " + count
}

// doing says what a unit is at, apart from what it prints.
func (f frame) doing(w view.UnitSnapshot) string {
	var judge, retry string
	if w.Judge {
		judge = "at its gate"
	}
	if w.Retry > 0 {
		retry = fmt.Sprintf("retry %d/%d", w.Retry, w.MaxRetries)
	}
	switch {
	case w.Until != nil:
		return f.paint(yellow, join(", ", judge, plain(w.Wait), join(" ", cmp.Or(retry, "again"), f.deadline(*w.Until))))
	case w.Wait != "":
		return f.paint(yellow, join(", ", judge, plain(w.Wait), retry))
	case w.Since == nil && w.Queue != "":
		return f.paint(yellow, "waiting for a worker on queue "+plain(w.Queue))
	default:
		return join(", ", judge, f.paint(yellow, retry), f.paint(faint, plain(w.Model)))
	}
}

// listsWork reports whether a step has a row for each item or inner step that is under way.
func listsWork(s *view.StepSnapshot) bool {
	return s.Kind == ir.MapStep || len(s.Work) > 0 && s.Work[0].Step != ""
}

// workRows is how many rows a step would like under it.
func (f frame) workRows(s *view.StepSnapshot) int {
	switch {
	case s.Question != "" && f.final:
		return 0 // The command goes on to ask it in full.
	case s.Question != "" && s.Activity == view.Waiting:
		return 1
	case listsWork(s) && s.Activity != view.Interrupted:
		return min(s.Unfinished, len(s.Work)+1)
	case !listsWork(s) && len(s.Work) > 0 && s.Work[0].LastLine != "":
		return 1
	default:
		return 0
	}
}

// work gives the rows under a step: its question, its last line, or its items.
func (f frame) work(s *view.StepSnapshot, rows int) (lines []string) {
	const branch, lastBranch = "    ├ ", "    └ "
	switch {
	case rows == 0:
		return nil
	case s.Question != "":
		return []string{f.paint(faint, lastBranch+plain(s.Question))}
	case !listsWork(s):
		return []string{f.paint(faint, lastBranch+plain(s.Work[0].LastLine))}
	}
	shown := s.Work[:min(len(s.Work), rows)]
	if len(shown) == rows && s.Unfinished > rows && rows > 1 {
		shown = shown[:rows-1]
	}
	names, nameWidth := make([]string, len(shown)), 0
	for i, w := range shown {
		names[i] = cut(plain(join(" ", strings.TrimLeft(strings.TrimPrefix(w.Step, s.ID), "/"), fmt.Sprintf("%.200s", wording.Text(w.Item)))), f.width/3)
		nameWidth = max(nameWidth, ansi.StringWidth(names[i]))
	}
	for i, w := range shown {
		twig, elapsed := branch, ""
		if i == rows-1 {
			twig = lastBranch
		}
		if w.Since != nil {
			elapsed = clock(f.now.Sub(*w.Since))
		}
		if w.LastLine != "" {
			w.Model = ""
		}
		lines = append(lines, f.paint(faint, twig)+join("  ", column(names[i], nameWidth), f.paint(faint, elapsed), f.doing(w), f.paint(faint, plain(w.LastLine))))
	}
	if len(lines) < rows {
		lines = append(lines, f.paint(faint, fmt.Sprintf("%sand %d more", lastBranch, s.Unfinished-len(shown))))
	}
	return lines
}
