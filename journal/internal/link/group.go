package link

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// A single message costs one sync, and an atomic batch of any size about minBatch. So a smaller
	// batch would save nothing.
	minBatch = 10
	maxBatch = 256
	// maxBatched is the size above which a message goes alone.
	maxBatched = 64 << 10
)

// write is a fenced message, and then the answer to it.
type write struct {
	message *nats.Msg
	ack     reply
	err     error
}

// publish answers as request does. In a grouped stream, the writes that arrive
// while others are in flight go together. None is answered before it is synced.
func (l *Link) publish(ctx context.Context, conn *nats.Conn, stream string, m *nats.Msg) (reply, error) {
	if len(m.Data) > maxBatched || !slices.Contains(l.server.Grouped, stream) {
		return request(ctx, conn, m)
	}
	own := &write{message: m}
	l.writes.Do(stream, own, func(writes []*write) {
		for some := range slices.Chunk(writes, maxBatch) {
			send(ctx, conn, some)
		}
	})
	return own.ack, own.err
}

func send(ctx context.Context, conn *nats.Conn, writes []*write) {
	if len(writes) >= minBatch {
		ack, err := commit(ctx, conn, writes)
		// A refused batch stores nothing, and does not say which write's fence failed. Each write is
		// then sent by itself.
		if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
			for i, w := range writes {
				w.ack.Seq, w.err = ack.Seq-uint64(len(writes)-1-i), err
			}
			return
		}
	}
	var others sync.WaitGroup
	defer others.Wait()
	for i, w := range writes {
		alone := func() { w.ack, w.err = request(ctx, conn, w.message) }
		if i < len(writes)-1 {
			others.Go(alone)
		} else {
			alone()
		}
	}
}

// commit stores all the writes in a row, or none, and returns the answer to the last.
func commit(ctx context.Context, conn *nats.Conn, writes []*write) (reply, error) {
	id := rand.Text()[:16]
	part := func(i int) *nats.Msg {
		m := writes[i].message
		header := maps.Clone(m.Header)
		header.Set("Nats-Batch-Id", id)
		header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		return &nats.Msg{Subject: m.Subject, Header: header, Data: m.Data}
	}
	for i := range len(writes) - 1 {
		if err := conn.PublishMsg(part(i)); err != nil {
			return reply{}, err
		}
	}
	last := part(len(writes) - 1)
	last.Header.Set("Nats-Batch-Commit", "1")
	return request(ctx, conn, last)
}
