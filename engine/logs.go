package engine

import (
	"context"
	"errors"
	"time"

	"akm/journal"
)

// Output is a piece of what an attempt printed, already scrubbed.
type Output struct {
	StepID  string
	UnitID  string
	Attempt int
	// Stream is "stdout" or "stderr".
	Stream string
	Time   time.Time
	// Data may begin or end in the middle of a line, or of a character.
	Data []byte
}

// LogQuery selects a run's output.
type LogQuery struct {
	// Step, if set, leaves out the other steps.
	Step string
	// Follow goes on until no process works on the run, or is going to.
	Follow bool
	// Readable gives an agent's turns as text, in place of its harness's events.
	Readable bool
}

// Logs visits a run's output in the order in which it was stored.
func (e *Engine) Logs(ctx context.Context, id string, query LogQuery, visit func(Output) error) error {
	wait, stop, err := e.watch(ctx, id)
	if err != nil {
		return err
	}
	defer stop()
	run, err := e.load(ctx, id)
	if err != nil {
		return err
	}
	selected, err := e.report(run).Select(query.Step)
	if err != nil {
		return err
	}
	var cursor LogCursor
	turns := transcripts{}
	pass := func(c journal.Chunk) error {
		if c.Attempt > len(run.State.Attempts) {
			if err := run.CatchUp(ctx); err != nil {
				return err
			}
		}
		if out, ok := cursor.admit(run.State, c); ok && selected(run.State.Attempts[c.Attempt-1]) {
			return turns.add(run.State, out, query.Readable, visit)
		}
		return nil
	}
	for {
		// Asked first, so that the last reading comes after the last writer has gone.
		busy := query.Follow && e.goesOn(ctx, e.report(run))
		if cursor.at, err = e.journal.ReadLog(ctx, id, cursor.at, pass); err != nil {
			return err
		} else if !busy {
			return errors.Join(turns.close(visit), e.journal.CheckLog(id))
		}
		if wait(); ctx.Err() != nil {
			return ctx.Err()
		} else if err := run.CatchUp(ctx); err != nil {
			return err
		}
	}
}
