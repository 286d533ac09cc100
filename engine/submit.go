package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"akm/engine/view"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/ir"
	"akm/journal"
)

// Submission describes a run that is created now and driven later.
type Submission struct {
	// ID comes from journal.NewID. Submissions with one ID make one run.
	ID   string
	Plan *ir.Plan
	// Params is a canonical JSON object. Nil is an empty one.
	Params  ir.JSON
	Scope   string
	Trigger view.Trigger
	// Queue, if set, serves the units that name none, in place of the driver's own worker.
	Queue string
	// Unattended, if set, leaves the run to Supervise, which keeps to its
	// MaxSteps, MaxRetries and Timeout. The timeout counts from the first driver.
	Unattended *Drive
	// Fork, if set, has the run reuse the results of an earlier one.
	Fork *Fork
}

func (s Submission) start(ctx context.Context) (Start, error) {
	start := Start{Plan: s.Plan, Params: s.Params, Scope: s.Scope, Fork: s.Fork, id: s.ID}
	err := start.prepare(ctx)
	return start, err
}

// Check returns the error for which Submit would refuse a fork. It changes nothing.
func (s Submission) Check(ctx context.Context) error {
	_, err := s.start(ctx)
	return err
}

// Submit freezes a run in the journal, and executes nothing. It returns
// journal.ErrFenced if the run exists.
func (e *Engine) Submit(ctx context.Context, s Submission) error {
	start, err := s.start(ctx)
	if err == nil {
		_, err = e.journal.Origin(ctx)
	}
	if err != nil {
		return err
	}
	begin, err := e.firstEvent(ctx, s.ID, start)
	if err != nil {
		return err
	}
	begin.Origin = machine.Origin{Trigger: string(s.Trigger), Queue: s.Queue}
	if drive := s.Unattended; drive != nil {
		begin.Origin.Unattended = &machine.Limits{MaxSteps: drive.MaxSteps, MaxRetries: drive.MaxRetries, TimeoutNs: drive.Timeout.Nanoseconds()}
		// The roster comes first, so that no crash leaves a run that nobody looks for.
		if err := e.enrol(ctx, s.ID, time.Time{}); err != nil {
			return err
		}
	}
	var run *history.Run
	for err = journal.ErrFenced; errors.Is(err, journal.ErrFenced); {
		run, err = e.allot(ctx, start)
	}
	if err != nil {
		return err
	}
	first, tick := machine.Event{RunStarted: begin}, machine.Tick{Now: time.Now().UnixMilli()}
	if err := run.State.Apply(first, tick.Now); err != nil {
		return err
	}
	if err := run.Append(ctx, tick, []machine.Event{first}); err != nil {
		return fmt.Errorf("creating run %s: %w", s.ID, err)
	}
	if err := run.Index(ctx); err != nil || s.Unattended == nil {
		return err
	}
	// A supervisor that misses this finds the run in the roster.
	_ = e.journal.Send(supervisorAddress, []byte(s.ID))
	return nil
}
