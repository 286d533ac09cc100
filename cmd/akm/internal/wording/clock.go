package wording

import (
	"time"

	"akm/engine/view"
	"akm/internal/lazy"
)

// soFar is in whole seconds, as a clock that is read once a second should be.
func soFar(since time.Time, paused time.Duration) string {
	return max(0, time.Since(since)-paused).Truncate(time.Second).String()
}

// RunTime is how long a run has taken, less the time that it lay stopped. It grows only while the run is live.
func RunTime(run view.Run) string {
	if run.Live() {
		return soFar(run.CreatedAt, run.Paused)
	}
	return Duration(run.UpdatedAt.Sub(run.CreatedAt) - run.Paused)
}

// StepTime is Took, or the time so far of a step that runs or waits.
func StepTime(step view.Step) string {
	if step.StartedAt != nil && (step.Activity == view.Working || step.Activity == view.Waiting) {
		return soFar(*step.StartedAt, step.Paused)
	}
	return Took(step)
}

// AttemptTimeSoFar is AttemptTime, or the time so far of an attempt that runs.
func AttemptTimeSoFar(a view.Attempt) string {
	if a.Outcome == string(view.Running) && a.StartedAt != nil {
		return soFar(*a.StartedAt, 0)
	}
	return AttemptTime(a)
}

// Stamp gives a time to the second, in the local zone.
func Stamp(t time.Time) string {
	if t = t.Local(); t.Year() != time.Now().Year() {
		return t.Format("Jan 2 2006, 15:04:05")
	}
	return t.Format("Jan 2, 15:04:05")
}

var deadline = lazy.Regexp(`\b(until|come by) (\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)`)

// LocalDeadlines puts those in a step's summary or notes, which the journal has in UTC, in the local zone.
func LocalDeadlines(text string) string {
	return deadline().ReplaceAllStringFunc(text, func(match string) string {
		parts := deadline().FindStringSubmatch(match)
		at, err := time.Parse(time.RFC3339, parts[2])
		if err != nil {
			return match
		}
		return parts[1] + " " + Stamp(at)
	})
}
