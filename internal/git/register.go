package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// administer lets one checkout at a time read or change the repository's list of
// worktrees. The lock file names its holder, so that the next one can clear a
// half-written registration, on which git would fail.
func (s *session) administer(ctx context.Context, do func(command) error) error {
	held, err := lock(ctx, filepath.Join(s.common, "akm", "worktrees.lock"))
	if err != nil {
		return err
	}
	defer unlock(held)
	killed, err := io.ReadAll(held)
	if err != nil {
		return err
	}
	if dir := string(killed); dir != "" && dir != s.Dir && exists(Checkout{Dir: dir}.unfinished(s.common)) {
		if err := unregister(s.common, dir); err != nil {
			return err
		}
	}
	if err := held.Truncate(0); err != nil {
		return err
	}
	if _, err := held.WriteAt([]byte(s.Dir), 0); err != nil {
		return err
	}
	return errors.Join(do(s.git.holding(held)), held.Truncate(0))
}

// unregister removes the registrations of one directory. Git can only prune
// all missing worktrees, the user's among them.
func unregister(common, dir string) error {
	registrations, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	for _, registration := range registrations {
		own := filepath.Join(common, "worktrees", registration.Name())
		text, _ := os.ReadFile(filepath.Join(own, "gitdir"))
		target := strings.TrimRight(string(text), "\r\n")
		// Git names a registration after the directory, and writes these two files next.
		begun := target == "" && !exists(filepath.Join(own, "HEAD")) && strings.HasPrefix(registration.Name(), filepath.Base(dir))
		if !filepath.IsAbs(target) {
			target = filepath.Join(own, target)
		}
		if begun || target == filepath.Join(dir, ".git") {
			// The file that ties it to the directory goes last, in case of a kill.
			files, _ := os.ReadDir(own)
			for _, file := range files {
				if file.Name() != "gitdir" {
					_ = removeAll(filepath.Join(own, file.Name()))
				}
			}
			if err := removeAll(own); err != nil {
				return err
			}
		}
	}
	return nil
}
