package execute

import (
	"context"
	"net/http"
	"sync"
	"time"

	"akm/lowering"
)

const sessionPoll = time.Second

// approval is a session's request for a permission.
type approval struct {
	ID, SessionID string
	// Permission is version 1's name for what version 2 calls Action.
	Permission, Action string
}

// attend reports the usage of the session at path as it grows, and refuses its
// requests for approval, on which it would wait for ever. Stop returns the
// permissions that were refused.
func (a *attempt) attend(ctx context.Context, s *server, api sessionAPI, path string) (stop func() []string) {
	ctx, cancel := context.WithCancel(ctx)
	var refused []string
	var polling sync.WaitGroup
	polling.Go(func() {
		var reported int64
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(sessionPoll):
			}
			// Whatever fails here is tried again, or fails the message too.
			for _, request := range api.pending(ctx) {
				if a.descends(ctx, s, api, request.SessionID, path) {
					refused = append(refused, request.Permission+request.Action)
					api.refuse(ctx, request)
				}
			}
			if a.Spent == nil {
				continue
			}
			record, _ := a.call(ctx, s, http.MethodGet, path, "")
			if usage := lowering.SessionUsage(record); usage.Tokens() != nil && *usage.Tokens() > reported {
				reported = *usage.Tokens()
				a.Spent(priced(usage, a.Request.Engine.Price))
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
