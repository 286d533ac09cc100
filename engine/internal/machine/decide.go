package machine

import (
	"encoding/json"
	"fmt"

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
	for _, st := range s.agenda.schedulable {
		for _, u := range st.deferred {
			if until := u.Deferred.Until; until > now && (at == 0 || until < at) {
				at = until
			}
		}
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
	if len(d.agenda.due) > 0 {
		d.advance(d.agenda.due[0])
		return
	}
	if d.Stopping != "" {
		d.windDown()
		return
	}
	if d.haltSpenders() {
		return
	}
	if d.Driver.Passive {
		if d.withdrawUnclaimed(); len(d.open) == 0 {
			d.conclude()
		}
		return
	}
	if len(d.agenda.ready) > 0 && d.begin(d.agenda.ready[0]) {
		return
	}
	for _, st := range d.agenda.schedulable {
		if len(d.open) >= max(d.Plan.MaxConcurrency, 1) || d.schedule(st) {
			return
		}
	}
	if len(d.open) == 0 && len(d.agenda.schedulable) == 0 {
		d.conclude()
	}
}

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

// resolve returns what ref points at, and the parts of that which akm has
// changed. Its error is the step's, not the run's.
func (d *decider) resolve(ref ir.Reference) (value ir.JSON, altered []ir.Alteration, err error) {
	param, id := ref.Root()
	if param != "" {
		var params map[string]ir.JSON
		d.decode(d.Params, &params)
		if params[param] == nil {
			return nil, nil, fmt.Errorf("%s does not resolve: the run was started without --%s", ref, param)
		}
		value, err = ref.Select(params[param])
		return value, nil, err
	}
	st := d.byPath[id]
	if st == nil || st.Status != Completed {
		return nil, nil, fmt.Errorf("%s does not resolve: step %s did not run", ref, id)
	}
	output := st.Result.Output
	if len(output.Altered) > 0 {
		altered = ir.Within(output.Altered, ref.Path()...)
	}
	value, err = ref.Select(d.load(output))
	return value, altered, err
}
