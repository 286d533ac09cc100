package machine

import (
	"encoding/json"

	"akm/ir"
)

// Tick is all that a decision knows of the world beside the state.
type Tick struct {
	// Now is in Unix milliseconds.
	Now  int64
	Seed uint64
}

// Decide returns the events that follow from s, having applied them to it. Its
// clock and seed come from tick, so a replay decides as the live run did. After
// an error, s must be thrown away.
func Decide(s *State, tick Tick, blobs Blobs) ([]Event, error) {
	d := decider{State: s, tick: tick, blobs: blobs}
	d.run()
	return d.events, d.err
}

// WakeAt returns the next time after now at which the clock alone changes what
// Decide returns, or zero if there is none.
func (s *State) WakeAt(now int64) (at int64) {
	consider := func(until int64) {
		if until > now && (at == 0 || until < at) {
			at = until
		}
	}
	for _, st := range s.agenda.schedulable {
		for _, u := range st.deferred {
			consider(u.Deferred.Until)
		}
	}
	for _, st := range s.agenda.waiting {
		consider(st.Start.Deadline)
	}
	return at
}

type decider struct {
	*State
	tick   Tick
	blobs  Blobs
	events []Event
	// While verifying, each decision is replaced by the one that was recorded.
	verifying bool
	recorded  []Event
	// err is the first failure to reach a blob. Nothing is decided after it.
	err error
}

func (d *decider) run() {
	for d.Driver != nil && d.err == nil {
		before := len(d.events)
		d.next()
		if len(d.events) == before {
			break
		}
	}
}

// next makes the most urgent decision, if there is one. Results are always
// taken in, even by a run that is stopping.
func (d *decider) next() {
	switch {
	case d.passOver():
	case len(d.agenda.due) > 0:
		d.advance(d.agenda.due[0])
	case len(d.stale) > 0:
		if d.withdrawUnless(func(*Step) bool { return false }); !d.busy() {
			d.emit(&HandlersReset{})
		}
	case d.Stopping != "":
		d.windDown()
	case d.haltSpenders(), d.haltCancelledLegs():
	case d.Driver.Passive:
		if d.withdrawUnless((*Step).handling); !d.work((*Step).handling) {
			d.conclude()
		}
	case !d.work(func(*Step) bool { return true }):
		d.conclude()
	}
}

// work moves the first of the allowed steps that can move. It reports false if
// there is none, and no attempt or back-off to wait for.
func (d *decider) work(allowed func(*Step) bool) (busy bool) {
	for _, st := range d.agenda.waiting {
		if !st.Asking() && allowed(st) && st.kind.result(d, st).Status != Pending {
			d.present(st)
			return true
		}
	}
	atLimit := false
	for _, st := range d.agenda.ready {
		if allowed(st) && (!atLimit || st.handling()) {
			if d.begin(st) {
				return true
			}
			atLimit = true
		}
	}
	for _, st := range d.agenda.schedulable {
		if !allowed(st) {
			continue
		}
		if len(d.open) >= max(d.Plan.MaxConcurrency, 1) || d.schedule(st) {
			return true
		}
		busy = busy || len(st.deferred) > 0
	}
	return busy || d.busy()
}

// busy reports whether an attempt or a job is under way.
func (s *State) busy() bool { return len(s.open)+len(s.filesJobs) > 0 }

func (d *decider) emit(decision payload) {
	e := eventOf(decision)
	if d.verifying && d.err == nil {
		e, d.err = d.matching(e)
	}
	if d.err != nil {
		return
	}
	if d.err = d.Apply(e, d.tick.Now); d.err == nil {
		d.events = append(d.events, e)
	}
}

func (d *decider) note(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decider) load(v Value) ir.JSON {
	data, err := v.Load(d.blobs)
	d.note(err)
	return data
}

func (d *decider) value(data ir.JSON) Value {
	if d.err != nil {
		return Value{}
	}
	v, err := NewValue(data, d.blobs)
	d.note(err)
	return v
}

func (d *decider) decode(v Value, into any) { d.note(json.Unmarshal(d.load(v), into)) }

// encode relies on v's parts being canonical, and on Go sorting a map's keys.
func (d *decider) encode(v any) ir.JSON {
	data, err := ir.Encode(v)
	d.note(err)
	return data
}
