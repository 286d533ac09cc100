package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"akm/engine/view"

	"akm/engine/internal/history"
)

const (
	// A RunCache keeps cachedRuns at most, each until it has been unread for cacheLife.
	cachedRuns = 16
	cacheLife  = 2 * time.Minute
)

// RunCache is Inspect for a caller that comes back to the same runs: reading one
// again costs only the folding of what is new. It is safe for concurrent use.
type RunCache struct {
	engine *Engine
	lock   sync.Mutex
	// runs has the most recently read last.
	runs []*cachedRun
}

type cachedRun struct {
	id     string
	expiry *time.Timer
	// lock guards run, which is nil until it has been loaded.
	lock sync.Mutex
	run  *history.Run
}

// NewRunCache returns an empty RunCache.
func (e *Engine) NewRunCache() *RunCache { return &RunCache{engine: e} }

// Read calls use with a run as it stands. The Report holds only until use
// returns, and other readers of the run wait until then.
func (c *RunCache) Read(ctx context.Context, id string, use func(*view.Report) error) (err error) {
	e, kept := c.engine, c.take(id)
	kept.lock.Lock()
	defer kept.lock.Unlock()
	if err := kept.catchUp(ctx, e); err != nil {
		return err
	}
	report := e.settledReport(kept.run.State)
	// A driver that stopped in good order just after the reading must not seem to have died.
	if report.State.Driver != nil && !report.Living().Driver {
		if err := kept.catchUp(ctx, e); err != nil {
			return err
		}
		report.State = kept.run.State
	}
	if err := e.complete(ctx, report, kept.run); err != nil {
		return err
	}
	return use(report)
}

// catchUp starts afresh if the journal does not go on from what is kept, as after a prune.
func (k *cachedRun) catchUp(ctx context.Context, e *Engine) (err error) {
	if k.run != nil {
		if err := k.run.CatchUp(ctx); err == nil || errors.Is(err, context.Canceled) {
			return err
		}
	}
	if k.run, err = e.load(ctx, k.id); err != nil {
		k.run = nil
	}
	return err
}

func (c *RunCache) take(id string) *cachedRun {
	c.lock.Lock()
	defer c.lock.Unlock()
	var kept *cachedRun
	if i := slices.IndexFunc(c.runs, func(k *cachedRun) bool { return k.id == id }); i >= 0 {
		kept = c.runs[i]
		c.remove(kept)
		kept.expiry.Reset(cacheLife)
	} else {
		kept = &cachedRun{id: id}
		kept.expiry = time.AfterFunc(cacheLife, func() {
			c.lock.Lock()
			defer c.lock.Unlock()
			c.remove(kept)
		})
	}
	if c.runs = append(c.runs, kept); len(c.runs) > cachedRuns {
		c.remove(c.runs[0])
	}
	return kept
}

func (c *RunCache) remove(kept *cachedRun) {
	kept.expiry.Stop()
	c.runs = slices.DeleteFunc(c.runs, func(k *cachedRun) bool { return k == kept })
}
