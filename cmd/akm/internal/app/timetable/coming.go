package timetable

import (
	"cmp"
	"time"

	"akm/scheduler"
)

// Crons returns the schedules of all the entry's bindings.
func (e Entry) Crons() (crons []string) {
	for _, b := range e.Bindings {
		crons = append(crons, b.Crons...)
	}
	return crons
}

// Coming returns up to n due times after now, and the entry's problem if it has one.
func (e Entry) Coming(now time.Time, n int) (times []time.Time, err error) {
	all := scheduler.Binding{Crons: e.Crons()}
	for len(times) < n {
		if now, err = all.Next(now); now.IsZero() {
			break
		}
		times = append(times, now)
	}
	return times, cmp.Or(err, e.Problem)
}
