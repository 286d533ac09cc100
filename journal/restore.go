package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"

	"akm/internal/diag"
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
	err = in.Each(func(m link.Message) error {
		if !layout.IsEntry(m.Subject) {
			return out.Store(ctx, m)
		}
		e, err := decodeEntry(m)
		entries, moved[e.Head.Seq] = append(entries, e), 0
		return err
	})
	if err != nil {
		return err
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
	data, _ := json.Marshal(originRow{Origin: origin}) // A present time always encodes.
	if err := out.Store(ctx, link.Message{Subject: layout.Row(originTable, originGroup, originKey), Data: data}); err != nil {
		return err
	}
	return out.Wait(ctx)
}

// restoreCluster cannot build a store aside, so it reads the backup through
// before it changes anything. What it replaces it first saves as a backup.
func restoreCluster(ctx context.Context, o Options, r io.ReadSeeker, overwrite bool) (former string, err error) {
	in, err := archive.NewReader(r)
	if err == nil {
		err = in.Each(func(link.Message) error { return nil })
	}
	if err != nil {
		return "", err
	}
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return "", diag.Errorf(diag.InvalidFlagValue, "the backup cannot be read twice: %w", err).WithHint("Give a file, not a pipe.")
	}
	j, err := Open(ctx, o)
	if err != nil {
		return "", err
	}
	defer j.Close()
	if former, err = j.emptyCluster(ctx, overwrite); err != nil {
		return former, err
	}
	if in, err = archive.NewReader(r); err == nil {
		err = replay(ctx, in, j.link.Current())
	}
	if err != nil && ctx.Err() == nil {
		err = diag.Errorf(diag.JournalFailed, "the restore to %s stopped part of the way: %w", j.cluster.servers.Name, err).
			WithHint("Run it again with --force.")
	}
	return former, err
}

// emptyCluster empties the cluster's journal, and returns the backup of its runs if it had any.
func (j *Journal) emptyCluster(ctx context.Context, overwrite bool) (former string, err error) {
	name := j.cluster.servers.Name
	info, err := j.Info(ctx)
	if err != nil {
		return "", err
	}
	if info.Records > 0 && !overwrite {
		return "", diag.Errorf(diag.AlreadyExists, "the journal at %s has runs already", name).
			WithHint("Pass --force to replace them. They are then kept as a backup on this machine.")
	}
	if users, err := j.present(ctx); err != nil {
		return "", err
	} else if len(users) > 0 {
		return "", diag.Errorf(diag.Contended, "the journal at %s is in use", name).
			WithHint("Stop its runs, workers and `akm serve` on every machine, then try again.")
	}
	if info.Records > 0 {
		former = filepath.Join(j.dir, "replaced-"+NewID()+".backup")
		if err := j.BackupFile(ctx, former, false); err != nil {
			return "", fmt.Errorf("saving the journal that is to be replaced: %w", err)
		}
	}
	// The records go last, so that what an interruption leaves still counts as a journal.
	for _, stream := range []string{layout.Index, layout.Fences, layout.Logs, layout.Blobs, layout.Records} {
		if err := j.link.Purge(ctx, stream, "", 0); err != nil {
			return former, err
		}
	}
	return former, nil
}
