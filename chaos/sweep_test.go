package chaos_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"akm/chaos/internal/rig"
	"akm/test/e2e"
)

var sweep = flag.Bool("sweep", false, "kill at every hit of every crash point, and not only at the first")

var everyKindOfStep = rig.Flow{Name: "sweep", Steps: []string{
	"list, " + rig.Exec("0 list", rig.Lists),
	"each, map: {over: steps.list.output, concurrency: 2, " + rig.Exec("0 child") + "}",
	"side, route: {input: params.side, when: [{match: left, step: left}], default: right}",
	"left, " + rig.Exec("0 big", rig.Blocks),
	"right, " + rig.Exec("0"),
	"b, inputs: [steps.each.output], " + rig.Exec("0 child flaky", rig.Retries),
	"ask, approval: {}",
	"write, inputs: [steps.b.output], gate: {max_loops: 2}, " + rig.Model,
}}

// A story leads to crash points.
type story func(r *rig.Rig)

func plainRun(r *rig.Rig) { r.Start(everyKindOfStep).Wait() }

// detours has the stories of the points that a plain run does not reach.
var detours = map[string]story{
	"driver.inbox-writing":    afterALostWorker,
	"driver.inbox-written":    afterALostWorker,
	"driver.leftovers-killed": afterALostWorker,
	"worker.inbox-writing":    withNoDriver,
	"worker.inbox-written":    withNoDriver,
	"prune.deleting":          pruning,
	"prune.purging":           pruning,
	"host.shut-down":          idlingAtTheApproval,
}

func inAWorkspace(r *rig.Rig) { r.Start(rig.EditingFlow("editing", 2)).Wait() }

func touchesFiles(point string) bool {
	return strings.HasPrefix(point, "git.") || strings.HasPrefix(point, "files.")
}

func afterALostWorker(r *rig.Rig) { loseTheWorker(r, everyKindOfStep).Wait() }
func withNoDriver(r *rig.Rig)     { finishWithNoDriver(r, everyKindOfStep).Wait() }

func pruning(r *rig.Rig) {
	plainRun(r)
	r.WaitFor("a prune to get to its end", r.Prune)
	if n := r.Listed(); n > 0 {
		r.Violate(rig.Progresses, "prune left %d runs", n)
	}
}

func idlingAtTheApproval(r *rig.Rig) {
	run := holdB(r, everyKindOfStep)
	run.Away(func() {
		r.Release("b")
		r.WaitUntilIdle()
	})
	run.Wait()
}

// victims are killed while a process waits at a point.
var victims = []struct {
	name string
	kill func(*rig.Rig, rig.Hit) bool
}{
	{"itself", func(r *rig.Rig, hit rig.Hit) bool { return r.Crash(hit.PID) }},
	{"the host", func(r *rig.Rig, _ rig.Hit) bool { return r.Crash(r.Daemons(e2e.Host)...) }},
	{"all of akm", func(r *rig.Rig, _ rig.Hit) bool { return r.KillAll(false) }},
}

func TestAKillAtEachCrashPointBreaksNothing(t *testing.T) {
	t.Parallel()
	groups := map[string][]string{}
	for _, point := range crashPoints(t) {
		story := "plain run"
		if detours[point] != nil {
			story = point
		} else if touchesFiles(point) {
			story = "workspace"
		}
		groups[story] = append(groups[story], point)
	}
	for name, points := range groups {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if missed := killAt(t, points, 1, victims[0].kill); len(missed) > 0 {
				t.Errorf("no story reaches %v", missed)
			}
		})
	}
}

func TestSweep(t *testing.T) {
	if !*sweep {
		t.Skip("needs -sweep")
	}
	points := crashPoints(t)
	var kills atomic.Int64
	t.Cleanup(func() { t.Logf("%d kills at %d crash points", kills.Load(), len(points)) })
	for _, point := range points {
		for _, victim := range victims {
			t.Run(point+"/"+victim.name, func(t *testing.T) {
				t.Parallel()
				n := 0
				for more := true; more; {
					more = false
					t.Run(fmt.Sprint("hit ", n+1), func(t *testing.T) {
						if more = len(killAt(t, []string{point}, n+1, victim.kill)) == 0; more {
							n++
						}
					})
				}
				if kills.Add(int64(n)); n == 0 {
					t.Error("no story reaches the point")
				}
			})
		}
	}
}

// killAt tells the points' story, kills at the nth hit of each, and checks the
// outcome. It returns the points that had fewer hits.
func killAt(t *testing.T, points []string, n int, kill func(*rig.Rig, rig.Hit) bool) (missed []string) {
	r := rig.New(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.Evidence())
		}
	})
	sprung := make([]atomic.Bool, len(points))
	for i, point := range points {
		r.Trap(point, n, func(hit rig.Hit) {
			sprung[i].Store(true)
			kill(r, hit)
		})
	}
	tell := detours[points[0]]
	if touchesFiles(points[0]) {
		tell = inAWorkspace
	} else if tell == nil {
		tell = plainRun
	}
	tell(r)
	for i, point := range points {
		if r.Trap(point, 0, nil); !sprung[i].Load() {
			missed = append(missed, point)
		}
	}
	wantNone(t, r.Check())
	return missed
}

// crashPoints reads the names from the source, so that a new point cannot go untested.
func crashPoints(t *testing.T) (points []string) {
	t.Helper()
	call := regexp.MustCompile(`crashpoint\.At\("([^"]+)"`)
	root := e2e.RepoPath(t, "")
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case filepath.Ext(path) != ".go":
			return nil
		}
		source, err := os.ReadFile(path)
		for _, found := range call.FindAllSubmatch(source, -1) {
			points = append(points, string(found[1]))
		}
		return err
	})
	if err != nil || len(points) == 0 {
		t.Fatalf("found %d crash points: %v", len(points), err)
	}
	slices.Sort(points)
	return slices.Compact(points)
}
