package pipe

import (
	"slices"
	"sync"
)

// Handler hears a message. Reply may be called at any time and from any
// goroutine, and for a Send it does nothing.
type Handler func(body []byte, reply func([]byte))

// Listeners holds the handlers of each address. Its zero value is ready.
type Listeners struct {
	mu sync.Mutex
	// handlers has slices that are replaced and never changed.
	handlers map[string][]*Handler
}

// Listen adds a handler. Each gets every message, and a caller the first reply:
// of two drivers that race for a run, either may be the one that wins.
func (ls *Listeners) Listen(address string, handle Handler) (stop func()) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.handlers == nil {
		ls.handlers = map[string][]*Handler{}
	}
	ls.handlers[address] = append(slices.Clip(ls.handlers[address]), &handle)
	return func() {
		ls.mu.Lock()
		defer ls.mu.Unlock()
		ls.handlers[address] = slices.DeleteFunc(slices.Clone(ls.handlers[address]), func(h *Handler) bool { return h == &handle })
		if len(ls.handlers[address]) == 0 {
			delete(ls.handlers, address)
		}
	}
}

func (ls *Listeners) on(address string) []*Handler {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.handlers[address]
}
