package git

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func (p place) remove(repo place, saved string, force bool, wantKept ...string) {
	p.t.Helper()
	kept, err := p.Remove(p.t.Context(), repo.Dir, saved, force)
	check(p.t, err)
	equal(p.t, kept, wantKept)
	equal(p.t, exists(p.Dir), wantKept != nil)
}

func (p place) commit(branch string) string {
	p.t.Helper()
	id, err := p.Commit(p.t.Context(), branch, "Work")
	check(p.t, err)
	return id
}

func TestACheckoutsWholeLifeRunsNoHook(t *testing.T) {
	p := repository(t, "echo 1 >f; echo 1 >local; echo '*.o' >.gitignore")
	other := filepath.Join(t.TempDir(), "w")
	p.sh("git worktree add -q --detach " + other + "; rm -r " + other + "; echo 2 | tee f local .env")
	w := p.worktree("akm/run", "HEAD", ".env", "local", "missing")
	w.expect("cat f local .env; git branch --show-current", "1 2 2 akm/run")
	w.sh("git checkout -qb elsewhere; echo x >a; git add a; git commit -qm a; echo x >b")
	p.sh(`for h in post-checkout pre-commit post-commit reference-transaction post-index-change post-merge; do
printf '#!/bin/sh\ntouch "%s/ran"\n' "$PWD" >.git/hooks/$h; chmod +x .git/hooks/$h; done`)
	saved := w.save()
	w.expectFiles(saved.ID, ".gitignore a b f local")
	w.ensure(p, "akm/run", "HEAD", false)

	check(t, os.RemoveAll(w.Dir))
	w.ensure(p, "akm/run", saved.ID, true)
	w.expect("git --no-optional-locks status --porcelain --branch", "## akm/run M local ?? .env ?? b")
	w.merge("refs/akm/run/m", true, p.change("HEAD", "echo x >c"))
	id := w.commit("akm/run")
	equal(t, w.commit("akm/run"), id)
	p.expect("git log --format='%an %s' akm/run; git show akm/run:local", "akm Work t a t start 1")
	w.remove(p, id, false)
	w.remove(p, id, false)
	p.expect("ls; git worktree list --porcelain | grep -c ^worktree; git rev-parse akm/run", "f local 3 "+id)
}

func TestCommitReturnsToTheBranchAsTheUser(t *testing.T) {
	p := repository(t, "echo 1 >f; git config user.name Ada; git config user.email ada@example.com")
	w := p.worktree("run", "HEAD")
	w.sh("git checkout -qb elsewhere; echo 2 >f")
	w.commit("run")
	w.expect("git status --porcelain --branch; git log --format=%an run; git rev-list --count elsewhere", "## run Ada t 1")
	if _, err := w.Commit(t.Context(), "main", "Work"); err == nil {
		t.Error("moved the branch of the user's checkout")
	}
}

func TestARepositoryWithNoCommit(t *testing.T) {
	p := repository(t, "")
	w := p.worktree("run", "")
	equal(t, w.commit("run"), "")
	start := w.save()
	w.sh("echo x >undone; git add -A; git commit -qm first")
	_, err := w.Rewind(t.Context(), "refs/akm/run/r", start.ID, "")
	check(t, err)
	w.sh("echo x >a")
	saved := w.save()
	p.worktree("fork", saved.ID).expect("git status --porcelain --branch", "## No commits yet on fork ?? a")
	w.merge("", true, p.change("", "echo x >b"), p.change(saved.ID, "echo x >c"))
	w.commit("run")
	p.expect("git rev-list --count run; git ls-tree --name-only run; git branch --format='%(refname:short)'", "1 a b c run")
}

