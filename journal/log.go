package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"akm/internal/metrics"
	"akm/internal/pack"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

const maxChunkBytes = 256 << 10

// Chunk is a piece of an attempt's live output. It is stored as one line of
// JSON followed by Data, which format 2 packs together.
type Chunk struct {
	Attempt int `json:"attempt"`
	// N counts within the attempt, across its streams.
	N      int    `json:"n"`
	Stream string `json:"stream"`
	// Time is in milliseconds since 1970.
	Time int64 `json:"time"`
	// Data is at most 256 KiB.
	Data []byte `json:"data,omitempty"`
}

// AppendLog stores a chunk without waiting for the disk, so the last chunks
// before the death of the host or the machine can be lost.
func (j *Journal) AppendLog(ctx context.Context, run string, c Chunk) error {
	data := c.Data
	if len(data) > maxChunkBytes {
		return fmt.Errorf("log of run %s: a chunk of %d bytes is over the limit of %d", run, len(data), maxChunkBytes)
	}
	c.Data = nil
	header, err := json.Marshal(c)
	if err != nil {
		return err
	}
	defer metrics.Appended("log", time.Now())
	return j.link.Put(ctx, layout.Log(run), pack.Append(nil, append(append(header, '\n'), data...)))
}

// ReadLog visits the run's chunks that follow a cursor, zero at first, and
// returns the cursor to go on from. A chunk is stored twice if its first
// acknowledgement was lost. One call drops such repeats; a follower must drop,
// by Attempt and N, those that fall into different calls.
func (j *Journal) ReadLog(ctx context.Context, run string, after uint64, visit func(Chunk) error) (cursor uint64, err error) {
	type place struct {
		attempt int
		stream  string
	}
	latest := map[place]int{}
	cursor = after
	err = j.link.Scan(ctx, layout.Logs, layout.Log(run), after, func(m link.Message) error {
		var c Chunk
		var err error
		if pack.Is(m.Data) {
			m.Data, err = pack.Unpack(nil, m.Data, maxInline)
		}
		header, data, _ := bytes.Cut(m.Data, []byte("\n"))
		if err != nil || json.Unmarshal(header, &c) != nil {
			return damaged(run, "a chunk of its log cannot be read")
		}
		c.Data = data
		if n, ok := latest[place{c.Attempt, c.Stream}]; !ok || n != c.N {
			if err := visit(c); err != nil {
				return err
			}
		}
		latest[place{c.Attempt, c.Stream}], cursor = c.N, m.Seq
		return nil
	})
	return cursor, err
}
