package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"akm/test/clustertest"
	"akm/test/e2e"
)

// This takes four real minutes.
func TestClusterFiresEachMinuteOnceFromThreeServes(t *testing.T) {
	t.Parallel()
	url := clustertest.Start(t).URL()
	observer := machine(t, url)
	ledger := observer.Write("ledger", "")
	// A first run that began as its minute ended would rightly have the next one skipped.
	if now := time.Now(); now.Second() >= 30 {
		time.Sleep(now.Truncate(time.Minute).Add(time.Minute).Sub(now))
	}
	var machines []bench
	var serves []*e2e.Running
	for range 3 {
		m := machine(t, url, "SILENCE", "10s")
		m.Write("~/akm/tasks/tick.yml", fmt.Sprintf("version: 4\nschedule: '* * * * *'\nrun: echo $AKM_RUN_ID >> %s; sleep 5\n", ledger))
		m.OK("bundle", "add", m.Path("~/akm"), "--name", "team")
		m.OK("task", "enable", "team//tasks/tick")
		machines, serves = append(machines, m), append(serves, m.supervisor())
	}
	// awaitRuns outlasts the sandbox's patience, which is one period.
	awaitRuns := func(n int) (ids []string) {
		for deadline := time.Now().Add(3 * time.Minute); len(ids) < n; time.Sleep(20 * time.Millisecond) {
			if ids = strings.Fields(observer.Read("ledger")); time.Now().After(deadline) {
				t.Fatalf("only these runs began: %v\n%s", ids, serves[0].Stderr())
			}
		}
		return ids
	}

	// The one that drives the second run is killed in mid-step, and comes back a minute later.
	second, victim := awaitRuns(2)[1], -1
	observer.WaitFor("a serve to own the run", func() bool {
		victim = slices.IndexFunc(serves, func(s *e2e.Running) bool { return strings.Contains(s.Stderr(), `"run started","run":"`+second) })
		return victim >= 0
	})
	machines[victim].Kill(serves[victim].PID())
	awaitRuns(3)
	machines[victim].supervisor()
	ids := awaitRuns(4)
	for _, id := range ids {
		observer.waitForRun(id, "run.status", "completed")
	}

	var history struct {
		Rows []struct {
			Status string
			DueAt  time.Time
		}
	}
	result := observer.OK("task", "history")
	result.Decode(&history)
	slices.Reverse(history.Rows)
	if len(history.Rows) < len(ids) {
		t.Fatalf("%d runs began, but %s", len(ids), result)
	}
	for i, row := range history.Rows[:len(ids)] {
		due := history.Rows[0].DueAt.Add(time.Duration(i) * time.Minute)
		if row.Status != "completed" || !row.DueAt.Equal(due) || strings.Count(observer.Read("ledger"), ids[i]) != 1 || !strings.Contains(result.Stdout, ids[i]) {
			t.Errorf("run %s is not the one firing of %s:\n%s%s", ids[i], due, observer.Read("ledger"), result)
		}
	}
}
