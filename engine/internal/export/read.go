package export

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/oklog/ulid/v2"

	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
)

// maxHeader is how far into a file its header must have ended.
const maxHeader = 4096

// File is an exported run whose chain, blobs and end have been checked. It is a
// history.Source.
type File struct {
	header
	name    string
	records []journal.Record
	heads   []journal.Head
	blobs   map[string][]byte
	logs    []journal.Chunk

	digest hash.Hash
	ended  bool
}

// Read checks and loads an export. The name is for messages. Line endings,
// blank lines and a byte-order mark make no difference.
func Read(name string, r io.Reader) (*File, error) {
	f := &File{name: name, blobs: map[string][]byte{}, digest: sha256.New()}
	in := bufio.NewReaderSize(io.LimitReader(r, MaxBytes), maxHeader)
	if start, _ := in.Peek(maxHeader); !bytes.Contains(start, []byte(`"`+formatName+`"`)) {
		return nil, f.fault(1, errNoHeader)
	}
	for number := 1; ; number++ {
		text, err := in.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, diag.Errorf(diag.FileNotFound, "reading %s: %w", name, err)
		}
		if text = bytes.Trim(text, "\ufeff \t\r\n"); len(text) > 0 {
			if err := f.take(text); err != nil {
				return nil, f.fault(number, err)
			}
		}
		if err != nil && f.ended {
			return f, nil
		} else if err != nil {
			return nil, f.fault(number, fmt.Errorf("the file is cut short: it ends after record %d of %d, with no closing line", len(f.records), f.header.Records))
		}
	}
}

var errNoHeader = errors.New("the header of an exported run is missing")

func (f *File) fault(line int, err error) error {
	if diag.CodeOf(err) != "" {
		return err
	}
	return diag.FromDiagnostics(diag.JournalDamaged, []diag.Diagnostic{{
		Path: f.name, Line: line, Column: 1, Code: "damaged-export", Message: err.Error(),
		Remedy: "Export the run again with `akm workflow export`, and copy the file whole.",
	}})
}

func (f *File) take(text []byte) error {
	defer fmt.Fprintf(f.digest, "%s\n", text)
	if f.Format == "" {
		return f.takeHeader(text)
	}
	var l line
	switch err := json.Unmarshal(text, &l); {
	case f.ended:
		return errors.New("more follows the closing line")
	case err != nil:
		return fmt.Errorf("the line after record %d cannot be read: %w", len(f.records), err)
	case l.Record != nil:
		return f.takeRecord(l, text)
	case uint64(len(f.records)) != f.header.Records:
		return fmt.Errorf("record %d of %d is missing", len(f.records)+1, f.header.Records)
	case l.Blob != nil:
		if f.blobs[l.Hash] = l.Blob; ir.Hash(l.Blob) != l.Hash {
			return fmt.Errorf("blob %.64s has been changed", l.Hash)
		}
	case l.Log != nil:
		l.Log.Data = append(l.Log.Data, l.Text...)
		f.logs = append(f.logs, *l.Log)
	case l.End != hex.EncodeToString(f.digest.Sum(nil)):
		return errors.New("the closing line does not match: a header, blob or log line has been changed or dropped")
	default:
		f.ended = true
	}
	return nil
}

func (f *File) takeHeader(text []byte) error {
	if json.Unmarshal(text, &f.header) != nil || f.Format != formatName || f.Version < 1 || f.header.Records == 0 {
		return errNoHeader
	}
	if f.Version > version {
		return diag.Errorf(diag.Incompatible, "%s is an export of format %d, and this akm reads format %d", f.name, f.Version, version).
			WithHint("Upgrade akm.")
	}
	if id, err := ulid.ParseStrict(f.Run); err != nil || id.String() != f.Run {
		return errors.New("the header has no valid run id")
	}
	return nil
}

func (f *File) takeRecord(l line, text []byte) error {
	var last journal.Head
	if len(f.heads) > 0 {
		last = f.heads[len(f.heads)-1]
	}
	r, n := *l.Record, last.Count+1
	written, err := ir.Encode(line{Record: &r, Hash: r.Hash()})
	switch {
	case err != nil || !bytes.Equal(written, text) || r.Run != f.Run:
		return fmt.Errorf("record %d has been changed", n)
	case r.N != n:
		return fmt.Errorf("record %d is missing or out of order: record %d stands in its place", n, r.N)
	case r.Prev != last.Hash:
		return fmt.Errorf("record %d does not follow from record %d, so that one has been replaced", n, n-1)
	case n > f.header.Records || (n == f.header.Records && l.Hash != f.Head):
		return fmt.Errorf("record %d is not the head that the header names", n)
	}
	f.records, f.heads = append(f.records, r), append(f.heads, journal.Head{Count: n, Hash: l.Hash})
	return nil
}

// Records implements history.Source.
func (f *File) Records(_ context.Context, visit func(journal.Record, journal.Head) error) error {
	for i, r := range f.records {
		if err := visit(r, f.heads[i]); err != nil {
			return err
		}
	}
	return nil
}

// Blob implements history.Source.
func (f *File) Blob(_ context.Context, hash string) ([]byte, error) {
	if f.blobs[hash] == nil {
		return nil, f.fault(0, fmt.Errorf("blob %.64s is missing", hash))
	}
	return f.blobs[hash], nil
}

// WriteBlob implements history.Source.
func (f *File) WriteBlob(ctx context.Context, w io.Writer, hash string) error {
	data, err := f.Blob(ctx, hash)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// Logs implements history.Source.
func (f *File) Logs(_ context.Context, visit func(journal.Chunk) error) error {
	for _, c := range f.logs {
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}

// Alive implements history.Source. An exported run has no live process.
func (*File) Alive(machine.Process) bool { return false }
