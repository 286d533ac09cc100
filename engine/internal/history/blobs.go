package history

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"

	"akm/engine/internal/machine"
	"akm/journal"
)

// Blobs returns the storage of the run with this id.
func Blobs(ctx context.Context, j *journal.Journal, run string) machine.Blobs {
	return storedBlobs{ctx, Stored{j, run}}
}

type storedBlobs struct {
	ctx context.Context
	Stored
}

func (b storedBlobs) Load(hash string) ([]byte, error) { return b.Blob(b.ctx, hash) }

func (b storedBlobs) Save(data []byte) (string, error) { return b.Journal.PutBlob(b.ctx, b.Run, data) }

func (b storedBlobs) Join(pieces []machine.Piece) (string, error) {
	list := make([]journal.Piece, len(pieces))
	for i, p := range pieces {
		list[i] = journal.Piece(p)
	}
	return b.Journal.JoinBlob(b.ctx, b.Run, list)
}

// ReadOnly returns a source's blobs for deciding without effect. What is saved
// stays in memory.
func ReadOnly(ctx context.Context, source Source) machine.Blobs {
	return readOnly{ctx, source, map[string][]machine.Piece{}}
}

type readOnly struct {
	ctx    context.Context
	source Source
	saved  map[string][]machine.Piece
}

func (b readOnly) Load(hash string) ([]byte, error) {
	if b.saved[hash] == nil {
		return b.source.Blob(b.ctx, hash)
	}
	var whole bytes.Buffer
	err := b.write(&whole, b.saved[hash])
	return whole.Bytes(), err
}

func (b readOnly) Save(data []byte) (string, error) { return b.Join([]machine.Piece{{Text: data}}) }

func (b readOnly) Join(pieces []machine.Piece) (string, error) {
	sum := sha256.New()
	if err := b.write(sum, pieces); err != nil {
		return "", err
	}
	hash := hex.EncodeToString(sum.Sum(nil))
	b.saved[hash] = pieces
	return hash, nil
}

func (b readOnly) write(w io.Writer, pieces []machine.Piece) error {
	for _, p := range pieces {
		_, err := w.Write(p.Text)
		if err == nil && b.saved[p.Blob] != nil {
			err = b.write(w, b.saved[p.Blob])
		} else if err == nil && p.Blob != "" {
			err = b.source.WriteBlob(b.ctx, w, p.Blob)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
