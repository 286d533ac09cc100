package engine

import (
	"context"
	"errors"
	"time"

	"akm/engine/view"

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
		func(run *history.Run, delivered bool) (done bool, err error) {
			switch s := run.State; {
			case s.Status == machine.Completed && !delivered:
				return false, diag.Errorf(diag.RunStateInvalid, "run %s has completed, so there is nothing to %s", id, cause)
			case s.Status == machine.Completed:
				return true, nil
			default:
				return s.Status == machine.Failed && s.Driver == nil, nil
			}
		})
}

// Answer is a person's reply to an approval step.
type Answer struct {
	Step     string
	Approved bool
	By       string
	Comment  string
}

// Answer records the reply. If no process drives the run, this one goes on with
// it after an approval, and starts nothing after a rejection.
func (e *Engine) Answer(ctx context.Context, id string, answer Answer, drive Drive) (*view.Report, error) {
	drive.passive = !answer.Approved
	event := new(machine.ApprovalAnswered(answer))
	return e.control(ctx, id, drive, wire.ToDriver{Answer: event}, machine.Event{ApprovalAnswered: event},
		func(run *history.Run, delivered bool) (done bool, err error) {
			if delivered {
				return true, nil
			}
			if _, err := run.State.CheckAnswer(answer.Step); err != nil {
				return false, diag.Errorf(diag.RunStateInvalid, "%w", err).WithHint("See the run with `akm workflow status %s`.", id)
			}
			return false, nil
		})
}

// control gives a message to the run's live driver, or else takes an epoch and
// applies the fact itself. Check says whether the command is done or impossible.
func (e *Engine) control(ctx context.Context, id string, drive Drive, message wire.ToDriver, fact machine.Event,
	check func(run *history.Run, delivered bool) (done bool, err error),
) (*view.Report, error) {
	run, err := e.load(ctx, id)
	var deliveredTo uint64
	for began := time.Now(); err == nil; {
		if done, err := check(run, deliveredTo != 0); err != nil {
			return nil, err
		} else if done {
			return e.report(run), nil
		}
		if !run.Driven() {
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
