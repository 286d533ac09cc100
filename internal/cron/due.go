package cron

import "time"

// horizon bounds a search. Leap days can be eight years apart.
const horizon = 10 * 366 * 24 * time.Hour

// Next returns the first due time after t, in the schedule's zone, else in t's.
//
// A time in an hour that the clock skips is due once, at the jump, and one in
// an hour that it repeats is due the first time only. A schedule that names
// every hour just follows the clock. The result is zero only if nothing is due
// for ten years.
func (s *Schedule) Next(t time.Time) time.Time {
	if s.Zone != nil {
		t = t.In(s.Zone)
	}
	fixed := s.Hours != nil
	limit := t.Add(horizon)
	// Each iteration searches the rest of one period with a constant UTC offset.
	for from := t.Truncate(time.Second).Add(time.Second); from.Before(limit); {
		start, end := from.ZoneBounds()
		if !end.IsZero() && !end.After(from) {
			// ZoneBounds can end a leap year one day early.
			end = from.Add(time.Hour)
		}
		offset := offsetAt(from)
		if fixed && !start.IsZero() {
			// Wall times before this one were shown, or jumped over, earlier.
			fresh := start.Add(offsetAt(start.Add(-time.Second)) - offset)
			if from.Equal(start) && fresh.Before(start) && s.firstFrom(fresh, offset).Before(start) {
				return start
			}
			if from.Before(fresh) {
				from = fresh
			}
		}
		if due := s.firstFrom(from, offset); end.IsZero() || due.Before(end) {
			return due
		}
		from = end
	}
	return time.Time{}
}

// firstFrom returns the first match at or after from, assuming that offset never changes.
func (s *Schedule) firstFrom(from time.Time, offset time.Duration) time.Time {
	wall := from.UTC().Add(offset - time.Second)
	match := s.calendar.Next(wall)
	if match.IsZero() { // robfig looks five years ahead.
		match = s.calendar.Next(wall.AddDate(4, 0, 0))
	}
	return match.Add(-offset).In(from.Location())
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// Latest returns the last due time at or before t, in the zone that Next uses.
// It is zero only if nothing was due for ten years.
func (s *Schedule) Latest(t time.Time) time.Time {
	var latest time.Time
	// Bisect: nothing in (high, t] is due, and latest is the last due up to low.
	for low, high := t.Add(-horizon), t; high.After(low); {
		middle := low.Add(high.Sub(low) / 2)
		if due := s.Next(middle); !due.IsZero() && !due.After(t) {
			latest, low = due, due
		} else {
			high = middle
		}
		if high.Sub(low) < time.Second {
			if due := s.Next(low); !due.IsZero() && !due.After(t) {
				latest = due
			}
			break
		}
	}
	return latest
}
