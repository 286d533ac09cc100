package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/view"
	"akm/journal"
)

// AlertKind is what has become of a run.
type AlertKind string

// The kinds.
const (
	AlertFailed      AlertKind = "failed"
	AlertBlocked     AlertKind = "blocked"
	AlertWaiting     AlertKind = "waiting"
	AlertInterrupted AlertKind = "interrupted"
	AlertCompleted   AlertKind = "completed"
)

// Alert is a turn in a run that someone who is not watching would want to hear of.
type Alert struct {
	// ID is the same whenever, and by whomever, the alert is derived.
	ID string
	// Record is the number of the record that it follows from, or zero if it is about a process that is missing.
	Record uint64
	Kind   AlertKind
	Time   time.Time
	// Run is as it stood at the time, with at most one piece of advice.
	Run  view.Run
	Step string
	// Cause is a view.Cause, a step's failure reason, "driver_lost" or "worker".
	Cause, Detail string
}

// alertPatience is how long a run may lack its supervisor, or a worker, before that
// is news. A restart of either takes less.
const alertPatience = 30 * time.Second

// AlertReader derives the alerts of one epoch from the run's records.
type AlertReader struct {
	engine *Engine
	epoch  Epoch
	run    *history.Run
	// number is the epoch's, once it has begun.
	number uint64
	// last is the kind of the run's latest alert, in any epoch.
	last AlertKind
	// moved says that the run has made some progress since then.
	moved bool
	// asked has the time at which each step was last seen to begin its wait.
	asked map[string]int64
	// orphanedAt and unservedAt are when the run was first seen to lack a driver, or a worker.
	orphanedAt, unservedAt time.Time
}

// Alerts returns a reader that has read nothing yet.
func (e *Engine) Alerts(epoch Epoch) *AlertReader {
	return &AlertReader{engine: e, epoch: epoch, run: history.New(e.journal, epoch.Run), asked: map[string]int64{}}
}

// Next returns the alerts that have come since the last call, and whether the epoch
// will have no more. An alert about a missing worker may be returned again. After an
// error the reader is of no further use.
func (r *AlertReader) Next(ctx context.Context) (alerts []Alert, over bool, err error) {
	// Asked first, so that the last reading comes after the driver has gone.
	gone := !r.engine.journal.Alive(r.epoch.Driver)
	var unread error
	r.run.Observe = func(s *machine.State, events []machine.Event) {
		if s.LastDriver != nil && s.LastDriver.Driver.ID == r.epoch.Driver.ID {
			r.number = s.Epoch
		}
		if alert, found := r.ofRecord(s, events); found && r.number == s.Epoch {
			alert.Record = r.run.Head.Count
			unread = errors.Join(unread, r.complete(ctx, &alert, fmt.Sprint(alert.Record), r.engine.report(r.run)))
			alerts = append(alerts, alert)
		}
	}
	err = cmp.Or(r.run.CatchUp(ctx), unread)
	switch s := r.run.State; {
	case errors.Is(err, journal.ErrNotFound):
		return nil, gone, nil
	case err != nil:
		return nil, false, err
	case r.number == 0:
		return nil, gone, nil
	case r.number != s.Epoch, s.Driver == nil:
		return alerts, true, nil
	case gone:
		lost, err := r.ofLostDriver(ctx)
		return append(alerts, lost...), lost != nil, err
	default:
		unserved, err := r.ofMissingWorker(ctx)
		return append(alerts, unserved...), false, err
	}
}

// ofRecord must see every record of the run, in order.
func (r *AlertReader) ofRecord(s *machine.State, events []machine.Event) (alert Alert, found bool) {
	r.moved = r.moved || slices.ContainsFunc(events, func(e machine.Event) bool {
		return e.RunReopened != nil || e.UnitScheduled != nil || e.StepFinished != nil
	})
	var waits, newWaits []*machine.Step
	for _, st := range s.Waiting() {
		if !st.Asking() && st.Signal() == "" {
			continue
		}
		if waits = append(waits, st); st.AskedAt == s.UpdatedAt && r.asked[st.Path] != st.AskedAt {
			newWaits, r.asked[st.Path] = append(newWaits, st), st.AskedAt
		}
	}
	stopped := slices.ContainsFunc(events, func(e machine.Event) bool { return e.RunStopped != nil })
	switch {
	case stopped && stopKind(s.Stopped) != "":
		// An epoch that only took in an early signal stops as the one before it did.
		if stopKind(s.Stopped) == r.last && !r.moved {
			return alert, false
		}
		alert = r.ofStop(s.Stopped)
	case newWaits != nil:
		alert = ofWaits(newWaits)
	case stopped && waits != nil && r.last != AlertWaiting:
		alert = ofWaits(waits)
	default:
		return alert, false
	}
	alert.Time, r.last, r.moved = time.UnixMilli(s.UpdatedAt), alert.Kind, false
	return alert, true
}

