package git

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindLocatesADirectory(t *testing.T) {
	p := repository(t, "mkdir -p a/b; echo x >a/b/f")
	tip := p.sh("git rev-parse HEAD")
	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(p.Dir+"/a/b", link))
	w, unborn := p.worktree("", tip), repository(t, "")
	t.Setenv("GIT_DIR", unborn.Dir+"/.git")
	for dir, want := range map[string]Repo{
		p.Dir: {p.Dir, "", tip}, link: {p.Dir, "a/b", tip}, w.Dir + "/a": {realPath(w.Dir), "a", tip}, unborn.Dir: {Top: unborn.Dir},
	} {
		got, err := Find(t.Context(), dir)
		check(t, err)
		equal(t, got, want)
	}
	for rev, want := range map[string]string{"main": tip, "refs/akm/none": "", strings.Repeat("1", 40): "", "--all": ""} {
		got, err := Resolve(t.Context(), p.Dir, rev)
		check(t, err)
		equal(t, got, want)
	}
	for _, want := range []bool{false, true} {
		dirty, err := Dirty(t.Context(), p.Dir)
		check(t, err)
		equal(t, dirty, want)
		check(t, os.WriteFile(p.Dir+"/new", nil, 0o600))
	}
}

func TestFindSaysWhyThereIsNoRepository(t *testing.T) {
	p := repository(t, "")
	refused := func(dir, reason string) {
		t.Helper()
		if _, err := Find(t.Context(), dir); !errors.Is(err, ErrNoRepository) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
	refused(t.TempDir(), "not in a git repository")
	wrapGit(t, "echo git version 2.34.1; exit")
	refused(p.Dir, "2.34.1; install git 2.38")
	t.Setenv("PATH", t.TempDir())
	refused(p.Dir, "git is not installed")
}

func TestDeleteRefsTakesWholeNames(t *testing.T) {
	p := repository(t, "echo x >f")
	p.sh("for r in 1/a 1/b/c 10/a; do git update-ref refs/akm/$r HEAD; done")
	check(t, DeleteRefs(t.Context(), p.Dir, "refs/akm/1"))
	p.expect("git for-each-ref --format='%(refname)'", "refs/akm/10/a refs/heads/main")
}
