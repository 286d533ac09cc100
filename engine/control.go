package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"akm/engine/view"
	"akm/ir"
	"akm/journal"

	"akm/engine/internal/driver"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/internal/wire"
	"akm/internal/diag"
)

const (
	// controlPatience is how long a live driver may ignore a control command.
	controlPatience = 10 * time.Second
	// controlPause spaces the looks at a run that another process is stopping.
	controlPause = 20 * time.Millisecond
)

// Cancel stops a run's live attempts and leaves it failed, and resumable. It
// returns once their processes are gone.
func (e *Engine) Cancel(ctx context.Context, id string) (*view.Report, error) {
	return e.stop(ctx, id, machine.Cancel)
}

// Abandon is Cancel, recorded as giving up on the run.
func (e *Engine) Abandon(ctx context.Context, id string) (*view.Report, error) {
	return e.stop(ctx, id, machine.Abandon)
}

func (e *Engine) stop(ctx context.Context, id string, cause machine.Cause) (*view.Report, error) {
	request := &machine.StopRequested{Cause: cause}
	return e.control(ctx, id, Drive{}, wire.ToDriver{Stop: request}, machine.Event{StopRequested: request},
		func(s *machine.State, delivered bool, _ *Drive) (done bool, err error) {
			if s.Status == machine.Completed && !delivered {
				return false, fmt.Errorf("run %s has completed, so there is nothing to %s", id, cause)
			}
			return s.Status == machine.Completed || s.Status == machine.Failed && s.Driver == nil, nil
		})
}

// Answer is a person's reply to an approval step, or to a gate.
type Answer struct {
	// Step is a path, or an id that only one waiting step has.
	Step     string
	Approved bool
	By       string
	Comment  string
	// Asking, if set, is that of the view.Question which the person saw. The answer then
	// goes to no later question of the step, and a repeat of it changes nothing.
	Asking int
}

// Answer records the reply. If no process drives the run, this one goes on with
// it. After a rejection that sends nothing back for rework, it starts only handlers.
func (e *Engine) Answer(ctx context.Context, id string, answer Answer, drive Drive) (*view.Report, error) {
	event := &machine.ApprovalAnswered{Step: answer.Step, Approved: answer.Approved, By: answer.By, Comment: answer.Comment}
	report, err := e.control(ctx, id, drive, wire.ToDriver{Answer: event}, machine.Event{ApprovalAnswered: event},
		func(s *machine.State, delivered bool, drive *Drive) (done bool, err error) {
			if delivered {
				return true, nil
			}
			st, err := s.CheckAnswer(event.Step)
			if err == nil && answer.Asking != 0 && answer.Asking != st.Loop {
				err = fmt.Errorf("step %s has asked again since that question, so look at it before you answer", st.Path)
			}
			if err == nil {
				event.Step, drive.passive = st.Path, !answer.Approved && st.RejectionIsFinal()
			}
			return false, err
		})
	if diag.CodeOf(err) == diag.RunStateInvalid && answer.Asking != 0 {
		if run, unread := e.load(ctx, id); unread == nil && hasAnswer(run.State.Step(event.Step), *event, answer.Asking) {
			return e.report(run), nil
		}
	}
	return report, err
}

func hasAnswer(st *machine.Step, answer machine.ApprovalAnswered, loop int) bool {
	return st != nil && slices.ContainsFunc(st.Answers, func(given machine.GivenAnswer) bool {
		return given.Loop == loop && given.ApprovalAnswered == answer
	})
}

// Signal is a named message for a run's wait steps.
type Signal struct {
	Name string
	// Data is canonical JSON. Nil is null.
	Data ir.JSON
	By   string
	// ID, if set, makes a repeat of the signal change nothing.
	ID string
}

// Signal records the signal. If a step waits for it and no process drives the run,
// this one goes on with it. An early signal is kept, and starts nothing.
func (e *Engine) Signal(ctx context.Context, id string, signal Signal, drive Drive) (*view.Report, error) {
	if signal.Data == nil {
		signal.Data = ir.JSON("null")
	}
	event := &machine.SignalSent{ID: cmp.Or(signal.ID, journal.NewID()), Name: signal.Name, By: signal.By}
	return e.control(ctx, id, drive, wire.ToDriver{Signal: event}, machine.Event{SignalSent: event},
		func(s *machine.State, _ bool, drive *Drive) (done bool, err error) {
			if s.HasSignal(event.ID) {
				return true, nil
			}
			if err = s.CheckSignal(signal.Name, signal.Data); err == nil && event.Data.IsZero() {
				event.Data, err = machine.NewValue(signal.Data, history.Blobs(ctx, e.journal, id))
			}
			drive.passive = !slices.ContainsFunc(s.Waiting(), func(st *machine.Step) bool { return st.Signal() == signal.Name })
			return false, err
		})
}

// control gives a message to the run's live driver, or else takes an epoch and
// applies the fact itself. Check says whether the command is done or impossible.
func (e *Engine) control(ctx context.Context, id string, drive Drive, message wire.ToDriver, fact machine.Event,
	check func(s *machine.State, delivered bool, drive *Drive) (done bool, err error),
) (*view.Report, error) {
	run, err := e.load(ctx, id)
	var deliveredTo uint64
	for began := time.Now(); err == nil; {
		if done, err := check(run.State, deliveredTo != 0, &drive); diag.CodeOf(err) != "" {
			return nil, err // It is the journal's, and no refusal.
		} else if err != nil {
			return nil, diag.Errorf(diag.RunStateInvalid, "%w", err).WithHint("See the run with `akm workflow status %s`.", id)
		} else if done {
			return e.report(run), nil
		}
		if !run.Driven() {
			drive.parks = run.State.Parked() || run.State.Origin.Unattended != nil && e.Supervised(ctx)
			if report, err := e.drive(ctx, run, drive, nil, fact); !errors.Is(err, driver.ErrRaced) {
				return report, err
			}
			run, err = e.load(ctx, id)
			continue
		}
		if deliveredTo != run.State.Epoch {
			switch reply, err := wire.AskDriver(ctx, e.journal, e.journal, id, message); {
			case reply.Refusal != "":
				return nil, diag.Errorf(diag.RunStateInvalid, "%s", reply.Refusal)
			case err == nil:
				deliveredTo = run.State.Epoch
			case diag.CodeOf(err) == diag.Incompatible:
				return nil, err
			case time.Since(began) > controlPatience:
				return nil, diag.Errorf(diag.RunLeaseHeld, "%s owns run %s and does not answer", run.State.Driver.Driver, id).
					WithHint("It may be suspended. Continue it or end it, then try again. On another machine it is presumed lost after a minute of silence, by default.")
			}
		}
		select {
		case <-time.After(controlPause):
			err = run.CatchUp(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return nil, err
}
