package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// maxKept is how many paths Remove names.
const maxKept = 20

// Remove removes one of our checkouts and its registration, but no branch. Without
// force it removes nothing, and returns some of the paths, if there is a file that the
// checkpoint saved does not hold as it is. A missing Dir or repository is no error.
func (c Checkout) Remove(ctx context.Context, repoTop string, saved string, force bool) (kept []string, err error) {
	own, common, unlinked := gitDirs(realPath(c.Dir))
	if unlinked != nil {
		_, common, _ = gitDirs(realPath(repoTop))
	}
	var s *session
	if common != "" {
		if s, err = c.lock(ctx, common); err != nil {
			return nil, err
		}
		defer s.close()
		s.gitDir = own
	}
	switch {
	case s != nil && exists(s.unfinished(common)):
	case own != "" && exists(own) && !s.ours():
		return nil, fmt.Errorf("%s is not a checkout that akm made, so it is not removed", c.Dir)
	case force:
	case own != "" && exists(own):
		if kept, err = s.unsaved(ctx, saved); err != nil {
			return nil, fmt.Errorf("checking the checkout at %s: %w", c.Dir, err)
		}
	default:
		// With no repository, nothing holds the files.
		files, err := os.ReadDir(c.Dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, file := range files {
			if file.Name() != ".git" || file.IsDir() {
				kept = append(kept, file.Name())
			}
		}
	}
	if len(kept) > 0 {
		slices.Sort(kept)
		kept = slices.Compact(kept)
		return kept[:min(len(kept), maxKept)], nil
	}
	if s == nil {
		return nil, removeAll(c.Dir)
	}
	if err := s.discard(); err != nil {
		return nil, err
	}
	if err := s.administer(ctx, func(command) error { return unregister(common, s.Dir) }); err != nil {
		return nil, err
	}
	return nil, errors.Join(os.Remove(s.unfinished(common)), os.Remove(s.held.Name()))
}

// unsaved returns the files that a checkpoint does not hold as they are, ignored ones included.
func (s *session) unsaved(ctx context.Context, saved string) ([]string, error) {
	if err := s.attach(s.gitDir); err != nil {
		return nil, err
	}
	// A checkpoint that has been pruned holds nothing.
	id, err := s.git.resolve(ctx, saved)
	if err != nil {
		return nil, err
	}
	trees, err := s.git.trees(ctx, Change{id, id})
	if err != nil {
		return nil, err
	}
	index := s.state("compared")
	defer os.Remove(index)
	if err := errors.Join(os.RemoveAll(index+".lock"), copyIndex(s.state("index"), index)); err != nil {
		return nil, err
	}
	git := s.git.onIndex(index)
	if err := git.run(ctx, "read-tree", "--reset", "-i", trees[0].To); err != nil {
		return nil, err
	}
	paths, err := git.list(ctx, "ls-files", "-z", "--modified", "--others")
	if err != nil {
		return nil, err
	}
	copied, err := s.readState("copied")
	if err != nil {
		return nil, err
	}
	slices.Sort(copied)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		if !within(path, s.Exclude) {
			return !exists(s.path(path))
		}
		record, _ := s.fingerprint(path)
		_, unchanged := slices.BinarySearch(copied, record)
		return unchanged || !exists(s.path(path))
	})
	inside, err := git.submoduleWork(ctx)
	return append(paths, inside...), err
}

// discard marks the checkout as unfinished, and removes its files.
func (s *session) discard() error {
	if err := os.WriteFile(s.unfinished(s.common), nil, 0o666); err != nil {
		return err
	}
	return removeAll(s.Dir)
}

// removeAll also removes read-only directories, such as those of a Go module cache.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
