package engine

import (
	"context"
	"errors"
	"time"

	"akm/engine/view"

	"akm/engine/internal/machine"
	"akm/journal"
)

// LogCursor is a place in a run's output. Its zero value is the beginning.
type LogCursor struct {
	at   uint64
	seen map[int]int
}

// admit drops a chunk that was stored twice, or that belongs to no attempt.
func (cursor *LogCursor) admit(s *machine.State, c journal.Chunk) (Output, bool) {
	if c.Attempt < 1 || c.Attempt > len(s.Attempts) || c.N <= cursor.seen[c.Attempt] {
		return Output{}, false
	}
	if cursor.seen == nil {
		cursor.seen = map[int]int{}
	}
	cursor.seen[c.Attempt] = c.N
	a := s.Attempts[c.Attempt-1]
	return Output{StepID: a.Unit.Step.Path, UnitID: a.UnitID(), Attempt: c.Attempt, Stream: c.Stream, Time: time.UnixMilli(c.Time).UTC(), Data: c.Data}, true
}

var errAhead = errors.New("the log is ahead of the report")

// NewOutput visits the output that follows a cursor, and moves the cursor. It
// stops before an attempt that the report does not know yet, which the next
// report will.
func (e *Engine) NewOutput(ctx context.Context, r *view.Report, cursor *LogCursor, visit func(Output) error) (err error) {
	cursor.at, err = e.journal.ReadLog(ctx, r.State.ID, cursor.at, func(c journal.Chunk) error {
		if c.Attempt > len(r.State.Attempts) {
			return errAhead
		}
		if out, ok := cursor.admit(r.State, c); ok {
			return visit(out)
		}
		return nil
	})
	if errors.Is(err, errAhead) {
		return nil
	}
	return err
}
