package execute

import (
	"crypto/rand"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"akm/ir"
)

const commit = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m m"

func shell(t *testing.T, job Job, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = job.Request.Context.Dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// worktreeJob runs in a subdirectory of a repository that has an uncommitted change.
func worktreeJob(t *testing.T, script string) Job {
	t.Setenv("TMPDIR", t.TempDir())
	job := shellJob(t, script)
	job.write("sub/file", "committed")
	shell(t, job, "git init -q; git add .; "+commit)
	job.write("sub/file", "edited")
	job.Request.Worktree, job.Request.Context.Dir = true, job.file("sub")
	return job
}

func worktrees(t *testing.T, job Job) int {
	t.Helper()
	return strings.Count(shell(t, job, "git worktree list"), "\n")
}

func TestUnchangedWorktreesAreRemoved(t *testing.T) {
	job, results := worktreeJob(t, "cat file"), make([]Result, 6)
	e := newExecutor(t)
	var units sync.WaitGroup
	for i := range results {
		unit := job
		unit.Token = rand.Text()
		units.Go(func() { results[i] = e.Run(t.Context(), unit) })
	}
	units.Wait()
	for _, r := range results {
		wantText(t, r, "committed")
	}
	if n := worktrees(t, job); n != 0 {
		t.Errorf("%d worktrees are left", n)
	}
}

func TestWorktreeWithWorkInItIsKept(t *testing.T) {
	for script, kept := range map[string]bool{
		"echo new >new":               true,
		"echo changed >file; exit 1":  true,
		commit:                        true,
		"git switch -qc b; " + commit: false,
	} {
		job := worktreeJob(t, script)
		e := New()
		r := e.Run(t.Context(), job)
		e.Close()
		if (len(r.Notices) == 1) != kept || (worktrees(t, job) == 1) != kept || job.read("file") != "edited" {
			t.Fatalf("%s: notices %v (%s)", script, r.Notices, r.Detail)
		}
		if kept {
			if _, path, _ := strings.Cut(r.Notices[0].Message, " kept at "); !exists(path + "/sub/file") {
				t.Errorf("%s: nothing is at %q", script, path)
			}
		}
	}
}

func TestKeptWorkOutlivesTheTemporaryDirectory(t *testing.T) {
	for _, script := range []string{"echo work >new", "echo work >new; git add new; " + commit} {
		job := worktreeJob(t, script)
		message := run(t, job).Notices[0].Message
		_, path, _ := strings.Cut(message, " kept at ")
		must(os.RemoveAll(path))
		ref := shell(t, job, "git worktree prune; git gc -q --prune=now; git for-each-ref --format='%(refname)' refs/akm")
		if got := shell(t, job, "git show "+ref+":sub/new; git status --porcelain"); got != "work\n M sub/file" || !strings.Contains(message, ref) {
			t.Errorf("%s: got %q after %q", script, got, message)
		}
	}
}

func TestLostAttemptsWorktreeIsRemovedOnlyIfUnchanged(t *testing.T) {
	for script, want := range map[string]int{":": 0, ": >new": 1} {
		job := worktreeJob(t, script+`; : >"$READY"; sleep 100`)
		job.Request.Env = map[string]string{"READY": job.file("ready")}
		kill := startWorker(t, job)
		job.awaitFile(t, "ready")
		kill()
		must(KillLeftovers(t.Context(), job.Token))
		if got := worktrees(t, job); got != want {
			t.Errorf("%q left %d worktrees", script, got)
		}
	}
}

func TestWorktreeOutsideARepositoryFailsFirst(t *testing.T) {
	job := shellJob(t, ": >ran")
	job.Request.Worktree = true
	r := run(t, job)
	wantFailure(t, r, ir.ReasonSpawnFailed, "git repository")
	if exists(job.file("ran")) || len(r.Notices) > 0 {
		t.Errorf("it ran, or gave %v", r.Notices)
	}
}
