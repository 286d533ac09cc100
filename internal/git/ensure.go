package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"akm/internal/atomicfile"
	"akm/internal/crashpoint"
)

// Ensure makes Dir a linked worktree of repoTop, with its submodules and copies of
// Exclude, unless it is a complete one already. It starts at a commit, at a checkpoint's
// HEAD and files, or with nothing if at is empty. The branch is created or moved there;
// with none, HEAD is detached. A directory that holds anything else is refused.
func (c Checkout) Ensure(ctx context.Context, repoTop, branch, at string) (created bool, err error) {
	if c.complete() {
		return false, nil
	}
	_, common, err := gitDirs(realPath(repoTop))
	if err != nil {
		return false, err
	}
	s, err := c.lock(ctx, common)
	if err != nil {
		return false, err
	}
	defer s.close()
	if c.complete() {
		return false, nil
	}
	if err := s.create(ctx, realPath(repoTop), branchRef(branch), at); err != nil {
		return false, fmt.Errorf("creating a checkout at %s: %w", c.Dir, err)
	}
	return true, nil
}

func (c Checkout) complete() bool {
	own, common, err := gitDirs(c.Dir)
	return err == nil && own != common && !exists(c.unfinished(common))
}

func (s *session) create(ctx context.Context, repoTop, branch, at string) error {
	if files, _ := os.ReadDir(s.Dir); len(files) > 0 && !exists(s.unfinished(s.common)) {
		return fmt.Errorf("the directory has files but is no worktree of %s; move it away", repoTop)
	}
	start, anchor, err := s.startingPoint(ctx, s.git.in(repoTop), at)
	if err != nil {
		return err
	}
	if err := errors.Join(s.discard(), os.MkdirAll(s.Dir, 0o700)); err != nil {
		return err
	}
	err = s.administer(ctx, func(git command) error {
		if err := unregister(s.common, s.Dir); err != nil {
			return err
		}
		// The new checkout has every file, even if the user's is sparse.
		return git.in(repoTop).with("core.sparseCheckout=false").run(ctx, "worktree", "add", "--quiet", "--no-checkout", "--detach", s.Dir, anchor)
	})
	if err != nil {
		return err
	}
	crashpoint.At("git.ensure-after-add")
	own, _, err := gitDirs(s.Dir)
	if err != nil {
		return err
	}
	if err := s.attach(own); err != nil {
		return err
	}
	if err := s.fill(ctx, repoTop, start); err != nil {
		return err
	}
	to := head{start.head.commit, branch}
	if branch == "" {
		to.commit = anchor
	}
	if to != (head{commit: start.id}) {
		if err := s.moveHead(ctx, to); err != nil {
			return err
		}
	}
	if err := s.trimCarried(ctx); err != nil {
		return err
	}
	crashpoint.At("git.ensure-after-files")
	if err := os.Remove(s.unfinished(s.common)); err != nil {
		return err
	}
	// If the mark came back after a loss of power, the checkout would be discarded.
	return atomicfile.Sync(filepath.Join(s.common, "akm"))
}

// startingPoint reads at, and returns a commit to detach HEAD at: an empty one if there is no other.
func (s *session) startingPoint(ctx context.Context, git command, at string) (start commit, anchor string, err error) {
	if at != "" {
		start, err = git.readCommit(ctx, at)
	}
	if err == nil && start.email == outcomeEmail {
		return s.startingPoint(ctx, git, start.id+"^")
	}
	if err != nil || start.head.commit != "" {
		return start, start.head.commit, err
	}
	empty, err := git.emptyTree(ctx)
	if err != nil {
		return start, "", err
	}
	start.tree = cmp.Or(start.tree, empty)
	anchor, err = git.as(plainEmail).commitTree(ctx, empty, "Start with no files")
	return start, anchor, err
}

// fill writes the files of a new checkout.
func (s *session) fill(ctx context.Context, repoTop string, start commit) error {
	if err := s.git.run(ctx, "read-tree", "--reset", "-u", start.tree); err != nil {
		return err
	}
	if err := copyIndex(filepath.Join(s.gitDir, "index"), s.state("index")); err != nil {
		return err
	}
	entries, err := s.git.entries(ctx)
	if err != nil {
		return err
	}
	var excluded, paths []string
	for path, e := range entries {
		if within(path, s.Exclude) {
			excluded = append(excluded, e.info(path))
		} else if start.email == checkpointEmail {
			paths = append(paths, path)
		}
	}
	if err := errors.Join(s.writeState("excluded", excluded), s.carry(paths)); err != nil {
		return err
	}
	if err := s.git.addSubmodules(ctx, repoTop, entries); err != nil {
		return err
	}
	return s.copyIn(repoTop)
}
