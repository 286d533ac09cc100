package scheduler

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"akm/internal/cron"
)

// Binding is a task or a workflow, with one set of inputs, and the times at
// which it is due. Its Ref and Inputs identify it.
type Binding struct {
	Ref string
	// Inputs is canonical JSON. Nil stands for an empty object.
	Inputs json.RawMessage
	// Crons are its schedules. A minute that several name is due once.
	Crons  []string
	Policy Policy
}

// Policy says what to do about an overlap and about missed times. The zero
// Policy skips an overlap, and catches up once.
type Policy struct {
	// AllowOverlap starts a run even while one of the same binding is live.
	AllowOverlap bool
	// NoCatchUp starts no run for a time that passed while no scheduler ran.
	NoCatchUp bool
}

// key tells the bindings of one ref apart.
func (b Binding) key() string {
	inputs := b.Inputs
	if len(inputs) == 0 {
		inputs = []byte("{}")
	}
	sum := sha256.Sum256(inputs)
	return hex.EncodeToString(sum[:12])
}

// Next returns the binding's first due time after t, or zero if it has no
// schedule. A schedule that names no zone is read in t's.
func (b Binding) Next(t time.Time) (time.Time, error) {
	c, err := b.calendar()
	return c.next(t), err
}

// calendar is the union of some schedules.
type calendar []*cron.Schedule

func (b Binding) calendar() (c calendar, err error) {
	for _, text := range b.Crons {
		schedule, err := cron.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("schedule %q of %s: %w", text, b.Ref, err)
		}
		c = append(c, schedule)
	}
	return c, nil
}

func (c calendar) next(t time.Time) (first time.Time) {
	for _, schedule := range c {
		if due := schedule.Next(t); !due.IsZero() && (first.IsZero() || due.Before(first)) {
			first = due
		}
	}
	return first
}

func (c calendar) latest(t time.Time) (last time.Time) {
	for _, schedule := range c {
		if due := schedule.Latest(t); due.After(last) {
			last = due
		}
	}
	return last
}

// maxCounted bounds the work of counting missed times: two years of minutes.
const maxCounted = 1_000_000

// count returns how many times are due from first to last. First must be a due time.
func (c calendar) count(first, last time.Time) (n int) {
	for due := first; !due.IsZero() && !due.After(last) && n < maxCounted; due = c.next(due) {
		n++
	}
	return n
}
