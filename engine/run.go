package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"akm/engine/view"

	"akm/engine/internal/driver"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/internal/wire"
	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/internal/git"
	"akm/ir"
	"akm/journal"
)

// Start describes a new run.
type Start struct {
	Plan *ir.Plan
	// Params is a canonical JSON object. Nil is an empty one.
	Params ir.JSON
	// Scope groups the runs of one project.
	Scope string
	// Join continues the workflow's open run in the scope, if it has one, so that
	// two racing starts make one run. It is an error if that run was started with
	// other params or flags.
	Join bool
	// Fork, if set, has the run reuse the results of an earlier one.
	Fork *Fork

	id, hash string
	// reused and undo are a fork's: what it reuses, and the changes that undo what it
	// discards from the user's own checkout.
	reused *machine.Parent
	undo   []git.Change
}

// prepare works out what follows from the start alone. It changes nothing outside it.
func (s *Start) prepare(ctx context.Context) (err error) {
	if s.Params == nil {
		s.Params = ir.JSON("{}")
	}
	if s.hash, err = s.Plan.Hash(); err == nil && s.Fork != nil {
		s.reused, s.undo, err = s.forkFiles(ctx)
	}
	return err
}

// firstEvent stores all that a new run needs before its first record, and returns the event for that.
func (e *Engine) firstEvent(ctx context.Context, id string, start Start) (begin *machine.RunStarted, err error) {
	begin = machine.NewRun(id, start.Plan)
	begin.Scope, begin.PlanHash, begin.Parent = start.Scope, start.hash, start.reused
	if begin.Params, err = machine.NewValue(start.Params, history.Blobs(ctx, e.journal, id)); err != nil {
		return nil, err
	}
	if begin.Workspace, err = e.newWorkspace(ctx, id, start.Plan); err == nil && start.Fork != nil {
		err = e.fork(ctx, begin, start)
	}
	return begin, err
}

// Drive bounds the driving that one call does. Its zero value drives to the end.
//
// Every method that takes a Drive returns when the run stops. If its context
// ends first, it stops the live attempts and leaves the run active.
type Drive struct {
	// MaxSteps stops the run once this many steps have finished.
	MaxSteps int
	// MaxRetries reruns each failed step up to this many times.
	MaxRetries int
	// Timeout stops the run, as the end of the context does.
	Timeout time.Duration
	// Force takes the run from a live driver.
	Force bool
	// Supervised is for a process that is in Supervise, and drives as that does:
	// within the limits that the run was submitted with, and so that the end of
	// the context lets go of the run, for the next supervisor to take up. The
	// error is then ErrReleased.
	Supervised bool
	Aborting
	Watcher
	// Amend is journaled before the run goes on. Only Resume takes it.
	Amend Amendment

	// parks leaves a long timed wait to a supervisor.
	passive, parks bool
}

// Aborting lets a caller stop the handlers that run while a run is stopping.
type Aborting struct {
	// Abort stops the run and its handlers, once it is closed.
	Abort <-chan struct{}
	// HasHandlers, if set, is called before any step runs, if the plan has a handler.
	HasHandlers func()
}

// Start freezes a run in the journal and drives it.
func (e *Engine) Start(ctx context.Context, start Start, drive Drive) (*view.Report, error) {
	// A fork that is refused takes no slot.
	if err := start.prepare(ctx); err != nil {
		return nil, err
	}
	for {
		run, err := e.allot(ctx, start)
		if errors.Is(err, journal.ErrFenced) {
			continue
		} else if err != nil {
			return nil, err
		}
		if run.Head.Count > 0 {
			if err := CheckJoin(ctx, e.report(run), start.Params, start.Plan.Flags); err != nil {
				return nil, err
			}
			return e.Continue(ctx, run.ID, drive)
		}
		crashpoint.At("driver.allotted")
		begin, err := e.firstEvent(ctx, run.ID, start)
		if err != nil {
			return nil, err
		}
		if report, err := e.drive(ctx, run, drive, begin); !errors.Is(err, driver.ErrRaced) {
			return report, err
		}
	}
}

// allot returns the run to create or to join. Its id is in the workflow's slot
// before its first record is written, and whoever finds it missing creates it.
func (e *Engine) allot(ctx context.Context, start Start) (*history.Run, error) {
	fresh := history.New(e.journal, cmp.Or(start.id, journal.NewID()))
	if start.Plan.Kind != ir.KindWorkflow {
		return fresh, nil
	}
	key := slotKey(start.Scope, start.Plan.Ref)
	if !start.Join {
		return fresh, e.seizeSlot(ctx, key, fresh.ID)
	}
	slot, err := e.journal.Slot(ctx, key)
	if err != nil {
		return nil, err
	}
	switch run, err := e.unfinished(ctx, slot.Run); {
	case errors.Is(err, journal.ErrPruned):
	case errors.Is(err, journal.ErrNotFound), run != nil && err == nil && isOpen(run.State):
		return run, nil
	case err != nil:
		return nil, err
	}
	return fresh, e.journal.TakeSlot(ctx, key, slot, fresh.ID)
}

// unfinished is history.Load, but gives nil for no id, and for a run that the
// index has as completed. That is final, so its records need not be read.
func (e *Engine) unfinished(ctx context.Context, id string) (*history.Run, error) {
	if id == "" {
		return nil, nil
	}
	var summary history.Summary
	if entry, err := e.journal.Entry(ctx, id); err == nil && json.Unmarshal(entry.Summary, &summary) == nil && summary.Status == machine.Completed {
		return nil, nil
	}
	return history.Load(ctx, e.journal, id)
}

