package machine

import (
	"bytes"
	"fmt"
	"reflect"

	"akm/ir"
)

// Verify checks that recorded holds exactly the decisions that Decide would
// return, apart from their text for people, and applies them to s as they were
// recorded. A difference is a *Divergence. After an error, s must be thrown away.
func Verify(s *State, tick Tick, blobs Blobs, recorded []Event) error {
	d := decider{State: s, tick: tick, blobs: blobs, verifying: true, recorded: recorded}
	if d.run(); d.err == nil && len(d.events) < len(recorded) {
		return &Divergence{Index: len(d.events), Recorded: recorded[len(d.events)]}
	}
	return d.err
}

// Divergence is a decision that does not follow from the events before it.
type Divergence struct {
	// Index is its place among the recorded decisions.
	Index int
	// The zero Event stands for no decision.
	Recorded, Derived Event
}

func (d *Divergence) Error() string {
	return fmt.Sprintf("it is %.300s, but the rules decide %.300s", d.Recorded.show(), d.Derived.show())
}

// matching returns the next recorded decision, which must agree with derived.
func (d *decider) matching(derived Event) (recorded Event, err error) {
	if n := len(d.events); n < len(d.recorded) {
		recorded = d.recorded[n]
	}
	// Events that differ in memory, as nil and empty lists do, may still be stored alike.
	if a, b := recorded.withoutText(), derived.withoutText(); !reflect.DeepEqual(a, b) && !bytes.Equal(a.show(), b.show()) {
		return recorded, &Divergence{Index: len(d.events), Recorded: recorded, Derived: derived}
	}
	return recorded, nil
}

// withoutText returns the event less the fields that akm words for people or
// models. No decision may depend on those.
func (e Event) withoutText() Event {
	p, _ := e.payload()
	if worded, ok := p.(interface{ withoutText() payload }); ok {
		return eventOf(worded.withoutText())
	}
	return e
}

func (e Event) show() []byte {
	if e == (Event{}) {
		return []byte("nothing")
	}
	data, err := ir.Encode(e)
	if err != nil {
		return []byte(err.Error())
	}
	return data
}
