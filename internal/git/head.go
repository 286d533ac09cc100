package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"akm/internal/atomicfile"
)

// head is where HEAD stands. It has no commit if it is unborn, and no branch if it is detached.
type head struct{ commit, branch string }

func (c command) head(ctx context.Context) (head, error) {
	out, err := c.text(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
	if fields := strings.Split(out, "\n"); err == nil && len(fields) == 3 {
		if fields[1] == "HEAD" {
			fields[1] = ""
		}
		return head{fields[0], fields[1]}, nil
	}
	var h head
	if h.commit, err = c.resolve(ctx, "HEAD"); err != nil {
		return h, err
	}
	if h.branch, err = c.text(ctx, "symbolic-ref", "--quiet", "HEAD"); saidNo(err) {
		err = nil
	}
	return h, err
}

var updateRefs = []string{"update-ref", "-z", "--stdin"}

// setRef durably points one of akm's own refs at a commit.
func (s *session) setRef(ctx context.Context, ref, id string) error {
	return s.pointRef(func(input string) (string, error) { return s.git.input(input).text(ctx, updateRefs...) }, ref, id)
}

// pointRef is setRef with an update-ref that awaits its input.
func (s *session) pointRef(updateRef func(string) (string, error), ref, id string) error {
	if !strings.HasPrefix(ref, "refs/") || !filepath.IsLocal(ref) {
		return fmt.Errorf("%q is not the full name of a ref", ref)
	}
	// Only this checkout writes the ref, so a lock on it is that of a killed git.
	file := filepath.Join(s.common, ref)
	_ = os.Remove(file + ".lock")
	if _, err := updateRef(joinZ([]string{"update " + ref, id, ""})); err != nil {
		return err
	}
	// Git syncs the file but not its name. There is no such directory once refs are packed.
	if err := atomicfile.Sync(filepath.Dir(file)); !errors.Is(err, fs.ErrNotExist) && exists(file) {
		return err
	}
	return nil
}

// moveHead sets HEAD, its branch and the real index, and leaves the files alone.
func (s *session) moveHead(ctx context.Context, to head) error {
	if to.branch != "" {
		// Git reads every worktree's registration for this, and fails on one that is half written.
		err := s.administer(ctx, func(git command) error {
			other, err := git.text(ctx, "for-each-ref", "--format=%(worktreepath)", to.branch)
			if now, _ := git.head(ctx); err == nil && other != "" && now.branch != to.branch {
				err = fmt.Errorf("the branch %s is checked out at %s; switch that checkout to another branch",
					strings.TrimPrefix(to.branch, "refs/heads/"), other)
			}
			return err
		})
		if err != nil {
			return err
		}
		if s.ours() && filepath.IsLocal(to.branch) {
			_ = os.Remove(filepath.Join(s.common, to.branch+".lock"))
		}
	}
	index := []string{"read-tree", "--reset", to.commit}
	attach := []string{"symbolic-ref", "HEAD", to.branch}
	steps := [][]string{index, {"update-ref", "--create-reflog", "-m", "akm", to.branch, to.commit}, attach}
	switch {
	case to.branch == "":
		steps = [][]string{index, {"update-ref", "--no-deref", "-m", "akm", "HEAD", to.commit}}
	case to.commit == "":
		steps = [][]string{{"read-tree", "--empty"}, {"update-ref", "-d", to.branch}, attach}
	}
	for _, step := range steps {
		if err := s.git.run(ctx, step...); err != nil {
			return err
		}
	}
	return nil
}

// clearLocks removes the locks of a killed git, unless the checkout is the user's.
func (s *session) clearLocks() {
	if s.ours() {
		_ = os.Remove(filepath.Join(s.gitDir, "index.lock"))
		_ = os.Remove(filepath.Join(s.gitDir, "HEAD.lock"))
	}
}
