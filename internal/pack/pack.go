// Package pack compresses what the journal stores, with DEFLATE and a fixed
// dictionary. It imports nothing of akm.
package pack

import (
	"bytes"
	stdflate "compress/flate"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

// Mark begins all that is packed. No UTF-8 text has it.
const Mark = "\xffz"

// Up to smallBytes, every byte saved counts against a message's fixed cost. Past that, speed does.
const smallBytes = 16 << 10

type writer interface {
	io.WriteCloser
	Reset(io.Writer)
}

// These levels are valid. Of the quick writers, only the standard library's shrinks text
// that never repeats itself, such as base64. It is slow to take a dictionary, and needs none.
var (
	thorough = sync.Pool{New: func() any { w, _ := flate.NewWriterDict(nil, 6, dictionary); return w }}
	quick    = sync.Pool{New: func() any { w, _ := stdflate.NewWriter(nil, stdflate.BestSpeed); return w }}
	readers  = sync.Pool{New: func() any { return flate.NewReader(nil) }}
)

// Append adds the packed form of data to a message.
func Append(message, data []byte) []byte {
	pool := &thorough
	if len(data) > smallBytes {
		pool = &quick
	}
	w, out := pool.Get().(writer), bytes.NewBuffer(append(message, Mark...))
	defer pool.Put(w)
	w.Reset(out)
	_, _ = w.Write(data) // A Buffer takes every write.
	_ = w.Close()
	return out.Bytes()
}

// Is reports whether data begins as what is packed does.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(Mark)) }

// Unpack adds the content of packed to out, and refuses more than limit bytes of it.
// With an error it returns what it could read.
func Unpack(out, packed []byte, limit int) ([]byte, error) {
	if !Is(packed) {
		return out, errors.New("it is not packed")
	}
	r, content := readers.Get().(io.ReadCloser), bytes.NewBuffer(out)
	defer readers.Put(r)
	_ = r.(flate.Resetter).Reset(bytes.NewReader(packed[len(Mark):]), dictionary) // It reads nothing yet.
	n, err := content.ReadFrom(io.LimitReader(r, int64(limit)+1))
	if err == nil && n > int64(limit) {
		err = errors.New("it holds more than a message may")
	}
	return content.Bytes(), err
}
