package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Checkout is a working tree.
type Checkout struct {
	// Dir is the top of the working tree: one of ours, or the user's own.
	Dir string
	// Exclude lists the files and directories, relative to Dir, that are copied in
	// and that no checkpoint holds. One that was tracked at the start stays in
	// checkpoints as it was then.
	Exclude []string
	// MaxFile, if not zero, leaves larger new or changed files out of checkpoints.
	MaxFile int64
}

// session is a checkout whose lock is held.
type session struct {
	Checkout
	git            command
	gitDir, common string
	held           *os.File
}

// open locks a checkout that exists.
func (c Checkout) open(ctx context.Context) (*session, error) {
	own, common, err := gitDirs(realPath(c.Dir))
	if err != nil {
		return nil, err
	}
	s, err := c.lock(ctx, common)
	if err != nil {
		return nil, err
	}
	if exists(c.unfinished(common)) || !exists(own) {
		err = fmt.Errorf("the checkout at %s is only partly there", c.Dir)
	} else {
		err = s.attach(own)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (c Checkout) lock(ctx context.Context, common string) (*session, error) {
	exclude := make([]string, len(c.Exclude))
	for i, path := range c.Exclude {
		exclude[i] = filepath.Clean(path)
		if !filepath.IsLocal(path) || exclude[i] == "." || within(exclude[i], []string{".git"}) {
			return nil, fmt.Errorf("%q is not the path of a file inside the checkout", path)
		}
	}
	c.Dir, c.Exclude = realPath(c.Dir), exclude
	held, err := lock(ctx, c.key(common)+".lock")
	if err != nil {
		return nil, err
	}
	return &session{Checkout: c, git: command{dir: c.Dir}.holding(held), common: common, held: held}, nil
}

// key starts the names of the files that must outlast the checkout's git directory.
func (c Checkout) key(common string) string {
	sum := sha256.Sum256([]byte(realPath(c.Dir)))
	return filepath.Join(common, "akm", fmt.Sprintf("%x", sum[:12]))
}

// unfinished names the file that exists while the checkout is being made or
// removed. Until it is gone, nothing in Dir is anyone's work.
func (c Checkout) unfinished(common string) string { return c.key(common) + ".unfinished" }

// attach clears what a killed operation may have left.
func (s *session) attach(gitDir string) error {
	s.gitDir = gitDir
	return errors.Join(os.MkdirAll(s.state(""), 0o777), os.RemoveAll(s.state("index.lock")), os.RemoveAll(s.path(staging)))
}

func (s *session) close() { unlock(s.held) }

func (s *session) state(name string) string { return filepath.Join(s.gitDir, "akm", name) }

func (s *session) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *session) private() command { return s.git.onIndex(s.state("index")) }

// ours reports whether Ensure made this checkout.
func (s *session) ours() bool { return exists(s.state("excluded")) }

// readState returns the records of a state file, which may be missing.
func (s *session) readState(name string) ([]string, error) {
	text, err := os.ReadFile(s.state(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return splitZ(string(text)), err
}

func (s *session) writeState(name string, records []string) error {
	file, err := os.Create(s.state("new"))
	if err != nil {
		return err
	}
	if _, err = file.WriteString(joinZ(records)); err == nil && len(records) > 0 {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), s.state(name))
}

// within reports whether path is one of roots, or lies under one.
func within(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		rest, ok := strings.CutPrefix(path, root)
		return ok && (rest == "" || rest[0] == '/')
	})
}
