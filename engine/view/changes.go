package view

import (
	"context"
	"fmt"
	"io"
	"slices"

	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/internal/git"
	"akm/ir"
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

// Edits names the checkpoints between which files may have changed. Finding them runs no git.
type Edits struct {
	run, repo string
	checkouts []checkoutEdits
}

type checkoutEdits struct {
	changes []git.Change
	inPlace bool
}

// Edits returns those of one step and the steps inside it, or of the whole run if step is empty.
func (r *Report) Edits(step string) (Edits, error) {
	if step == "" {
		return r.edits(nil), nil
	}
	of, err := r.find(step)
	if err != nil {
		return Edits{}, err
	}
	return r.edits(of), nil
}

func (r *Report) edits(of *machine.Step) Edits {
	s := r.State
	e := Edits{run: s.ID, repo: s.Repo()}
	for _, checkout := range s.Checkouts {
		var changes []git.Change
		if of == nil && s.Workspace != nil {
			if checkout == s.Root() {
				changes = []git.Change{{From: checkout.Origin, To: checkout.Latest}}
			}
		} else if !checkout.Merged || of != nil && checkout == of.Frame.Checkout() {
			// The edits of a merged checkout are also in the one that it was merged into.
			for _, edit := range checkout.Edits {
				if of == nil || edit.Step.Within(of) {
					changes = append(changes, git.Change(edit.Change))
				}
			}
		}
		e.add(checkout.InPlace, changes...)
	}
	return e
}

// AttemptEdits returns those of one attempt.
func (r *Report) AttemptEdits(a Attempt) Edits {
	saved := a.Checkpoints
	if saved == nil || !saved.Changed {
		return Edits{}
	}
	e := Edits{run: r.State.ID, repo: saved.Repo}
	e.add(false, git.Change{From: saved.Before, To: saved.After})
	return e
}

// editsInQuestion are a step's own at its gate, those of the isolated checkout that
// an approval step stands in, or else the run's so far.
func (r *Report) editsInQuestion(st *machine.Step) Edits {
	switch checkout := st.Frame.Checkout(); {
	case st.Spec.Kind() != ir.ApprovalStep:
		return r.edits(st)
	case checkout != r.State.Root():
		e := Edits{run: r.State.ID, repo: r.State.Repo()}
		e.add(false, git.Change{From: checkout.Origin, To: checkout.Latest})
		return e
	default:
		return r.edits(nil)
	}
}

func (e *Edits) add(inPlace bool, changes ...git.Change) {
	changes = slices.DeleteFunc(changes, func(c git.Change) bool { return c.From == c.To })
	if e.repo != "" && len(changes) > 0 {
		e.checkouts = append(e.checkouts, checkoutEdits{changes, inPlace})
	}
}

// Key is the same for Edits that name the same checkpoints, and so read alike. It is empty if they name none.
func (e Edits) Key() string {
	if len(e.checkouts) == 0 {
		return ""
	}
	return ir.Hash(fmt.Append(nil, e.repo, e.checkouts))
}

// Read has git join the edits that follow each other, and drop those that changed nothing.
func (e Edits) Read(ctx context.Context) (Changes, error) {
	c := Changes{Repo: e.repo}
	for _, checkout := range e.checkouts {
		changes, err := git.Coalesce(ctx, e.repo, checkout.changes)
		if err != nil {
			return c, diag.Errorf(diag.RunStateInvalid, "the checkpoints of run %s cannot be read from the repository at %s: %w", e.run, e.repo, err)
		}
		if c.All = append(c.All, changes...); !checkout.inPlace {
			c.Unmerged = append(c.Unmerged, changes...)
		}
	}
	return c, nil
}
