package files

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"akm/engine/internal/machine"
	"akm/internal/crashpoint"
	"akm/internal/git"
)

// Job is a machine.FilesJob that needs nothing more of the run's state.
type Job struct {
	number  int
	purpose machine.Purpose
	into    Checkout
	sources []source
	// dir is the run's directory, base what its change is measured from, and message its commit's.
	dir, base, message string
}

type source struct {
	change git.Change
	// checkout is nil unless the change ends at the files as they stand there.
	checkout *Checkout
}

// NewJob prepares a job for another goroutine.
func NewJob(s *machine.State, of *machine.FilesJob) Job {
	job := Job{number: of.Number, purpose: of.For, into: Describe(s, of.Into), dir: s.Plan.WorkDir(), base: of.Into.Origin}
	job.message = fmt.Sprintf("%s\n\nThe changes of akm run %s.", cmp.Or(s.Plan.Title, s.Plan.Ref), s.ID)
	for _, from := range of.Sources {
		next := source{change: git.Change(from.Change)}
		if c := from.Checkout; c != nil && c.Used {
			next.checkout = new(Describe(s, c))
		}
		job.sources = append(job.sources, next)
	}
	return job
}

// Do does the job, or finishes it if another driver had begun it.
func (j Job) Do(ctx context.Context, root string) *machine.FilesSettled {
	result := &machine.FilesSettled{Job: j.number}
	if err := j.do(ctx, root, result); err != nil {
		return &machine.FilesSettled{Job: j.number, Failure: err.Error()}
	}
	crashpoint.At("files.settled")
	return result
}

func (j Job) do(ctx context.Context, root string, result *machine.FilesSettled) error {
	into, err := j.into.open(ctx, root, j.dir)
	if err != nil {
		return err
	}
	result.Repo, result.Notices = into.repo, into.notices
	changes := make([]git.Change, len(j.sources))
	for i, from := range j.sources {
		if changes[i] = from.change; from.checkout != nil {
			if changes[i].To, err = j.tip(ctx, root, *from.checkout); err != nil {
				return err
			}
		}
		result.Tips = append(result.Tips, changes[i].To)
	}
	if j.purpose == machine.Commit {
		if result.Commit, err = into.Commit(ctx, j.into.Branch, j.message); err != nil {
			return err
		}
	}
	result.TakenAt = time.Now().UnixNano()
	merged, err := into.Merge(ctx, j.into.ref("job-%d", j.number), changes, j.purpose == machine.Prepare)
	if err == nil {
		err = into.syncFiles(ctx, git.Change{From: merged.Before, To: merged.After})
	}
	if err != nil {
		return err
	}
	if result.Checkpoint, result.Conflicts = merged.After, merged.Conflicts; j.purpose != machine.Commit {
		return nil
	}
	stats, err := git.Stat(ctx, into.repo, git.Change{From: j.base, To: merged.After})
	for _, file := range stats {
		result.Size = machine.Size{Files: len(stats), Added: result.Size.Added + file.Added, Deleted: result.Size.Deleted + file.Deleted}
	}
	return err
}

// tip returns a checkpoint of a source's files. A job that is begun again takes the one that it took before.
func (j Job) tip(ctx context.Context, root string, c Checkout) (string, error) {
	ref := c.ref("job-%d-of-%s", j.number, c.Name)
	if tip, err := git.Resolve(ctx, c.Repo, ref); err != nil || tip != "" {
		return tip, err
	}
	from, err := c.open(ctx, root, j.dir)
	if err != nil {
		return "", err
	}
	saved, err := from.Checkpoint(ctx, ref)
	return saved.ID, err
}

// Tidy removes the checkouts whose work the job has merged, unless they have a file
// that no checkpoint holds. What it leaves, `workflow clean` finds.
func (j Job) Tidy(ctx context.Context, root string, result *machine.FilesSettled) {
	for i, from := range j.sources {
		if c := from.checkout; c != nil && result.Failure == "" && result.Conflicts[i] == nil {
			_, _ = git.Checkout{Dir: c.Dir(root), Exclude: c.Copy}.Remove(ctx, c.Repo, result.Tips[i], false)
		}
	}
}
