package chaos_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

const (
	journalDir = e2e.DataDir + "/journal"
	streamsDir = journalDir + "/jetstream/$G/streams"
)

// storeStep notes in a ledger that it has done its work. Step a's output is
// large enough to be a blob.
const storeStep = `#!/bin/sh
name=$1-$AKM_STEP_ID
touch "at-$name"
while [ -e "hold-$name" ]; do sleep 0.02; done
echo "$name" >> ledger
[ "$AKM_STEP_ID" = a ] && seq 8000
echo "$name"
`

// store is a sandbox whose runs each have a workflow of their own, with steps a, b and c.
type store struct {
	*e2e.Sandbox
	// runs has the id of each workflow's run.
	runs map[string]string
	// restored means that its runs go on only when they are resumed.
	restored bool
}

func newStore(t *testing.T) store {
	s := store{Sandbox: e2e.New(t), runs: map[string]string{}}
	s.Program("step", storeStep)
	return s
}

func (s store) workflow(name string) string {
	unit := "unit: {exec: {command: [step, " + name + "]}}"
	return s.Write(name+".md", fmt.Sprintf("---\nsteps:\n- {id: a, %[1]s}\n- {id: b, %[1]s}\n- {id: c, %[1]s}\n---\n## a\nA.\n## b\nB.\n## c\nC.\n", unit))
}

func (s store) run(name string, flags ...string) {
	s.runs[name] = s.OK(append([]string{"workflow", "run", s.workflow(name)}, flags...)...).Get("run.id")
}

// holdInB starts a run and returns once step b waits to be released.
func (s store) holdInB(name string) *e2e.Running {
	s.Write("hold-"+name+"-b", "")
	driver := s.Start("workflow", "run", s.workflow(name))
	s.WaitForFile("at-" + name + "-b")
	s.runs[name] = s.OK("workflow", "list").Get("runs.0.id")
	return driver
}

func (s store) release(t *testing.T, name string) { noError(t, os.Remove(s.Path("hold-"+name+"-b"))) }

func (s store) stop() {
	s.Run("journal", "stop")
	s.WaitUntilIdle()
}

// powerOff kills every process at once.
func (s store) powerOff() {
	s.WaitFor("every process to die", func() bool {
		var pids []int
		for _, p := range s.Processes() {
			pids = append(pids, p.PID)
			_ = syscall.Kill(p.PID, syscall.SIGSTOP) // It may have ended.
		}
		s.Kill(pids...)
		return len(pids) == 0
	})
}

// finished checks that a command has completed a run, whose steps worked once
// each. It returns the run's status, whose last output is right if it can be read.
func (s store) finished(t *testing.T, name string, resumed e2e.Result) e2e.Result {
	t.Helper()
	resumed.WantExit(0).Want("run.id", s.runs[name]).Want("run.status", "completed")
	if got, want := s.worked(name), fmt.Sprintf("%[1]s-a %[1]s-b %[1]s-c", name); got != want {
		t.Errorf("the steps that worked are %q, want %q", got, want)
	}
	status := s.Run("workflow", "status", s.runs[name])
	if status.Exit == 0 {
		status.Want("workflow.steps.2.evidence.output", name+"-c")
	}
	return status
}

func (s store) wantWhole(t *testing.T, name string, resumed e2e.Result) {
	t.Helper()
	s.finished(t, name, resumed).WantExit(0)
}

func (s store) worked(name string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(s.Read("ledger")), func(line string) bool { return !strings.HasPrefix(line, name+"-") }), " ")
}

// image is a stopped store to return to, with a run in each state that damage can meet.
type image struct {
	dir, saved string
	runs       map[string]string
	crashed    bool
}

// eachImage runs test on a store that was stopped in order, and on one that lost power.
func eachImage(t *testing.T, test func(*testing.T, store, image)) {
	t.Parallel()
	for _, end := range []string{"stopped", "crashed"} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			s := newStore(t)
			s.Setenv("AKM_HOST_IDLE_MS", "60000")
			s.run("done")
			s.run("paused", "--max-steps", "1")

			// This run's result for step b is only in the inbox.
			s.Kill(s.holdInB("orphan").PID())
			s.release(t, "orphan")
			s.WaitFor("the workers to exit", func() bool { return len(s.PIDs(e2e.Worker)) == 0 })

			// This one has records past its indexed head.
			driver := s.holdInB("lost")
			if end == "crashed" {
				s.powerOff()
			} else {
				s.Kill(driver.PID())
				s.WaitFor("all but the host to die", func() bool {
					others := slices.DeleteFunc(s.Processes(), func(p e2e.Process) bool { return slices.Contains(p.Args, e2e.Host) })
					for _, p := range slices.Concat(s.PIDs(e2e.Worker), pidsOf(others)) {
						s.Kill(p)
					}
					return len(others) == 0
				})
				s.stop()
			}
			s.release(t, "lost")
			s.WaitUntilIdle()
			i := image{dir: s.Dir, saved: t.TempDir(), runs: s.runs, crashed: end == "crashed"}
			copyTree(t, s.Path(journalDir), filepath.Join(i.saved, "journal"))
			copyTree(t, s.Path("ledger"), filepath.Join(i.saved, "ledger"))
			noError(t, os.Rename(s.Path(journalDir), i.home()))
			test(t, s, i)
		})
	}
}

