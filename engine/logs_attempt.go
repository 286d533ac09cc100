package engine

import (
	"context"

	"akm/engine/view"
)

// AttemptLog is a place in one attempt's output. With only Attempt and Readable set, it is the beginning.
type AttemptLog struct {
	Attempt int
	// Readable is as in LogQuery.
	Readable bool

	cursor LogCursor
	turns  transcripts
}

// ReadOn visits what the attempt has printed since the last call.
func (e *Engine) ReadOn(ctx context.Context, r *view.Report, log *AttemptLog, visit func(Output) error) error {
	if log.turns == nil {
		log.turns = transcripts{}
	}
	err := e.NewOutput(ctx, r, &log.cursor, func(out Output) error {
		if out.Attempt != log.Attempt {
			return nil
		}
		return log.turns.add(r.State, out, log.Readable, visit)
	})
	if _, orphaned := r.Orphans[log.Attempt]; err != nil || r.State.Open(log.Attempt) != nil && !orphaned {
		return err
	}
	return log.turns.close(visit)
}
