package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"akm/engine"
	"akm/journal"
)

// No row of these tables is ever replaced, so that none comes back once it is
// deleted: see journal.Table.Delete. What changes is a further row.
const epochsTable, lettersTable, group = "notify-epochs", "notify-outbox", "all"

// place is where a row is stored.
type place struct {
	key string
	seq uint64
}

// add stores a row, unless its key has one.
func add(ctx context.Context, table journal.Table, key string, row any) error {
	data, err := json.Marshal(row)
	if err == nil {
		_, err = table.Put(ctx, group, key, 0, data)
	}
	if errors.Is(err, journal.ErrFenced) {
		return nil
	}
	return err
}

// remove deletes rows in the order given.
func remove(ctx context.Context, table journal.Table, places []place) error {
	for _, p := range places {
		if err := table.Delete(ctx, group, p.key, p.seq); err != nil {
			return err
		}
	}
	return nil
}

// readAll visits a table's rows, the oldest first.
func readAll[Row any](ctx context.Context, table journal.Table, visit func(row Row, seq uint64)) error {
	var stored []journal.Row
	for row, err := range table.Rows(ctx, group) {
		if err != nil {
			return err
		}
		stored = append(stored, row)
	}
	slices.SortFunc(stored, func(a, b journal.Row) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, s := range stored {
		var row Row
		if err := json.Unmarshal(s.Data, &row); err != nil {
			return fmt.Errorf("reading the pending notifications: %w", err)
		}
		visit(row, s.Seq)
	}
	return nil
}

// watch is an epoch whose alerts are not all in the outbox. Its newest row counts.
type watch struct {
	stamp
	engine.Epoch
	// The alerts of the records up to Through are in the outbox, or were. So are those with the ids in Posted.
	Through uint64   `json:"through,omitempty"`
	Posted  []string `json:"posted,omitempty"`
	// places has the oldest row first.
	places []place
}

func (w watch) key() string { return fmt.Sprintf("%s-%d-%d", w.Driver.ID, w.Through, len(w.Posted)) }

func (o *Outbox) saveWatch(ctx context.Context, w watch) error {
	if err := add(ctx, o.epochs, w.key(), w); err != nil {
		return err
	}
	return remove(ctx, o.epochs, w.places)
}

// watches returns those that are this machine's to follow, the oldest first.
func (o *Outbox) watches(ctx context.Context) (all []watch, _ error) {
	own, byDriver := o.stamp(), map[string]watch{}
	err := readAll(ctx, o.epochs, func(w watch, seq uint64) {
		w.places = slices.Concat(byDriver[w.Driver.ID].places, []place{{w.key(), seq}})
		byDriver[w.Driver.ID] = w
	})
	for _, w := range byDriver {
		if own.covers(w.stamp) && (w.Owner == own.Owner || !o.engine.Journal().Alive(w.Driver)) {
			all = append(all, w)
		}
	}
	slices.SortFunc(all, func(a, b watch) int { return a.At.Compare(b.At) })
	return all, err
}

// letterRow has a message, or else says that a receiver has taken it.
type letterRow struct {
	stamp
	ID      string   `json:"id"`
	Message *Message `json:"message,omitempty"`
	TakenBy string   `json:"takenBy,omitempty"`
}

func (r letterRow) key() string {
	if r.TakenBy == "" {
		return r.ID
	}
	return r.ID + "-" + r.TakenBy
}

// letter is a message in the outbox. If a crash has left only its receipts, no receiver awaits it.
type letter struct {
	stamp
	Message Message
	// takenBy has the keys of receivers.
	takenBy []string
	// places has the message's row first.
	places []place
}

func (l letter) awaits(r receiver) bool {
	return r.wants(l.Message) && !slices.Contains(l.takenBy, r.key())
}

// pending returns the letters that are this machine's to deliver, the oldest first.
func (o *Outbox) pending(ctx context.Context) (all []letter, _ error) {
	own, byID := o.stamp(), map[string]letter{}
	err := readAll(ctx, o.letters, func(row letterRow, seq uint64) {
		l, at := byID[row.ID], place{row.key(), seq}
		if l.stamp = row.stamp; row.Message != nil {
			l.Message, l.places = *row.Message, slices.Insert(l.places, 0, at)
		} else {
			l.takenBy, l.places = append(l.takenBy, row.TakenBy), append(l.places, at)
		}
		byID[row.ID] = l
	})
	for _, l := range byID {
		if own.covers(l.stamp) {
			all = append(all, l)
		}
	}
	slices.SortFunc(all, func(a, b letter) int {
		return cmp.Or(a.Message.Time.Compare(b.Message.Time), cmp.Compare(a.places[0].seq, b.places[0].seq))
	})
	return all, err
}

func (l letter) receipt(r receiver) letterRow {
	return letterRow{stamp: l.stamp, ID: l.Message.ID, TakenBy: r.key()}
}

// stillAwaits asks the journal again. The receipt is read first, since it is deleted last.
func (o *Outbox) stillAwaits(ctx context.Context, l letter, r receiver) (bool, error) {
	if receipt, err := o.letters.Get(ctx, group, l.receipt(r).key()); err != nil || receipt.Seq != 0 {
		return false, err
	}
	message, err := o.letters.Get(ctx, group, l.Message.ID)
	return message.Seq != 0, err
}
