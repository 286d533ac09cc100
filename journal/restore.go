package journal

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"

	"akm/journal/internal/archive"
	"akm/journal/internal/host"
	"akm/journal/internal/layout"
	"akm/journal/internal/link"
)

// Restore makes the store in o.Dir from a backup, and changes nothing unless
// the backup is whole. It refuses to replace a store unless overwrite is set,
// and one that a driver or worker is using. A replaced store is moved to the
// returned directory. With o.Cluster the store is made there, and a replaced
// one is saved in the returned backup file.
func Restore(ctx context.Context, o Options, r io.ReadSeeker, overwrite bool) (former string, err error) {
	if o.Cluster.URL != "" {
		return restoreCluster(ctx, o, r, overwrite)
	}
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return "", err
	}
	in, err := archive.NewReader(r)
	if err != nil {
		return "", err
	}
	former, err = host.Replace(ctx, dir, overwrite, func(conn *nats.Conn) error { return replay(ctx, in, conn) })
	if err != nil && ctx.Err() == nil {
		err = host.Explain(dir, err)
	}
	return former, err
}

// replay stores a backup's messages. They get new sequences, so the entries,
// which come first, are held back until their heads have theirs.
func replay(ctx context.Context, in *archive.Reader, conn *nats.Conn) error {
	var entries []Entry
	var origin Origin
	moved := map[uint64]uint64{}
	out, err := link.NewLoader(conn, func(m link.Message, stream string, seq uint64) {
		if stream != layout.Records {
			return
		}
		origin.Seq = seq
		if _, isHead := moved[m.Seq]; isHead {
			moved[m.Seq] = seq
		}
	})
	if err != nil {
		return err
	}
	for {
		m, err := in.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && layout.IsEntry(m.Subject) {
			var e Entry
			e, err = decodeEntry(m)
			entries, moved[e.Head.Seq] = append(entries, e), 0
		} else if err == nil {
			err = out.Store(ctx, m)
		}
		if err != nil {
			return err
		}
	}
	if err := out.Wait(ctx); err != nil {
		return err
	}
	for _, e := range entries {
		e.Head.Seq = moved[e.Head.Seq]
		data, err := json.Marshal(e)
		if err == nil {
			err = out.Store(ctx, link.Message{Subject: layout.Entry(e.Scope, e.Ref, e.Run), Data: data})
		}
		if err != nil {
			return err
		}
	}
	origin.At = time.Now()
	data, err := json.Marshal(originRow{Origin: origin})
	if err == nil {
		err = out.Store(ctx, link.Message{Subject: layout.Row(originTable, originGroup, originKey), Data: data})
	}
	if err != nil {
		return err
	}
	return out.Wait(ctx)
}
