package view

import (
	"context"
	"slices"
	"time"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/ir"
)

const (
	// snapshotSteps and snapshotWork bound a Snapshot: its steps, and the work under each.
	snapshotSteps, snapshotWork = 100, 8
)

// Snapshot is as much of a run as a screen can show, whatever the run's size.
// It may be kept, and handed to another goroutine.
type Snapshot struct {
	// Run has no params, error or outputs.
	Run Run
	// Stopping is the cause of a stop that is under way.
	Stopping Cause
	// Deadline is when the driver's timeout stops the run.
	Deadline *time.Time
	// Total counts the plan's steps, and Done those completed or skipped.
	Total, Done int
	// Steps come in order of interest: those under way or in trouble, then the
	// others by their distance from the first of these.
	Steps []StepSnapshot
}

// StepSnapshot is one step of a Snapshot.
type StepSnapshot struct {
	Step
	// Index is its place in the plan, and DoneBefore counts the done steps above it.
	Index, DoneBefore int
	// Job is the job's title, in a plan of several jobs.
	Job string
	// Loop counts the rounds that a gate has asked for, the first included.
	Loop int
	// Work has the first few units that are in flight or wait for another
	// attempt, and Unfinished counts them all.
	Work       []UnitSnapshot
	Unfinished int
}

// UnitSnapshot is a unit that is in flight, or waits for another attempt.
type UnitSnapshot struct {
	// Step is the path of its step, if that is inside the one that it is shown under.
	Step  string
	Item  ir.JSON
	Judge bool
	// Retry counts the retries so far, this one included, out of MaxRetries.
	Retry, MaxRetries int
	// Since is when a worker claimed the attempt, and nil until then.
	Since *time.Time
	Queue string
	Model string
	// Wait says why there is no attempt just now, and Until for how long.
	Wait  string
	Until *time.Time
	// LastLine is the latest thing that the attempt printed, control characters and all.
	LastLine string

	// Attempt is zero while it waits.
	Attempt int
	// Events marks an engine's output, which is for programs.
	Events bool
}

// Snapshot takes one, with no last lines.
func (r *Report) Snapshot(ctx context.Context) (g Snapshot, err error) {
	s := r.State
	summary := history.Summarize(s)
	summary.Params = machine.Value{}
	if g.Run, err = Outline(ctx, r.Source, summary); err != nil {
		return g, err
	}
	g.Total, g.Stopping = len(s.Steps), Cause(s.Stopping)
	if s.Driver != nil {
		g.Deadline = moment(s.Driver.Deadline)
	}
	flying := map[*machine.Step][]*machine.Attempt{}
	for _, a := range s.OpenAttempts() {
		flying[outermost(a.Unit.Step)] = append(flying[outermost(a.Unit.Step)], a)
	}
	deferred, waiting := map[*machine.Step][]*machine.Unit{}, map[*machine.Step][]*machine.Step{}
	for _, st := range s.Schedulable() {
		deferred[outermost(st)] = append(deferred[outermost(st)], st.Deferred()...)
	}
	for _, st := range s.Waiting() {
		if top := outermost(st); top != st {
			waiting[top] = append(waiting[top], st)
		}
	}
	doneBefore := make([]int, len(s.Steps))
	for i, st := range s.Steps {
		doneBefore[i] = g.Done
		if st.Status == machine.Completed || st.Status == machine.Skipped {
			g.Done++
		}
	}
	standing, blobs := r.standing(), history.ReadOnly(ctx, r.Source)
	for _, i := range interesting(s) {
		st := s.Steps[i]
		shown := StepSnapshot{Step: standing.step(st), Index: i, DoneBefore: doneBefore[i], Loop: st.Loop}
		if len(s.Plan.Jobs) > 1 {
			shown.Job = st.JobTitle()
		}
		if st.Status == machine.Pending {
			if shown.Work, err = describeWork(flying[st], deferred[st], blobs); err != nil {
				return g, err
			}
			for _, inner := range waiting[st][:min(len(waiting[st]), snapshotWork-len(shown.Work))] {
				item, err := inner.Frame.Unit.Item(blobs)
				if err != nil {
					return g, err
				}
				shown.Work = append(shown.Work, UnitSnapshot{Step: inner.Path, Item: item, Wait: inner.Summary()})
			}
			shown.Unfinished = len(flying[st]) + len(deferred[st]) + len(waiting[st])
		}
		g.Steps = append(g.Steps, shown)
	}
	return g, nil
}

func outermost(st *machine.Step) *machine.Step {
	for st.Owner() != nil {
		st = st.Owner()
	}
	return st
}

// interesting returns the places of the steps to show, the most telling first.
func interesting(s *machine.State) (places []int) {
	next := -1
	for i, st := range s.Steps {
		if st.Status == machine.Pending && next < 0 {
			next = i
		}
		notable := st.Status == machine.Failed || st.Status == machine.Blocked || (st.Status == machine.Pending && st.Start != nil)
		if notable && len(places) < snapshotSteps {
			places = append(places, i)
		}
	}
	switch {
	case places != nil:
	case next >= 0:
		places = []int{next}
	default:
		places = []int{len(s.Steps) - 1}
	}
	for centre, distance := places[0], 1; len(places) < min(snapshotSteps, len(s.Steps)); distance++ {
		for _, i := range []int{centre - distance, centre + distance} {
			if i >= 0 && i < len(s.Steps) && !slices.Contains(places, i) {
				places = append(places, i)
			}
		}
	}
	return places
}

// describeWork gives waits up to half of the room, since they are what needs explaining.
func describeWork(flying []*machine.Attempt, deferred []*machine.Unit, blobs machine.Blobs) (list []UnitSnapshot, err error) {
	deferred = deferred[:min(len(deferred), max(snapshotWork/2, snapshotWork-len(flying)))]
	add := func(u *machine.Unit, w UnitSnapshot) {
		spec := u.Spec()
		if u.Step.Owner() != nil {
			w.Step = u.Step.Path
		}
		w.Judge, w.Queue, w.Model, w.Events = u.IsJudge(), u.Queue(), spec.Request.Model, spec.Request.Engine != nil
		if w.Retry = u.Retries(); spec.Retry != nil {
			w.MaxRetries = spec.Retry.Max
		}
		if err == nil {
			w.Item, err = u.Item(blobs)
		}
		list = append(list, w)
	}
	for _, u := range deferred {
		wait := u.Deferred.For.String()
		if u.Deferred.For == machine.ForRetry {
			wait = string(u.Last().Ended.Failure)
		}
		add(u, UnitSnapshot{Wait: wait, Until: moment(u.Deferred.Until)})
	}
	for _, a := range flying[:min(len(flying), snapshotWork-len(deferred))] {
		add(a.Unit, UnitSnapshot{Since: moment(a.ClaimedAt), Attempt: a.Number})
	}
	return list, err
}
