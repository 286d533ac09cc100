package rig

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	// lanes is how many runs a round keeps going.
	lanes = 3
	// meanGap is the mean number of crash points passed between two faults. In
	// time, a slow machine's faults would all hit processes that are starting.
	meanGap = 10
	// maxGap lets the next fault come while the runs are stuck on the last.
	maxGap = time.Second
)

// Round injects count of the faults into runs of random flows, and then leaves
// those runs in peace. The seed fixes the flows and the order of the faults;
// where each lands also depends on timing.
func (r *Rig) Round(seed uint64, count int, faults []Fault) {
	r.RoundOf(RandomFlow, lanes, seed, count, faults)
}

// RoundOf is Round for so many runs at a time of the flows that a function makes.
func (r *Rig) RoundOf(flow func(*rand.Rand, string) Flow, lanes int, seed uint64, count int, faults []Fault) {
	flows, order := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
	var urn []Fault
	for _, f := range faults {
		urn = append(urn, slices.Repeat([]Fault{f}, f.Weight)...)
	}
	for r.Tally().Faults() < count && !r.violated() {
		runs := r.allRuns()
		if started := len(runs); len(slices.DeleteFunc(runs, (*Run).Over)) < lanes {
			r.Start(flow(flows, fmt.Sprint("flow", started)))
		}
		// Exponential gaps give bursts, in which a fault hits the recovery from another.
		r.awaitProgress(int(order.ExpFloat64() * meanGap))
		if f := pick(order, urn); f.Inject(r, rand.New(rand.NewPCG(seed, order.Uint64()))) {
			r.note(entry{injected, none, f.Name, 0})
		}
	}
	for point := range r.Hits() {
		r.Trap(point, 0, nil)
	}
	r.model.spoil.Store(nil)
}

func (r *Rig) awaitProgress(points int) {
	until, deadline := r.points.passed.Load()+int64(points), time.Now().Add(maxGap)
	for r.points.passed.Load() < until && time.Now().Before(deadline) {
		time.Sleep(2 * time.Millisecond)
	}
}

func (r *Rig) violated() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.violations) > 0
}

// Tally counts what happened, by name. The names of faults begin with "fault ".
type Tally map[string]int

// Faults is the number of all faults.
func (t Tally) Faults() (n int) {
	for name, count := range t {
		if strings.HasPrefix(name, injected+" ") {
			n += count
		}
	}
	return n
}

// Tally counts the faults so far, and what became of the runs that are over.
func (r *Rig) Tally() Tally {
	t := Tally{}
	for _, e := range r.ledger() {
		if e.kind == injected {
			t[injected+" "+e.name]++
		}
	}
	for _, run := range r.allRuns() {
		if !run.Over() {
			continue
		}
		if run.history == nil {
			t["runs pruned before their check"]++
			continue
		}
		t["runs checked"]++
		for name, n := range run.history.events {
			if slices.Contains([]string{"blockStarted", "handlerCalled", "signalSent", "approvalAnswered", "gateReached"}, name) {
				t["events "+name] += n
			}
		}
		for _, a := range run.history.attempts {
			t["attempts"]++
			if depth := strings.Count(a.step, "/"); depth > 0 {
				t[fmt.Sprint("attempts at depth ", depth)]++
			}
			if a.lost {
				t["attempts lost"]++
			}
			if a.conversed && !a.succeeded() {
				t["attempts of agents cut short"]++
			}
			if a.unstarted {
				t["attempts that never began"]++
			}
			if a.interrupted() && run.flow.blocks(a.step) {
				t["attempts that blocked their run"]++
			}
		}
	}
	return t
}
