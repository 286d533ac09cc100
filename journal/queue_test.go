package journal

import (
	"context"
	"fmt"
	"testing"
)

func (s suite) AQueueHoldsOneMessagePerKey(t *testing.T) {
	const queue = "gpu workers.*"
	for _, key := range []string{"a", "a", "b"} {
		check(t, s.j.Enqueue(t.Context(), queue, key, []byte(key)))
	}
	check(t, s.j.Enqueue(t.Context(), "other", "a", nil))
	// Once the last message is stored, so are those before it.
	equal(t, len(must(must(s.j.Consume(t.Context(), "other")).Next(t.Context()))), 0)
	c := must(s.j.Consume(t.Context(), queue))
	equal(t, string(must(c.Next(t.Context()))), "a")
	equal(t, string(must(c.Next(t.Context()))), "b")
	check(t, s.j.Enqueue(t.Context(), queue, "a", []byte("again")))
	equal(t, string(must(c.Next(t.Context()))), "again")
	equal(t, s.j.Enqueue(t.Context(), queue, "big", make([]byte, maxWorkBytes)) != nil, true)
}

// drain sends what a new consumer takes to a channel, until the test ends.
func drain(t *testing.T, j *Journal, queue string, to chan<- string) {
	c, done := must(j.Consume(t.Context(), queue)), make(chan struct{})
	t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for {
			body, err := c.Next(t.Context())
			if err != nil {
				return
			}
			select {
			case to <- string(body):
			case <-t.Context().Done():
			}
		}
	}()
}

func (s suite) ConsumersShareAQueueAndOutliveACrash(t *testing.T) {
	taken := make(chan string)
	drain(t, s.open(), "q", taken)
	drain(t, s.open(), "q", taken)
	for round := range 2 {
		missing := map[string]bool{}
		for i := range 200 {
			key := fmt.Sprint(round, "-", i)
			missing[key] = true
			check(t, s.j.Enqueue(t.Context(), "q", key, []byte(key)))
		}
		for len(missing) > 0 {
			delete(missing, receive(t, taken))
		}
		s.crash(s.j)
		must(s.j.Info(t.Context()))
	}
}

func (s suite) AnAbandonedWaitTakesNothing(t *testing.T) {
	c, ended := must(s.j.Consume(t.Context(), "q")), make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { ended <- errOf(c.Next(ctx)) }()
	must(s.j.Info(t.Context()))
	cancel()
	wantError(t, receive(t, ended), context.Canceled)
	check(t, s.j.Enqueue(t.Context(), "q", "k", []byte("work")))
	equal(t, string(must(must(s.j.Consume(t.Context(), "q")).Next(t.Context()))), "work")
}
