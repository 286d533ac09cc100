package web

import (
	"context"
	"slices"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/engine/view"
	"akm/internal/terminal"
)

const (
	changesPerPage = 50
	// maxDiffLines and maxLineLetters bound the diff of one change.
	maxDiffLines, maxLineLetters = 200, 2000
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
	Changes    []change
	Pager      pager
}

type change struct {
	view.Change
	Lines []diffLine
	Cut   bool
}

type diffLine struct{ Kind, Text string }

// diff compares the two runs that are given, or one with the run of its ref before it.
func (s *Site) diff(v *visit) (_ page, err error) {
	r := v.Request
	ctx := r.Context()
	p := &diffPage{frame: frame{template: "diff", Title: "Compare", Section: "diff", Final: true}}
	if p.Pager, err = newPager(r, changesPerPage, 1); err != nil {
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
	from, to := p.Pager.count(len(p.Difference.Changes))
	for _, c := range p.Difference.Changes[from:to] {
		p.Changes = append(p.Changes, describeChange(c))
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
	run, err := report.Run(ctx)
	return report, run, err
}

func describeChange(c view.Change) change {
	shown, begun := change{Change: c}, false
	for line := range strings.Lines(c.Diff) {
		kind := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]]
		if begun = begun || kind == "hunk"; !begun || line[0] == '\\' {
			continue
		}
		if shown.Cut = len(shown.Lines) == maxDiffLines; shown.Cut {
			break
		}
		shown.Lines = append(shown.Lines, diffLine{kind, terminal.Clean(clip(maxLineLetters, strings.TrimSuffix(line, "\n")))})
	}
	return shown
}
