// Package batch lets callers share work that costs the same for many as for
// one, such as a sync. Nobody waits for a batch to fill: it holds the callers
// that arrived while the one before was running. It imports nothing of akm.
package batch

import "sync"

// Group holds the batches of any number of keys. Its zero value is ready.
type Group[T any] struct {
	mu sync.Mutex
	// last has each key's newest batch, until that is done.
	last map[string]*batch[T]
}

type batch[T any] struct {
	items   []T
	started bool
	done    chan struct{}
}

// Do returns once item has been in a batch that was run. A key runs one batch at
// a time. Its first caller runs it, with the items in order of arrival.
func (g *Group[T]) Do(key string, item T, run func(items []T)) {
	g.mu.Lock()
	ahead := g.last[key]
	if ahead != nil && !ahead.started {
		ahead.items = append(ahead.items, item)
		g.mu.Unlock()
		<-ahead.done
		return
	}
	b := &batch[T]{items: []T{item}, done: make(chan struct{})}
	if g.last == nil {
		g.last = map[string]*batch[T]{}
	}
	g.last[key] = b
	if ahead != nil {
		g.mu.Unlock()
		<-ahead.done
		g.mu.Lock()
	}
	b.started = true
	g.mu.Unlock()

	run(b.items)

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.last[key] == b {
		delete(g.last, key)
	}
	close(b.done)
}
