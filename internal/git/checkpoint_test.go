package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func TestCheckpointLeavesADirtyCheckoutAlone(t *testing.T) {
	p := repository(t, "echo 1 >a; echo 1 >b; echo 1 >c; echo '*.log' >.gitignore")
	p.sh(`echo 2 >a; git add a; echo 3 >a; rm b; echo x >new; echo x >x.log; echo x >forced.log; git add -f forced.log
git update-index --assume-unchanged c; echo 2 >c; git config commit.gpgSign true; : >.git/index.lock`)
	const state = "cksum .git/index .git/index.lock .git/HEAD; git for-each-ref refs/heads"
	before := p.sh(state)
	saved := p.save()
	equal(t, p.sh(state), before)
	p.expectFiles(saved.ID, ".gitignore a c forced.log new")
	p.expect("git show refs/akm/run/latest:a refs/akm/run/latest:c", "3 2")
	equal(t, p.sh("git rev-parse "+saved.ID+"^"), p.sh("git rev-parse HEAD"))

	p.sh("echo new >>.gitignore; echo 4 >a")
	saved = p.save()
	p.expectFiles(saved.ID, ".gitignore a c forced.log")
	p.expect("git show "+saved.ID+":a", "4")
}

func TestCheckpointHasTheTreeThatGitAddMakes(t *testing.T) {
	p := repository(t, everyKindStart)
	p.save()
	p.sh(everyKind + "\nmkdir many; for i in $(seq 70); do echo $i >many/$i; done")
	saved := p.save()
	p.expect("git add -A; git write-tree", saved.Tree)
	p.sh("git commit -qm all; git checkout -q HEAD^")
	p.expectAt("HEAD")
}

func TestCheckpointOfAConflictedOrSparseCheckout(t *testing.T) {
	p := repository(t, "mkdir in out; echo 1 >in/f; echo 1 >out/f")
	p.sh(`git checkout -qb side; echo 2 >in/f; git commit -qam side; git checkout -q main; echo 3 >in/f; git commit -qam main
git sparse-checkout set --sparse-index in; ! git merge side`)
	for range 2 {
		saved := p.save()
		p.expectFiles(saved.ID, "in/f out/f")
		equal(t, p.sh("git show "+saved.ID+":in/f"), p.sh("cat in/f"))
	}
	p.worktree("", p.save().ID).expect("cat out/f; git status --porcelain", "1 M in/f")
}

func TestCheckpointNamesWhatItLeavesOut(t *testing.T) {
	p := repository(t, "seq 100 >large; seq 100 >edited; echo 1 >grown")
	p.MaxFile, p.Exclude = 100, []string{"./.env"}
	p.sh(`touch -t 200001010000 large; seq 101 >edited; seq 100 >grown; seq 100 >new; echo x >.env; git add .env; mkfifo pipe
git init -q unborn; echo x >unborn/f; git init -q nested; git -C nested commit -q --allow-empty -m x`)
	saved := p.save()
	equal(t, saved.LeftOut, []string{"edited", "grown", "nested", "new", "unborn"})
	p.expect("git rev-parse HEAD^{tree}", saved.Tree)
}

func TestCheckpointSurvivesGCAndATornIndex(t *testing.T) {
	p := repository(t, "")
	p.sh("mkdir d; echo 1 >d/f")
	first := p.save()
	p.expect("git gc -q --prune=now; git rev-list "+first.ID, first.ID)
	for _, harm := range []string{
		"git update-ref -d refs/akm/run/latest; git gc -q --prune=now",
		"echo torn >.git/akm/index",
		"mkdir -p .git/refs/akm/run; touch .git/akm/index.lock .git/refs/akm/run/latest.lock",
	} {
		p.sh(harm)
		p.expect("git show "+p.save().ID+":d/f; git fsck --no-dangling 2>/dev/null", "1")
	}
}

func TestFiltersApply(t *testing.T) {
	p := repository(t, `git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
echo '*.psd filter=lfs diff=lfs merge=lfs -text' >.gitattributes`)
	change := p.change("HEAD", "echo '*.rot filter=rot' >>.gitattributes; echo abc >f.rot; echo art >f.psd")
	p.expect("git cat-file blob "+change.To+":f.rot; git cat-file blob "+change.To+":f.psd", "nop art")
	p.worktree("", change.To).expect("cat f.rot f.psd", "abc art")
	p.merge("", true, change)
	p.expect("cat f.rot f.psd", "abc art")
}

func TestOperationsWaitForAGitThatOutlivesItsCaller(t *testing.T) {
	p := repository(t, "echo x >f")
	s, err := p.open(t.Context())
	check(t, err)
	p.sh("mkfifo .git/started .git/finish")
	var orphan sync.WaitGroup
	orphan.Go(func() {
		if err := s.git.with("alias.wait=!echo >.git/started; cat .git/finish").run(t.Context(), "wait"); err != nil {
			t.Error(err)
		}
	})
	p.sh("cat .git/started")
	// This is all that the death of the caller does to the lock.
	s.held.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := p.open(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v while git was running", err)
	}
	p.sh("echo >.git/finish")
	orphan.Wait()
	p.save()
}

// BenchmarkCheckpoint saves one edit among 10,000 files, in turns with git status.
func BenchmarkCheckpoint(b *testing.B) {
	p := repository(b, "git config gc.auto 0; for d in $(seq 100); do mkdir d$d; for f in $(seq 100); do echo $d $f >d$d/file$f.txt; done; done\n"+
		"find d* -type f -exec touch -t 202001010000 {} +")
	p.save()
	var status, checkpoint time.Duration
	for i := 0; b.Loop(); i++ {
		check(b, os.WriteFile(filepath.Join(p.Dir, "d1/file1.txt"), fmt.Appendln(nil, "edit", i), 0o600))
		start := time.Now()
		check(b, exec.Command("git", "-C", p.Dir, "status").Run())
		status += time.Since(start)
		start = time.Now()
		p.save()
		checkpoint += time.Since(start)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(status.Seconds()*1000/float64(b.N), "status-ms")
	b.ReportMetric(checkpoint.Seconds()*1000/float64(b.N), "checkpoint-ms")
	b.ReportMetric(float64(checkpoint)/float64(status), "x-status")
}
