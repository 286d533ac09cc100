// Package sleep has the wait that a context can cut short. It imports nothing of ours.
package sleep

import (
	"context"
	"time"
)

// For waits for d, and returns false if ctx ends first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
