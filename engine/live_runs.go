package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/view"
	"akm/journal"
)

// LiveRuns finds the runs that are running or waiting, however long ago they last
// changed. It reads the whole index once, and after that only the entries that are
// new. It is safe for concurrent use.
type LiveRuns struct {
	engine *Engine
	lock   sync.Mutex
	// counts has the head of each entry that has been read, and active those entries whose runs may be live.
	counts map[string]uint64
	active map[string]journal.Entry
}

// NewLiveRuns returns one that has read nothing yet.
func (e *Engine) NewLiveRuns() *LiveRuns {
	return &LiveRuns{engine: e, counts: map[string]uint64{}, active: map[string]journal.Entry{}}
}

// Read returns the live runs, the latest started first. It leaves out those that
// cannot be read, which Runs reports.
func (l *LiveRuns) Read(ctx context.Context) (runs []view.Run, err error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if err := l.catchUp(ctx); err != nil {
		return nil, err
	}
	workers := sync.OnceValues(func() ([]Worker, error) { return l.engine.Workers(ctx) })
	for id, entry := range l.active {
		switch run, err := l.engine.listed(ctx, entry, workers); {
		case err != nil:
		case run.Live():
			runs = append(runs, run)
		case run.Status != view.Active || run.StoppedBy != "":
			// Whoever takes it up again writes a new entry.
			delete(l.active, id)
		}
	}
	slices.SortFunc(runs, func(a, b view.Run) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(b.ID, a.ID)) })
	return runs, ctx.Err()
}

// catchUp notes the new entries only once it has all of them, since the next call stops at the first that it knows.
func (l *LiveRuns) catchUp(ctx context.Context) error {
	var news []journal.Entry
	for entry, err := range l.engine.journal.Entries(ctx, journal.Filter{}) {
		if err != nil {
			return err
		} else if l.counts[entry.Run] == entry.Head.Count {
			break
		}
		var summary history.Summary
		if json.Unmarshal(entry.Summary, &summary) != nil || summary.Status != machine.Active || summary.Imported {
			entry = journal.Entry{Run: entry.Run, Head: entry.Head}
		}
		news = append(news, entry)
	}
	for _, entry := range news {
		if l.counts[entry.Run] = entry.Head.Count; entry.Summary != nil {
			l.active[entry.Run] = entry
		} else {
			delete(l.active, entry.Run)
		}
	}
	return nil
}
