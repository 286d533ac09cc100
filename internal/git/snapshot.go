package git

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// snapshot is the checkout as it stands.
type snapshot struct {
	Saved
	head head
}

// The tags that ls-files puts before a path.
const (
	tagPlain  = 'H'
	tagSparse = 'S'
)

// visible lists, each after its tag, the paths that are tracked or not ignored.
func (s *session) visible(ctx context.Context) ([]string, error) {
	return s.git.list(ctx, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
}

// snapshot brings the private index up to date and writes its tree.
func (s *session) snapshot(ctx context.Context) (snapshot, error) {
	u, err := s.survey(ctx)
	if err != nil {
		return snapshot{}, err
	}
	return u.snapshot(ctx)
}

// survey compares the files with the private index. The real index says which
// paths count, so a file leaves the checkpoints when it comes to be ignored.
func (s *session) survey(ctx context.Context) (*update, error) {
	if !exists(s.state("index")) {
		if err := copyIndex(filepath.Join(s.gitDir, "index"), s.state("index")); err != nil {
			return nil, err
		}
	}
	var (
		visible, known, carried []string
		stale                   []edit
		errs                    [4]error
		wait                    sync.WaitGroup
	)
	wait.Go(func() { stale, errs[0] = s.private().raw(ctx, "diff-files", "-z", "-0", "--ignore-submodules=none") })
	wait.Go(func() { visible, errs[1] = s.visible(ctx) })
	known, errs[2] = s.private().list(ctx, "ls-files", "-z", "-v")
	carried, errs[3] = s.readState("carried")
	wait.Wait()
	for _, path := range carried {
		visible = append(visible, "? "+path)
	}
	u := &update{session: s, dirs: map[string]bool{".": true}}
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	u.compare(visible, known, stale)
	return u, nil
}

// snapshot makes the update and writes the tree.
func (u *update) snapshot(ctx context.Context) (now snapshot, err error) {
	var headErr error
	var wait sync.WaitGroup
	wait.Go(func() { now.head, headErr = u.git.head(ctx) })
	if err = u.apply(ctx); err == nil {
		now.Tree, err = u.private().text(ctx, "write-tree")
	}
	wait.Wait()
	slices.Sort(u.leftOut)
	now.LeftOut = slices.Compact(u.leftOut)
	return now, cmp.Or(err, headErr)
}

// update is what the private index needs in order to match the files.
type update struct {
	*session
	drop, add, leftOut []string
	// doubts are the paths for which the real index must be asked.
	doubts []doubt
	// dirs remembers which paths are directories with no symlink on the way.
	dirs map[string]bool
}

type doubt struct {
	path string
	// info is nil for a file that a sparse checkout omits.
	info fs.FileInfo
	// known is whether the private index has the path.
	known bool
}

// compare walks both lists in the order of their paths, which is that of an index.
func (u *update) compare(visible, known []string, stale []edit) {
	changed := map[string]bool{}
	for _, e := range stale {
		changed[e.path] = true
	}
	name := func(record string) string { return strings.TrimSuffix(record[2:], "/") }
	slices.SortStableFunc(visible, func(a, b string) int { return strings.Compare(name(a), name(b)) })
	for i, record := range visible {
		path, isKnown := name(record), false
		if i > 0 && path == name(visible[i-1]) || within(path, u.Exclude) {
			continue
		}
		for ; len(known) > 0 && known[0][2:] <= path; known = known[1:] {
			// With another tag the entry is unmerged, or has a flag that stops git from looking at the file.
			if isKnown = known[0][2:] == path && known[0][0] == tagPlain; !isKnown {
				u.drop = append(u.drop, known[0][2:])
			}
		}
		if !isKnown || changed[path] {
			u.examine(path, record[0], isKnown)
		}
	}
	for _, record := range known {
		u.drop = append(u.drop, record[2:])
	}
}

// examine decides about a path that is new or may have changed.
func (u *update) examine(path string, tag byte, known bool) {
	info, err := os.Lstat(u.path(path))
	switch {
	case errors.Is(err, fs.ErrPermission):
		u.leftOut = append(u.leftOut, path)
	case err != nil && tag == tagSparse:
		u.doubts = append(u.doubts, doubt{path, nil, known})
	case err != nil || !u.isDir(filepath.Dir(path)) || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		if known {
			u.drop = append(u.drop, path)
		}
	case info.IsDir(), info.Mode().IsRegular() && (u.MaxFile > 0 && info.Size() > u.MaxFile || !u.readable(path)):
		u.doubts = append(u.doubts, doubt{path, info, known})
	default:
		u.add = append(u.add, path)
	}
}

func (u *update) readable(path string) bool { return unix.Access(u.path(path), unix.R_OK) == nil }

func (u *update) isDir(path string) bool {
	is, ok := u.dirs[path]
	if !ok {
		info, err := os.Lstat(u.path(path))
		is = err == nil && info.IsDir() && u.isDir(filepath.Dir(path))
		u.dirs[path] = is
	}
	return is
}

// settle decides the doubts, and returns the entries to set without reading a file.
func (u *update) settle(ctx context.Context) (set []string, err error) {
	if len(u.doubts) == 0 {
		return nil, nil
	}
	tracked, err := u.git.entries(ctx)
	if err != nil {
		return nil, err
	}
	for _, d := range u.doubts {
		staged, isTracked := tracked[d.path]
		nested := exists(u.path(d.path + "/.git"))
		switch {
		case d.info == nil, staged.mode == gitlink && d.info.IsDir() && !nested:
			set = append(set, staged.info(d.path))
		case staged.mode == gitlink && d.info.IsDir():
			inner := u.git.in(u.path(d.path))
			id, err := inner.resolve(ctx, "HEAD")
			if id != "" {
				staged.id = id
			}
			set = append(set, staged.info(d.path))
			if dirty, statusErr := inner.dirty(ctx); dirty || errors.Join(err, statusErr) != nil {
				u.leftOut = append(u.leftOut, d.path)
			}
		case d.info.IsDir():
			if d.known {
				u.drop = append(u.drop, d.path)
			}
			if nested {
				u.leftOut = append(u.leftOut, d.path)
			}
		default:
			if isTracked && u.readable(d.path) {
				modified, err := u.git.text(ctx, literally([]string{d.path}, "ls-files", "--modified")...)
				if err != nil {
					return nil, err
				}
				if modified == "" {
					u.add = append(u.add, d.path)
					continue
				}
			}
			// An earlier version stands in, so that the file does not look deleted.
			if u.leftOut = append(u.leftOut, d.path); isTracked && !d.known {
				set = append(set, staged.info(d.path))
			}
		}
	}
	return set, nil
}

// manyFiles is the number of new objects from which one sync for all of them pays.
const manyFiles = 64

func (u *update) apply(ctx context.Context) error {
	set, err := u.settle(ctx)
	if err != nil {
		return err
	}
	if len(u.Exclude) > 0 {
		excluded, err := u.readState("excluded")
		if err != nil {
			return err
		}
		set = append(set, excluded...)
	}
	git := u.private()
	if len(u.add) >= manyFiles {
		git = git.with("core.fsyncMethod=batch")
	}
	if err := git.updateIndex(ctx, u.drop, "--force-remove", "--stdin"); err != nil {
		return err
	}
	if err := git.updateIndex(ctx, set, "--index-info"); err != nil {
		return err
	}
	return git.updateIndex(ctx, u.add, "--add", "--remove", "--replace", "--stdin")
}

// copyIndex copies an index, if it exists, with the time by which git knows
// the entries whose stat data it cannot trust.
func copyIndex(from, to string) error {
	file, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	info, statErr := file.Stat()
	data, err := io.ReadAll(file)
	if err := errors.Join(statErr, err); err != nil {
		return err
	}
	draft := to + ".new"
	if err := errors.Join(os.WriteFile(draft, data, 0o666), os.Chtimes(draft, info.ModTime(), info.ModTime())); err != nil {
		return err
	}
	return os.Rename(draft, to)
}

// carry makes paths count in checkpoints even if git ignores them. That is how a file
// that was added by force in one checkout lasts in another, whose index lacks it.
func (s *session) carry(paths []string) error {
	carried, err := s.readState("carried")
	if err != nil || len(paths) == 0 {
		return err
	}
	return s.writeState("carried", append(carried, paths...))
}

// trimCarried forgets the carried paths that are gone, or that count anyway.
func (s *session) trimCarried(ctx context.Context) error {
	carried, err := s.readState("carried")
	if err != nil || len(carried) == 0 {
		return err
	}
	counts, err := s.visibleSet(ctx)
	if err != nil {
		return err
	}
	slices.Sort(carried)
	return s.writeState("carried", slices.DeleteFunc(slices.Compact(carried), func(path string) bool {
		return counts[path] || !exists(s.path(path))
	}))
}

func (s *session) visibleSet(ctx context.Context) (map[string]bool, error) {
	visible, err := s.visible(ctx)
	set := make(map[string]bool, len(visible))
	for _, record := range visible {
		set[record[2:]] = true
	}
	return set, err
}
