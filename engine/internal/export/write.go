// Package export writes and reads one run as a self-contained JSON Lines file.
// Of ours it imports history, machine, journal and ir.
package export

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"unicode/utf8"

	"akm/engine/internal/history"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
)

const (
	formatName = "akm-run"
	version    = 1
	// MaxBytes bounds a file, which is read into memory.
	MaxBytes = 1 << 30
)

// header is the first line.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Run     string `json:"run"`
	Records uint64 `json:"records"`
	// Head is the hash of the last record. Through the chain, it covers them all.
	Head string `json:"head"`
}

// line is each line after the header: a record or a blob with its hash, a piece of log, or the end.
type line struct {
	Record *journal.Record `json:"record,omitempty"`
	Blob   ir.JSON         `json:"blob,omitempty"`
	Hash   string          `json:"hash,omitempty"`
	// Log has its bytes in Data only if they are not Text.
	Log  *journal.Chunk `json:"log,omitempty"`
	Text string         `json:"text,omitempty"`
	// End is the SHA-256 of all earlier lines, each with one line feed.
	End string `json:"end,omitempty"`
}

// Write exports a run as it was when it was replayed.
func Write(ctx context.Context, w io.Writer, source history.Source, run *history.Replayed) error {
	out, digest, size := bufio.NewWriter(w), sha256.New(), 0
	write := func(v any) error {
		data, err := ir.Encode(v)
		if err != nil {
			return err
		}
		if size += len(data) + 1; size > MaxBytes {
			return diag.Errorf(diag.InvalidFlagValue, "run %s is over the %d MiB that an export may hold", run.State.ID, MaxBytes>>20).
				WithHint("Save the whole store with `akm journal backup` instead.")
		}
		_, err = fmt.Fprintf(io.MultiWriter(out, digest), "%s\n", data)
		return err
	}
	if err := write(header{formatName, version, run.State.ID, run.Head.Count, run.Head.Hash}); err != nil {
		return err
	}
	err := source.Records(ctx, func(record journal.Record, head journal.Head) error {
		if head.Count > run.Head.Count {
			return nil
		}
		return write(line{Record: &record, Hash: head.Hash})
	})
	if err != nil {
		return err
	}
	for _, hash := range run.Blobs {
		data, err := source.Blob(ctx, hash)
		if err == nil {
			err = write(line{Blob: data, Hash: hash})
		}
		if err != nil {
			return err
		}
	}
	err = source.Logs(ctx, func(c journal.Chunk) error {
		l := line{Log: &c}
		if utf8.Valid(c.Data) {
			l.Text, c.Data = string(c.Data), nil
		}
		return write(l)
	})
	if err != nil {
		return err
	}
	if err := write(line{End: hex.EncodeToString(digest.Sum(nil))}); err != nil {
		return err
	}
	return out.Flush()
}
