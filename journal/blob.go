package journal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"akm/internal/crashpoint"
	"akm/internal/diag"
	"akm/internal/metrics"
	"akm/journal/internal/layout"
)

const (
	blobPartBytes = 512 << 10
	// blobPartsInFlight keeps a client's large writes from filling the server's buffers.
	blobPartsInFlight = 4
	// A part begins with the number of parts in its blob.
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
		message = append(message[:blobHeaderBytes], data[i*blobPartBytes:min(len(data), (i+1)*blobPartBytes)]...)
		// If the swap is refused, another writer has stored the same bytes already.
		_, _, err := j.link.Swap(ctx, layout.Blobs, layout.BlobPart(run, hash, i), 0, message)
		j.blobTurn.Release(1)
		crashpoint.At("blob.part-written")
		if err != nil {
			return err
		}
	}
	return nil
}

// Blob returns a run's blob, checked against its hash, or ErrNotFound. If the run was pruned during
// the read, that error is ErrPruned.
func (j *Journal) Blob(ctx context.Context, run, hash string) ([]byte, error) {
	data, err := j.blob(ctx, run, hash)
	if errors.Is(err, ErrNotFound) || diag.CodeOf(err) == diag.JournalDamaged {
		if _, end := j.Last(ctx, run); errors.Is(end, ErrPruned) {
			return nil, end
		}
		if j.repair(ctx, run) {
			return j.blob(ctx, run, hash)
		}
	}
	return data, err
}

func (j *Journal) blob(ctx context.Context, run, hash string) ([]byte, error) {
	var data []byte
	for i, parts := 0, 1; i < parts; i++ {
		m, err := j.link.Only(ctx, layout.Blobs, layout.BlobPart(run, hash, i))
		switch {
		case err != nil:
			return nil, err
		case m.Seq == 0 && i == 0:
			return nil, fmt.Errorf("blob %s/%s: %w", run, hash, ErrNotFound)
		case len(m.Data) < blobHeaderBytes:
			return nil, damaged(run, "part %d of blob %s is missing", i+1, hash)
		case i == 0:
			parts, data = int(binary.BigEndian.Uint32(m.Data)), m.Data[blobHeaderBytes:]
		default:
			data = append(data, m.Data[blobHeaderBytes:]...)
		}
	}
	if hashOf(data) != hash {
		return nil, damaged(run, "blob %s does not match its hash", hash)
	}
	return data, nil
}
