package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"akm/internal/diag"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// Entry is what the index knows of a run. Its Scope and Ref never change.
type Entry struct {
	Run   string `json:"run"`
	Scope string `json:"scope"`
	Ref   string `json:"ref"`
	// Head is a head that the run has reached. Read reports damage if the records end before it.
	Head    Head            `json:"head"`
	Summary json.RawMessage `json:"summary,omitempty"`
}

// Filter selects entries. An empty field matches any.
type Filter struct{ Scope, Ref string }

// PutEntry stores e, unless the index has a later head for the run.
func (j *Journal) PutEntry(ctx context.Context, e Entry) error {
	if err := checkRunID(e.Run); err != nil {
		return err
	}
	data, err := json.Marshal(e)
	if err != nil {
		return fmt.Errorf("index run %s: %w", e.Run, err)
	}
	subject := layout.Entry(e.Scope, e.Ref, e.Run)
	var last link.Message
	// A run of one record seldom has an entry yet, so none is read first. If it has one, the swap
	// fails and returns it.
	if e.Head.Count > 1 {
		last, err = j.link.Last(ctx, layout.Index, subject)
	}
	for won := false; err == nil && !won; {
		if old, err := decodeEntry(last); err == nil && old.Head.Count > e.Head.Count {
			return nil
		}
		last, won, err = j.link.Swap(ctx, layout.Index, subject, last.Seq, data)
	}
	if err == nil && j.notedCount(e.Run) <= e.Head.Count {
		j.counts.Remove(countReceipt(e.Run))
	}
	return err
}

// Entry returns the run's entry, or ErrNotFound.
func (j *Journal) Entry(ctx context.Context, run string) (Entry, error) {
	m, err := j.link.Last(ctx, layout.Index, layout.EntryOf(run))
	if err != nil {
		return Entry{}, err
	}
	if m.Seq == 0 {
		return Entry{}, fmt.Errorf("run %s: %w", run, ErrNotFound)
	}
	return decodeEntry(m)
}

func decodeEntry(m link.Message) (e Entry, err error) {
	if json.Unmarshal(m.Data, &e) != nil {
		return Entry{}, damaged(runIn(m.Subject), "its index entry cannot be read")
	}
	return e, nil
}

func runIn(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }

// FindRuns returns, in order, the ids of the indexed runs that begin with a
// prefix of at least 8 characters.
func (j *Journal) FindRuns(ctx context.Context, prefix string) ([]string, error) {
	if len(prefix) < layout.PrefixLength {
		return nil, diag.Errorf(diag.InvalidFlagValue, "%q is too short to name a run", prefix).
			WithHint("Give at least the first %d characters of its id.", layout.PrefixLength)
	}
	state, err := j.link.State(ctx, layout.Index, layout.EntriesNear(prefix))
	var runs []string
	for subject := range state.Subjects {
		if run := runIn(subject); strings.HasPrefix(run, prefix) {
			runs = append(runs, run)
		}
	}
	slices.Sort(runs)
	return runs, err
}

// Entries yields the matching entries, the most recently written first, and
// reads little more than it yields. One that is rewritten meanwhile may come
// last. An error ends it.
func (j *Journal) Entries(ctx context.Context, f Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		seen := map[string]bool{}
		for m, err := range j.link.Backward(ctx, layout.Index, layout.EntriesIn(f.Scope, f.Ref), true) {
			if err == nil && seen[m.Subject] {
				continue
			}
			seen[m.Subject] = true
			var e Entry
			if err == nil {
				e, err = decodeEntry(m)
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}
