package worker

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"akm/journal"
)

const (
	// logDelay gathers small writes into one chunk.
	logDelay = 100 * time.Millisecond
	maxChunk = 256 << 10
	// maxLog bounds what one attempt may store. Of that, logEnd is held back for
	// the last that it prints, where an agent's answer is.
	maxLog = 32 << 20
	logEnd = 4 << 20
)

// attemptLog sends an attempt's output to the journal as it comes, without
// ever making the step wait for it.
type attemptLog struct {
	send    func(journal.Chunk) error
	attempt int
	closed  chan struct{}
	sender  sync.WaitGroup

	mu      sync.Mutex
	pending []journal.Chunk
	sending bool
	chunks  int
	size    int
	// end is the latest of what came past the limit, in endSize bytes. Dropped counts the rest.
	end              []journal.Chunk
	endSize, dropped int
	err              error
}

func newLog(ctx context.Context, j *journal.Journal, run string, attempt int) *attemptLog {
	send := func(c journal.Chunk) error { return j.AppendLog(ctx, run, c) }
	return &attemptLog{send: send, attempt: attempt, closed: make(chan struct{})}
}

func (l *attemptLog) write(stream string, data []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	fits := min(len(data), maxLog-logEnd-l.size)
	l.size += fits
	l.queue(stream, data[:fits])
	l.holdBack(stream, data[fits:])
}

func (l *attemptLog) holdBack(stream string, data []byte) {
	for part := range slices.Chunk(data, maxChunk) {
		if n := len(l.end); n > 0 && l.end[n-1].Stream == stream && len(l.end[n-1].Data)+len(part) <= maxChunk {
			l.end[n-1].Data = append(l.end[n-1].Data, part...)
		} else {
			l.end = append(l.end, journal.Chunk{Stream: stream, Data: slices.Clone(part)})
		}
		for l.endSize += len(part); l.endSize > logEnd; l.end = l.end[1:] {
			l.endSize -= len(l.end[0].Data)
			l.dropped += len(l.end[0].Data)
		}
	}
}

// queueEnd queues what was held back, from the start of a line.
func (l *attemptLog) queueEnd() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dropped > 0 {
		first := &l.end[0]
		cut := bytes.IndexByte(first.Data, '\n') + 1
		first.Data = first.Data[cut:]
		l.queue(first.Stream, fmt.Appendf(nil, "\n[akm: %d bytes are left out here, since a log has at most %d MiB]\n", l.dropped+cut, maxLog>>20))
	}
	for _, chunk := range l.end {
		l.queue(chunk.Stream, chunk.Data)
	}
}

func (l *attemptLog) queue(stream string, data []byte) {
	if len(data) == 0 {
		return
	}
	for len(data) > 0 {
		if n := len(l.pending); n == 0 || l.pending[n-1].Stream != stream || len(l.pending[n-1].Data) == maxChunk {
			l.chunks++
			l.pending = append(l.pending, journal.Chunk{Attempt: l.attempt, N: l.chunks, Stream: stream, Time: time.Now().UnixMilli()})
		}
		last := &l.pending[len(l.pending)-1]
		fits := min(len(data), maxChunk-len(last.Data))
		last.Data, data = append(last.Data, data[:fits]...), data[fits:]
	}
	if !l.sending {
		l.sending = true
		l.sender.Go(l.drain)
	}
}

func (l *attemptLog) drain() {
	for {
		select {
		case <-time.After(logDelay):
		case <-l.closed:
		}
		l.mu.Lock()
		batch := l.pending
		l.pending, l.sending = nil, len(batch) > 0
		l.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, chunk := range batch {
			if err := l.send(chunk); err != nil {
				l.err = err
				break
			}
		}
	}
}

// close returns once everything written has been sent, or has failed to be.
func (l *attemptLog) close() error {
	l.queueEnd()
	close(l.closed)
	l.sender.Wait()
	return l.err
}
