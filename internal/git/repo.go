package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ErrNoRepository means that a directory is in no repository that akm can use.
var ErrNoRepository = errors.New("not in a git repository")

// minimumMinor is the first git 2.x that has merge-tree --write-tree.
const minimumMinor = 38

// Repo is where a directory lies in a repository.
type Repo struct {
	// Top is the top of the checkout that holds the directory, with symlinks resolved.
	Top string
	// Prefix is the directory relative to Top, and empty at the top.
	Prefix string
	// Head is empty if there is no commit yet.
	Head string
}

// Find returns the repository that holds dir. The error wraps ErrNoRepository if
// there is none, or if git is missing, is too old or refuses to open it.
func Find(ctx context.Context, dir string) (Repo, error) {
	dir = realPath(dir)
	for above := dir; !exists(filepath.Join(above, ".git")); above = filepath.Dir(above) {
		if above == filepath.Dir(above) {
			return Repo{}, fmt.Errorf("%s is %w", dir, ErrNoRepository)
		}
	}
	git := command{dir: dir}
	var out string
	err := checkVersion(ctx, git)
	if err == nil {
		out, err = git.text(ctx, "rev-parse", "--show-cdup", "--show-toplevel")
	}
	if ctx.Err() != nil {
		return Repo{}, context.Cause(ctx)
	}
	if err != nil {
		return Repo{}, fmt.Errorf("%s is %w that akm can use: %w", dir, ErrNoRepository, err)
	}
	up, top, _ := strings.Cut(out, "\n")
	repo := Repo{Top: top, Prefix: strings.TrimPrefix(strings.TrimPrefix(dir, filepath.Join(dir, up)), "/")}
	repo.Head, err = git.resolve(ctx, "HEAD")
	return repo, err
}

func checkVersion(ctx context.Context, git command) error {
	out, err := git.text(ctx, "version")
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("git is not installed; install git 2.%d or later", minimumMinor)
	}
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < minimumMinor {
		return fmt.Errorf("this is %s; install git 2.%d or later", out, minimumMinor)
	}
	return nil
}

// Resolve returns the commit that rev names, or nothing if there is none.
func Resolve(ctx context.Context, top, rev string) (commit string, err error) {
	return command{dir: top}.resolve(ctx, rev)
}

func (c command) resolve(ctx context.Context, rev string) (string, error) {
	id, err := c.text(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}")
	if saidNo(err) {
		return "", nil
	}
	return id, err
}

// Dirty reports whether a checkout has uncommitted changes or untracked files.
func Dirty(ctx context.Context, top string) (bool, error) {
	return command{dir: top}.dirty(ctx)
}

func (c command) dirty(ctx context.Context) (bool, error) {
	out, err := c.text(ctx, "status", "--porcelain", "--untracked-files=normal")
	return out != "", err
}

// Pin keeps commits from garbage collection, each under a ref of the prefix and its id.
func Pin(ctx context.Context, repoTop, prefix string, commits []string) error {
	var script strings.Builder
	for _, id := range commits {
		fmt.Fprintf(&script, "update %s%s %[2]s\n", prefix, id)
	}
	return command{dir: repoTop}.input(script.String()).run(ctx, "update-ref", "--no-deref", "--stdin")
}

// DeleteRefs deletes the refs under a prefix of whole names, such as refs/akm/<run>.
// A missing repository is no error.
func DeleteRefs(ctx context.Context, repoTop, prefix string) error {
	if !strings.HasPrefix(prefix, "refs/") || prefix == "refs/" {
		return fmt.Errorf("deleting refs: %q names no directory under refs/", prefix)
	}
	if !exists(filepath.Join(repoTop, ".git")) {
		return nil
	}
	git := command{dir: repoTop}
	script, err := git.text(ctx, "for-each-ref", "--format=delete %(refname)", prefix)
	if err != nil || script == "" {
		return err
	}
	return git.input(script+"\n").run(ctx, "update-ref", "--no-deref", "--stdin")
}

// gitDirs returns a checkout's own git directory, and the one that all
// checkouts of its repository share.
func gitDirs(top string) (own, common string, err error) {
	follow := func(base, file string) (string, bool) {
		text, err := os.ReadFile(file)
		path := strings.TrimRight(strings.TrimPrefix(string(text), "gitdir: "), "\r\n")
		if !filepath.IsAbs(path) {
			path = filepath.Join(realPath(base), path)
		}
		return path, err == nil
	}
	own = filepath.Join(top, ".git")
	if linked, ok := follow(top, own); ok {
		own = linked
	}
	if _, err := os.Lstat(filepath.Join(own, "HEAD")); err != nil {
		return "", "", fmt.Errorf("%s is %w: %w", top, ErrNoRepository, err)
	}
	if shared, ok := follow(own, filepath.Join(own, "commondir")); ok {
		return own, shared, nil
	}
	return own, own, nil
}

// realPath makes a path absolute, and resolves symlinks in as much of it as exists.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Tracks reports whether a revision has a file or a directory at path.
func Tracks(ctx context.Context, top, revision, path string) bool {
	return command{dir: top}.run(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+":"+path) == nil
}
