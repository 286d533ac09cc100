package pipe

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"sync"
	"syscall"
)

// The kinds of frame.
const (
	message byte = iota
	reply
	// noListener answers a call to an address where nobody listens.
	noListener
)

type frame struct {
	kind byte
	// call pairs a message with its answer. It is zero if none is wanted.
	call    uint64
	address string
	body    []byte
}

// headerBytes holds the kind, the call, and the lengths of the address and the body.
const headerBytes = 1 + 8 + 2 + 4

func (f frame) appendTo(b []byte) []byte {
	b = binary.BigEndian.AppendUint64(append(b, f.kind), f.call)
	b = binary.BigEndian.AppendUint16(b, uint16(len(f.address)))
	b = binary.BigEndian.AppendUint32(b, uint32(len(f.body)))
	return append(append(b, f.address...), f.body...)
}

func readFrame(in *bufio.Reader) (frame, error) {
	header, err := in.Peek(headerBytes)
	if err != nil {
		return frame{}, err
	}
	f := frame{kind: header[0], call: binary.BigEndian.Uint64(header[1:])}
	split := headerBytes + int(binary.BigEndian.Uint16(header[9:]))
	whole := make([]byte, split+int(binary.BigEndian.Uint32(header[11:])))
	_, err = io.ReadFull(in, whole)
	f.address, f.body = string(whole[headerBytes:split]), whole[split:]
	return f, err
}

// maxBacklog is how much is kept for a reader that is suspended. More is lost.
const maxBacklog = 64 << 20

// frameWriter writes frames in order. It never makes its caller wait for the reader,
// or a suspended worker would keep its driver from hearing a cancel.
type frameWriter struct {
	pipe *os.File

	mu sync.Mutex
	// backlog is what the pipe had no room for. A goroutine writes it while flushing is set.
	backlog  []byte
	flushing bool
}

func (w *frameWriter) write(f frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.backlog) > maxBacklog {
		return
	}
	if w.backlog = f.appendTo(w.backlog); w.flushing {
		return
	}
	if n := w.writeAtOnce(w.backlog); n == len(w.backlog) {
		w.backlog = w.backlog[:0]
	} else {
		w.backlog, w.flushing = w.backlog[n:], true
		go w.flush()
	}
}

// writeAtOnce returns how many bytes the pipe took.
func (w *frameWriter) writeAtOnce(data []byte) (n int) {
	if conn, err := w.pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { n, _ = syscall.Write(int(fd), data) })
	}
	return max(n, 0)
}

func (w *frameWriter) flush() {
	for {
		w.mu.Lock()
		data := w.backlog
		w.backlog, w.flushing = nil, len(data) > 0
		w.mu.Unlock()
		if len(data) == 0 {
			return
		}
		_, _ = w.pipe.Write(data) // It fails only once the connection is closed.
	}
}
