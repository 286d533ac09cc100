package journal

import (
	"context"
	"slices"

	"golang.org/x/sys/unix"

	"akm/internal/diag"
	"akm/journal/internal/host"
	"akm/journal/internal/layout"
)

// Recheck replaces the host with one that checks every block of the store. It
// repairs what it can, and keeps other damaged blocks aside. Live runs go on.
func (j *Journal) Recheck(ctx context.Context) error {
	if j.receipts == "" {
		return nil
	}
	return j.replaceHost(ctx, host.Greeting.RecheckSubject)
}

// TakeRepairs returns the files of an embedded store that were found damaged and
// repaired with no loss. Each repair is returned once, to whoever asks first.
func TakeRepairs(o Options) (paths []string) {
	if o.Cluster.URL != "" {
		return nil
	}
	return host.TakeRepairs(o.Dir)
}

// replaceHost asks the host to exit, on one of its subjects, and waits for the next.
func (j *Journal) replaceHost(ctx context.Context, subject func(host.Greeting) string) error {
	if err := j.link.Flush(ctx); err != nil {
		return err
	}
	greeting := j.host.Load()
	_ = j.link.Current().Publish(subject(*greeting), nil) // It fails when the host is going anyway.
	if err := j.awaitHost(ctx, greeting); err != nil {
		return err
	}
	return j.link.Flush(ctx)
}

// MendIndex calls index for each run that has records but no entry. It does
// nothing unless the host has had cause, since the last call, to doubt the index.
// It leaves out runs of one record, which have done nothing yet or were pruned.
func (j *Journal) MendIndex(ctx context.Context, index func(run string) error) error {
	if j.receipts == "" || j.receipts.Get(host.IndexSound) != nil {
		return nil
	}
	runs, err := j.unindexed(ctx)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if err := index(run); err != nil {
			return err
		}
	}
	j.receipts.Put(host.IndexSound, []byte("yes"))
	return nil
}

func (j *Journal) unindexed(ctx context.Context) (runs []string, err error) {
	records, err := j.link.State(ctx, layout.Records, "")
	if err != nil {
		return nil, err
	}
	if index, err := j.link.State(ctx, layout.Index, ""); err != nil || index.Messages == records.SubjectCount {
		return nil, err
	}
	counts, err := j.link.Subjects(ctx, layout.Records, layout.AllRecords)
	if err != nil {
		return nil, err
	}
	entries, err := j.link.Subjects(ctx, layout.Index, layout.EntriesIn("", ""))
	if err != nil {
		return nil, err
	}
	for subject := range entries {
		delete(counts, layout.Record(runIn(subject)))
	}
	for subject, count := range counts {
		if count > 1 {
			runs = append(runs, runIn(subject))
		}
	}
	slices.Sort(runs)
	return runs, nil
}

// CheckLog returns a diag.JournalDamaged error if the host has taken damaged
// chunks out of the run's log.
func (j *Journal) CheckLog(run string) error {
	if j.receipts == "" {
		return nil
	}
	note, lost := host.LogLost(j.dir, run)
	if !lost {
		return nil
	}
	return diag.Errorf(diag.JournalDamaged, "the log of run %s is damaged: part of what its steps printed is lost", run).
		WithHint("That costs no result. Restore a backup with `akm journal restore`, or accept the loss by deleting %s.", note)
}

// DiskFull reports whether an embedded store's disk has less room than one message may need.
func (j *Journal) DiskFull() bool {
	var disk unix.Statfs_t
	return j.cluster == nil && unix.Statfs(j.dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < maxInline
}
