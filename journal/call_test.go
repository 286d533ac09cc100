package journal

import (
	"errors"
	"fmt"
	"testing"
)

// learn returns once the server of s.j knows what another client listens to.
// That news travels in order, so it waits for one more piece.
func (s suite) learn(t *testing.T, of *Journal) {
	address := NewID()
	defer must(of.Listen(address, func(_ []byte, reply func([]byte)) { reply(nil) }))()
	eventually(t, "a listener to be known", func() bool { return errOf(s.j.Call(t.Context(), address, nil)) == nil })
}

func (s suite) AListenerAnswersUntilItStopsAndAfterACrash(t *testing.T) {
	listener := s.open()
	reconnects, stopReconnects := listener.Reconnects()
	defer stopReconnects()
	wantError(t, errOf(s.j.Call(t.Context(), "run-1", nil)), ErrNoListener)
	stop := must(listener.Listen("run-1", func(body []byte, reply func([]byte)) { reply(append(body, '!')) }))
	s.learn(t, listener)
	equal(t, string(must(s.j.Call(t.Context(), "run-1", []byte("a")))), "a!")

	s.crash(listener)
	receive(t, reconnects)
	s.learn(t, listener)
	equal(t, string(must(s.j.Call(t.Context(), "run-1", []byte("b")))), "b!")

	stop()
	s.learn(t, listener)
	wantError(t, errOf(s.j.Call(t.Context(), "run-1", nil)), ErrNoListener)
}

func (s suite) ACallWaitsForALateReplyButNotForADeadConnection(t *testing.T) {
	replies, ended := make(chan func([]byte), 1), make(chan error)
	listener := s.open()
	must(listener.Listen("slow", func(_ []byte, reply func([]byte)) { replies <- reply }))
	s.learn(t, listener)
	call := func() { ended <- errOf(s.j.Call(t.Context(), "slow", nil)) }
	go call()
	receive(t, replies)(nil)
	check(t, receive(t, ended))

	go call()
	receive(t, replies)
	s.crash(s.j)
	if err := receive(t, ended); err == nil || errors.Is(err, ErrNoListener) {
		t.Fatalf("got %v, want a lost connection", err)
	}
}

func (s suite) SentMessagesReachEveryListenerInOrderThoughTheSenderCloses(t *testing.T) {
	const count = 500
	heard := []chan string{make(chan string, count), make(chan string, count)}
	for _, to := range heard {
		listener := s.open()
		must(listener.Listen("all", func(body []byte, _ func([]byte)) { to <- string(body) }))
		s.learn(t, listener)
	}
	for i := range count {
		check(t, s.j.Send("all", fmt.Append(nil, i)))
	}
	check(t, s.j.Close())
	for i := range count {
		equal(t, receive(t, heard[0]), fmt.Sprint(i))
		equal(t, receive(t, heard[1]), fmt.Sprint(i))
	}
}
