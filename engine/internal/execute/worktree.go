package execute

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"akm/engine/internal/proctree"
)

// releaseTimeout bounds the clean-up of a worktree, which follows even a stopped attempt.
const releaseTimeout = 2 * time.Minute

// worktreeTurn lets one worktree be added or removed at a time: git reads the
// files of every worktree to do either, and fails on one that is half written.
var worktreeTurn = make(chan struct{}, 1)

// worktree is a detached git checkout for one attempt. It lies outside the
// scratch directory, so that one that is kept outlives the worker.
type worktree struct {
	path string
	// base is the commit it started at, if that is known.
	base string
	tree *proctree.Tree
	env  variables
}

func newWorktree(token string, tree *proctree.Tree, inherited variables) *worktree {
	env := maps.Clone(inherited)
	// Under a git hook these would point every command at the hook's repository.
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"} {
		delete(env, name)
	}
	return &worktree{path: filepath.Join(tempDir(), "akm-worktree-"+proctree.ID(token)), tree: tree, env: env}
}

// create checks out the HEAD of dir's repository, and returns dir's counterpart there.
func (w *worktree) create(ctx context.Context, dir string) (string, error) {
	prefix, err := w.git(ctx, dir, "rev-parse", "--show-prefix")
	if err != nil {
		return "", fmt.Errorf("isolation: worktree needs %s to be in a git repository: %w", dir, err)
	}
	if w.base, err = w.git(ctx, dir, "rev-parse", "--verify", "HEAD"); err != nil {
		return "", fmt.Errorf("isolation: worktree needs the repository at %s to have a commit: %w", dir, err)
	}
	if err := os.Mkdir(w.path, 0o700); err != nil {
		return "", fmt.Errorf("creating a worktree: %w", err)
	}
	if err := w.administer(ctx, dir, "add", "--quiet", "--detach", w.path, w.base); err != nil {
		return "", fmt.Errorf("creating a worktree: %w", err)
	}
	inside := filepath.Join(w.path, prefix)
	return inside, os.MkdirAll(inside, 0o700)
}

// release removes the worktree unless that would lose work. It returns why the
// worktree was kept, or nothing.
func (w *worktree) release(ctx context.Context) string {
	// There is no checkout if create failed early.
	if !ownDir(w.path) || os.Remove(w.path) == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	changes, err := w.git(ctx, w.path, "status", "--porcelain", "--untracked-files=normal")
	if err != nil {
		return fmt.Sprintf("the worktree could not be checked (%v)", err)
	}
	if changes != "" {
		return "the worktree has changes" + w.save(ctx)
	}
	stranded, err := w.git(ctx, w.path, strings.Fields("rev-list -1 HEAD --not --branches --tags --remotes "+w.base)...)
	if err != nil || stranded != "" {
		return "the worktree has commits that are on no branch" + w.save(ctx)
	}
	// It is known to be clean, and git needs --force for one with submodules.
	if err := w.administer(ctx, w.path, "remove", "--force", w.path); err != nil {
		return fmt.Sprintf("the worktree could not be removed (%v)", err)
	}
	return ""
}

// save copies the work into the repository, since the system may clear the directory
// that the worktree is in. It returns a remark on how that went.
func (w *worktree) save(ctx context.Context) string {
	var err error
	git := func(args ...string) (out string) {
		if err == nil {
			out, err = w.git(ctx, w.path, args...)
		}
		return out
	}
	// An index of its own leaves what the step staged as it is.
	index := filepath.Join(git("rev-parse", "--absolute-git-dir"), "akm-index")
	maps.Copy(w.env, variables{
		"GIT_INDEX_FILE": index, "GIT_AUTHOR_NAME": "akm", "GIT_COMMITTER_NAME": "akm",
		"GIT_AUTHOR_EMAIL": "akm@localhost", "GIT_COMMITTER_EMAIL": "akm@localhost",
	})
	git("read-tree", "HEAD")
	git("add", "--all")
	commit, ref := git("rev-parse", "HEAD"), "refs/akm/"+filepath.Base(w.path)
	if files := git("write-tree"); files != git("rev-parse", "HEAD^{tree}") {
		commit = git("commit-tree", "--no-gpg-sign", "-p", commit, "-m", "Save a worktree's uncommitted changes", files)
	}
	if git("update-ref", ref, commit); err != nil {
		return fmt.Sprintf(" (no copy could be saved: %v)", err)
	}
	return " (a copy is saved as " + ref + ")"
}

// releaseLostWorktree leaves a changed worktree to be found by `git worktree list`.
func releaseLostWorktree(ctx context.Context, token string) {
	newWorktree(token, proctree.New(token), newHostEnv(os.Environ()).inherited).release(ctx)
}

func (w *worktree) administer(ctx context.Context, dir string, args ...string) error {
	select {
	case worktreeTurn <- struct{}{}:
		defer func() { <-worktreeTurn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	_, err := w.git(ctx, dir, append([]string{"worktree"}, args...)...)
	return err
}

func (w *worktree) git(ctx context.Context, dir string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	exit, err := w.tree.Run(ctx, proctree.Command{
		Argv: append([]string{"git"}, args...), Env: w.env.entries(dir), Dir: dir, Stdout: &stdout, Stderr: &stderr,
	})
	switch {
	case err != nil:
		return "", err
	case exit.Stopped:
		return "", context.Cause(ctx)
	case exit.Code != 0:
		return "", fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}
