package machine_test

import (
	"encoding/json"
	"errors"
	"fmt"

	"akm/engine/internal/machine"
	"akm/ir"
)

type memoryBlobs map[string][]byte

func (b memoryBlobs) Save(data []byte) (string, error) {
	b[ir.Hash(data)] = data
	return ir.Hash(data), nil
}

func (b memoryBlobs) Join(pieces []machine.Piece) (string, error) {
	return machine.SaveWhole(b, pieces)
}

func (b memoryBlobs) Load(hash string) ([]byte, error) {
	if b[hash] == nil {
		return nil, errors.New("no such blob")
	}
	return b[hash], nil
}

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

const seed = 1

// world stands in for a driver and its journal.
type world struct {
	t     failer
	state *machine.State
	blobs memoryBlobs
	now   int64
	log   []logged
	// ends has the length of the log after each call of decide, which ends a record.
	ends []int
}

type logged struct {
	at    int64
	event []byte
}

func newWorld(t failer, plan *ir.Plan, params string, parent *machine.Parent) *world {
	plan.Version = ir.Version
	w := &world{t: t, state: &machine.State{}, blobs: memoryBlobs{}, now: 1000}
	start := machine.NewRun("run", plan)
	start.Params, start.Parent = machine.Value{JSON: ir.JSON(params)}, parent
	w.apply(machine.Event{RunStarted: start})
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *world) apply(facts ...machine.Event) {
	w.t.Helper()
	for _, e := range facts {
		w.must(w.state.Apply(e, w.now))
	}
	w.store(facts)
}

func (w *world) store(events []machine.Event) {
	for _, e := range events {
		data, err := ir.Encode(e)
		w.must(err)
		w.log = append(w.log, logged{w.now, data})
	}
}

func (w *world) decide() []machine.Event {
	w.t.Helper()
	events, err := machine.Decide(w.state, machine.Tick{Now: w.now, Seed: seed}, w.blobs)
	w.must(err)
	w.store(events)
	w.ends = append(w.ends, len(w.log))
	return events
}

// refold forgets all but the log, as a crash does.
func (w *world) refold() {
	w.t.Helper()
	w.state = &machine.State{}
	for _, entry := range w.log {
		var e machine.Event
		w.must(json.Unmarshal(entry.event, &e))
		if err := w.state.Apply(e, entry.at); err != nil {
			w.must(fmt.Errorf("%s: %w", entry.event, err))
		}
	}
}

func (w *world) claim(attempt int) {
	if w.state.Attempts[attempt-1].Worker == nil {
		w.apply(machine.Event{AttemptClaimed: &machine.AttemptClaimed{Attempt: attempt, Worker: machine.Process{ID: "w"}}})
	}
}

func (w *world) end(report machine.AttemptEnded) {
	w.claim(report.Attempt)
	report.EndedAt = w.now
	w.apply(machine.Event{AttemptEnded: &report})
}
