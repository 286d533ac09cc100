package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"akm/engine/view"

	"akm/engine/internal/driver"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/internal/sleep"
	"akm/journal"
)

const (
	// supervisorAddress takes the id of a submitted run, or nothing as a ping.
	supervisorAddress = "supervisors"
	// The roster lists the unattended runs that are not known to have stopped,
	// so that looking for orphans costs nothing for those that have.
	rosterTable, rosterGroup = "roster", "runs"

	// patrol is how often the roster is read.
	patrol = 5 * time.Second
	// adoptionPause follows a failure to drive a run.
	adoptionPause = time.Minute
	// submissionPatience is how long an enrolled run may take to be created.
	submissionPatience = time.Hour
)

type enrolment struct {
	Run string    `json:"run"`
	At  time.Time `json:"at"`
	// WakeAt is set for a run that needs no driver until then.
	WakeAt time.Time `json:"wakeAt,omitzero"`
}

// wakeAt returns when a run that has stopped to wait needs a driver again, or zero.
func wakeAt(s *machine.State) time.Time {
	if s.Stopped == nil || s.Stopped.WakeAt == 0 {
		return time.Time{}
	}
	if deadline := s.LastDriver.Deadline; s.Parked() && deadline != 0 {
		return time.UnixMilli(min(deadline, s.Stopped.WakeAt))
	}
	return time.UnixMilli(s.Stopped.WakeAt)
}

// setAlarm has a supervisor take the run up when one of its waits ends, if one will.
func (e *Engine) setAlarm(ctx context.Context, run *history.Run) error {
	if at := wakeAt(run.State); !at.IsZero() {
		return e.enrol(ctx, run.ID, at)
	}
	return nil
}

func (e *Engine) enrol(ctx context.Context, id string, wakeAt time.Time) error {
	data, err := json.Marshal(enrolment{id, time.Now(), wakeAt})
	if err != nil {
		return err
	}
	// A row that is there is renewed: it may be about to be given up on.
	for row := (journal.Row{}); ; {
		if row, err = e.journal.Table(rosterTable).Put(ctx, rosterGroup, id, row.Seq, data); !errors.Is(err, journal.ErrFenced) {
			return err
		}
	}
}

// Supervised reports whether some process is in Supervise just now.
func (e *Engine) Supervised(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := e.journal.Call(ctx, supervisorAddress, nil)
	return !errors.Is(err, journal.ErrNoListener)
}

// Enrolled reports whether Supervise would take the run up. It never does again
// once it has seen the run stop with no wait that ends by itself, even if someone resumes that by hand.
func (e *Engine) Enrolled(ctx context.Context, id string) (bool, error) {
	row, err := e.journal.Table(rosterTable).Get(ctx, rosterGroup, id)
	return row.Seq != 0, err
}

// Supervision configures Supervise.
type Supervision struct {
	Log *slog.Logger
	// Stopped is called, from any goroutine, for each run that was driven until it stopped.
	Stopped func(context.Context, *view.Report)
}

type supervisor struct {
	Supervision
	engine *Engine
	roster journal.Table
	tasks  sync.WaitGroup
	// tending has the ids of the runs that have a goroutine.
	tending sync.Map

	mu sync.Mutex
	// listed has the roster's rows up to the Seq read, so that a sleeping run's is read only once.
	listed map[string]listing
	read   uint64
}

type listing struct {
	seq    uint64
	wakeAt time.Time
}

