package journal

import (
	"context"
	"fmt"
	"iter"

	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// Table holds small durable values that belong to no run's records. Each has a
// group and a key, and is replaced only by a writer that has read it.
type Table struct {
	journal *Journal
	name    string
}

// Row is a value of a Table. The zero Row means that there is none.
type Row struct {
	// Data is under 1 MiB.
	Data []byte
	// Seq fences the next Put.
	Seq uint64
}

// Table returns the table of that name, which is empty until a row is put.
func (j *Journal) Table(name string) Table { return Table{j, name} }

// Get returns a row, or the zero Row.
func (t Table) Get(ctx context.Context, group, key string) (Row, error) {
	m, err := t.journal.link.Last(ctx, layout.Fences, layout.Row(t.name, group, key))
	return Row{Data: m.Data, Seq: m.Seq}, err
}

// Put stores data in place of the row whose Seq is after, and returns once it
// is on disk. It returns the row that stands, with ErrFenced if that is another's.
func (t Table) Put(ctx context.Context, group, key string, after uint64, data []byte) (Row, error) {
	m, won, err := t.journal.link.Swap(ctx, layout.Fences, layout.Row(t.name, group, key), after, data)
	if err == nil && !won {
		err = fmt.Errorf("write to the table %s: %w", t.name, ErrFenced)
	}
	return Row{Data: m.Data, Seq: m.Seq}, err
}

// Delete removes a row, unless it was written after the one whose Seq is given.
//
// If the row had replaced another, that one can come back after the host is killed:
// JetStream records the deletion, but not the replacing.
func (t Table) Delete(ctx context.Context, group, key string, seq uint64) error {
	return t.journal.link.Purge(ctx, layout.Fences, layout.Row(t.name, group, key), seq+1)
}

// DeleteIf removes the rows that unwanted picks, but none that is rewritten meanwhile.
func (t Table) DeleteIf(ctx context.Context, unwanted func(Row) (bool, error)) error {
	// The unwanted rows that come before any other go in one call.
	leading, lastLeading := true, uint64(0)
	err := t.journal.link.Scan(ctx, layout.Fences, layout.RowsIn(t.name, ""), 0, func(m link.Message) error {
		switch drop, err := unwanted(Row{Data: m.Data, Seq: m.Seq}); {
		case err != nil, !drop:
			leading = false
			return err
		case leading:
			lastLeading = m.Seq
			return nil
		default:
			return t.journal.link.Purge(ctx, layout.Fences, m.Subject, m.Seq+1)
		}
	})
	if err != nil || lastLeading == 0 {
		return err
	}
	return t.journal.link.Purge(ctx, layout.Fences, layout.RowsIn(t.name, ""), lastLeading+1)
}

// Since visits the rows of a group that were written after a Seq, in that order.
func (t Table) Since(ctx context.Context, group string, seq uint64, visit func(Row)) error {
	return t.journal.link.Scan(ctx, layout.Fences, layout.RowsIn(t.name, group), seq, func(m link.Message) error {
		visit(Row{Data: m.Data, Seq: m.Seq})
		return nil
	})
}

// Rows yields the rows of a group, or of all if that is empty, the most recently
// written first. Those written meanwhile come last. An error ends it.
func (t Table) Rows(ctx context.Context, group string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for m, err := range t.journal.link.Backward(ctx, layout.Fences, layout.RowsIn(t.name, group), true) {
			if !yield(Row{Data: m.Data, Seq: m.Seq}, err) {
				return
			}
		}
	}
}
