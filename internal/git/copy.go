package git

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// copyIn copies those paths of Exclude that repoTop has, and records what it copied.
func (s *session) copyIn(repoTop string) error {
	// A tracked symlink must not lead a copy out of the checkout.
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var copied []string
	for _, name := range s.Exclude {
		source, err := filepath.EvalSymlinks(filepath.Join(repoTop, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = filepath.WalkDir(source, func(path string, d fs.DirEntry, err error) error {
				if err != nil || d.Type()&^fs.ModeSymlink != 0 {
					return err
				}
				target := name + path[len(source):]
				if err := copyFile(path, root, target); err != nil {
					return err
				}
				record, err := s.fingerprint(target)
				copied = append(copied, record)
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("copying %s: %w", name, err)
		}
	}
	return s.writeState("copied", copied)
}

func copyFile(source string, root *os.Root, target string) error {
	if err := errors.Join(root.MkdirAll(filepath.Dir(target), 0o777), root.RemoveAll(target)); err != nil {
		return err
	}
	if link, err := os.Readlink(source); err == nil {
		return root.Symlink(link, target)
	}
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	to, err := root.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// fingerprint identifies a file or a symlink by its path and content.
func (s *session) fingerprint(path string) (string, error) {
	if link, err := os.Readlink(s.path(path)); err == nil {
		return fmt.Sprintf("%q %s", link, path), nil
	}
	file, err := os.Open(s.path(path))
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%x %s", sum.Sum(nil), path), err
}
