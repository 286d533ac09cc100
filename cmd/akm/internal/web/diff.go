package web

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/engine/view"
	"akm/internal/terminal"
)

const (
	changesPerPage = 50
	// maxDiffLines bounds the diff of one change.
	maxDiffLines = 200
	// A long line keeps editLetters at each end of its edit, and contextLetters around that.
	editLetters, contextLetters = 1000, 100
)

type diffPage struct {
	frame
	// Given are the two ids as they were typed, and Recent those to choose from.
	Given  [2]string
	Recent []view.Run
	// Notice says why there is no difference to show.
	Notice     string
	Runs       [2]view.Run
	Difference *view.Difference
	// Changes are one page of those that are no Sources, which only say that a file was edited.
	Changes []change
	Sources []view.Change
	Pager   pager
}

type change struct {
	view.Change
	Lines []line
	// Cut means that Lines leave out some of what differs, which is at the address Whole.
	Cut   bool
	Whole string
}

// diff compares the two runs that are given, or one with the run of its ref before it.
func (s *Site) diff(v *visit) (_ page, err error) {
	r := v.Request
	ctx := r.Context()
	p := &diffPage{frame: frame{template: "diff", Title: "Compare", Section: "diff", Final: true}}
	if p.Pager, err = newPager(r, "page", changesPerPage, 1); err != nil {
		return nil, err
	}
	for run, err := range s.App.Engine.Runs(ctx, "", "") {
		if err != nil || len(p.Recent) == runsPerPage {
			break
		}
		p.Recent = append(p.Recent, run)
	}
	var ids []string
	for _, id := range r.URL.Query()["run"] {
		if id = strings.TrimSpace(id); id != "" {
			ids = append(ids, id)
		}
	}
	copy(p.Given[:], ids)
	if len(ids) == 0 {
		return p, nil
	} else if len(ids) > 2 {
		p.Notice = "More than two runs were chosen. The first two are filled in above."
		return p, nil
	}
	var reports [2]*view.Report
	for i, id := range ids {
		if reports[i], p.Runs[i], err = s.inspect(ctx, id); err != nil {
			return nil, err
		}
	}
	if len(ids) == 1 {
		earlier, err := s.App.PreviousRun(ctx, p.Runs[0])
		if err != nil {
			return nil, err
		} else if earlier == "" {
			p.Notice = "There is no earlier run of " + p.Runs[0].Ref + ". Give another run to compare it with."
			return p, nil
		}
		if reports[1], p.Runs[1], err = s.inspect(ctx, earlier); err != nil {
			return nil, err
		}
	}
	if p.Runs[0].CreatedAt.After(p.Runs[1].CreatedAt) {
		slices.Reverse(reports[:])
		slices.Reverse(p.Runs[:])
	}
	p.Given = [2]string{p.Runs[0].ID, p.Runs[1].ID}
	if p.Difference, err = app.Compare(ctx, reports[0], reports[1]); err != nil {
		return nil, err
	}
	var changes []view.Change
	for _, c := range p.Difference.Changes {
		if c.Kind == "source" {
			p.Sources = append(p.Sources, c)
		} else {
			changes = append(changes, c)
		}
	}
	from, to := p.Pager.count(len(changes))
	for i, c := range changes[from:to] {
		shown := describeChange(c)
		shown.Whole = p.link(r, text{Name: fmt.Sprint("change-", from+i+1), body: c.Diff}).Whole
		p.Changes = append(p.Changes, shown)
	}
	return p, nil
}

func (s *Site) inspect(ctx context.Context, prefix string) (*view.Report, view.Run, error) {
	id, err := s.App.Engine.Find(ctx, prefix)
	if err != nil {
		return nil, view.Run{}, err
	}
	report, err := s.App.Engine.Inspect(ctx, id)
	if err != nil {
		return nil, view.Run{}, err
	}
	run, err := report.Brief(ctx)
	return report, run, err
}

func describeChange(c view.Change) change {
	shown, begun := change{Change: c}, false
	var lines []line
	for l := range strings.Lines(c.Diff) {
		kind := lineKinds[l[0]]
		if begun = begun || kind == "hunk"; begun && l[0] != '\\' {
			lines = append(lines, line{Kind: kind, Text: terminal.Clean(strings.TrimSuffix(l, "\n"))})
		}
	}
	shown.Lines, shown.Cut = lines[:min(len(lines), maxDiffLines)], len(lines) > maxDiffLines
	for i, other := range counterparts(lines)[:len(shown.Lines)] {
		shown.Cut = shown.Lines[i].focus(other) || shown.Cut
	}
	return shown
}

// counterparts gives each removed line the text of the added one in its place, and the reverse.
func counterparts(lines []line) []string {
	others := make([]string, len(lines))
	var removed []int
	for i, l := range lines {
		switch {
		case l.Kind == "removed" && i > 0 && lines[i-1].Kind == "removed":
			removed = append(removed, i)
		case l.Kind == "removed":
			removed = []int{i}
		case l.Kind == "added" && len(removed) > 0:
			others[i], others[removed[0]], removed = lines[removed[0]].Text, l.Text, removed[1:]
		default:
			removed = nil
		}
	}
	return others
}

// focus marks the part of a line that differs from its counterpart, if it has one, and shortens
// the rest. It reports whether it had to shorten what differs too.
func (l *line) focus(counterpart string) (cut bool) {
	letters, other := []rune(l.Text), []rune(counterpart)
	if counterpart == "" {
		l.Text = abridge(2*editLetters, l.Text)
		return (l.Kind == "added" || l.Kind == "removed") && len(letters) > 2*editLetters
	}
	// The first letter is the line's sign.
	head, tail := 1, 0
	for head < min(len(letters), len(other)) && letters[head] == other[head] {
		head++
	}
	for head+tail < min(len(letters), len(other)) && letters[len(letters)-1-tail] == other[len(other)-1-tail] {
		tail++
	}
	edit := letters[head : len(letters)-tail]
	l.Text, l.Rest = abridge(2*contextLetters, string(letters[:head])), abridge(2*contextLetters, string(letters[len(letters)-tail:]))
	l.Edit = abridge(2*editLetters, string(edit))
	return len(edit) > 2*editLetters
}