func TestAnInterruptedEnsureIsFinished(t *testing.T) {
	p := repository(t, "echo 1 >f")
	at := p.change("HEAD", "echo 2 >f").To
	interrupt := interrupter(t)
	for n := 1; ; n++ {
		w := place{Checkout{Dir: filepath.Join(t.TempDir(), "w")}, t}
		interrupt(n)
		_, err := w.Ensure(t.Context(), p.Dir, "run", at)
		interrupt(0)
		w.ensure(p, "run", at, err != nil)
		w.expect("git status --porcelain --branch; git worktree list | wc -l", "## run M f 3")
		w.remove(p, at, false)
		if err == nil {
			equal(t, n > 5, true)
			return
		}
	}
}

func TestEnsureClearsAHalfWrittenRegistration(t *testing.T) {
	p := repository(t, "echo 1 >f")
	killed := p.worktree("", "HEAD")
	common := p.Dir + "/.git"
	check(t, os.WriteFile(killed.unfinished(common), nil, 0o600))
	check(t, os.WriteFile(common+"/akm/worktrees.lock", []byte(realPath(killed.Dir)), 0o600))
	p.sh(": >.git/worktrees/w/commondir; echo initializing >.git/worktrees/w/locked")
	var wait sync.WaitGroup
	for i := range 4 {
		c := Checkout{Dir: filepath.Join(t.TempDir(), "w")}
		wait.Go(func() {
			if _, err := c.Ensure(t.Context(), p.Dir, fmt.Sprint("run", i), "HEAD"); err != nil {
				t.Error(err)
			}
		})
	}
	wait.Wait()
	killed.ensure(p, "", "HEAD", true)
	p.expect("ls .git/worktrees | wc -l", "5")
}

func TestNothingUnsavedIsRemoved(t *testing.T) {
	p := repository(t, "echo 1 >f; echo '*.o' >.gitignore")
	p.sh("echo 1 >.env")
	linked := p.worktree("", "HEAD", ".env")
	w := linked.worktree("", "HEAD", ".env")
	saved := w.save()
	w.sh("echo 2 | tee f new x.o .env; git init -q nested")
	w.remove(p, saved.ID, false, ".env", "f", "nested/", "new", "x.o")
	w.remove(p, saved.ID, true)
	if _, err := p.Remove(t.Context(), p.Dir, "", true); err == nil {
		t.Fatal("removed the user's checkout")
	}
	p.sh("rm -r .git/worktrees")
	if _, err := linked.Ensure(t.Context(), p.Dir, "", "HEAD"); err == nil {
		t.Error("replaced the files of a checkout that lost its registration")
	}
	check(t, os.RemoveAll(p.Dir))
	linked.remove(p, saved.ID, false, ".env", ".gitignore", "f")
	linked.remove(p, saved.ID, true)
}

func TestSubmodules(t *testing.T) {
	library := repository(t, "echo 1 >f; echo '*.o' >.gitignore")
	p := repository(t, "git -c protocol.file.allow=always submodule -q add "+library.Dir+" lib\n"+
		"cd lib; echo 2 >f; git commit -qam unpushed; cd ..")
	w := p.worktree("run", "HEAD")
	w.expect("cat lib/f; git status --porcelain; git -C lib config remote.origin.url", "2 "+library.Dir)
	w.expectAt("HEAD")
	w.merge("", true, p.change("HEAD", "git -C lib checkout -q HEAD^"))
	w.expect("cat lib/f", "1")
	w.sh("echo x >lib/x.o")
	w.remove(p, w.save().ID, false, "lib/x.o")
	w.sh("rm lib/x.o; echo 3 >lib/f")
	equal(t, w.save().LeftOut, []string{"lib"})
	w.sh("git -C lib commit -qam only-here")
	saved := w.save()
	w.remove(p, saved.ID, false, "lib")
	equal(t, p.merge("", true, Change{"HEAD", saved.ID}).Conflicts, map[int][]string{0: {"lib"}})

	p.sh("git -C lib checkout -q HEAD^; git commit -qam pushed; git submodule -q deinit lib")
	config := p.sh("cat .git/config")
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	w = p.worktree("", "HEAD")
	w.expect("cat lib/f", "1")
	equal(t, p.sh("cat .git/config"), config)
	w.remove(p, w.save().ID, false)
}
