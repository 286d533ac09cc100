package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"akm/engine/internal/files"
	"akm/engine/internal/machine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/internal/git"
	"akm/internal/lazy"
	"akm/ir"
)

var unfitForABranch = lazy.Regexp(`[^A-Za-z0-9_]+`)

// newWorkspace says where a new run will work, or returns nil if in place. The
// checkout is made when it is first needed.
func (e *Engine) newWorkspace(ctx context.Context, id string, plan *ir.Plan) (*machine.Workspace, error) {
	if plan.Workspace == nil {
		return nil, nil
	}
	repo, err := git.Find(ctx, plan.WorkDir())
	if err != nil {
		return nil, diag.Errorf(diag.InvalidFlagValue, "a workspace needs %s to be in a git repository: %w", plan.WorkDir(), err)
	}
	if base := plan.Workspace.Base; base != "" {
		if repo.Head, err = git.Resolve(ctx, repo.Top, base); err == nil && repo.Head == "" {
			err = diag.Errorf(diag.InvalidFlagValue, "the workspace's base, %q, is no commit of the repository at %s", base, repo.Top)
		}
	}
	// The end of an id is its random part.
	name := strings.Trim(unfitForABranch().ReplaceAllString(path.Base(plan.Ref), "-"), "-")
	return &machine.Workspace{
		Repo: repo.Top, Base: repo.Head, Path: filepath.Join(e.checkouts, id, "workspace"),
		Branch: fmt.Sprintf("akm/%.60s-%s", cmp.Or(name, "run"), strings.ToLower(id[len(id)-minPrefix:])),
	}, err
}

// Apply merges a run's change into the checkout that has dir in it, and returns
// the files of that change. On a conflict it changes nothing.
func Apply(ctx context.Context, run *view.Report, dir string) ([]git.FileStat, error) {
	s := run.State
	if s.Workspace == nil && len(s.Checkouts) == 1 {
		return nil, diag.Errorf(diag.RunStateInvalid, "run %s had no checkout of its own, so its changes are already where it ran", s.ID).
			WithHint("See them with `akm workflow changes %s`.", s.ID)
	}
	changes, err := run.Changes(ctx, "")
	if err != nil {
		return nil, err
	}
	target, err := git.Find(ctx, dir)
	if err != nil {
		return nil, diag.Errorf(diag.InvalidFlagValue, "the change can be applied only in a checkout of the repository at %s: %w", changes.Repo, err)
	}
	merged, err := git.Checkout{Dir: target.Top}.Merge(ctx, "", changes.Unmerged, true)
	if err != nil {
		return nil, fmt.Errorf("applying the change of run %s, which was made in %s: %w", s.ID, changes.Repo, err)
	} else if len(merged.Conflicts) > 0 {
		return nil, diag.Errorf(diag.RunStateInvalid, "the change of run %s conflicts with your files: %s", s.ID, files.ConflictList(merged)).
			WithHint("Nothing was changed. To settle the conflicts by hand, pipe `akm workflow changes %s --format text` to `git apply --3way`.", s.ID)
	}
	return git.Stat(ctx, target.Top, git.Change{From: merged.Before, To: merged.After})
}

// Cleaned is one of a run's checkouts that was on disk.
type Cleaned struct {
	Path string `json:"path"`
	// Unsaved names some of the files for whose sake it was kept. It is empty if it was removed.
	Unsaved []string `json:"unsaved,omitempty"`
}

// Clean removes a run's checkouts, but not its branch or its checkpoints. Without
// force it keeps each that has a file which no checkpoint holds.
func (e *Engine) Clean(ctx context.Context, id string, force bool) ([]Cleaned, error) {
	run, err := e.Inspect(ctx, id)
	if err != nil || run.Foreign {
		return nil, err
	}
	if run.Busy() {
		return nil, diag.Errorf(diag.RunStateInvalid, "run %s is still at work in its checkouts", id).WithHint("Stop it with `akm workflow cancel %s`.", id)
	}
	return e.removeCheckouts(ctx, run.State, force, func(c *machine.Checkout) string { return c.Latest })
}

// removeCheckouts removes those that have nothing but what the checkpoint from saved holds.
func (e *Engine) removeCheckouts(ctx context.Context, s *machine.State, force bool, saved func(*machine.Checkout) string) (all []Cleaned, err error) {
	root, repo := e.checkouts, s.Repo()
	for _, c := range s.Checkouts {
		described := files.Describe(s, c)
		dir := described.Dir(root)
		// A copy of a store names the original's workspace, which is not its own to remove.
		if _, missing := os.Lstat(dir); missing != nil || !strings.HasPrefix(dir, root+"/") {
			continue
		}
		unsaved, failed := git.Checkout{Dir: dir, Exclude: described.Copy}.Remove(ctx, cmp.Or(repo, s.Plan.WorkDir()), saved(c), force)
		if err = errors.Join(err, failed); failed == nil {
			all = append(all, Cleaned{dir, unsaved})
		}
	}
	_ = os.Remove(filepath.Join(root, s.ID)) // It stays while it has a checkout.
	return all, err
}

// pruneFiles removes a run's checkouts and refs, and returns the paths of the
// checkouts that it kept. Work that was never merged is nowhere else once the refs are gone.
func (e *Engine) pruneFiles(ctx context.Context, s *machine.State, force, keepRefs bool) (kept []string, err error) {
	cleaned, err := e.removeCheckouts(ctx, s, force, func(c *machine.Checkout) string {
		if c.Merged || c == s.Root() && s.Status == machine.Completed {
			return c.Latest
		}
		return c.Origin
	})
	for _, c := range cleaned {
		if c.Unsaved != nil {
			kept = append(kept, c.Path)
		}
	}
	if _, gone := os.Stat(s.Repo()); gone == nil && err == nil && !keepRefs {
		err = git.DeleteRefs(ctx, s.Repo(), files.Refs(s.ID))
	}
	return kept, err
}
