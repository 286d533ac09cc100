// Package pipe joins an engine to its own worker by two pipes, so that their
// messages need not pass through the journal's host. It has the journal's
// Listen, Call and Send, and like those it may lose a message. Of ours it
// imports journal.
package pipe

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"

	"akm/journal"
)

// Conn is one end. It is safe for concurrent use.
type Conn struct {
	in     *os.File
	out    *frameWriter
	closed chan struct{}

	mu sync.Mutex
	// waiting has the calls that await a reply, by number. It is nil once the connection is closed.
	waiting map[uint64]chan frame
	calls   uint64
}

func newConn(in, out *os.File) *Conn {
	return &Conn{in: in, out: &frameWriter{pipe: out}, closed: make(chan struct{}), waiting: map[uint64]chan frame{}}
}

// New returns a connection, and the files of its far end. Those are for a child's
// descriptors 3 and 4, and the caller closes them once the child has started.
func New() (*Conn, []*os.File, error) {
	farIn, out, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	in, farOut, err := os.Pipe()
	if err != nil {
		return nil, nil, errors.Join(err, farIn.Close(), out.Close())
	}
	return newConn(in, out), []*os.File{farIn, farOut}, nil
}

// Inherited returns the far end, in the child. Its own children do not inherit it.
func Inherited() (*Conn, error) {
	const in, out = 3, 4
	if err := errors.Join(syscall.SetNonblock(in, true), syscall.SetNonblock(out, true)); err != nil {
		return nil, fmt.Errorf("opening the connection to the driver: %w", err)
	}
	syscall.CloseOnExec(in)
	syscall.CloseOnExec(out)
	return newConn(os.NewFile(in, "pipe"), os.NewFile(out, "pipe")), nil
}

// Serve passes each message to its listeners, one at a time and in order. It
// returns when either end closes, or its process dies.
func (c *Conn) Serve(listeners *Listeners) {
	defer c.Close()
	for in := bufio.NewReaderSize(c.in, 16<<10); ; {
		f, err := readFrame(in)
		if err != nil {
			return
		}
		if f.kind != message {
			c.settle(f)
			continue
		}
		answer := func(kind byte, body []byte) {
			if f.call != 0 {
				c.out.write(frame{kind: kind, call: f.call, body: body})
			}
		}
		handlers := listeners.on(f.address)
		for _, handle := range handlers {
			(*handle)(f.body, func(body []byte) { answer(reply, body) })
		}
		if len(handlers) == 0 {
			answer(noListener, nil)
		}
	}
}

// settle ends a call's wait, if it still waits.
func (c *Conn) settle(f frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if answered := c.waiting[f.call]; answered != nil {
		answered <- f
		delete(c.waiting, f.call)
	}
}

// Call sends a message once and waits for a reply, for the end of ctx, or for
// the connection to close. Only journal.ErrNoListener shows that it was not delivered.
func (c *Conn) Call(ctx context.Context, address string, body []byte) ([]byte, error) {
	answered := make(chan frame, 1)
	c.mu.Lock()
	if c.waiting == nil {
		c.mu.Unlock()
		return nil, journal.ErrNoListener
	}
	c.calls++
	call := c.calls
	c.waiting[call] = answered
	c.mu.Unlock()

	c.out.write(frame{kind: message, call: call, address: address, body: body})
	select {
	case f, open := <-answered:
		switch {
		case !open:
			return nil, io.ErrClosedPipe
		case f.kind == noListener:
			return nil, journal.ErrNoListener
		}
		return f.body, nil
	case <-ctx.Done():
		c.settle(frame{call: call})
		return nil, ctx.Err()
	}
}

// Send sends a message once. It returns journal.ErrNoListener if the connection is
// closed, and otherwise does not learn whether the message arrived.
func (c *Conn) Send(address string, body []byte) error {
	select {
	case <-c.closed:
		return journal.ErrNoListener
	default:
		c.out.write(frame{kind: message, address: address, body: body})
		return nil
	}
}

// Closed ends with the connection, which takes a call to Serve if the other end closes.
func (c *Conn) Closed() <-chan struct{} { return c.closed }

// Close hangs up. Further calls do nothing.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil {
		return
	}
	close(c.closed)
	for _, answered := range c.waiting {
		close(answered)
	}
	c.waiting = nil
	_, _ = c.in.Close(), c.out.pipe.Close()
}

// Listeners holds the handlers of each address. Its zero value is ready.
type Listeners struct {
	mu sync.Mutex
	// handlers has slices that are replaced and never changed.
	handlers map[string][]*journal.Handler
}

// Listen adds a handler. Each gets every message, and a caller the first reply:
// of two drivers that race for a run, either may be the one that wins.
func (ls *Listeners) Listen(address string, handle journal.Handler) (stop func()) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.handlers == nil {
		ls.handlers = map[string][]*journal.Handler{}
	}
	ls.handlers[address] = append(slices.Clip(ls.handlers[address]), &handle)
	return func() {
		ls.mu.Lock()
		defer ls.mu.Unlock()
		ls.handlers[address] = slices.DeleteFunc(slices.Clone(ls.handlers[address]), func(h *journal.Handler) bool { return h == &handle })
		if len(ls.handlers[address]) == 0 {
			delete(ls.handlers, address)
		}
	}
}

func (ls *Listeners) on(address string) []*journal.Handler {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.handlers[address]
}
