package history

import (
	"context"
	"errors"
	"io"

	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/journal"
)

// Source is where a run is kept: in the journal, or in an exported file.
type Source interface {
	// Records visits the records in order, having checked their chain.
	Records(ctx context.Context, visit func(journal.Record, journal.Head) error) error
	// Blob returns what has this hash. A missing blob is damage.
	Blob(ctx context.Context, hash string) ([]byte, error)
	// WriteBlob is Blob for one that may be too large to hold.
	WriteBlob(ctx context.Context, w io.Writer, hash string) error
	Logs(ctx context.Context, visit func(journal.Chunk) error) error
	Alive(machine.Process) bool
}

// Stored is a run in the journal.
type Stored struct {
	Journal *journal.Journal
	Run     string
}

// Records implements Source.
func (s Stored) Records(ctx context.Context, visit func(journal.Record, journal.Head) error) error {
	_, err := s.Journal.Read(ctx, s.Run, journal.Head{}, visit)
	return err
}

// Blob implements Source.
func (s Stored) Blob(ctx context.Context, hash string) ([]byte, error) {
	data, err := s.Journal.Blob(ctx, s.Run, hash)
	return data, s.explain(hash, err)
}

// WriteBlob implements Source.
func (s Stored) WriteBlob(ctx context.Context, w io.Writer, hash string) error {
	return s.explain(hash, s.Journal.WriteBlob(ctx, w, s.Run, hash))
}

func (s Stored) explain(hash string, err error) error {
	if errors.Is(err, journal.ErrNotFound) && !errors.Is(err, journal.ErrPruned) {
		return diag.Errorf(diag.JournalDamaged, "run %s is damaged: its blob %s is missing", s.Run, hash).
			WithHint("Restore a backup with `akm journal restore`.")
	}
	return err
}

// Logs implements Source.
func (s Stored) Logs(ctx context.Context, visit func(journal.Chunk) error) error {
	_, err := s.Journal.ReadLog(ctx, s.Run, 0, visit)
	return err
}

// Alive implements Source.
func (s Stored) Alive(p machine.Process) bool { return Alive(s.Journal, p) }
