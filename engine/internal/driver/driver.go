// Package driver is the only writer of a run. It turns what workers and control
// commands say into events, asks the machine what follows, appends all of it as
// one record, and only then acts on it.
package driver

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"akm/engine/internal/files"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/internal/wire"
	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/internal/metrics"
	"akm/ir"
	"akm/journal"
)

const (
	// pulse is how often claimed attempts are asked about. It also bounds how
	// late a wait ends after the machine has slept.
	pulse = time.Second
	// upkeep is how often offers are repeated and the index is written.
	upkeep = 5 * time.Second
)

// Worker is the driver's own worker, which has its environment.
type Worker interface {
	// Queue names the worker's private queue, and Offer adds to it.
	Queue() string
	Offer(body []byte)
	// Listen hears what the worker sends to an address, which is not through the journal.
	Listen(address string, hear journal.Handler) (stop func())
	// Ensure starts the worker unless it runs. The channel closes when it exits.
	Ensure() (exited <-chan struct{}, err error)
}

// Options configure one epoch.
type Options struct {
	Worker Worker
	// Checkouts is the directory that has the isolated ones.
	Checkouts string
	// Begin is applied before the epoch starts: a new run's first event.
	Begin *machine.RunStarted
	// Facts are applied after it has.
	Facts                []machine.Event
	MaxSteps, MaxRetries int
	// Timeout stops the run after this long. Zero is no limit.
	Timeout time.Duration
	// Continues keeps the limits and the deadline of the lost or parked driver, if there is one.
	Continues bool
	// Passive starts no work: the epoch only takes in its facts and what is in flight.
	Passive bool
	// Parks ends the epoch at a long timed wait. The caller must begin another in time.
	Parks bool
	// Abort stops the handlers too, once the run is stopping.
	Abort <-chan struct{}
	// Release makes Drive return ErrReleased at once. Attempts in flight go on.
	Release <-chan struct{}
	// Starting, if set, is told who drives before the epoch's first record is written.
	Starting func(self journal.Process)
	// Begun is called once that record is durable.
	Begun func()
	// Observe sees each record's events once they are durable.
	Observe func(*machine.State, []machine.Event)
	// Snapshot may read the state. It is called between records, at most once in
	// SnapshotGap, and within that time of each.
	Snapshot    func()
	SnapshotGap time.Duration
	// Pulse, if set, is called about once a second while the driver waits.
	Pulse func()
}

// ErrRaced means that another process wrote to the run before the epoch began.
var ErrRaced = errors.New("another process wrote to the run first")

// ErrReleased means that the driver let go of a run that has not stopped.
var ErrReleased = errors.New("the driver let go of the run")

type driver struct {
	Options
	journal     *journal.Journal
	run         *history.Run
	state       *machine.State
	self        machine.Process
	blobs       machine.Blobs
	credentials []ir.Credential

	// inputs carries work from other goroutines to the loop, which alone may
	// touch the fields here.
	inputs chan func() error
	tasks  sync.WaitGroup

	// tick, events and replies make up the record being gathered.
	tick    machine.Tick
	events  []machine.Event
	replies []*reply

	workerExited <-chan struct{}
	// asking has the workers with an inquiry under way.
	asking map[string]bool
	// swept has the lost attempts whose leftovers this driver has killed.
	swept   map[int]bool
	indexed journal.Head
	// lastFilesJob is the number of the last that this driver has begun.
	lastFilesJob int
	// snapshotDue is nil while Snapshot has seen every record.
	snapshotDue <-chan time.Time
}

