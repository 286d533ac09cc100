package pipe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"akm/journal"
)

func pair(t *testing.T) (near, far *Conn) {
	t.Helper()
	near, files, err := New()
	if err != nil {
		t.Fatal(err)
	}
	far = newConn(files[0], files[1])
	t.Cleanup(near.Close)
	t.Cleanup(far.Close)
	go near.Serve(&Listeners{})
	return near, far
}

func serve(l *Conn, handlers map[string]journal.Handler) {
	var listeners Listeners
	for address, handle := range handlers {
		listeners.Listen(address, handle)
	}
	go l.Serve(&listeners)
}

func TestASecondListenerTakesNothingFromTheFirst(t *testing.T) {
	near, far := pair(t)
	var listeners Listeners
	go far.Serve(&listeners)
	stopWinner := listeners.Listen("run", func(_ []byte, reply func([]byte)) { reply([]byte("won")) })
	stopLoser := listeners.Listen("run", func([]byte, func([]byte)) {})
	for _, stop := range []func(){stopLoser, stopWinner} {
		if got, err := near.Call(t.Context(), "run", nil); string(got) != "won" {
			t.Fatalf("got %q, %v", got, err)
		}
		stop()
	}
	if _, err := near.Call(t.Context(), "run", nil); !errors.Is(err, journal.ErrNoListener) {
		t.Errorf("after both stopped: %v", err)
	}
}

func TestEachCallGetsItsOwnReply(t *testing.T) {
	near, far := pair(t)
	serve(far, map[string]journal.Handler{"echo": func(body []byte, reply func([]byte)) { go reply(body) }})
	var callers sync.WaitGroup
	for i := range 50 {
		callers.Go(func() {
			// From nothing to several times what a pipe holds.
			body := bytes.Repeat([]byte{byte(i)}, i*i*100)
			if got, err := near.Call(t.Context(), "echo", body); err != nil || !bytes.Equal(got, body) {
				t.Errorf("call %d got %d bytes of %d: %v", i, len(got), len(body), err)
			}
		})
	}
	callers.Wait()
}

// A worker that takes a message for undelivered forgets that it may hold a claim.
func TestOnlyAnUndeliveredCallHasNoListener(t *testing.T) {
	near, far := pair(t)
	waiting, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	serve(far, map[string]journal.Handler{
		"slow":  func([]byte, func([]byte)) { giveUp() },
		"dying": func([]byte, func([]byte)) { far.Close() },
	})
	if _, err := near.Call(t.Context(), "nobody", nil); !errors.Is(err, journal.ErrNoListener) {
		t.Errorf("with no listener: %v", err)
	}
	if _, err := near.Call(waiting, "slow", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("with no reply: %v", err)
	}
	if _, err := near.Call(t.Context(), "dying", nil); err == nil || errors.Is(err, journal.ErrNoListener) {
		t.Errorf("with a listener that died: %v", err)
	}
	<-near.Closed()
	if _, err := near.Call(t.Context(), "slow", nil); !errors.Is(err, journal.ErrNoListener) {
		t.Errorf("on a closed line: %v", err)
	}
	if err := near.Send("slow", nil); !errors.Is(err, journal.ErrNoListener) {
		t.Errorf("sending on a closed line: %v", err)
	}
}

func TestASuspendedReaderHoldsNobodyUpAndLosesOnlyWholeMessages(t *testing.T) {
	near, far := pair(t)
	const size, sent = 1 << 20, 3 * maxBacklog >> 20
	body := func(i int) []byte { return fmt.Appendf(make([]byte, size), "%d", i) }
	for i := range sent {
		if err := near.Send("numbers", body(i)); err != nil {
			t.Fatal(err)
		}
	}
	heard := make(chan []byte)
	serve(far, map[string]journal.Handler{"numbers": func(body []byte, _ func([]byte)) {
		select {
		case heard <- body:
		case <-far.Closed():
		}
	}})
	for i := range maxBacklog / size {
		if got := <-heard; !bytes.Equal(got, body(i)) {
			t.Fatalf("message %d ends in %q", i, got[size:])
		}
	}
	for count := maxBacklog / size; count < sent; count++ {
		// This too is lost, until the backlog has shrunk.
		_ = near.Send("numbers", nil)
		if len(<-heard) == 0 {
			return
		}
	}
	t.Error("the backlog has no limit")
}
