package simulation

import (
	"context"
	"errors"
	"slices"
	"sort"

	"akm/engine/internal/machine"
	"akm/engine/view"
	"akm/ir"
)

// What a simulated run knows of itself.
const (
	RunID         = "test-run"
	Branch        = "akm/test-run"
	WorkspacePath = "/test-run/workspace"
)

// startsAt is the first of January 2000, so that a wait for a real date has time to pass.
const startsAt = 946_684_800_000

// World answers for all that is outside the plan.
type World interface {
	// Answer is asked as soon as the run would ask. An error ends the simulation.
	Answer(Question) (ir.Stub, error)
	// Resume says whether a run that has failed or is blocked is resumed.
	Resume() bool
}

// Start is what a run is given beside its plan.
type Start struct {
	Params ir.JSON
	// Scheduled makes a schedule the event that starts it.
	Scheduled bool
}

// Run takes a plan as far as it goes. Answers that are due at the same time arrive
// in the order in which they were asked for. After an error, which is a *Misfit
// or one of the world's, the outcome has only what had happened until then.
func Run(ctx context.Context, plan *ir.Plan, given Start, world World) (*Outcome, error) {
	r := &run{state: &machine.State{}, world: world, blobs: memory{}, now: startsAt, outcome: &Outcome{Reached: map[string]bool{}}}
	start := machine.NewRun(RunID, plan)
	if given.Scheduled {
		start.Origin.Trigger = string(view.BySchedule)
	}
	if start.Params.JSON = given.Params; plan.Workspace != nil {
		start.Workspace = &machine.Workspace{Path: WorkspacePath, Branch: Branch}
	}
	err := r.apply(machine.Event{RunStarted: start})
	for more := true; more && err == nil; {
		if err = errors.Join(ctx.Err(), r.decide()); err == nil {
			more, err = r.advance()
		}
	}
	if err == nil {
		err = r.outcome.conclude(r.state, r.blobs)
	}
	return r.outcome, err
}

type run struct {
	state *machine.State
	world World
	blobs machine.Blobs
	now   int64
	// coming has the answers that are on their way, the earliest first.
	coming  []arrival
	outcome *Outcome
}

type arrival struct {
	at   int64
	fact machine.Event
}

func (r *run) apply(e machine.Event) error { return r.state.Apply(e, r.now) }

func (r *run) send(afterMs int64, fact machine.Event) {
	at := r.now + afterMs
	r.coming = slices.Insert(r.coming, sort.Search(len(r.coming), func(i int) bool { return r.coming[i].at > at }), arrival{at, fact})
}

// decide lets the machine move, and asks the world each question that this raises.
func (r *run) decide() error {
	s := r.state
	if s.Driver == nil {
		if err := r.apply(machine.Event{DriverStarted: &machine.DriverStarted{}}); err != nil {
			return err
		}
	}
	events, err := machine.Decide(s, machine.Tick{Now: r.now}, r.blobs)
	for i := 0; i < len(events) && err == nil; i++ {
		switch e := events[i]; {
		case e.UnitScheduled != nil && s.Open(e.UnitScheduled.Attempt) != nil:
			err = r.askUnit(s.Open(e.UnitScheduled.Attempt))
		case e.AttemptHalted != nil:
			r.halt(e.AttemptHalted.Attempt)
		case e.StepStarted != nil:
			st := s.Step(e.StepStarted.Step)
			if r.outcome.Reached[st.Place()] = true; st.Signal() != "" {
				err = r.askSignal(st)
			} else if st.Spec.Kind() == ir.ApprovalStep && st.Asking() {
				err = r.askPerson(st)
			}
		case e.GateReached != nil && e.GateReached.By == machine.ByPerson:
			err = r.askPerson(s.Step(e.GateReached.Step))
		case e.FilesRequested != nil:
			err = r.askGit(s.FilesJobs()[slices.IndexFunc(s.FilesJobs(), func(job *machine.FilesJob) bool {
				return job.Step == s.Step(e.FilesRequested.Step)
			})])
		case e.StepFinished != nil && e.StepFinished.Status == machine.Skipped:
			r.outcome.Skipped = append(r.outcome.Skipped, e.StepFinished.Step)
		}
	}
	return err
}

// advance moves the clock to whatever happens next, and reports false if nothing does.
func (r *run) advance() (bool, error) {
	s := r.state
	var wake int64
	if s.Status == machine.Active {
		wake = s.WakeAt(r.now)
	}
	switch {
	case s.Status == machine.Completed:
		return false, nil
	case len(r.coming) > 0 && s.Status != machine.Failed && (wake == 0 || r.coming[0].at <= wake):
		next := r.coming[0]
		r.coming, r.now = r.coming[1:], max(r.now, next.at)
		return true, r.apply(next.fact)
	case wake != 0:
		r.now = wake
		return true, nil
	case s.Driver != nil:
		return false, errors.New("the simulated run neither stops nor has work in hand")
	case s.Reopenable() && r.world.Resume():
		return true, r.apply(machine.Event{RunReopened: &machine.RunReopened{}})
	}
	return false, nil
}

// memory holds a simulated run's blobs.
type memory map[string][]byte

func (m memory) Load(hash string) ([]byte, error) { return m[hash], nil }

func (m memory) Save(data []byte) (string, error) {
	hash := ir.Hash(data)
	m[hash] = data
	return hash, nil
}

func (m memory) Join(pieces []machine.Piece) (string, error) { return machine.SaveWhole(m, pieces) }
