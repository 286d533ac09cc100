package web

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/app/timetable"
	"akm/cmd/akm/internal/wording"
)

const (
	schedulesPerPage, firingsPerPage = 50, 30
	// Each schedule shows its comingTimes and its lastFirings.
	comingTimes, lastFirings = 3, 5
)

type schedulesPage struct {
	frame
	// Ref, if set, is the one schedule that is shown.
	Ref       string
	Schedules []schedule
	Firings   []firing
	// Pager is for the schedules, and Earlier for the firings.
	Pager, Earlier pager
	// Broken is why the config does not load.
	Broken *errorPage
}

type schedule struct {
	Ref     string
	Problem error
	Crons   []string
	Next    []time.Time
	// Last has the oldest first.
	Last []firing
}

type firing struct {
	app.RecentFiring
	// State is that of the run that it started, or else its outcome.
	State string
}

func (s *Site) schedules(v *visit) (_ page, err error) {
	r := v.Request
	p := &schedulesPage{frame: frame{template: "schedules", Title: "Schedules", Section: "schedules"}, Ref: r.URL.Query().Get("ref")}
	if p.Pager, err = newPager(r, "page", schedulesPerPage, 1); err != nil {
		return nil, err
	}
	if p.Earlier, err = newPager(r, "firings", firingsPerPage, 1); err != nil {
		return nil, err
	}
	if _, err := s.ops.App().Config(); err != nil {
		p.Broken = explain(err)
	}
	entries := s.Schedules()
	if p.Ref != "" {
		entries = slices.DeleteFunc(slices.Clone(entries), func(e timetable.Entry) bool { return e.Ref != p.Ref })
	}
	from, to := p.Pager.count(len(entries))
	for _, entry := range entries[from:to] {
		shown := schedule{Ref: entry.Ref, Crons: entry.Crons()}
		shown.Next, shown.Problem = entry.Coming(time.Now(), comingTimes)
		if shown.Last, err = s.firings(r.Context(), entry.Ref, 0, lastFirings); err != nil {
			return nil, err
		}
		slices.Reverse(shown.Last)
		p.Schedules = append(p.Schedules, shown)
	}
	p.Firings, err = s.firings(r.Context(), p.Ref, p.Earlier.offset(), firingsPerPage+1)
	if p.Earlier.More = len(p.Firings) > firingsPerPage; p.Earlier.More {
		p.Firings = p.Firings[:firingsPerPage]
	}
	return p, err
}

func (s *Site) firings(ctx context.Context, ref string, skip, n int) (list []firing, err error) {
	recent, err := s.App.RecentFirings(ctx, ref, skip, n)
	for _, f := range recent {
		shown := firing{f, cmp.Or(f.Unreadable, string(f.Outcome))}
		if f.Started != nil {
			shown.State = wording.RunState(*f.Started)
		}
		list = append(list, shown)
	}
	return list, err
}

// Why explains a firing that did not simply start on time, or whose run has failed.
func (f firing) Why() string {
	switch reason := wording.FiringReason(f.Firing); {
	case f.Error != "":
		return wording.Clip(maxDetail, f.Error)
	case f.Started != nil && f.Started.Why != "":
		return wording.Whereabouts(*f.Started) + ": " + wording.LocalDeadlines(f.Started.Why)
	case f.Started != nil && f.Started.CurrentStepID != nil:
		return strings.TrimSuffix(wording.Whereabouts(*f.Started)+"; "+reason, "; ")
	case f.Due.IsZero():
		return "started by hand"
	default:
		return reason
	}
}
