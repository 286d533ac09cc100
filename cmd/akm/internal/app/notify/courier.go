package notify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"akm/engine"
	"akm/internal/atomicfile"
	"akm/internal/diag"
	"akm/internal/logfile"
	"akm/internal/self"
	"akm/internal/sleep"
	"akm/resolver/config"
)

const (
	// A courier looks at the journal often at first, since most runs are short.
	firstPoll, lastPoll = 25 * time.Millisecond, time.Second
	// A receiver that fails is left alone for a quarter of the time that it has been failing, within these bounds.
	firstRetry, lastRetry = 500 * time.Millisecond, 5 * time.Minute
	// linger is how long a courier stays for a message. A later one tries it again.
	linger = 24 * time.Hour
	// journalPatience is how long a courier stays for a journal that fails.
	journalPatience = time.Minute
)

// LogPath is where a summoned courier logs.
func LogPath(dirs config.Dirs) string { return filepath.Join(dirs.State, "notify.log") }

func (o *Outbox) lock(name string) *flock.Flock {
	return flock.New(filepath.Join(folder(o.dirs), name+".lock"))
}

// courierLock is held by a courier for its whole life. Environments that give the receivers
// different addresses, or none, each have their own: cron's must not keep a shell's away.
func (o *Outbox) courierLock() *flock.Flock {
	var addresses []string
	for _, r := range o.receivers {
		if r.URLSecret.Env != "" {
			addresses = append(addresses, os.Getenv(r.URLSecret.Env))
		}
	}
	return o.lock("courier-" + digest(addresses...))
}

// summon starts a courier unless one runs. That one looks at the journal again after it gives up its lock.
func (o *Outbox) summon(ctx context.Context) error {
	lock := o.courierLock()
	if free, err := lock.TryLock(); err != nil || !free {
		return err
	}
	if err := lock.Unlock(); err != nil {
		return err
	}
	log, err := logfile.Open(LogPath(o.dirs))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := self.Command(context.WithoutCancel(ctx), "", "notify", "deliver", "--format=text")
	cmd.Stderr, cmd.SysProcAttr = log, &syscall.SysProcAttr{Setsid: true}
	// If this akm is itself a step of a run, the end of that step must not kill the courier.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "AKM_ATTEMPT=") })
	if err := cmd.Start(); err != nil {
		return err
	}
	// The courier may outlive this process, so nothing waits for this goroutine.
	go func() { _ = cmd.Wait() }()
	return nil
}

// courier posts the alerts of the watched epochs, and delivers the outbox.
type courier struct {
	log     *slog.Logger
	began   time.Time
	readers map[string]*engine.AlertReader
	// routes has an entry for each receiver's key.
	routes    map[string]*route
	sending   sync.WaitGroup
	delivered atomic.Int64
}

// route is how sending to one receiver stands. While busy is set, only the sender touches the rest.
type route struct {
	busy                  atomic.Bool
	failingSince, retryAt time.Time
	// newest is the last message that was pending at the last try. A newer one ends the wait.
	newest string
}

// Deliver is a courier's life. It returns how many messages it has delivered once
// there is nothing left that it could do, or at once if another courier is at work.
func Deliver(ctx context.Context, e *engine.Engine, dirs config.Dirs, log *slog.Logger) (int, error) {
	c := &courier{log: log, began: time.Now(), readers: map[string]*engine.AlertReader{}, routes: map[string]*route{}}
	for {
		o, err := Open(e, dirs)
		if o == nil {
			return int(c.delivered.Load()), err
		}
		lock := o.courierLock()
		if won, err := lock.TryLock(); err != nil || !won {
			return int(c.delivered.Load()), err
		}
		for _, problem := range o.Unreachable() {
			log.Warn(problem)
		}
		err = c.work(ctx, o)
		c.sending.Wait()
		more := false
		// Whoever has found the lock held since the last look relies on this one.
		if err = errors.Join(err, lock.Unlock()); err == nil {
			if o, err = Open(e, dirs); o != nil {
				more, err = o.hasWork(ctx, c.oldest())
			}
		}
		if !more {
			return int(c.delivered.Load()), err
		}
	}
}

// oldest is the time since which letters are worth staying for.
func (c *courier) oldest() time.Time {
	if time.Since(c.began) < linger {
		return time.Time{}
	}
	return time.Now().Add(-linger)
}

