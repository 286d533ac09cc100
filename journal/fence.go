package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"akm/internal/metrics"
	"akm/journal/internal/layout"
)

// Slot is the last run that was started under a key.
type Slot struct {
	Run string
	// Seq fences the next TakeSlot.
	Seq uint64
}

// Slot returns the key's slot, or the zero Slot if it was never taken.
func (j *Journal) Slot(ctx context.Context, key string) (Slot, error) {
	noted := j.notedSlot(key)
	m, err := j.link.Last(ctx, layout.Fences, layout.Slot(key))
	if err == nil && m.Seq < noted.Seq {
		// The slot's message was lost to damage.
		return Slot{Run: noted.Run, Seq: m.Seq}, nil
	}
	return Slot{Run: string(m.Data), Seq: m.Seq}, err
}

// TakeSlot gives the key to run, or returns ErrFenced if its slot is no longer after.
func (j *Journal) TakeSlot(ctx context.Context, key string, after Slot, run string) error {
	if err := checkRunID(run); err != nil {
		return err
	}
	m, won, err := j.link.Swap(ctx, layout.Fences, layout.Slot(key), after.Seq, []byte(run))
	if err == nil && won {
		j.noteSlot(key, Slot{Run: run, Seq: m.Seq})
	}
	if err == nil && !won {
		return fmt.Errorf("start run %s: %w", run, ErrFenced)
	}
	return err
}

// The first byte of an inbox message says whether the body or its blob's hash follows.
const (
	inboxInline  = "="
	inboxSpilled = "#"
)

// Settled reports whether an attempt has an outcome in the inbox.
func (j *Journal) Settled(ctx context.Context, run string, attempt int) (bool, error) {
	m, err := j.link.Last(ctx, layout.Fences, layout.Inbox(run, attempt))
	return m.Seq != 0 || j.receipts.Get(inboxReceipt(run, attempt)) != nil, err
}

// Settle stores the outcome of an attempt unless it has one, and returns the
// one that stands: body, or an earlier writer's.
func (j *Journal) Settle(ctx context.Context, run string, attempt int, body []byte) (winner []byte, err error) {
	defer metrics.Appended("inbox", time.Now())
	kind, value := inboxInline, body
	if len(body) > maxInline {
		hash, err := j.PutBlob(ctx, run, body)
		if err != nil {
			return nil, err
		}
		kind, value = inboxSpilled, []byte(hash)
	}
	// An outcome that damage has taken from the inbox is put back, and still stands.
	message := j.receipts.Get(inboxReceipt(run, attempt))
	if message == nil {
		message = append([]byte(kind), value...)
	}
	last, won, err := j.link.Swap(ctx, layout.Fences, layout.Inbox(run, attempt), 0, message)
	if err != nil {
		return nil, err
	}
	if won {
		j.receipts.Put(inboxReceipt(run, attempt), message)
	}
	return j.unpackOutcome(ctx, run, attempt, last.Data)
}

// Outcome returns what the inbox has of an attempt, or nil.
func (j *Journal) Outcome(ctx context.Context, run string, attempt int) ([]byte, error) {
	m, err := j.link.Last(ctx, layout.Fences, layout.Inbox(run, attempt))
	if err == nil && m.Seq == 0 {
		m.Data = j.receipts.Get(inboxReceipt(run, attempt))
	}
	if err != nil || m.Data == nil {
		return nil, err
	}
	return j.unpackOutcome(ctx, run, attempt, m.Data)
}

func (j *Journal) unpackOutcome(ctx context.Context, run string, attempt int, message []byte) ([]byte, error) {
	if body, ok := bytes.CutPrefix(message, []byte(inboxInline)); ok {
		return body, nil
	}
	if hash, ok := bytes.CutPrefix(message, []byte(inboxSpilled)); ok {
		if body, err := j.Blob(ctx, run, string(hash)); !errors.Is(err, ErrNotFound) {
			return body, err
		}
	}
	return nil, damaged(run, "the outcome of attempt %d cannot be read", attempt)
}

// SignOff notes in a run's inbox that a worker is about to exit, and that every
// attempt of the run which it began has its outcome stored.
func (j *Journal) SignOff(ctx context.Context, run string, worker Process) error {
	return j.link.Put(ctx, layout.SignOff(run, worker.ID), nil)
}

// SignedOff reports whether the worker has called SignOff for the run.
func (j *Journal) SignedOff(ctx context.Context, run string, worker Process) (bool, error) {
	m, err := j.link.Last(ctx, layout.Fences, layout.SignOff(run, worker.ID))
	return m.Seq != 0, err
}
