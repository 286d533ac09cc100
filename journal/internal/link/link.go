// Package link keeps a client connected to a NATS server, and gives it
// JetStream's few needed operations with retries. Of akm it imports only leaves.
//
// It replaces a dead connection itself. The client library's own reconnection
// would leave requests in flight waiting for their timeouts.
package link

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"akm/internal/batch"
	"akm/internal/diag"
	"akm/internal/sleep"
)

const (
	// tryTimeout bounds one request. A full disk, for one, gives no answer.
	tryTimeout = 10 * time.Second
	// replicatedTryTimeout is shorter: a request that a dying leader took is
	// never answered, and its successor comes within seconds.
	replicatedTryTimeout = 4 * time.Second
	// minTries keeps a process that was suspended for long from giving up as it wakes.
	minTries = 3
)

var errClosed = errors.New("the journal is closed")

// Server is the other end of a link.
type Server struct {
	// Connect makes one connection, with at least the given options.
	Connect func(context.Context, ...nats.Option) (*nats.Conn, error)
	// Explain makes the error for giving up.
	Explain func(error) error
	// Patience is how long an operation is tried.
	Patience time.Duration
	// Grouped names the streams whose swaps may share a sync, as an atomic batch.
	Grouped []string
	// Replicated means that a direct read may go to a replica that is behind.
	Replicated bool
	// Prepare, if set, is called before the messages that match filter are read
	// or purged, from a sequence on.
	Prepare func(ctx context.Context, stream, filter string, from uint64) error
	// Failing, if set, is called when a live server has failed an operation a few times. It must not block.
	Failing func()
}

// Link is a connection that comes back.
type Link struct {
	server Server
	close  context.CancelFunc
	closed <-chan struct{}
	keeper sync.WaitGroup
	writes batch.Group[*write]

	mu   sync.Mutex
	conn *nats.Conn
	// reconnected is when conn replaced another.
	reconnected time.Time
	// fault is why the last try to reconnect failed.
	fault error
	// changed is closed and replaced when conn or fault is.
	changed       chan struct{}
	subscriptions map[*subscription]struct{}
}

// Open connects.
func Open(ctx context.Context, server Server) (*Link, error) {
	l := &Link{server: server, changed: make(chan struct{}), subscriptions: map[*subscription]struct{}{}}
	lost, err := l.connect(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, server.Explain(err)
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	l.close, l.closed = cancel, life.Done()
	l.keeper.Go(func() { l.keep(life, lost) })
	return l, nil
}

// Close hangs up, having sent what was published.
func (l *Link) Close() {
	l.Retire().Close()
}

// Retire ends the link but leaves its last connection to the caller.
func (l *Link) Retire() *nats.Conn {
	l.close()
	l.keeper.Wait()
	return l.Current()
}

// Current returns the latest connection, which may be dead.
func (l *Link) Current() *nats.Conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn
}

// ReconnectedWithin reports whether the link has been down in the last d.
func (l *Link) ReconnectedWithin(d time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.reconnected) < d
}

func (l *Link) keep(ctx context.Context, lost <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-lost:
		}
		for pause := 10 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, time.Second) {
			var err error
			if lost, err = l.connect(ctx); err == nil {
				break
			}
			l.mu.Lock()
			l.setFault(err)
			l.mu.Unlock()
			sleep.For(ctx, pause)
		}
	}
}

func (l *Link) setFault(err error) {
	l.fault = err
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *Link) connect(ctx context.Context) (<-chan struct{}, error) {
	ctx, cancel := context.WithTimeout(ctx, l.server.Patience)
	defer cancel()
	lost := make(chan struct{})
	conn, err := l.server.Connect(ctx,
		nats.NoReconnect(),
		// Each RequestMany allocates a queue of this length, which by default takes 512 KiB.
		nats.SyncQueueLen(maxPage+1),
		nats.Timeout(tryTimeout),
		nats.ClosedHandler(func(*nats.Conn) { close(lost) }),
		// The default handler prints to standard error.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// The server reads in order, so these precede whatever is sent next.
	for s := range l.subscriptions {
		s.attach(conn)
	}
	if l.conn != nil {
		l.reconnected = time.Now()
	}
	l.conn = conn
	l.setFault(nil)
	for s := range l.subscriptions {
		s.reconnected()
	}
	return lost, nil
}

// live waits for a connection. It returns at once on a fault that has a code, such as damage, since a
// retry would not help.
func (l *Link) live(ctx context.Context) (*nats.Conn, error) {
	for {
		l.mu.Lock()
		conn, fault, changed := l.conn, l.fault, l.changed
		l.mu.Unlock()
		if !conn.IsClosed() {
			return conn, nil
		}
		if diag.CodeOf(fault) != "" {
			return nil, fault
		}
		select {
		case <-changed:
		case <-l.closed:
			return nil, errClosed
		case <-ctx.Done():
			if fault == nil {
				fault = errors.New("the server does not accept a connection")
			}
			return nil, fault
		}
	}
}

// Do calls try until it succeeds, so try must be safe to repeat. An error with
// a diag code is final.
func (l *Link) Do(ctx context.Context, try func(context.Context, *nats.Conn) error) error {
	began := time.Now()
	var pause time.Duration
	for tries := 1; ctx.Err() == nil; tries++ {
		err := l.once(ctx, try)
		switch {
		case err == nil, errors.Is(err, errClosed), diag.CodeOf(err) != "":
			return err
		case errors.Is(err, nats.ErrMaxPayload):
			return fmt.Errorf("write to the journal: %w", err)
		case ctx.Err() == nil && tries >= minTries && time.Since(began) >= l.server.Patience:
			return l.server.Explain(err)
		case tries == minTries && l.server.Failing != nil && !errors.Is(err, nats.ErrNoResponders) && !errors.Is(err, nats.ErrConnectionClosed):
			l.server.Failing()
		}
		sleep.For(ctx, pause)
		pause = min(2*pause+time.Millisecond, 250*time.Millisecond)
	}
	return ctx.Err()
}

func (l *Link) prepare(ctx context.Context, stream, filter string, from uint64) error {
	if l.server.Prepare == nil {
		return nil
	}
	return l.server.Prepare(ctx, stream, filter, from)
}

// Flush returns once a live server has answered.
func (l *Link) Flush(ctx context.Context) error {
	return l.Do(ctx, func(ctx context.Context, conn *nats.Conn) error { return conn.FlushWithContext(ctx) })
}

func (l *Link) once(ctx context.Context, try func(context.Context, *nats.Conn) error) error {
	limit := tryTimeout
	if l.server.Replicated {
		limit = replicatedTryTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, min(limit, l.server.Patience/minTries))
	defer cancel()
	conn, err := l.live(ctx)
	if err != nil {
		return err
	}
	if err = try(ctx, conn); errors.Is(err, context.DeadlineExceeded) {
		// Callers must not take this for the end of their own context.
		return errors.New("the server does not answer")
	}
	return err
}