// Drive takes an epoch and drives the run until it stops. The end of interrupt
// stops it in good order. After an error the run's State is not to be trusted.
func Drive(interrupt context.Context, j *journal.Journal, run *history.Run, options Options) error {
	presence, err := j.Announce()
	if err != nil {
		return err
	}
	defer presence.Close()
	ctx, cancel := context.WithCancel(context.WithoutCancel(interrupt))
	d := &driver{
		Options: options, journal: j, run: run, state: run.State, self: machine.Process(presence.Process),
		blobs: history.Blobs(ctx, j, run.ID), inputs: make(chan func() error, 256), asking: map[string]bool{}, swept: map[int]bool{},
	}
	defer d.tasks.Wait()
	defer cancel()

	hear := func(body []byte, send func([]byte)) { d.hear(ctx, body, send) }
	stop, err := j.Listen(wire.RunAddress(run.ID), hear)
	if err != nil {
		return err
	}
	defer stop()
	defer d.Worker.Listen(wire.RunAddress(run.ID), hear)()
	reconnected, stopWatching := j.Reconnects()
	defer stopWatching()

	if d.Starting != nil {
		d.Starting(presence.Process)
	}
	if err := d.begin(ctx); errors.Is(err, journal.ErrFenced) {
		return ErrRaced
	} else if err != nil {
		return err
	}
	metrics.RunsDriven.Inc()
	defer metrics.RunsDriven.Dec()
	if err := d.loop(ctx, interrupt.Done(), reconnected); errors.Is(err, journal.ErrFenced) {
		return diag.Errorf(diag.RunLeaseHeld, "another process has taken over run %s", run.ID).
			WithHint("Its steps go on there. See them with `akm workflow status %s`.", run.ID)
	} else if err != nil {
		return err
	}
	if temp := d.state.LastDriver.Temp; temp != "" && d.state.Status == machine.Completed {
		_ = os.RemoveAll(temp) // What is left goes when the run is pruned.
	}
	return d.index(ctx)
}

// begin journals the epoch, and picks up what the one before left in flight.
func (d *driver) begin(ctx context.Context) error {
	origin, err := d.journal.Origin(ctx)
	if err != nil {
		return err
	}
	d.startRecord()
	var opening []machine.Event
	if d.Begin != nil {
		opening = append(opening, machine.Event{RunStarted: d.Begin})
	} else if origin.Holds(d.run.Head) {
		opening = append(opening, machine.Event{RunRestored: &machine.RunRestored{}})
	}
	epoch := &machine.DriverStarted{Driver: d.self, MaxSteps: d.MaxSteps, MaxRetries: d.MaxRetries, Passive: d.Passive, Parks: d.Parks}
	if d.Timeout > 0 {
		epoch.Deadline = d.tick.Now + d.Timeout.Milliseconds()
	}
	if last := d.state.LastDriver; d.Continues && last != nil {
		*epoch = *last
		epoch.Driver, epoch.Continues, epoch.Parks = d.self, true, d.Parks
		epoch.Passive = d.Passive || last.Passive && d.state.Driver != nil
	}
	if cmp.Or(d.Begin, &d.state.RunStarted).Plan.Runner != nil {
		epoch.Temp = files.Temp(d.Checkouts, d.run.ID)
	}
	if err := d.apply(append(append(opening, machine.Event{DriverStarted: epoch}), d.Facts...)...); err != nil {
		return err
	}
	if epoch.Deadline != 0 && epoch.Deadline <= d.tick.Now {
		if err := d.requestStop(machine.Timeout); err != nil {
			return err
		}
	}
	d.credentials = credentials(d.state.Plan)
	if err := d.decide(); err != nil {
		return err
	}
	if err := d.warmUp(); err != nil {
		return err
	}
	if err := d.record(ctx); err != nil {
		return err
	}
	if err := d.reconcile(ctx); err != nil {
		return err
	}
	// A run is listed before any of its steps has an effect, since only the loop grants a claim.
	if err := d.index(ctx); err != nil {
		return err
	}
	d.observe()
	return nil
}

func (d *driver) loop(ctx context.Context, interrupt, reconnected <-chan struct{}) error {
	pulses, upkeeps, wake := time.NewTicker(pulse), time.NewTicker(upkeep), time.NewTimer(pulse)
	defer pulses.Stop()
	defer upkeeps.Stop()
	defer wake.Stop()
	var deadline <-chan time.Time
	if epoch := d.state.Driver; epoch != nil && epoch.Deadline != 0 {
		deadline = time.After(time.Until(time.UnixMilli(epoch.Deadline)))
	}
	for d.state.Driver != nil {
		d.startFilesJobs(ctx)
		wake.Stop()
		if at := d.state.WakeAt(d.tick.Now); at != 0 {
			wake.Reset(time.Until(time.UnixMilli(at)))
		}
		input := func() error { return nil }
		select {
		case input = <-d.inputs:
		case <-wake.C:
		case <-d.snapshotDue:
			d.snapshotDue = nil
			d.Snapshot()
			continue
		case <-interrupt:
			interrupt, input = nil, func() error { return d.requestStop(machine.Interrupt) }
		case <-d.Abort:
			d.Abort, input = nil, func() error {
				// Only a second request stops the handlers, and the first may not have been seen yet.
				if err := d.requestStop(machine.Interrupt); err != nil {
					return err
				}
				return d.apply(machine.Event{StopRequested: &machine.StopRequested{Cause: d.state.Stopping}})
			}
		case <-d.Release:
			return errors.Join(ErrReleased, d.index(ctx))
		case <-deadline:
			input = func() error { return d.requestStop(machine.Timeout) }
		case <-pulses.C:
			d.inquire(ctx, true)
			if d.Pulse != nil {
				d.Pulse()
			}
		case <-upkeeps.C:
			input = func() error { return d.keepUp(ctx) }
		case <-reconnected:
			input = func() error { return d.rejoin(ctx) }
		case <-d.workerExited:
			d.workerExited, input = nil, func() error { return d.reconcile(ctx) }
		}
		if err := d.step(ctx, input); err != nil {
			return err
		}
	}
	return nil
}