// stopKind is empty for a wait, and for a pause that was asked for.
func stopKind(stop *machine.RunStopped) AlertKind {
	switch {
	case stop.Status != machine.Active:
		return AlertKind(stop.Status)
	case stop.Cause == machine.BadOutputs:
		return AlertFailed
	case stop.Cause == machine.Interrupt, stop.Cause == machine.Timeout:
		return AlertInterrupted
	default:
		return ""
	}
}

func (r *AlertReader) ofStop(stop *machine.RunStopped) Alert {
	alert := Alert{Kind: stopKind(stop), Cause: string(stop.Cause), Detail: stop.Detail}
	if stop.Status == machine.Completed || stop.Cause != "" {
		return alert
	}
	for _, step := range r.engine.report(r.run).Steps() {
		if step.Fault && step.Status == view.Status(stop.Status) {
			alert.Step, alert.Cause, alert.Detail = step.ID, string(step.FailureReason), cmp.Or(step.Notes, step.Summary)
			break
		}
	}
	return alert
}

// ofWaits is one alert for the steps that begin to wait together.
func ofWaits(steps []*machine.Step) Alert {
	first := steps[0]
	alert := Alert{Kind: AlertWaiting, Step: first.Path, Cause: string(view.BySignal), Detail: "It waits for the signal " + first.Signal() + "."}
	if first.Asking() {
		alert.Cause, alert.Detail = string(view.ByApproval), first.Question()
	}
	if len(steps) > 1 {
		alert.Detail = fmt.Sprintf("%d steps wait. The first: %s", len(steps), alert.Detail)
	}
	return alert
}

// ofLostDriver returns nothing while a supervisor can be expected to take the run up.
func (r *AlertReader) ofLostDriver(ctx context.Context) ([]Alert, error) {
	if enrolled, err := r.engine.Enrolled(ctx, r.run.ID); err != nil || enrolled && !hasLasted(&r.orphanedAt) {
		return nil, err
	}
	alert := Alert{Kind: AlertInterrupted, Time: time.Now(), Cause: "driver_lost", Detail: "The process that drove the run is gone."}
	err := r.complete(ctx, &alert, fmt.Sprint("lost-", r.number), r.engine.report(r.run))
	return []Alert{alert}, err
}

func (r *AlertReader) ofMissingWorker(ctx context.Context) (_ []Alert, err error) {
	report := r.engine.report(r.run)
	if report.Unserved, err = r.engine.unserved(ctx, r.run.State); err != nil || len(report.Unserved) == 0 {
		r.unservedAt = time.Time{}
		return nil, err
	} else if !hasLasted(&r.unservedAt) {
		return nil, nil
	}
	step := slices.Min(slices.Collect(maps.Keys(report.Unserved)))
	queue := report.Unserved[step]
	alert := Alert{Kind: AlertWaiting, Time: time.Now(), Step: step, Cause: "worker", Detail: "It is " + view.NoWorker(queue) + "."}
	err = r.complete(ctx, &alert, fmt.Sprintf("queue-%d-%s", r.number, queue), report)
	return []Alert{alert}, err
}

// hasLasted starts the clock at its first call, and then reports whether alertPatience has passed.
func hasLasted(since *time.Time) bool {
	if since.IsZero() {
		*since = time.Now()
	}
	return time.Since(*since) >= alertPatience
}

// complete gives an alert its id, its run, and the run's step if it names none.
func (r *AlertReader) complete(ctx context.Context, alert *Alert, suffix string, report *view.Report) (err error) {
	alert.ID = r.run.ID + "-" + suffix
	if alert.Run, err = report.Run(ctx); err != nil {
		return err
	}
	if current := alert.Run.CurrentStepID; current != nil {
		alert.Step = cmp.Or(alert.Step, *current)
	}
	// A run that has stopped short needs its last piece of advice before any other.
	next := alert.Run.Next
	i := len(next) - 1
	if alert.Kind == AlertWaiting {
		i = slices.IndexFunc(next, func(advice view.Advice) bool { return advice.StepID == alert.Step })
	}
	if alert.Run.Next = nil; i >= 0 {
		alert.Run.Next = next[i : i+1]
	}
	return nil
}