// Unfinished reads the run of a workflow that was last started in a scope. It
// returns nil if there is none, or if that has completed.
func (e *Engine) Unfinished(ctx context.Context, scope, ref string) (*view.Report, error) {
	slot, err := e.journal.Slot(ctx, slotKey(scope, ref))
	if err != nil {
		return nil, err
	}
	switch run, err := e.unfinished(ctx, slot.Run); {
	case errors.Is(err, journal.ErrNotFound), err == nil && (run == nil || run.State.Status == machine.Completed):
		return nil, nil
	case err != nil:
		return nil, err
	default:
		return e.inspect(ctx, run)
	}
}

// Rejoin is Continue for a run that Unfinished has just read, and does not read
// it again. It uses the report up.
func (e *Engine) Rejoin(ctx context.Context, unfinished *view.Report, drive Drive) (*view.Report, error) {
	return e.takeOver(ctx, unfinished.State.ID, unfinished.Stored, drive, false)
}

// Continue drives an active run onward. A run that is not active is left as it
// is, and one that came from a backup is refused.
func (e *Engine) Continue(ctx context.Context, id string, drive Drive) (*view.Report, error) {
	return e.takeOver(ctx, id, nil, drive, false)
}

// Resume is Continue that first reopens the steps that have failed or are blocked.
func (e *Engine) Resume(ctx context.Context, id string, drive Drive) (*view.Report, error) {
	return e.takeOver(ctx, id, nil, drive, true)
}

// takeOver reads the run if it is given none. One that is out of date is fenced out, and read again.
func (e *Engine) takeOver(ctx context.Context, id string, run *history.Run, drive Drive, reopen bool) (_ *view.Report, err error) {
	for ; ; run = nil {
		if run == nil {
			if run, err = e.load(ctx, id); err != nil {
				return nil, err
			}
		}
		if run.Driven() {
			if !drive.Force {
				return nil, held(run)
			}
			// The fence is what stops it. This only spares it the wait to find out.
			_ = wire.TellDriver(ctx, e.journal, e.journal, id, wire.ToDriver{Yield: run.State.Driver.Driver.ID})
		}
		if !reopen && run.State.Status == machine.Active {
			if err := e.refuseRestored(ctx, run); err != nil {
				return nil, err
			}
		}
		var facts []machine.Event
		if reopen && run.State.Reopenable() {
			facts = []machine.Event{{RunReopened: &machine.RunReopened{}}}
		} else if run.State.Status != machine.Active {
			return e.report(run), nil
		}
		if reopen && drive.Amend != (Amendment{}) {
			facts = append(facts, machine.Event{RunAmended: drive.Amend.event(run.State)})
		}
		if report, err := e.drive(ctx, run, drive, nil, facts...); !errors.Is(err, driver.ErrRaced) {
			return report, err
		}
	}
}

// restored reports whether a run with this head came from a backup or a copy of
// a store, and has not been driven since.
func (e *Engine) restored(ctx context.Context, head journal.Head) (bool, error) {
	origin, err := e.journal.Origin(ctx)
	return origin.Holds(head), err
}

// refuseRestored keeps a run that came from a backup or a copy from going on
// unless a person asks for that very run.
func (e *Engine) refuseRestored(ctx context.Context, run *history.Run) error {
	if restored, err := e.restored(ctx, run.Head); err != nil || !restored {
		return err
	}
	return diag.Errorf(diag.RunStateInvalid, "run %s came from a backup or a copy of a store, and may have gone on in the original", run.ID).
		WithHint("Go on with it by `akm workflow resume %s`, or add --new to start another run.", run.ID)
}

func held(run *history.Run) error {
	owner := run.State.Driver.Driver
	return diag.Errorf(diag.RunLeaseHeld, "run %s is owned by %s, which is still driving it", run.ID, owner).
		WithHint("Follow it with `akm workflow watch %[1]s`, stop it with `akm workflow cancel %[1]s`, or take over with `akm workflow resume %[1]s --force`.", run.ID)
}

func (e *Engine) drive(ctx context.Context, run *history.Run, drive Drive, begin *machine.RunStarted, facts ...machine.Event) (*view.Report, error) {
	if begin == nil {
		if err := e.refuseImported(ctx, run.ID); err != nil {
			return nil, err
		}
	}
	options := driver.Options{
		Begin: begin, Facts: facts,
		MaxSteps: drive.MaxSteps, MaxRetries: drive.MaxRetries, Timeout: drive.Timeout, Passive: drive.passive,
		Parks: drive.parks, Continues: drive.parks && run.State.Parked(), Abort: drive.Abort,
	}
	report := e.report(run)
	look := e.newSnapshotFeed(ctx, run.ID, drive.Snapshot)
	defer look.close()
	if look != nil {
		options.Snapshot, options.SnapshotGap = func() { look.see(report) }, snapshotGap
	}
	if drive.Progress != nil {
		options.Observe, options.Pulse = e.narrator(ctx, drive.Progress), e.diskNarrator(run.ID, drive.Progress)
	}
	options.Begun = func() {
		if drive.HasHandlers != nil && run.State.HasHandlers() {
			drive.HasHandlers()
		}
		// Not before, as a patrol would strike off a run that has stopped. If this fails,
		// a loss of the driver leaves the run interrupted, for a person to resume.
		if drive.Supervised {
			_ = e.enrol(ctx, run.ID, time.Time{})
		}
	}
	if drive.Supervised {
		options, ctx = supervised(ctx, run, options), context.WithoutCancel(ctx)
	}
	if err := e.driveEpoch(ctx, run, options); err != nil {
		return nil, namingRun(run, err)
	}
	look.see(report)
	report.Drove = true
	if drive.Supervised || run.State.Origin.Unattended != nil {
		return report, e.setAlarm(context.WithoutCancel(ctx), run)
	}
	return report, nil
}
