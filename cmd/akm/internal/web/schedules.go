package web

import (
	"context"
	"errors"
	"slices"
	"time"

	"akm/cmd/akm/internal/app/timetable"
	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
	"akm/journal"
	"akm/scheduler"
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
	scheduler.Firing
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
		shown := describeSchedule(entry, time.Now())
		if shown.Last, err = s.firings(r.Context(), entry.Ref, lastFirings); err != nil {
			return nil, err
		}
		slices.Reverse(shown.Last)
		p.Schedules = append(p.Schedules, shown)
	}
	p.Firings, err = s.firings(r.Context(), p.Ref, recentFirings)
	return p, err
}

func describeSchedule(entry timetable.Entry, now time.Time) schedule {
	shown := schedule{Ref: entry.Ref, Problem: entry.Problem}
	var all scheduler.Binding
	for _, b := range entry.Bindings {
		all.Crons = append(all.Crons, b.Crons...)
	}
	shown.Crons = all.Crons
	for len(shown.Next) < comingTimes {
		var err error
		if now, err = all.Next(now); err != nil {
			shown.Problem = err
		}
		if now.IsZero() {
			break
		}
		shown.Next = append(shown.Next, now)
	}
	return shown
}

// firings returns the latest n of a ref, or of all if that is empty.
func (s *Site) firings(ctx context.Context, ref string, n int) (list []firing, _ error) {
	for f, err := range scheduler.History(ctx, s.Engine.Journal(), ref) {
		if err != nil {
			return nil, err
		}
		shown := firing{f, string(f.Outcome)}
		if f.Outcome == scheduler.Started {
			switch run, err := s.Engine.Outline(ctx, f.Run); {
			case err == nil:
				shown.State = wording.RunState(run)
			case diag.CodeOf(err) == diag.RunNotFound, errors.Is(err, journal.ErrPruned):
				shown.State, shown.Run = "pruned", ""
			case diag.CodeOf(err) == diag.JournalDamaged:
				shown.State = "damaged"
			default:
				return nil, err
			}
		}
		if list = append(list, shown); len(list) == n {
			break
		}
	}
	return list, nil
}

// Why explains a firing that did not simply start on time.
func (f firing) Why() string {
	switch {
	case f.Error != "":
		return clip(300, f.Error)
	case f.Outcome == scheduler.Missed && f.Count > 1:
		return wording.Count(f.Count, "time") + " since " + stamp(f.First) + ": " + reasons[f.Reason]
	case f.Due.IsZero():
		return "started by hand"
	default:
		return reasons[f.Reason]
	}
}

var reasons = map[scheduler.Reason]string{
	scheduler.CatchUp:       "started late, to catch up",
	scheduler.Overlap:       "an earlier run was still going",
	scheduler.AlreadyFired:  "another scheduler had fired it",
	scheduler.NoScheduler:   "no scheduler was running",
	scheduler.SchedulerLost: "its scheduler was lost",
}
