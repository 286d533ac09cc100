package link

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
)

// subscription is renewed on each new connection.
type subscription struct {
	// subject is empty if only reconnections are wanted.
	subject     string
	handle      nats.MsgHandler
	reconnected func()
	sub         *nats.Subscription
}

// attach subscribes. That fails only on a dead connection, whose successor attaches again.
func (s *subscription) attach(conn *nats.Conn) {
	if s.subject != "" {
		s.sub, _ = conn.Subscribe(s.subject, s.handle)
	}
}

func (l *Link) register(s *subscription) (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.subscriptions[s] = struct{}{}
	s.attach(l.conn)
	return func() {
		l.mu.Lock()
		delete(l.subscriptions, s)
		sub := s.sub
		l.mu.Unlock()
		if sub != nil {
			_ = sub.Unsubscribe() // It fails only when it has ended already.
		}
	}
}

// OnReconnect calls notify, which must not block, after each reconnection.
func (l *Link) OnReconnect(notify func()) (stop func()) {
	return l.register(&subscription{reconnected: notify})
}

// Subscribe calls handle for each message, one at a time, on this connection
// and all later ones. The server knows of the subscription when it returns.
// Stop does not wait for a call in progress, so handle may call it.
func (l *Link) Subscribe(subject string, handle nats.MsgHandler) (stop func(), err error) {
	var turn sync.Mutex
	var stopped atomic.Bool
	detach := l.register(&subscription{subject: subject, reconnected: func() {}, handle: func(m *nats.Msg) {
		turn.Lock()
		defer turn.Unlock()
		if !stopped.Load() {
			handle(m)
		}
	}})
	stop = func() {
		stopped.Store(true)
		detach()
	}
	if err := l.Flush(context.Background()); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}
