package journal

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/internal/metrics"
	"akm/internal/pack"
	"akm/journal/internal/layout"
)

const (
	blobPartBytes = 512 << 10
	// blobPartsInFlight keeps a client's large writes from filling the server's buffers.
	blobPartsInFlight = 4
	// A part begins with the number of parts in its blob. That is zero in the only
	// part of a joined blob, which goes on with the hash of its recipe.
	blobHeaderBytes = 4
)

// PutBlob stores data for a run and returns its SHA-256 in hex, once it is on
// disk. Storing the same data again changes nothing.
func (j *Journal) PutBlob(ctx context.Context, run string, data []byte) (hash string, err error) {
	hash = hashOf(data)
	return hash, j.putBlob(ctx, run, hash, data)
}

// putBlob writes the first part last, so a blob that has it is whole.
func (j *Journal) putBlob(ctx context.Context, run, hash string, data []byte) error {
	defer metrics.Appended("blob", time.Now())
	parts := max(1, (len(data)+blobPartBytes-1)/blobPartBytes)
	message := binary.BigEndian.AppendUint32(nil, uint32(parts))
	for i := parts - 1; i >= 0; i-- {
		if err := j.blobTurn.Acquire(ctx, 1); err != nil {
			return err
		}
		message = pack.Append(message[:blobHeaderBytes], data[i*blobPartBytes:min(len(data), (i+1)*blobPartBytes)])
		err := j.putPart(ctx, run, hash, i, message)
		j.blobTurn.Release(1)
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) putPart(ctx context.Context, run, hash string, part int, message []byte) error {
	// If the swap is refused, another writer has stored the same content already.
	_, _, err := j.link.Swap(ctx, layout.Blobs, layout.BlobPart(run, hash, part), 0, message)
	crashpoint.At("blob.part-written")
	return err
}

// Blob returns a run's blob, checked against its hash, or ErrNotFound. If the run was pruned during
// the read, that error is ErrPruned.
func (j *Journal) Blob(ctx context.Context, run, hash string) ([]byte, error) {
	data, joined, err := j.storedBlob(ctx, run, hash)
	if err != nil || !joined {
		return data, err
	}
	var whole bytes.Buffer
	err = j.writeJoined(ctx, &whole, run, []string{hash}, string(data))
	return whole.Bytes(), err
}

// WriteBlob is Blob for one that may be joined, of which it holds only a piece at a time.
// Each piece is checked before it is written, and the whole at the end.
func (j *Journal) WriteBlob(ctx context.Context, w io.Writer, run, hash string) error {
	return j.writeBlob(ctx, w, run, []string{hash})
}

// writeBlob writes the last blob of a path, in which each is a piece of the one before.
func (j *Journal) writeBlob(ctx context.Context, w io.Writer, run string, path []string) error {
	data, joined, err := j.storedBlob(ctx, run, path[len(path)-1])
	if err != nil {
		return err
	} else if joined {
		return j.writeJoined(ctx, w, run, path, string(data))
	}
	_, err = w.Write(data)
	return err
}

// storedBlob returns a blob's content, or for a joined one the hash of its recipe.
func (j *Journal) storedBlob(ctx context.Context, run, hash string) (data []byte, joined bool, err error) {
	data, joined, err = j.readParts(ctx, run, hash)
	if errors.Is(err, ErrNotFound) || diag.CodeOf(err) == diag.JournalDamaged {
		if _, end := j.Last(ctx, run); errors.Is(end, ErrPruned) {
			return nil, false, end
		}
		if j.repair(ctx, run) {
			return j.readParts(ctx, run, hash)
		}
	}
	return data, joined, err
}

func (j *Journal) readParts(ctx context.Context, run, hash string) (data []byte, joined bool, err error) {
	for i, parts := 0, 1; i < parts; i++ {
		m, err := j.link.Only(ctx, layout.Blobs, layout.BlobPart(run, hash, i))
		switch {
		case err != nil:
			return nil, false, err
		case m.Seq == 0 && i == 0:
			return nil, false, fmt.Errorf("blob %s/%s: %w", run, hash, ErrNotFound)
		case len(m.Data) < blobHeaderBytes:
			return nil, false, damaged(run, "part %d of blob %s is missing", i+1, hash)
		case i == 0:
			parts = int(binary.BigEndian.Uint32(m.Data))
		}
		// Format 1 stored only JSON, which is never taken for packed.
		if content := m.Data[blobHeaderBytes:]; parts == 0 {
			return content, true, nil
		} else if !pack.Is(content) {
			data = append(data, content...)
		} else if data, err = pack.Unpack(data, content, blobPartBytes); err != nil {
			return nil, false, damaged(run, "part %d of blob %s cannot be read: %v", i+1, hash, err)
		}
	}
	if hashOf(data) != hash {
		return nil, false, damaged(run, "blob %s does not match its hash", hash)
	}
	return data, false, nil
}
