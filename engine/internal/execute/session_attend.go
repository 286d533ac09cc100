package execute

import (
	"context"
	"net/http"
	"sync"
	"time"

	"akm/internal/sleep"
	"akm/ir"
	"akm/lowering"
)

const sessionPoll = 250 * time.Millisecond

// approval is a session's request for a permission.
type approval struct {
	ID, SessionID string
	// Permission is version 1's name for what version 2 calls Action.
	Permission, Action string
}

// sessionMeter reports what a session has used since its record was before.
type sessionMeter struct {
	attempt *attempt
	id      string
	before  []byte
	tokens  int64
	// replies is the least number that the growth of its usage stands for.
	replies int
}

func (m *sessionMeter) read(record []byte) ir.Usage {
	usage := lowering.SessionUsage(record, m.before)
	if tokens(usage) > m.tokens {
		m.tokens, m.replies = tokens(usage), m.replies+1
		m.attempt.spend(usage)
		m.attempt.keeper.hear(m.id, m.replies)
	}
	return usage
}

// attend reports the usage of a session as it grows, and refuses its
// requests for approval, on which it would wait for ever. Stop returns the
// permissions that were refused.
func (a *attempt) attend(ctx context.Context, s *server, api sessionAPI, meter *sessionMeter) (stop func() []string) {
	path := api.path(meter.id)
	ctx, cancel := context.WithCancel(ctx)
	var refused []string
	var polling sync.WaitGroup
	polling.Go(func() {
		for sleep.For(ctx, sessionPoll) {
			// Whatever fails here is tried again, or fails the message too.
			for _, request := range api.pending(ctx) {
				if a.descends(ctx, s, api, request.SessionID, path) {
					refused = append(refused, request.Permission+request.Action)
					api.refuse(ctx, request)
				}
			}
			if record, err := a.call(ctx, s, http.MethodGet, path, ""); err == nil {
				meter.read(record)
			}
		}
	})
	return func() []string {
		cancel()
		polling.Wait()
		return refused
	}
}

// descends reports whether a session is the one at root, or that of one of its
// subagents. Other attempts have sessions on the same server.
func (a *attempt) descends(ctx context.Context, s *server, api sessionAPI, id, root string) bool {
	for id != "" && api.path(id) != root {
		record, _ := a.call(ctx, s, http.MethodGet, api.path(id), "")
		id = readSession(record).ParentID
	}
	return id != ""
}
