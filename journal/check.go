package journal

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"akm/journal/internal/host"
	"akm/journal/internal/layout"
)

const (
	// checkLasts is how long a block that passed a check needs no other.
	checkLasts = time.Minute
	// verdictLasts is how long a client caches the host's answer.
	verdictLasts = 5 * time.Second
)

// checkedLately caches the host's answers, so that most reads need not ask it.
type checkedLately struct {
	mu    sync.Mutex
	host  *host.Greeting
	began time.Time
	// from is the sequence from which a run's blocks are sound, or all blocks if run is empty.
	from map[streamRun]uint64
}

type streamRun struct{ stream, run string }

func (l *checkedLately) covers(greeting *host.Greeting, c host.Check) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.host != greeting || time.Since(l.began) > verdictLasts {
		l.host, l.began, l.from = greeting, time.Now(), map[streamRun]uint64{}
	}
	return slices.ContainsFunc([]string{"", c.Run}, func(run string) bool {
		from, ok := l.from[streamRun{c.Stream, run}]
		return ok && from <= c.From
	})
}

func (l *checkedLately) add(c host.Check) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.from[streamRun{c.Stream, c.Run}] = c.From
}

// checkBeforeReading returns once the blocks that a read needs are sound. The
// server would skip a damaged message in silence, and so give a short answer.
func (j *Journal) checkBeforeReading(ctx context.Context, stream, filter string, from uint64) error {
	c := host.Check{Stream: stream, Run: layout.RunOf(filter), From: max(from, 1), Since: time.Now().Add(-checkLasts)}
	if !slices.Contains(layout.Bulky, stream) || j.checked.covers(j.host.Load(), c) {
		return nil
	}
	verdict, err := j.check(ctx, c)
	if err != nil {
		return err
	}
	if verdict == host.AllSound {
		c.Run, c.From = "", 1
	}
	j.checked.add(c)
	return nil
}

// check waits out the restart in which a damaged block is repaired.
func (j *Journal) check(ctx context.Context, c host.Check) (verdict host.Verdict, err error) {
	question, err := json.Marshal(c)
	for err == nil && verdict != host.Sound && verdict != host.AllSound {
		var greeting *host.Greeting
		err = j.link.Do(ctx, func(ctx context.Context, conn *nats.Conn) error {
			if greeting = j.host.Load(); !greeting.Checks {
				verdict = host.AllSound
				return nil
			}
			answer, err := conn.RequestWithContext(ctx, greeting.CheckSubject(), question)
			if err == nil {
				verdict = host.Verdict(answer.Data)
			}
			return err
		})
		if err == nil && verdict == host.Stopping {
			err = j.awaitHost(ctx, greeting)
		}
	}
	return verdict, err
}

// repair is for a reader that has met damage, which may be newer than the last
// check. It reports whether the host was replaced, so that a second try may do better.
func (j *Journal) repair(ctx context.Context, run string) bool {
	if j.cluster != nil {
		return false
	}
	before, now := j.host.Load(), time.Now()
	for _, stream := range []string{layout.Records, layout.Blobs} {
		if _, err := j.check(ctx, host.Check{Stream: stream, Run: layout.Token(run), Since: now}); err != nil {
			return false
		}
	}
	return j.host.Load() != before
}

// suspectDamage has the host check every block that is due. The server may be
// failing on one that no reader asked for.
func (j *Journal) suspectDamage() {
	greeting := j.host.Load()
	for _, stream := range layout.OnDisk {
		question, _ := json.Marshal(host.Check{Stream: stream, Since: time.Now().Add(-checkLasts)}) // A present time always encodes.
		_ = j.link.Current().Publish(greeting.ScrubSubject(), question)                             // It fails when the host is gone.
	}
}