// Supervise drives unattended runs: new ones, those whose driver was lost, and
// those whose wait has ended.
// It never takes up a run that was stopped on purpose, or that came from a
// backup. Any number of processes may supervise one journal.
//
// When ctx ends it lets go of its runs and returns. Their attempts in flight go
// on, and the next driver collects them.
func (e *Engine) Supervise(ctx context.Context, options Supervision) error {
	s := &supervisor{Supervision: options, engine: e, roster: e.journal.Table(rosterTable), listed: map[string]listing{}}
	defer s.tasks.Wait()
	stopTelling, err := e.journal.Listen(statusAddress, e.tellStatus)
	if err != nil {
		return err
	}
	defer stopTelling()
	submitted := make(chan string)
	stop, err := e.journal.Listen(supervisorAddress, func(body []byte, reply func([]byte)) {
		if len(body) == 0 {
			reply(nil)
			return
		}
		select {
		case submitted <- string(body):
		case <-ctx.Done():
		}
	})
	if err != nil {
		return err
	}
	defer stop()
	patrols := time.NewTicker(patrol)
	defer patrols.Stop()
	for s.patrol(ctx); ; {
		select {
		case id := <-submitted:
			s.tend(ctx, id, time.Time{})
		case <-patrols.C:
			s.patrol(ctx)
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *supervisor) patrol(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var unreadable error
	err := s.roster.Since(ctx, rosterGroup, s.read, func(row journal.Row) {
		var enrolled enrolment
		if err := json.Unmarshal(row.Data, &enrolled); err != nil {
			unreadable = err
		} else {
			s.listed[enrolled.Run] = listing{row.Seq, enrolled.WakeAt}
		}
		s.read = row.Seq
	})
	if err = errors.Join(err, unreadable); err != nil && ctx.Err() == nil {
		s.Log.Error("cannot look for unattended runs", "error", err)
	}
	soon := time.Now().Add(patrol)
	for id, l := range s.listed {
		if l.wakeAt.Before(soon) {
			s.tend(ctx, id, l.wakeAt)
		}
	}
}

// unlist forgets a run whose rows up to seq are gone.
func (s *supervisor) unlist(id string, seq uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listed[id].seq <= seq {
		delete(s.listed, id)
	}
}

func (s *supervisor) tend(ctx context.Context, id string, at time.Time) {
	if _, already := s.tending.LoadOrStore(id, true); already {
		return
	}
	s.tasks.Go(func() {
		defer s.tending.Delete(id)
		if !sleep.For(ctx, time.Until(at)) {
			return
		}
		if err := s.attend(ctx, id); err != nil && ctx.Err() == nil {
			s.Log.Error("cannot drive a run", "run", id, "error", err, "retryIn", adoptionPause.String())
			sleep.For(ctx, adoptionPause)
		}
	})
}

// attend drives a run if it needs that, and strikes it off once it never will.
func (s *supervisor) attend(ctx context.Context, id string) error {
	s.mu.Lock()
	read := s.read
	s.mu.Unlock()
	row, err := s.roster.Get(ctx, rosterGroup, id)
	if err != nil {
		return err
	} else if row.Seq == 0 {
		s.unlist(id, read)
		return nil
	}
	over, err := s.adopt(ctx, id)
	if diag.CodeOf(err) == diag.RunNotFound {
		var enrolled enrolment
		err = json.Unmarshal(row.Data, &enrolled)
		over = time.Since(enrolled.At) > submissionPatience
	}
	if err != nil || !over {
		return err
	}
	return s.roster.Delete(ctx, rosterGroup, id, row.Seq)
}

func (s *supervisor) adopt(ctx context.Context, id string) (over bool, err error) {
	e := s.engine
	// The index spares a fold of each run that another supervisor has.
	if outline, err := e.Outline(ctx, id); err != nil || outline.Activity == view.Working {
		return false, err
	}
	run, err := e.load(ctx, id)
	if err != nil {
		return false, err
	}
	switch at := wakeAt(run.State); {
	case run.Driven():
		return false, nil
	case run.State.Stopped != nil && at.IsZero():
		return true, nil
	case time.Until(at) > 0:
		return false, e.setAlarm(ctx, run)
	}
	log := s.Log.With("run", id, "ref", run.State.Plan.Ref)
	if restored, err := e.restored(ctx, run.Head); err != nil {
		return false, err
	} else if restored {
		log.Warn("run came from a backup or a copy of a store, and waits for `akm workflow resume`")
		return true, nil
	}
	opening := "run started"
	if run.State.Epoch > 0 {
		opening = "run resumed"
	}
	err = e.driveEpoch(context.WithoutCancel(ctx), run, supervised(ctx, run, driver.Options{
		Continues: run.State.Stopped == nil || run.State.Parked(), Begun: func() { log.Info(opening) },
	}))
	switch {
	case errors.Is(err, driver.ErrReleased):
		log.Info("run released", "attemptsInFlight", len(run.State.OpenAttempts()))
		return false, nil
	case diag.CodeOf(err) == diag.RunLeaseHeld:
		log.Warn("run taken over by another process")
		return false, nil
	case errors.Is(err, driver.ErrRaced):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("driving %s: %w", run.State.Plan.Ref, err)
	}
	if ctx = context.WithoutCancel(ctx); run.State.Parked() {
		log.Info("run waits", "until", wakeAt(run.State))
	} else {
		s.Stopped(ctx, e.report(run))
	}
	return wakeAt(run.State).IsZero(), e.setAlarm(ctx, run)
}

// ErrReleased means that a supervisor let go of a run that has not stopped.
var ErrReleased = driver.ErrReleased

// supervised has a driver keep to the run's own limits, and let go when ctx ends.
func supervised(ctx context.Context, run *history.Run, options driver.Options) driver.Options {
	options.Release, options.Parks = ctx.Done(), true
	if limits := run.State.Origin.Unattended; limits != nil {
		options.MaxSteps, options.MaxRetries, options.Timeout = limits.MaxSteps, limits.MaxRetries, time.Duration(limits.TimeoutNs)
	}
	return options
}
