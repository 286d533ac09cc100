// Package worker takes offers from a work queue, has its claims journaled,
// performs the attempts and delivers their results, to the run's driver or else
// to the inbox. It never writes to a run's records.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"akm/engine/internal/execute"
	"akm/engine/internal/machine"
	"akm/engine/internal/wire"
	"akm/internal/batch"
	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/internal/sleep"
	"akm/journal"
)

// Options configure a worker.
type Options struct {
	// Self stays alive until Run returns.
	Self  journal.Process
	Queue string
	// Owner is set for an engine's own worker, whose queue is not the journal's.
	Owner *Owner
	// Release, if set, is all that plans may read of the worker's secrets.
	Release *execute.Release
	// Concurrency bounds the attempts in hand. Zero leaves that to the plans,
	// and lets drivers hand over new work with each acknowledgement.
	Concurrency int
	// Checkouts is the directory that has the isolated ones.
	Checkouts string
	// Root, if set, replaces the working directory of every request.
	Root string
	// Drain ends when the worker should take no new work, and return once it
	// has delivered what it has.
	Drain <-chan struct{}
	// StoreExists tells a store that is out of reach from one that was deleted.
	StoreExists func() bool
	Log         *slog.Logger
	// Started and Ended, if set, are called for each attempt, from any goroutine.
	Started func(run string, work wire.Assignment)
	Ended   func(run string, work wire.Assignment, ended *machine.AttemptEnded)
}

type worker struct {
	Options
	journal  *journal.Journal
	self     machine.Process
	executor *execute.Executor
	blobs    blobCache
	// deliveries is keyed by run.
	deliveries batch.Group[*pendingReport]
	// abort ends when every attempt must stop, and taking when no new one may start.
	abort, taking context.Context
	tasks         sync.WaitGroup

	mu sync.Mutex
	// held has each attempt from before its first effect until its result is durable.
	held map[attemptKey]*holding
	// denied has those that the worker has said it does not have.
	denied map[attemptKey]bool
	// unsure has the runs whose records may have a claim that the worker never began.
	unsure map[string]bool
	// takenOver has the runs about which a driver other than the owner has asked.
	takenOver map[string]bool
}

type attemptKey struct {
	run     string
	attempt int
}

type holding struct {
	ctx  context.Context
	stop context.CancelFunc
}

// Run works until it is drained. When ctx ends it stops its attempts first.
func Run(ctx context.Context, j *journal.Journal, options Options) error {
	w := &worker{
		Options: options, journal: j, self: machine.Process(options.Self), executor: execute.New(),
		abort: ctx, held: map[attemptKey]*holding{}, denied: map[attemptKey]bool{}, unsure: map[string]bool{}, takenOver: map[string]bool{},
	}
	if w.Release != nil {
		w.executor.Restrict(*w.Release)
	}
	defer w.executor.Close()

	// Results must be delivered even after ctx has ended.
	lasting := context.WithoutCancel(ctx)
	stop, err := j.Listen(wire.WorkerAddress(w.self.ID), func(body []byte, reply func([]byte)) { w.answer(lasting, body, reply) })
	if err != nil {
		return err
	}
	defer stop()
	if w.self.Site != "" {
		defer w.watchForLosses(lasting)()
	}
	defer w.signOff(lasting)
	defer w.tasks.Wait()

	taking, stopTaking := context.WithCancel(ctx)
	defer stopTaking()
	w.taking = taking
	w.tasks.Go(func() {
		select {
		case <-w.Drain:
			stopTaking()
		case <-taking.Done():
		}
	})
	if w.Owner != nil {
		w.Owner.offers(taking, func(body []byte) { w.tasks.Go(func() { w.take(lasting, body) }) })
		return nil
	}
	slots := make(chan struct{}, w.Concurrency)
	for {
		err := w.consume(taking, lasting, slots)
		if taking.Err() != nil {
			return nil
		}
		if diag.CodeOf(err) != diag.JournalFailed || !w.StoreExists() {
			return fmt.Errorf("consuming queue %s: %w", w.Queue, err)
		}
		w.Log.Warn("the queue is out of reach; trying again", "error", err)
		sleep.For(taking, time.Second)
	}
}

