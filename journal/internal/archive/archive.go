// Package archive is the format of a backup. Of akm it imports only leaves and
// the journal's other internals.
//
// A backup is one gzip stream, whose checksum shows damage. It holds a line
// with the format, then for each message a line with its subject, sequence and
// length followed by its bytes, then a line that says "end".
package archive

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"akm/internal/diag"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

const (
	title           = "akm journal backup "
	format          = "1"
	end             = "end"
	maxMessageBytes = 1 << 20
)

// Writer writes a backup.
type Writer struct {
	zip *gzip.Writer
	// text keeps the first error, and returns it from every later call.
	text *bufio.Writer
}

// NewWriter begins a backup on w.
func NewWriter(w io.Writer) *Writer {
	zip, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The level is valid.
	text := bufio.NewWriter(zip)
	_, _ = text.WriteString(title + format + "\n")
	return &Writer{zip: zip, text: text}
}

// Write adds a message.
func (w *Writer) Write(m link.Message) error {
	_, _ = fmt.Fprintln(w.text, m.Subject, m.Seq, len(m.Data))
	_, err := w.text.Write(m.Data)
	return err
}

// Close completes the backup. Without it, the backup cannot be read.
func (w *Writer) Close() error {
	_, _ = w.text.WriteString(end + "\n")
	if err := w.text.Flush(); err != nil {
		return err
	}
	return w.zip.Close()
}

// Reader reads a backup.
type Reader struct{ text *bufio.Reader }

// NewReader checks that r begins as a backup does.
func NewReader(r io.Reader) (*Reader, error) {
	var in Reader
	var first string
	zip, err := gzip.NewReader(r)
	if err == nil {
		in.text = bufio.NewReader(zip)
		first, err = in.line()
	}
	found, isBackup := strings.CutPrefix(first, title)
	if !isBackup {
		if err == nil {
			err = errors.New("it has no title line")
		}
		return nil, diag.Errorf(diag.InvalidFlagValue, "this is not a backup of a journal: %w", err).
			WithHint("Give a file that `akm journal backup` wrote.")
	}
	if found != format {
		return nil, diag.Errorf(diag.Incompatible, "the backup has format %q, and this akm reads format %s", found, format).
			WithHint("Use the version of akm that wrote it, or a newer one.")
	}
	return &in, nil
}

// Each visits the messages in order. It returns nil only if the whole backup has proved sound.
func (r *Reader) Each(visit func(link.Message) error) error {
	for {
		line, err := r.line()
		if err != nil {
			return damaged(err)
		}
		if line == end {
			break
		}
		m, err := r.message(line)
		if err != nil {
			return damaged(err)
		}
		if err := visit(m); err != nil {
			return err
		}
	}
	// The checksum is checked on reading past the last byte.
	if _, err := r.text.ReadByte(); !errors.Is(err, io.EOF) {
		return damaged(cmp.Or(err, errors.New("it goes on after its end")))
	}
	return nil
}

// message reads the one that a line announces.
func (r *Reader) message(line string) (link.Message, error) {
	subject, numbers, _ := strings.Cut(line, " ")
	seqText, lengthText, _ := strings.Cut(numbers, " ")
	seq, badSeq := strconv.ParseUint(seqText, 10, 64)
	length, badLength := strconv.ParseUint(lengthText, 10, 32)
	if badSeq != nil || badLength != nil || length > maxMessageBytes || !layout.IsStored(subject) {
		return link.Message{}, errors.New("a message cannot be read")
	}
	m := link.Message{Subject: subject, Seq: seq, Data: make([]byte, length)}
	_, err := io.ReadFull(r.text, m.Data)
	return m, err
}

// line reads no more than the reader's buffer holds.
func (r *Reader) line() (string, error) {
	line, err := r.text.ReadSlice('\n')
	return strings.TrimSuffix(string(line), "\n"), err
}

// damaged does not wrap its cause, which may be io.EOF.
func damaged(cause error) error {
	return diag.Errorf(diag.JournalDamaged, "the backup is damaged or cut short: %s", cause.Error()).
		WithHint("Nothing was restored. Use another copy, or an earlier backup.")
}