func (c *courier) work(ctx context.Context, o *Outbox) error {
	for pause, lastGood := firstPoll, time.Now(); ; pause = min(pause+pause/2, lastPoll) {
		// The config may have been edited.
		current, err := Open(o.engine, o.dirs)
		if current == nil {
			return err
		}
		busy := false
		if err = errors.Join(c.collect(ctx, current), c.dispatch(ctx, current)); err == nil {
			busy, err = current.hasWork(ctx, c.oldest())
		}
		switch {
		case err == nil && !busy:
			return nil
		case err == nil:
			lastGood = time.Now()
		case time.Since(lastGood) > journalPatience:
			return err
		}
		if !sleep.For(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}

// collect moves the alerts of each watched epoch to the outbox.
func (c *courier) collect(ctx context.Context, o *Outbox) error {
	lock := o.lock("collect")
	if won, err := lock.TryLock(); err != nil || !won {
		return err
	}
	defer lock.Close()
	watches, err := o.watches(ctx)
	readers := map[string]*engine.AlertReader{}
	for _, w := range watches {
		reader := c.readers[w.Driver.ID]
		if reader == nil {
			reader = o.engine.Alerts(w.Epoch)
		}
		// A reader whose alerts may not have been posted is dropped, and the next reads from the start.
		if failure := o.follow(ctx, w, reader); failure != nil {
			err = errors.Join(err, failure)
		} else {
			readers[w.Driver.ID] = reader
		}
	}
	c.readers = readers
	return err
}

// follow posts an epoch's new alerts, and only then notes that in its row.
func (o *Outbox) follow(ctx context.Context, w watch, reader *engine.AlertReader) error {
	alerts, over, err := reader.Next(ctx)
	if diag.CodeOf(err) == diag.JournalDamaged {
		over, err = true, o.post(ctx, ofUnreadableRun(w.Epoch, err))
	}
	if err != nil {
		return err
	}
	alerts = slices.DeleteFunc(alerts, func(a engine.Alert) bool {
		return a.Record != 0 && a.Record <= w.Through || slices.Contains(w.Posted, a.ID)
	})
	for _, alert := range alerts {
		if err := o.post(ctx, ofAlert(alert)); err != nil {
			return err
		} else if w.Through = max(w.Through, alert.Record); alert.Record == 0 {
			w.Posted = append(w.Posted, alert.ID)
		}
	}
	if over {
		return remove(ctx, o.epochs, w.places)
	} else if len(alerts) > 0 {
		return o.saveWatch(ctx, w)
	}
	return nil
}

// dispatch deletes the letters that are done with, and starts a sender for each
// receiver that is due. One receiver never waits for another.
func (c *courier) dispatch(ctx context.Context, o *Outbox) error {
	letters, err := o.pending(ctx)
	if err != nil {
		return err
	}
	for _, l := range letters {
		if !o.finished(l) {
			continue
		}
		if slices.ContainsFunc(o.receivers, l.awaits) {
			c.log.Error("message given up", "id", l.Message.ID, "text", l.Message.Text)
		}
		if err := remove(ctx, o.letters, l.places); err != nil {
			return err
		}
	}
	for _, r := range o.reachable() {
		if c.routes[r.key()] == nil {
			c.routes[r.key()] = new(route)
		}
		due := slices.DeleteFunc(slices.Clone(letters), func(l letter) bool { return !l.awaits(r) || o.finished(l) })
		if len(due) == 0 {
			continue
		}
		route, newest := c.routes[r.key()], due[len(due)-1].Message.ID
		if route.busy.Load() || time.Now().Before(route.retryAt) && route.newest == newest {
			continue
		}
		route.busy.Store(true)
		c.sending.Go(func() {
			defer route.busy.Store(false)
			route.settle(newest, c.send(ctx, o, r, due))
		})
	}
	return nil
}

func (r *route) settle(newest string, allTaken bool) {
	if r.newest = newest; allTaken {
		r.failingSince, r.retryAt = time.Time{}, time.Time{}
		return
	} else if r.failingSince.IsZero() {
		r.failingSince = time.Now()
	}
	r.retryAt = time.Now().Add(min(max(time.Since(r.failingSince)/4, firstRetry), lastRetry))
}

// send gives a receiver its messages in order, until it seems to be down.
func (c *courier) send(ctx context.Context, o *Outbox, r receiver, letters []letter) (allTaken bool) {
	lock := o.lock("receiver-" + r.key())
	if won, err := lock.TryLock(); err != nil || !won {
		return false
	}
	defer lock.Close()
	var failure error
	for _, l := range letters {
		// Another courier may have delivered it since it was listed.
		if awaited, err := o.stillAwaits(ctx, l, r); err != nil {
			return false
		} else if !awaited {
			continue
		}
		if err := r.send(ctx, l.Message); err != nil {
			failure = cmp.Or(failure, err)
			if _, refused := errors.AsType[refusal](err); refused {
				continue
			}
			break
		}
		c.delivered.Add(1)
		if err := add(ctx, o.letters, l.receipt(r).key(), l.receipt(r)); err != nil {
			return false
		}
		c.log.Info("delivered", "id", l.Message.ID, "event", l.Message.Event, "receiver", r.String())
	}
	// The file only feeds `akm health`, and the log has the same.
	if failure == nil {
		_ = os.Remove(o.errorFile(r))
	} else if last, _ := os.ReadFile(o.errorFile(r)); string(last) != failure.Error() && ctx.Err() == nil {
		c.log.Warn("not delivered, and to be tried again", "receiver", r.String(), "error", failure)
		_ = atomicfile.Replace(o.errorFile(r), []byte(failure.Error()), 0o600)
	}
	return failure == nil
}
