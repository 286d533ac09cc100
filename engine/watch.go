package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"akm/engine/view"

	"akm/engine/internal/lastline"
	"akm/engine/internal/machine"
	"akm/journal"
)

// snapshotGap spaces the snapshots at a run, so that their cost does not grow with its pace.
const snapshotGap = 100 * time.Millisecond

// Watcher is told how a run goes. Either function may be nil.
type Watcher struct {
	// Progress is told what has just become durable.
	Progress func(view.Update)
	// Snapshot is called a few times a second, from a goroutine that the run does
	// not wait for, and lastly with the run as it was left.
	Snapshot func(view.Snapshot)
}

// Watch tells of a run that other processes drive, until none works on it or is
// about to. Progress hears only of what happens after the call.
func (e *Engine) Watch(ctx context.Context, id string, w Watcher) error {
	look := e.newSnapshotFeed(ctx, id, w.Snapshot)
	defer look.close()
	return e.follow(ctx, id, snapshotGap, e.narrator(ctx, w.Progress), func(r *view.Report) bool {
		look.see(r)
		return e.goesOn(ctx, r)
	})
}

// goesOn reports whether a process works on the run, or a supervisor will take it up.
func (e *Engine) goesOn(ctx context.Context, r *view.Report) bool {
	awaited := r.State.Parked() || r.State.Origin.Unattended != nil && r.State.Stopped == nil
	return r.Busy() || (awaited && e.Supervised(ctx))
}

// narrator returns what tells of each record, or nil if nobody listens.
func (e *Engine) narrator(ctx context.Context, tell func(view.Update)) func(*machine.State, []machine.Event) {
	if tell == nil {
		return nil
	}
	mentionQueues := e.queueNarrator(ctx, tell)
	return func(s *machine.State, events []machine.Event) {
		view.Narrate(s, events, tell)
		mentionQueues(s)
	}
}

// snapshotFeed adds the attempts' last lines to snapshots, and shows them. A nil one does nothing.
type snapshotFeed struct {
	ctx    context.Context
	latest chan feedItem
	stop   func()
	done   chan struct{}
}

type feedItem struct {
	view.Snapshot
	// open has the attempts in flight, out of the first attempts.
	open     map[int]bool
	attempts int
}

// over reports whether an attempt's output is of no further use.
func (s feedItem) over(attempt int) bool { return attempt <= s.attempts && !s.open[attempt] }

func (e *Engine) newSnapshotFeed(ctx context.Context, id string, show func(view.Snapshot)) *snapshotFeed {
	if show == nil {
		return nil
	}
	// A run that is being interrupted is still worth seeing.
	ctx = context.WithoutCancel(ctx)
	reading, stop := context.WithCancel(ctx)
	l := &snapshotFeed{ctx: ctx, latest: make(chan feedItem, 1), stop: stop, done: make(chan struct{})}
	go func() {
		defer close(l.done)
		var cursor uint64
		tails := map[int]*lastline.Tail{}
		ticks := time.NewTicker(2 * snapshotGap)
		defer ticks.Stop()
		for seen, more := <-l.latest; more; {
			show(seen.withLines(tails))
			select {
			case seen, more = <-l.latest:
			case <-ticks.C:
				maps.DeleteFunc(tails, func(attempt int, _ *lastline.Tail) bool { return seen.over(attempt) })
				// Whatever keeps the log from being read is the run's to report.
				cursor, _ = e.journal.ReadLog(reading, id, cursor, func(c journal.Chunk) error {
					if !seen.over(c.Attempt) {
						if tails[c.Attempt] == nil {
							tails[c.Attempt] = &lastline.Tail{}
						}
						tails[c.Attempt].Add(c.Stream, c.Data)
					}
					return nil
				})
			}
		}
	}()
	return l
}

func (s feedItem) withLines(tails map[int]*lastline.Tail) view.Snapshot {
	g := s.Snapshot
	g.Steps = slices.Clone(g.Steps)
	for i := range g.Steps {
		work := slices.Clone(g.Steps[i].Work)
		for j, w := range work {
			if tail := tails[w.Attempt]; tail != nil && w.Events {
				work[j].LastLine = tail.Gist()
			} else if tail != nil {
				work[j].LastLine = tail.Line()
			}
		}
		g.Steps[i].Work = work
	}
	return g
}

// see replaces the snapshot that waits to be shown. It never blocks.
func (l *snapshotFeed) see(r *view.Report) {
	if l == nil {
		return
	}
	g, err := r.Snapshot(l.ctx)
	if err != nil {
		return // A blob that cannot be read is the run's to report too.
	}
	seen := feedItem{Snapshot: g, open: map[int]bool{}, attempts: len(r.State.Attempts)}
	for _, a := range r.State.OpenAttempts() {
		seen.open[a.Number] = true
	}
	select {
	case <-l.latest:
	default:
	}
	l.latest <- seen
}

// close returns once the last snapshot has been shown.
func (l *snapshotFeed) close() {
	if l != nil {
		l.stop()
		close(l.latest)
		<-l.done
	}
}
