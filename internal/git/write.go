package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// staging is the directory, in the checkout and so on its file system, where files
// are written before they are renamed into place. A kill therefore tears none.
const staging = ".akm-staging"

// obstacles returns the paths at which the edits would destroy something that the snapshot does not hold.
func (s *session) obstacles(ctx context.Context, now snapshot, edits []edit) (blocked []string, err error) {
	deleted, folded := map[string]bool{}, map[string]string{}
	for _, e := range edits {
		if e.to.mode == absent {
			deleted[e.path], folded[strings.ToLower(e.path)] = true, e.path
		}
	}
	for _, e := range edits {
		info, missing := os.Lstat(s.path(e.path))
		free := true
		switch above := s.nonDirectoryAbove(e.path); {
		case above != "":
			free = deleted[above] || e.to.mode == absent
		case missing != nil:
		case e.from.mode != absent && (within(e.path, now.LeftOut) || within(e.path, s.Exclude)):
			free = false
		case e.to.mode == gitlink && exists(s.path(e.path+"/.git")):
			id, err := s.git.in(s.path(e.path)).resolve(ctx, e.to.id)
			if err != nil {
				return nil, err
			}
			free = id != ""
		case e.to.mode == absent:
		case info.IsDir():
			free = filepath.WalkDir(s.path(e.path), func(path string, d fs.DirEntry, err error) error {
				if err == nil && !d.IsDir() && !deleted[path[len(s.Dir)+1:]] {
					return fs.ErrExist
				}
				return err
			}) == nil
		case e.from.mode == absent:
			// Where letter case does not count, a file may be in the way of its own new name.
			old, _ := os.Lstat(s.path(folded[strings.ToLower(e.path)]))
			if free = os.SameFile(old, info); !free && info.Mode().IsRegular() && !within(e.path, s.Exclude) {
				// An ignored file that has the very content loses nothing.
				id, err := s.git.text(ctx, "hash-object", "--", e.path)
				free = err == nil && id == e.to.id
			}
		}
		if !free {
			blocked = append(blocked, e.path)
		}
	}
	return blocked, nil
}

// nonDirectoryAbove returns the file or symlink that stands where path needs a directory.
func (s *session) nonDirectoryAbove(path string) string {
	for i := range len(path) {
		if path[i] != '/' {
			continue
		}
		info, err := os.Lstat(s.path(path[:i]))
		if err != nil {
			break
		}
		if !info.IsDir() {
			return path[:i]
		}
	}
	return ""
}

// write makes edits to the working files, and to the private index.
func (s *session) write(ctx context.Context, edits []edit) error {
	var added []string
	var rules, rest []edit
	for _, e := range edits {
		if e.from.mode == absent {
			added = append(added, e.path)
		}
		// These say how the other files are treated, so they go first.
		name := filepath.Base(e.path)
		if (name == ".gitattributes" || name == ".gitignore") && s.nonDirectoryAbove(e.path) == "" {
			rules = append(rules, e)
		} else {
			rest = append(rest, e)
		}
	}
	carried, err := s.readState("carried")
	if err != nil {
		return err
	}
	if err := s.carry(added); err != nil {
		return err
	}
	if err := s.replace(ctx, rules); err != nil {
		return err
	}
	if len(rules) > 0 {
		// A file leaves a tree when it comes to be ignored. That is no reason to delete it.
		counts, err := s.visibleSet(ctx)
		if err != nil {
			return err
		}
		for _, path := range carried {
			counts[path] = true
		}
		rest = slices.DeleteFunc(rest, func(e edit) bool {
			return e.to.mode == absent && !counts[e.path] &&
				!slices.ContainsFunc(added, func(a string) bool { return within(e.path, []string{a}) || within(a, []string{e.path}) })
		})
	}
	if err := s.replace(ctx, rest); err != nil {
		return err
	}
	return s.trimCarried(ctx)
}

func (s *session) replace(ctx context.Context, edits []edit) error {
	if len(edits) == 0 {
		return nil
	}
	defer os.RemoveAll(s.path(staging))
	var infos, files []string
	for _, e := range edits {
		if infos = append(infos, e.to.info(e.path)); e.to.mode != absent && e.to.mode != gitlink {
			files = append(files, e.path)
		}
	}
	if err := s.private().updateIndex(ctx, infos, "--index-info"); err != nil {
		return err
	}
	if len(files) > 0 {
		// A step that is at work here meanwhile must not see or commit these.
		if err := errors.Join(os.Mkdir(s.path(staging), 0o777), os.WriteFile(s.path(staging+"/.gitignore"), []byte("*\n"), 0o666)); err != nil {
			return err
		}
		if err := s.private().input(joinZ(files)).run(ctx, "checkout-index", "--prefix="+staging+"/new/", "-z", "--stdin"); err != nil {
			return err
		}
	}
	for _, e := range edits {
		if e.to.mode == absent || e.to.mode == gitlink && e.from.mode != gitlink {
			if err := s.delete(e.path); err != nil {
				return err
			}
		}
	}
	for _, e := range edits {
		if err := s.place(ctx, e); err != nil {
			return err
		}
	}
	// With their stat data, the files count as unchanged however large they are.
	return s.private().run(ctx, "update-index", "-q", "--ignore-submodules", "--ignore-missing", "--refresh")
}

// delete removes a file and the directories that this empties. A submodule's files stay.
func (s *session) delete(path string) error {
	if s.nonDirectoryAbove(path) != "" {
		return nil
	}
	if err := os.Remove(s.path(path)); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTEMPTY) {
		return err
	}
	for dir := filepath.Dir(path); dir != "." && syscall.Rmdir(s.path(dir)) == nil; {
		dir = filepath.Dir(dir)
	}
	return nil
}

func (s *session) place(ctx context.Context, e edit) error {
	target := s.path(e.path)
	switch {
	case e.to.mode == absent:
		return nil
	case e.to.mode == gitlink && exists(target+"/.git"):
		return s.git.in(target).run(ctx, "checkout", "--quiet", "--no-overwrite-ignore", "--detach", e.to.id)
	case e.to.mode == gitlink:
		return os.MkdirAll(target, 0o777)
	}
	source := s.path(staging + "/new/" + e.path)
	old, err := os.Lstat(target)
	switch {
	case err != nil:
		err = os.MkdirAll(filepath.Dir(target), 0o777)
	case old.IsDir():
		// Only empty directories are left in it.
		err = os.RemoveAll(target)
	case old.Mode().IsRegular() && e.from.mode == e.to.mode && strings.HasPrefix(e.to.mode, "100"):
		// A private file stays private.
		err = os.Chmod(source, old.Mode().Perm())
	}
	if err != nil {
		return err
	}
	return os.Rename(source, target)
}