// step makes one record of input and of all that is waiting behind it. That is
// the group commit.
func (d *driver) step(ctx context.Context, input func() error) error {
	d.startRecord()
	err := input()
	for waiting := len(d.inputs); waiting > 0 && err == nil; waiting-- {
		err = (<-d.inputs)()
	}
	if err != nil {
		return err
	}
	if err := d.decide(); err != nil {
		return err
	}
	if err := d.record(ctx); err != nil {
		return err
	}
	if err := d.respond(ctx); err != nil {
		return err
	}
	if err := d.offer(ctx, d.unclaimed()); err != nil {
		return err
	}
	if slices.ContainsFunc(d.events, func(e machine.Event) bool { return e.StopRequested != nil || e.AttemptHalted != nil }) {
		d.inquire(ctx, false)
	}
	d.observe()
	return nil
}

func (d *driver) startRecord() {
	d.tick = machine.Tick{Now: time.Now().UnixMilli(), Seed: uint64(rand.Uint32())}
	d.events, d.replies = nil, nil
}

// apply adds facts to the record being gathered.
func (d *driver) apply(facts ...machine.Event) error {
	for _, e := range facts {
		if err := d.state.Apply(e, d.tick.Now); err != nil {
			return err
		}
		d.events = append(d.events, e)
	}
	return nil
}

// decide completes the record.
func (d *driver) decide() error {
	decisions, err := machine.Decide(d.state, d.tick, d.blobs)
	if err != nil {
		return err
	}
	d.events = append(d.events, decisions...)
	return d.handOver()
}

// record makes the record durable.
func (d *driver) record(ctx context.Context) error {
	if len(d.events) == 0 {
		return nil
	}
	if err := d.run.Append(ctx, d.tick, d.events); err != nil {
		return err
	}
	d.count()
	return nil
}

func (d *driver) observe() {
	if d.Begun != nil && len(d.events) > 0 {
		d.Begun()
		d.Begun = nil
	}
	if d.Observe != nil && len(d.events) > 0 {
		d.Observe(d.state, d.events)
	}
	if d.Snapshot != nil && len(d.events) > 0 && d.snapshotDue == nil {
		d.snapshotDue = time.After(d.SnapshotGap)
	}
}

// post hands work to the loop, from any goroutine.
func (d *driver) post(ctx context.Context, input func() error) {
	select {
	case d.inputs <- input:
	case <-ctx.Done():
	}
}

// requestStop lets a cancel overrule an interrupt, but not the other way round.
func (d *driver) requestStop(cause machine.Cause) error {
	if d.state.Stopping != "" && (cause == machine.Interrupt || cause == machine.Timeout) {
		return nil
	}
	return d.apply(machine.Event{StopRequested: &machine.StopRequested{Cause: cause}})
}

// checkFence finds out that the run was taken over, without a write.
func (d *driver) checkFence(ctx context.Context) error {
	last, err := d.journal.Last(ctx, d.run.ID)
	if err == nil && last.Count > d.run.Head.Count {
		return journal.ErrFenced
	}
	return err
}

// rejoin follows a lost connection, during which another may have taken the run.
func (d *driver) rejoin(ctx context.Context) error {
	if err := d.checkFence(ctx); err != nil {
		return err
	}
	return d.reconcile(ctx)
}

// keepUp runs before anything is added to the record, so state and head agree.
func (d *driver) keepUp(ctx context.Context) error {
	if err := d.checkFence(ctx); err != nil {
		return err
	}
	if err := d.index(ctx); err != nil {
		return err
	}
	return d.offer(ctx, d.state.OpenAttempts())
}

func (d *driver) index(ctx context.Context) error {
	if d.indexed == d.run.Head {
		return nil
	}
	d.indexed = d.run.Head
	crashpoint.At("driver.indexing")
	return d.run.Index(ctx)
}
