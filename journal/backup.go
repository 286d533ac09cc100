package journal

import (
	"context"
	"io"

	"akm/internal/diag"
	"akm/journal/internal/archive"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// Backup writes the whole store to w. Runs may go on meanwhile: each is saved
// as a crash at some moment during the call would have left it. A run that is
// pruned meanwhile may be saved in part.
func (j *Journal) Backup(ctx context.Context, w io.Writer) error {
	out := archive.NewWriter(w)
	// Whatever names a thing is read before that thing: entries, results and
	// logs name records, and records name blobs.
	for _, stream := range []string{layout.Index, layout.Fences, layout.Logs, layout.Records, layout.Blobs} {
		before, err := j.link.State(ctx, stream, "")
		if err != nil {
			return err
		}
		var saved uint64
		err = j.link.Scan(ctx, stream, ">", 0, func(m link.Message) error {
			saved++
			return out.Write(m)
		})
		if err != nil {
			return err
		}
		after, err := j.link.State(ctx, stream, "")
		if err != nil {
			return err
		}
		// The server skips a damaged message in silence.
		if want := min(before.Messages, after.Messages); saved < want {
			return diag.Errorf(diag.JournalDamaged, "the journal is damaged: only %d of the %d messages in %s can be read", saved, want, stream).
				WithHint("Keep your earlier backups. `akm journal verify` lists the runs affected.")
		}
	}
	return out.Close()
}
