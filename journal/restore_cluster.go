package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"akm/internal/diag"
	"akm/journal/internal/archive"
	"akm/journal/internal/layout"
)

// restoreCluster cannot build a store aside, so it reads the backup through
// before it changes anything. What it replaces it first saves as a backup.
func restoreCluster(ctx context.Context, o Options, r io.ReadSeeker, overwrite bool) (former string, err error) {
	in, err := archive.NewReader(r)
	for err == nil {
		_, err = in.Read()
	}
	if !errors.Is(err, io.EOF) {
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
