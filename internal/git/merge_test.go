package git

import (
	"strings"
	"testing"
)

func TestMergeAndRevertEveryKindOfChange(t *testing.T) {
	p := repository(t, everyKindStart)
	change := p.change("HEAD", everyKind)
	w := p.worktree("run", "HEAD")
	merged := w.merge("refs/akm/run/m", false, change)
	equal(t, merged.Conflicts, nil)
	w.expectAt(change.To)
	w.expect("test -x tool; readlink linked; git diff --cached --name-only; git rev-list --count HEAD", "was-file 1")
	w.merge("refs/akm/run/back", true, Change{merged.After, merged.Before})
	w.expect("git status --porcelain --ignored", "")
}

func TestMergeSkipsWhatConflicts(t *testing.T) {
	p := repository(t, "seq 9 >f")
	changes := []Change{
		p.change("HEAD", "{ echo one; seq 2 9; } >f; mkdir d; echo x >d/x"),
		p.change("HEAD", `{ echo uno; seq 2 9; } >f; echo x >d; echo x >lost`),
		p.change("HEAD", "mv f g; echo ten >>g"),
	}
	p.sh("echo x >unrelated")
	want := map[int][]string{1: {"d", "f"}}
	refused := p.merge("", true, changes...)
	equal(t, refused, Merged{refused.Before, refused.Before, want})
	p.expect("ls", "f unrelated")

	merged := p.merge("refs/akm/run/m", false, changes...)
	equal(t, merged.Conflicts, want)
	p.expect("ls; cat g", "d g unrelated one 2 3 4 5 6 7 8 9 ten")
	p.sh("git update-ref -d refs/akm/run/latest; git gc -q --prune=now; rm g; seq 9 >f")
	equal(t, p.merge("refs/akm/run/m", false, changes...), merged)
	p.expect("ls; git show "+changes[1].To+":lost "+merged.Before+":unrelated", "d f unrelated x x")

	only := p.merge("refs/akm/run/none", false)
	equal(t, only.After, only.Before)
	equal(t, p.merge("refs/akm/run/none", false), only)
}

func TestMergeOverwritesNothingThatIsNotSaved(t *testing.T) {
	p := repository(t, "echo 1 >large")
	var changes []Change
	for _, script := range []string{"echo x >file", "echo x >dir", "mkdir link; echo x >link/f", "rm large", "echo x >.env"} {
		changes = append(changes, p.change("HEAD", script))
	}
	p.MaxFile, p.Exclude = 100, []string{".env"}
	p.sh(`printf 'file\ndir\nlink\n' >.git/info/exclude; mkdir dir; echo mine | tee file dir/f .env; ln -s dir link; seq 100 >large`)
	equal(t, p.merge("", false, changes...).Conflicts, map[int][]string{0: {"file"}, 1: {"dir"}, 2: {"link/f"}, 3: {"large"}, 4: {".env"}})
	p.expect("cat file dir/f .env; tail -1 large", "mine mine mine 100")
}

func TestAFileAddedByForceLastsInOtherCheckouts(t *testing.T) {
	p := repository(t, "echo '*.log' >.gitignore")
	change := p.change("HEAD", "echo x >a.log; git add -f a.log")
	p.worktree("", change.To).expectAt(change.To)
	p.merge("", true, change)
	p.expectAt(change.To)
}

func TestAnInterruptedMergeIsFinished(t *testing.T) {
	p := repository(t, "seq 9 >f; seq 20 40 >old; echo x >d")
	change := p.change("HEAD", "echo ten >>f; mv old new; rm d; mkdir d; echo x >d/x; echo '*.o' >.gitignore")
	interrupt := interrupter(t)
	for n := 1; ; n++ {
		ref := "refs/akm/run/" + strings.Repeat("n", n)
		p.sh("git reset -q --hard; git clean -qfd")
		interrupt(n)
		_, err := p.Merge(t.Context(), ref, []Change{change}, true)
		interrupt(0)
		p.sh("{ echo zero; cat f; } >edited; mv edited f")
		merged := p.merge(ref, true, change)
		equal(t, merged.Conflicts, nil)
		p.expect("LC_ALL=C ls -A; cat f d/x", ".git .gitignore d f new zero 1 2 3 4 5 6 7 8 9 ten x")
		if err == nil {
			equal(t, n > 10, true)
			return
		}
	}
}

func TestRewindTakesBackAnAttemptsCommits(t *testing.T) {
	p := repository(t, "echo 1 >f")
	p.sh("git branch other")
	for i, attempt := range []string{"", "git checkout -q --detach", "git checkout -q other"} {
		branch := "run" + strings.Repeat("n", i)
		w := p.worktree(branch, "HEAD")
		w.sh("echo x >earlier")
		before := w.save()
		made := w.sh(attempt + "\necho 2 >f; git add -A; git commit -qm made; echo x >left; touch $(git rev-parse --git-path index.lock); git rev-parse HEAD")
		merged, err := w.Rewind(t.Context(), "refs/akm/"+branch+"/r", before.ID, "")
		check(t, err)
		w.expect("git status --porcelain --branch; git rev-list --count HEAD", "## "+branch+" ?? earlier 1")
		w.sh("git merge-base --is-ancestor " + made + " refs/akm/" + branch + "/r; echo x >later; git add later")
		again, err := w.Rewind(t.Context(), "refs/akm/"+branch+"/r", before.ID, "")
		check(t, err)
		equal(t, again, merged)
		w.expect("ls", "earlier f later")
	}
	p.expect("git rev-list --count other", "2")
}

func TestRewindKeepsLaterEditsAndIgnoredFiles(t *testing.T) {
	p := repository(t, "seq 9 >f; echo secret >.gitignore; echo mine >secret; echo x >out")
	p.sh("echo x >notes")
	before := p.save()
	p.sh("echo ten >>f; git commit -qam attempt; echo notes >.gitignore")
	after, err := p.Checkpoint(t.Context(), "refs/akm/run/after")
	check(t, err)
	p.sh("{ seq 9; echo TEN; } >f")
	merged, err := p.Rewind(t.Context(), "refs/akm/run/1", before.ID, after.ID)
	check(t, err)
	equal(t, merged.Conflicts, map[int][]string{0: {"f"}})
	p.expect("git rev-list --count HEAD; cat .gitignore", "2 notes")

	p.sh("{ seq 0 9; echo ten; } >f; git commit -qm later f")
	merged, err = p.Rewind(t.Context(), "refs/akm/run/2", before.ID, after.ID)
	check(t, err)
	equal(t, merged.Conflicts, nil)
	p.expect("git rev-list --count HEAD; cat f .gitignore secret notes", "3 0 1 2 3 4 5 6 7 8 9 secret mine x")
}
