package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"akm/journal/internal/layout"
)

// Handler hears a message from another process. Reply may be called at any time and
// from any goroutine. A reply can be lost, and one to a Send goes nowhere.
type Handler func(body []byte, reply func([]byte))

// Listen calls handle for each message to an address, one at a time and in
// order. It is in effect when it returns, and again after each reconnection;
// the other servers of a cluster learn of it a moment later.
// Every listener on an address gets every message, and a caller the first reply.
func (j *Journal) Listen(address string, handle Handler) (stop func(), err error) {
	return j.link.Subscribe(layout.Address(address), func(m *nats.Msg) {
		handle(m.Data, func(body []byte) {
			if m.Reply != "" {
				_ = j.link.Current().Publish(m.Reply, body)
			}
		})
	})
}

// Call sends a message once and waits for a reply, for the end of ctx, or for
// the connection to drop. Only ErrNoListener shows that it was not delivered.
// A body, like a reply, is at most 1 MiB.
func (j *Journal) Call(ctx context.Context, address string, body []byte) ([]byte, error) {
	reply, err := j.link.Current().RequestWithContext(ctx, layout.Address(address), body)
	if errors.Is(err, nats.ErrNoResponders) {
		err = ErrNoListener
	}
	if err != nil {
		return nil, fmt.Errorf("call %s: %w", address, err)
	}
	return reply.Data, nil
}

// Send sends a message once, and does not learn whether it arrived.
func (j *Journal) Send(address string, body []byte) error {
	if err := j.link.Current().Publish(layout.Address(address), body); err != nil {
		return fmt.Errorf("send to %s: %w", address, err)
	}
	return nil
}

// Reconnects signals after each reconnection, when queues may be empty and
// messages lost. Signals coalesce. The function stops them.
func (j *Journal) Reconnects() (<-chan struct{}, func()) {
	signals, signal := newSignal()
	return signals, j.link.OnReconnect(signal)
}
