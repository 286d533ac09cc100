package notify

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/journal"
	"akm/resolver/config"
	"akm/scheduler"
)

const (
	// keepFor is how long a message is tried.
	keepFor = 7 * 24 * time.Hour
	// adoptAfter is the age at which another machine with the same receivers takes a row for abandoned.
	adoptAfter = 10 * time.Minute
)

// Outbox is the journal's notifications, as one machine with one config sees them.
type Outbox struct {
	engine          *engine.Engine
	dirs            config.Dirs
	receivers       []receiver
	epochs, letters journal.Table
}

// Open returns nil if there is no receiver. It may return both an Outbox and an error.
func Open(e *engine.Engine, dirs config.Dirs) (*Outbox, error) {
	receivers, err := loadReceivers(dirs)
	if receivers == nil {
		return nil, err
	}
	return &Outbox{e, dirs, receivers, e.Journal().Table(epochsTable), e.Journal().Table(lettersTable)}, err
}

// stamp says whose a row is, since those who share a journal may each have their own receivers.
type stamp struct {
	// Owner stands for a machine and a config directory, and Audience for the receivers that those had.
	Owner    string    `json:"owner"`
	Audience string    `json:"audience"`
	At       time.Time `json:"at"`
}

func (o *Outbox) stamp() stamp {
	var keys []string
	for _, r := range o.receivers {
		keys = append(keys, r.key())
	}
	return stamp{digest(o.engine.Journal().Site(), o.dirs.Config), digest(keys...), time.Now()}
}

func (own stamp) covers(row stamp) bool {
	return row.Owner == own.Owner || row.Audience == own.Audience && own.At.Sub(row.At) > adoptAfter
}

// Watch has the alerts of an epoch delivered, whatever becomes of this process.
func (o *Outbox) Watch(ctx context.Context, epoch engine.Epoch) error {
	if err := o.saveWatch(ctx, watch{stamp: o.stamp(), Epoch: epoch}); err != nil {
		return err
	}
	return o.summon(ctx)
}

// PostFailedFiring has a message delivered about a firing that could not start.
func (o *Outbox) PostFailedFiring(ctx context.Context, id string, f scheduler.Firing) error {
	if err := o.post(ctx, ofFailedFiring(id, f)); err != nil {
		return err
	}
	return o.Attend(ctx)
}

// Attend sees to it that a courier runs, if there is anything to do.
func (o *Outbox) Attend(ctx context.Context) error {
	if busy, err := o.hasWork(ctx, time.Time{}); err != nil || !busy {
		return err
	}
	return o.summon(ctx)
}

// Unreachable says why receivers cannot be reached from this process's environment, if any cannot.
func (o *Outbox) Unreachable() (problems []string) {
	for _, r := range o.receivers {
		if _, err := r.address(); err != nil {
			problems = append(problems, fmt.Sprintf("%s cannot be notified: %v", r.Name, err))
		}
	}
	return problems
}

// reachable returns the other receivers.
func (o *Outbox) reachable() []receiver {
	return slices.DeleteFunc(slices.Clone(o.receivers), func(r receiver) bool {
		_, err := r.address()
		return err != nil
	})
}

// hasWork counts every watch, and the letters that were posted since a time and could be sent from here.
func (o *Outbox) hasWork(ctx context.Context, since time.Time) (bool, error) {
	if watches, err := o.watches(ctx); err != nil || len(watches) > 0 {
		return err == nil, err
	}
	letters, err := o.pending(ctx)
	reachable := o.reachable()
	return slices.ContainsFunc(letters, func(l letter) bool {
		return o.finished(l) || l.At.After(since) && slices.ContainsFunc(reachable, l.awaits)
	}), err
}

func (o *Outbox) finished(l letter) bool {
	return !slices.ContainsFunc(o.receivers, l.awaits) || time.Since(l.Message.Time) > keepFor
}

func (o *Outbox) post(ctx context.Context, m Message) error {
	l := letter{stamp: o.stamp(), Message: m}
	if o.finished(l) {
		return nil
	}
	return add(ctx, o.letters, m.ID, letterRow{stamp: l.stamp, ID: m.ID, Message: &m})
}

// errorFile has why a receiver last failed, until it has taken all its messages.
func (o *Outbox) errorFile(r receiver) string {
	return filepath.Join(folder(o.dirs), "receiver-"+r.key()+".error")
}

// Backlog gives a line for each receiver that has failed to take a message, and still lacks it.
func (o *Outbox) Backlog(ctx context.Context) (lines []string, _ error) {
	letters, err := o.pending(ctx)
	for _, r := range o.receivers {
		why, _ := os.ReadFile(o.errorFile(r)) // Without the file, it has not failed.
		if _, unreachable := r.address(); unreachable != nil {
			why = []byte(unreachable.Error())
		}
		waiting := slices.DeleteFunc(slices.Clone(letters), func(l letter) bool { return !l.awaits(r) })
		if len(waiting) > 0 && len(why) > 0 {
			lines = append(lines, fmt.Sprintf("%s lacks %s, since %s: %s", r, wording.Count(len(waiting), "message"), wording.Minute(waiting[0].Message.Time), why))
		}
	}
	return lines, err
}
