package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"akm/engine/internal/machine"
	"akm/ir"
)

// standing is what a step or a unit cannot tell of itself: who works on the run, and when nobody did.
type standing struct {
	*Report
	driven bool
	// busy has the steps with an open attempt in or inside them, and waiting the others that wait or have one inside that does.
	busy, waiting map[*machine.Step]bool
	// adrift has, by step, the claimed attempts that no driver has.
	adrift map[*machine.Step][]*machine.Attempt
	pauses []machine.Pause
}

func (r *Report) standing() standing {
	s := r.State
	g := standing{Report: r, busy: map[*machine.Step]bool{}, waiting: map[*machine.Step]bool{}, pauses: s.Pauses()}
	g.adrift = map[*machine.Step][]*machine.Attempt{}
	g.driven = s.Driver != nil && r.Source.Alive(s.Driver.Driver)
	for _, st := range s.Waiting() {
		for ; st != nil; st = st.Owner() {
			g.waiting[st] = true
		}
	}
	for _, a := range s.OpenAttempts() {
		if st := a.Unit.Step; !g.driven && a.Worker != nil && r.Orphans != nil {
			g.adrift[st] = append(g.adrift[st], a)
		}
		for st := a.Unit.Step; st != nil; st = st.Owner() {
			g.busy[st], g.waiting[st] = true, false
		}
	}
	return g
}

func (g standing) steps(list []*machine.Step) []Step {
	steps := make([]Step, len(list))
	for i, st := range list {
		steps[i] = g.step(st)
	}
	return steps
}

func (g standing) step(st *machine.Step) Step {
	s, step := g.State, describeStep(st)
	if queue := g.Unserved[st.Path]; queue != "" && g.driven {
		step.Activity, step.WaitingForQueue, step.Summary = Waiting, queue, NoWorker(queue)
	}
	resting := s.Stopped != nil && s.Stopped.Cause.IsWait()
	answerable := (st.Asking() || st.Signal() != "") && s.Status != machine.Failed
	// While a run stops, only its handlers get further attempts.
	stopped := s.Stopping != "" && step.Activity == Working && !g.busy[st] && st.Called == ""
	if g.waiting[st] && (g.driven || resting || answerable) {
		step.Activity = Waiting
	} else if stopped || !g.driven && step.Activity != "" {
		step.Activity = Interrupted
	}
	if attempts := g.adrift[st]; attempts != nil {
		step.Summary = strings.TrimPrefix(step.Summary+"; "+g.tellAdrift(attempts), "; ")
	}
	step.Paused = paused(st, g.pauses, s.UpdatedAt)
	return step
}

// tellAdrift says what has become of a step's attempts since their driver was lost.
func (g standing) tellAdrift(attempts []*machine.Attempt) string {
	counts := map[string]int{}
	for _, a := range attempts {
		counts[g.outcome(a)]++
	}
	var parts []string
	for _, outcome := range [][2]string{{"completed", "completed"}, {"failed", "failed"}, {"lost", "lost"}, {"running", "still running"}} {
		if n := counts[outcome[0]]; n > 0 && attempts[0].Unit.Label() != "" {
			parts = append(parts, fmt.Sprint(n, " ", outcome[1]))
		} else if n > 0 {
			parts = append(parts, outcome[1])
		}
	}
	text := strings.Join(parts, ", ") + " with no driver"
	if counts["lost"] < len(attempts) {
		text += "; a resume collects that"
	}
	return text
}

// frame is what a round or an item that has not ended is doing.
func (g standing) frame(f *machine.Frame) Activity {
	var activities []Activity
	for _, st := range f.Steps {
		if st.Status == machine.Pending && st.Start != nil {
			activities = append(activities, g.step(st).Activity)
		}
	}
	switch {
	case slices.Contains(activities, Waiting) && !slices.Contains(activities, Working):
		return Waiting
	case !g.driven:
		return Interrupted
	default:
		return ""
	}
}

// paused leaves a wait its whole time, since that passes whether or not the run is driven.
func paused(st *machine.Step, ofRun []machine.Pause, now int64) time.Duration {
	if kind := st.Spec.Kind(); kind == ir.WaitStep || kind == ir.ApprovalStep || st.StartedAt == 0 || len(ofRun)+len(st.Pauses) == 0 {
		return 0
	}
	if st.Status != machine.Pending {
		now = st.FinishedAt
	}
	return machine.Paused(slices.Concat(ofRun, st.Pauses), st.StartedAt, now)
}

// Busy reports whether a driver, or a worker that outlived one, works on the run.
func (r *Report) Busy() bool { return r.Living() != Presence{} }

// Presence says which kind of process works on a run.
type Presence struct{ Driver, Worker bool }

// Living asks who works on the run just now.
func (r *Report) Living() Presence {
	if driver := r.State.Driver; driver != nil && r.Source.Alive(driver.Driver) {
		return Presence{Driver: true}
	}
	return Presence{Worker: slices.ContainsFunc(r.State.OpenAttempts(), func(a *machine.Attempt) bool {
		return a.Worker != nil && r.Source.Alive(*a.Worker)
	})}
}

// stalled reports whether all that the run has scheduled waits for a worker.
func (r *Report) stalled() bool {
	return len(r.Unserved) > 0 && !slices.ContainsFunc(r.State.OpenAttempts(), func(a *machine.Attempt) bool {
		return a.Worker != nil || r.Unserved[a.Unit.Step.Path] == ""
	})
}

// NoWorker words a wait for a queue that nobody serves.
func NoWorker(queue string) string {
	return fmt.Sprintf("waiting for the queue %s, which has no worker", queue)
}
