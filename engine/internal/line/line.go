// Package line joins an engine to its own worker by two pipes, so that their
// messages need not pass through the journal's host. It has the journal's
// Listen, Call and Send, and like those it may lose a message. Of ours it
// imports journal.
package line

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"akm/journal"
)

// Line is one end. It is safe for concurrent use.
type Line struct {
	in     *os.File
	out    *outlet
	closed chan struct{}

	mu sync.Mutex
	// waiting has the calls that await a reply, by number. It is nil once the line is closed.
	waiting map[uint64]chan frame
	calls   uint64
}

func newLine(in, out *os.File) *Line {
	return &Line{in: in, out: &outlet{pipe: out}, closed: make(chan struct{}), waiting: map[uint64]chan frame{}}
}

// New returns a line, and the files of its far end. Those are for a child's
// descriptors 3 and 4, and the caller closes them once the child has started.
func New() (*Line, []*os.File, error) {
	farIn, out, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	in, farOut, err := os.Pipe()
	if err != nil {
		return nil, nil, errors.Join(err, farIn.Close(), out.Close())
	}
	return newLine(in, out), []*os.File{farIn, farOut}, nil
}

// Inherited returns the far end, in the child. Its own children do not inherit it.
func Inherited() (*Line, error) {
	const in, out = 3, 4
	if err := errors.Join(syscall.SetNonblock(in, true), syscall.SetNonblock(out, true)); err != nil {
		return nil, fmt.Errorf("opening the line to the driver: %w", err)
	}
	syscall.CloseOnExec(in)
	syscall.CloseOnExec(out)
	return newLine(os.NewFile(in, "line"), os.NewFile(out, "line")), nil
}

// Serve passes each message to its listeners, one at a time and in order. It
// returns when either end closes, or its process dies.
func (l *Line) Serve(listeners *Listeners) {
	defer l.Close()
	for in := bufio.NewReaderSize(l.in, 16<<10); ; {
		f, err := readFrame(in)
		if err != nil {
			return
		}
		if f.kind != message {
			l.settle(f)
			continue
		}
		answer := func(kind byte, body []byte) {
			if f.call != 0 {
				l.out.write(frame{kind: kind, call: f.call, body: body})
			}
		}
		handlers := listeners.on(f.address)
		for _, handle := range handlers {
			(*handle)(f.body, func(body []byte) { answer(reply, body) })
		}
		if len(handlers) == 0 {
			answer(unheard, nil)
		}
	}
}

// settle ends a call's wait, if it still waits.
func (l *Line) settle(f frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if answered := l.waiting[f.call]; answered != nil {
		answered <- f
		delete(l.waiting, f.call)
	}
}

// Call sends a message once and waits for a reply, for the end of ctx, or for
// the line to close. Only journal.ErrNoListener shows that it was not delivered.
func (l *Line) Call(ctx context.Context, address string, body []byte) ([]byte, error) {
	answered := make(chan frame, 1)
	l.mu.Lock()
	if l.waiting == nil {
		l.mu.Unlock()
		return nil, journal.ErrNoListener
	}
	l.calls++
	call := l.calls
	l.waiting[call] = answered
	l.mu.Unlock()

	l.out.write(frame{kind: message, call: call, address: address, body: body})
	select {
	case f, open := <-answered:
		switch {
		case !open:
			return nil, io.ErrClosedPipe
		case f.kind == unheard:
			return nil, journal.ErrNoListener
		}
		return f.body, nil
	case <-ctx.Done():
		l.settle(frame{call: call})
		return nil, ctx.Err()
	}
}

// Send sends a message once. It returns journal.ErrNoListener if the line is
// closed, and otherwise does not learn whether the message arrived.
func (l *Line) Send(address string, body []byte) error {
	select {
	case <-l.closed:
		return journal.ErrNoListener
	default:
		l.out.write(frame{kind: message, address: address, body: body})
		return nil
	}
}

// Closed ends with the line, which takes a call to Serve if the other end closes.
func (l *Line) Closed() <-chan struct{} { return l.closed }

// Close hangs up. Further calls do nothing.
func (l *Line) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == nil {
		return
	}
	close(l.closed)
	for _, answered := range l.waiting {
		close(answered)
	}
	l.waiting = nil
	_, _ = l.in.Close(), l.out.pipe.Close()
}
