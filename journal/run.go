package journal

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"

	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/internal/metrics"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// maxInline leaves room for headers in a message of 1 MiB.
const maxInline = 1<<20 - 4<<10

// Append stores r after the given head, filling in its Version, N and Prev, and
// returns once it is on disk. It returns ErrFenced if the run has moved on.
func (j *Journal) Append(ctx context.Context, after Head, r Record) (Head, error) {
	if err := checkRunID(r.Run); err != nil {
		return Head{}, err
	}
	if len(r.Events) == 0 {
		return Head{}, fmt.Errorf("append to run %s: the record has no events", r.Run)
	}
	defer metrics.Appended("record", time.Now())
	r.Version, r.N, r.Prev = recordVersion, after.Count+1, after.Hash
	data := r.encode(eventsKey, r.Events)
	hash := hashOf(data)
	spilled := len(data) > maxInline
	if spilled {
		if err := j.putBlob(ctx, r.Run, hash, data); err != nil {
			return Head{}, err
		}
	}
	data = r.pack(hash, spilled)
	if crashpoint.Off(crashpoint.Fence) {
		last, _ := j.Last(ctx, r.Run)
		after.Seq = last.Seq
	}
	last, won, err := j.link.Swap(ctx, layout.Records, layout.Record(r.Run), after.Seq, data)
	if err == nil && last.Seq < after.Seq && j.repair(ctx, r.Run) {
		last, won, err = j.link.Swap(ctx, layout.Records, layout.Record(r.Run), after.Seq, data)
	}
	switch {
	case err != nil:
		return Head{}, err
	case won:
		j.noteCount(r.Run, r.N)
		return Head{Count: r.N, Seq: last.Seq, Hash: hash}, nil
	case last.Seq < after.Seq:
		return Head{}, damaged(r.Run, "record %d was acknowledged and is gone", after.Count)
	default:
		return Head{}, fmt.Errorf("append record %d to run %s: %w", r.N, r.Run, ErrFenced)
	}
}

// Read visits the run's records that follow a head, each with the head that it
// makes, and returns the last good head. The visitor may keep a record.
//
// A gap, a broken chain, or an end short of what was acknowledged is a
// diag.JournalDamaged error. A run that never was is ErrNotFound, and one that
// was pruned is ErrPruned.
func (j *Journal) Read(ctx context.Context, run string, after Head, visit func(Record, Head) error) (Head, error) {
	head, err := j.read(ctx, run, after, visit)
	// A run that is pruned during the read would otherwise look damaged.
	if diag.CodeOf(err) == diag.JournalDamaged {
		if _, end := j.Last(ctx, run); errors.Is(end, ErrPruned) {
			return head, end
		}
		if j.repair(ctx, run) {
			return j.read(ctx, run, head, visit)
		}
	}
	return head, err
}

func (j *Journal) read(ctx context.Context, run string, after Head, visit func(Record, Head) error) (Head, error) {
	// These are read first, so that every record they count was stored before the scan began.
	noted := j.notedCount(run)
	entry, err := j.Entry(ctx, run)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return after, err
	}
	head := after
	err = j.link.Scan(ctx, layout.Records, layout.Record(run), after.Seq, func(m link.Message) error {
		s, err := j.load(ctx, run, m.Data, head.Hash)
		switch {
		case err != nil:
			return err
		case s.N != head.Count+1:
			return damaged(run, "record %d is missing (the next one is %d)", head.Count+1, s.N)
		case s.Prev != head.Hash:
			return damaged(run, "record %d does not follow from the record before it", s.N)
		case s.N == entry.Head.Count && s.hash != entry.Head.Hash:
			return damaged(run, "record %d is not the one that the index names", s.N)
		}
		head = Head{Count: s.N, Seq: m.Seq, Hash: s.hash}
		return visit(s.Record, head)
	})
	switch {
	case err != nil:
		return head, err
	case head.Count < max(noted, entry.Head.Count):
		return head, damaged(run, "only %d of its %d records can be read", head.Count, max(noted, entry.Head.Count))
	case head.Count == 0:
		return head, fmt.Errorf("run %s: %w", run, ErrNotFound)
	}
	return head, nil
}

// load decodes the record after the one with the hash prev, and fetches its events if they were spilled.
func (j *Journal) load(ctx context.Context, run string, data []byte, prev string) (stored, error) {
	s, err := decodeRecord(run, data)
	if err == nil && s.packed != nil {
		err = s.unpack(prev)
	}
	if err != nil || !s.spilled {
		return s, err
	}
	data, err = j.Blob(ctx, run, s.hash)
	if errors.Is(err, ErrNotFound) {
		return s, damaged(run, "the blob that holds record %d is missing", s.N)
	}
	if err != nil {
		return s, err
	}
	return decodeRecord(run, data)
}

// Last returns the run's head as the stream's leader has it, or the zero Head,
// or ErrPruned. It does not check the records before it.
func (j *Journal) Last(ctx context.Context, run string) (Head, error) {
	m, err := j.link.Last(ctx, layout.Records, layout.Record(run))
	if err != nil || m.Seq == 0 {
		return Head{}, err
	}
	s, err := decodeRecord(run, m.Data)
	if err != nil {
		return Head{}, err
	}
	return Head{Count: s.N, Seq: m.Seq, Hash: s.hash}, nil
}

// Watch signals when the run may have new records or log chunks. They can be
// read by then. Signals coalesce.
func (j *Journal) Watch(run string) (changed <-chan struct{}, stop func(), err error) {
	signals, signal := newSignal()
	stopReconnects := j.link.OnReconnect(signal)
	stopChanges, err := j.link.Subscribe(layout.Changed(run), func(*nats.Msg) { signal() })
	if err != nil {
		stopReconnects()
		return nil, nil, err
	}
	return signals, func() { stopChanges(); stopReconnects() }, nil
}

func newSignal() (<-chan struct{}, func()) {
	signals := make(chan struct{}, 1)
	return signals, func() {
		select {
		case signals <- struct{}{}:
		default:
		}
	}
}

// Write is a record's place in the store.
type Write struct {
	Run string
	// Seq is as in a Head.
	Seq uint64
}

// Writes yields the records that the store has now, the last first, and reads little more
// than it yields. If only is set, it looks at that run alone. An error ends it.
func (j *Journal) Writes(ctx context.Context, only string) iter.Seq2[Write, error] {
	filter := layout.AllRecords
	if only != "" {
		filter = layout.Record(only)
	}
	return func(yield func(Write, error) bool) {
		before := ^uint64(0)
		for m, err := range j.link.Backward(ctx, layout.Records, filter, false) {
			if m.Seq > before || !yield(Write{runIn(m.Subject), m.Seq}, err) {
				return
			}
			before = m.Seq
		}
	}
}