func pidsOf(processes []e2e.Process) (pids []int) {
	for _, p := range processes {
		pids = append(pids, p.PID)
	}
	return pids
}

// home is where the store's own directory waits between trials. In any other,
// akm would take the store for a copy, and go on with no run unasked.
func (i image) home() string { return filepath.Join(i.saved, "home") }

// trial runs test on a fresh copy of the image.
func (i image) trial(t *testing.T, name string, test func(*testing.T, store)) {
	t.Run(name, func(t *testing.T) {
		s := newStore(t)
		// The frozen plans name the directory of their steps.
		s.Dir, s.runs, s.Damaged = i.dir, i.runs, true
		s.Setenv("AKM_HOST_IDLE_MS", "60000")
		noError(t, os.MkdirAll(s.Path(e2e.DataDir), 0o700))
		noError(t, os.Rename(i.home(), s.Path(journalDir)))
		defer func() {
			s.stop()
			noError(t, os.Rename(s.Path(journalDir), i.home()))
		}()
		left, err := os.ReadDir(s.Path(journalDir))
		noError(t, err)
		for _, file := range left {
			noError(t, os.RemoveAll(s.Path(journalDir+"/"+file.Name())))
		}
		copyTree(t, filepath.Join(i.saved, "journal")+"/.", s.Path(journalDir))
		copyTree(t, filepath.Join(i.saved, "ledger"), s.Path("ledger"))
		test(t, s)
	})
}

// copyTree keeps the files' times, which the host looks at.
func copyTree(t *testing.T, from, to string) {
	t.Helper()
	if out, err := exec.Command("cp", "-Rp", from, to).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// files lists the image's files that have content, by their paths in the journal's directory.
func (i image) files(t *testing.T) (paths []string) {
	noError(t, fs.WalkDir(os.DirFS(filepath.Join(i.saved, "journal")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Size() > 0 {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// edit changes a file but not its time, as a failing disk would. It returns the new content.
func (s store) edit(t *testing.T, path string, change func([]byte) []byte) []byte {
	t.Helper()
	info, err := os.Stat(s.Path(path))
	noError(t, err)
	content := change([]byte(s.Read(path)))
	s.Write(path, string(content))
	noError(t, os.Chtimes(s.Path(path), info.ModTime(), info.ModTime()))
	return content
}

// verdict is what `akm journal verify` prints.
type verdict struct {
	Runs          int
	Damaged       []struct{ RunID, Error, Hint string }
	DamagedBlocks []string
}

// judge goes on with every run, as a user who knows of no damage would. Each
// must finish with no step repeated, or be refused as damaged before any step
// is. It returns the workflows of the runs that verify then names.
func (s store) judge(t *testing.T) (named []string, v verdict) {
	t.Helper()
	var refused []string
	for _, name := range []string{"done", "lost", "orphan", "paused"} {
		before, id := s.worked(name), s.runs[name]
		// Running a workflow again must find its active run.
		args := []string{"workflow", "run", s.Path(name + ".md")}
		if name == "done" || s.restored {
			args = []string{"workflow", "resume", id}
		}
		result := s.Run(args...)
		if result.Exit == 0 {
			// A run can finish without an output that it has lost, which status then reports.
			if result = s.finished(t, name, result); result.Exit == 0 {
				continue
			}
		}
		refused = append(refused, name)
		wantWords(t, result.WantError(diag.JournalDamaged), "damaged", id, "akm journal restore")
		if after := s.worked(name); !strings.HasPrefix(after, before) || !strings.HasPrefix(fmt.Sprintf("%[1]s-a %[1]s-b %[1]s-c", name), after) {
			t.Errorf("a damaged run repeated a step: %q became %q", before, after)
		}
	}

	verify := s.Run("journal", "verify")
	verify.Decode(&v)
	verify.WantExit(min(len(v.Damaged), 1)).Want("runs", "4")
	list := s.OK("workflow", "list")
	for _, name := range []string{"done", "lost", "orphan", "paused"} {
		switch {
		case strings.Contains(verify.Get("damaged"), s.runs[name]):
			named = append(named, name)
		case slices.Contains(refused, name):
			t.Errorf("the run of %s was refused, but is not named by %s", name, verify)
		default:
			list.Want("runs.id="+s.runs[name]+".status", "completed")
		}
	}
	s.OK("workflow", "run", s.Path("done.md"), "--new").Want("run.status", "completed")
	return named, v
}

func wantWords(t *testing.T, result e2e.Result, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(result.Stderr, word) {
			t.Errorf("want %q from %.2000s", word, result)
		}
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
