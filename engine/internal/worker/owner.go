package worker

import (
	"context"
	"errors"
	"sync"

	"akm/engine/internal/pipe"
	"akm/engine/internal/wire"
	"akm/journal"
)

// Owner is the engine that started this process as its worker.
type Owner struct {
	conn    *pipe.Conn
	started chan struct{}

	mu sync.Mutex
	// take is nil unless the worker takes offers. Until then they wait in early.
	take  func(offer []byte)
	early [][]byte
}

// AwaitOwner returns once the owner needs a worker. It has opened the journal by
// then, so the two do not each start a host. It returns nil if the owner leaves first.
func AwaitOwner() (*Owner, error) {
	l, err := pipe.Inherited()
	if err != nil {
		return nil, err
	}
	o := &Owner{conn: l, started: make(chan struct{})}
	start := sync.OnceFunc(func() { close(o.started) })
	var listeners pipe.Listeners
	listeners.Listen(wire.StartAddress, func([]byte, func([]byte)) { start() })
	listeners.Listen(wire.OfferAddress, o.onOffer)
	go l.Serve(&listeners)
	select {
	case <-o.started:
		return o, nil
	case <-l.Closed():
		return nil, nil
	}
}

// Gone ends when the owner has closed its engine, or died.
func (o *Owner) Gone() <-chan struct{} { return o.conn.Closed() }

func (o *Owner) onOffer(offer []byte, _ func([]byte)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.take == nil {
		o.early = append(o.early, offer)
	} else {
		o.take(offer)
	}
}

// offers calls take, which must not block, for each offer until ctx ends.
func (o *Owner) offers(ctx context.Context, take func([]byte)) {
	o.mu.Lock()
	for _, offer := range o.early {
		if ctx.Err() == nil {
			take(offer)
		}
	}
	o.take, o.early = take, nil
	o.mu.Unlock()

	<-ctx.Done()
	o.mu.Lock()
	defer o.mu.Unlock()
	// The owner makes them again once this worker has exited.
	o.take = func([]byte) {}
}

// carrier returns the way to a run's driver. Once another driver has taken the run over, that is the
// journal: a suspended owner could not answer that it no longer listens.
func (w *worker) carrier(run string) wire.Carrier {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Owner == nil || w.takenOver[run] {
		return w.journal
	}
	return ownerFirst{w.Owner.conn, w.journal}
}

// ownerFirst tries the pipes to the owner, and then the journal if the owner does not drive the run.
type ownerFirst struct{ conn, journal wire.Carrier }

func (c ownerFirst) Call(ctx context.Context, address string, body []byte) ([]byte, error) {
	reply, err := c.conn.Call(ctx, address, body)
	if errors.Is(err, journal.ErrNoListener) {
		return c.journal.Call(ctx, address, body)
	}
	return reply, err
}

func (c ownerFirst) Send(address string, body []byte) error {
	if c.conn.Send(address, body) == nil {
		return nil
	}
	return c.journal.Send(address, body)
}