func (w *worker) consume(taking, lasting context.Context, slots chan struct{}) error {
	queue, err := w.journal.Consume(taking, w.Queue)
	if err != nil {
		return err
	}
	freePlace := func() {
		if w.Concurrency > 0 {
			<-slots
		}
	}
	for {
		if w.Concurrency > 0 {
			select {
			case slots <- struct{}{}:
			case <-taking.Done():
				return taking.Err()
			}
		}
		body, err := queue.Next(taking)
		if err != nil {
			freePlace()
			return err
		}
		w.tasks.Go(func() {
			w.take(lasting, body)
			freePlace()
		})
	}
}

// take claims an offer and performs it. A claim that gets no answer is simply
// dropped: if it was journaled, the driver's next inquiry finds that out.
func (w *worker) take(ctx context.Context, body []byte) {
	offer, err := wire.Decode[wire.Offer](ctx, w.journal, "", body)
	var reply wire.Reply
	if err == nil {
		claim := wire.Claim{Attempt: offer.Attempt, Worker: w.self, Queue: w.Queue}
		crashpoint.At("worker.claiming")
		reply, err = w.ask(ctx, offer.Run, wire.ToDriver{Claim: &claim})
	}
	if err != nil && !errors.Is(err, journal.ErrNoListener) {
		w.Log.Warn("offer dropped", "error", err)
	}
	w.performAll(ctx, offer.Run, reply.Work)
}

// ask sends the run's driver a message whose reply may hold work.
func (w *worker) ask(ctx context.Context, run string, message wire.ToDriver) (wire.Reply, error) {
	reply, err := wire.AskDriver(ctx, w.journal, w.carrier(run), run, message)
	if err != nil && !errors.Is(err, journal.ErrNoListener) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.unsure[run] = true
	}
	return reply, err
}

// signOff notes in the inbox that the worker has stored the result of every attempt that it began.
// Without it, a claim that never reached the worker would look like an attempt that died with it, and
// could block the run.
func (w *worker) signOff(ctx context.Context) {
	w.mu.Lock()
	undelivered, runs := len(w.held), slices.Collect(maps.Keys(w.unsure))
	w.mu.Unlock()
	for _, run := range runs {
		if undelivered > 0 || !w.StoreExists() {
			return
		}
		if err := w.journal.SignOff(ctx, run, w.Self); err != nil {
			w.Log.Warn("could not sign off; unanswered claims will count as lost attempts", "error", err)
			return
		}
	}
}

// hold registers an attempt. It returns nil for one that must not start.
func (w *worker) hold(t attemptKey) *holding {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.denied[t] {
		// The driver that got the denial may die before it journals it.
		w.unsure[t.run] = true
	}
	if w.denied[t] || w.held[t] != nil {
		return nil
	}
	ctx, stop := context.WithCancel(w.abort)
	w.held[t] = &holding{ctx, stop}
	return w.held[t]
}

func (w *worker) release(t attemptKey) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held[t].stop()
	delete(w.held, t)
}

// answer handles a driver's inquiry.
func (w *worker) answer(ctx context.Context, body []byte, reply func([]byte)) {
	var denial wire.Denial
	// An inquiry that cannot be read is answered all the same, so that its
	// sender sees this worker's protocol version.
	inquiry, _ := wire.Decode[wire.Inquiry](ctx, w.journal, "", body)
	w.mu.Lock()
	if w.Owner != nil && inquiry.Queue != w.Queue {
		w.takenOver[inquiry.Run] = true
	}
	for _, n := range inquiry.Attempts {
		t := attemptKey{inquiry.Run, n}
		if h := w.held[t]; h == nil {
			w.denied[t] = true
			denial.Attempts = append(denial.Attempts, n)
		} else if slices.Contains(inquiry.Stop, n) {
			h.stop()
		}
	}
	w.mu.Unlock()
	if answer, err := wire.Encode(ctx, w.journal, inquiry.Run, denial); err == nil {
		reply(answer)
	}
}
