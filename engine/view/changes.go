package view

import (
	"context"
	"io"

	"akm/engine/internal/machine"
	"akm/internal/git"
)

// Workspace is the checkout that a run has to itself.
type Workspace struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	// Commit and Size are set once the run has completed.
	Commit string        `json:"commit,omitempty"`
	Size   *machine.Size `json:"change,omitempty"`
}

func (r *Report) workspace() *Workspace {
	s := r.State
	if s.Workspace == nil {
		return nil
	}
	w := &Workspace{Path: s.Workspace.Path, Branch: s.Workspace.Branch}
	if s.Status == machine.Completed {
		w.Commit, w.Size = s.Committed.Result.Commit, &s.Committed.Result.Size
	}
	return w
}

// Changes is what a run, or a step of it, did to the files.
type Changes struct {
	// Repo has the checkpoints. It is empty if none was taken.
	Repo string
	// All are in order. Unmerged are those of them that are not in the user's own checkout.
	All, Unmerged []git.Change
}

// Changes returns those of one step and the steps inside it, or of the whole run if step is empty.
func (r *Report) Changes(ctx context.Context, step string) (Changes, error) {
	edits, err := r.Edits(step)
	if err != nil {
		return Changes{}, err
	}
	return edits.Read(ctx)
}

// Stat lists the changed files. One that several changes touch is listed once, with their sum.
func (c Changes) Stat(ctx context.Context) (files []git.FileStat, err error) {
	places := map[string]int{}
	for _, change := range c.All {
		stats, err := git.Stat(ctx, c.Repo, change)
		if err != nil {
			return nil, err
		}
		for _, file := range stats {
			if i, seen := places[file.Path]; seen {
				files[i].Added, files[i].Deleted = files[i].Added+file.Added, files[i].Deleted+file.Deleted
			} else {
				places[file.Path], files = len(files), append(files, file)
			}
		}
	}
	return files, nil
}

// Patch writes the changes as `git apply` takes them.
func (c Changes) Patch(ctx context.Context, w io.Writer) error {
	for _, change := range c.All {
		if err := git.Patch(ctx, w, c.Repo, change); err != nil {
			return err
		}
	}
	return nil
}
