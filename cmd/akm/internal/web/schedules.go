package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/app/timetable"
	"akm/cmd/akm/internal/wording"
)

const (
	schedulesPerPage = 50
	// Each schedule shows its comingTimes and its lastFirings, and the page recentFirings.
	comingTimes, lastFirings, recentFirings = 3, 5, 30
)

type schedulesPage struct {
	frame
	// Ref, if set, is the one schedule that is shown.
	Ref       string
	Schedules []schedule
	Firings   []firing
	Pager     pager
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
	if p.Pager, err = newPager(r, schedulesPerPage, 1); err != nil {
		return nil, err
	}
	entries := s.Schedules()
	if p.Ref != "" {
		entries = slices.DeleteFunc(slices.Clone(entries), func(e timetable.Entry) bool { return e.Ref != p.Ref })
	}
	from, to := p.Pager.count(len(entries))
	for _, entry := range entries[from:to] {
		shown := schedule{Ref: entry.Ref, Crons: entry.Crons()}
		shown.Next, shown.Problem = entry.Coming(time.Now(), comingTimes)
		if shown.Last, err = s.firings(r.Context(), entry.Ref, lastFirings); err != nil {
			return nil, err
		}
		slices.Reverse(shown.Last)
		p.Schedules = append(p.Schedules, shown)
	}
	p.Firings, err = s.firings(r.Context(), p.Ref, recentFirings)
	return p, err
}

// firings returns the latest n of a ref, or of all if that is empty.
func (s *Site) firings(ctx context.Context, ref string, n int) (list []firing, err error) {
	recent, err := s.App.RecentFirings(ctx, ref, n)
	for _, f := range recent {
		shown := firing{f, cmp.Or(f.Unreadable, string(f.Outcome))}
		if f.Started != nil {
			shown.State = wording.RunState(*f.Started)
		}
		list = append(list, shown)
	}
	return list, err
}

// Why explains a firing that did not simply start on time.
func (f firing) Why() string {
	switch reason := wording.FiringReason(f.Reason); {
	case f.Error != "":
		return clip(300, f.Error)
	case f.Count > 1:
		return wording.Count(f.Count, "time") + " since " + stamp(f.First) + ": " + reason
	case f.Due.IsZero():
		return "started by hand"
	default:
		return reason
	}
}
