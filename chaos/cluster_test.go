package chaos_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"akm/chaos/internal/rig"
	"akm/test/clustertest"
	"akm/test/e2e"
)

// member is a serve or a worker with a data directory and a network of its
// own, which to akm is a machine. All share the rig's ledger.
type member struct {
	*e2e.Running
	dir     string
	network *clustertest.Proxy
	killed  bool
}

type team struct {
	*rig.Rig
	t     *testing.T
	nodes clustertest.Cluster
	// members has those of each command, dead ones too.
	members map[string][]*member
}

func (tm *team) add(command string, flags ...string) {
	m := &member{dir: tm.t.TempDir(), network: clustertest.NewProxy(tm.t, tm.nodes...)}
	cmd := tm.Command(append([]string{command}, flags...)...)
	cmd.Path = e2e.ChaosBinary(tm.t)
	cmd.Env = append(cmd.Env, "AKM_DATA_DIR="+m.dir, "AKM_JOURNAL_URL="+m.network.URL, "AKM_JOURNAL_SILENCE=15s")
	m.Running = tm.StartCommand(cmd)
	tm.members[command] = append(tm.members[command], m)
}

// that waits for a member to log a text.
func (tm *team) that(command, text string) *member {
	tm.t.Helper()
	found := -1
	tm.WaitFor(fmt.Sprintf("a %s to log %s", command, text), func() bool {
		found = slices.IndexFunc(tm.members[command], func(m *member) bool { return strings.Contains(m.Stderr(), text) })
		return found >= 0
	})
	return tm.members[command][found]
}

func (tm *team) driverOf(run string) *member { return tm.that("serve", `"run started","run":"`+run) }

func (tm *team) workerOf(run string) *member {
	return tm.that("worker", `"attempt started","run":"`+run+`","unit":"before`)
}

// targetFlow has a step to hold during a fault and one to hold during its
// repair, beside two chains that keep records and claims in flight.
func targetFlow(name, before, after string) rig.Flow {
	steps := []string{before + ", " + rig.Exec("0 child"), after + ", " + rig.Exec("0 big")}
	for _, chain := range []string{"left", "right"} {
		steps = append(steps, chain+", needs: [], "+rig.Exec("0"))
		for i := range 12 {
			steps = append(steps, fmt.Sprintf("%s%d, %s", chain, i, rig.Exec("200")))
		}
	}
	return rig.Flow{Name: name, Steps: steps}
}

func (tm *team) kill(m *member) { m.killed = tm.Crash(m.PID()) }

func (tm *team) cut(m *member) (mend func()) {
	m.network.Cut()
	tm.Excuse(m.PID())
	for _, p := range tm.Processes() {
		if len(p.Args) > 2 && p.Args[1] == e2e.Worker && strings.HasPrefix(p.Args[2], m.dir+"/") {
			tm.Excuse(p.PID)
		}
	}
	return m.network.Mend
}

// Each fault is aimed at whoever has a run that is in mid-step, while random
// flows go on around it, and is repaired only once that run has moved on.
func TestClusterKeepsTheGuaranteesThroughKillsAndPartitions(t *testing.T) {
	nodes := clustertest.Start(t)
	tm := &team{rig.New(t, "AKM_JOURNAL_URL="+nodes.URL()), t, nodes, map[string][]*member{}}
	t.Cleanup(func() {
		for _, m := range slices.Concat(tm.members["serve"], tm.members["worker"]) {
			if t.Failed() {
				t.Logf("process %d:\n%s", m.PID(), m.Stderr())
			}
		}
	})
	addServe, addWorker := func() { tm.add("serve") }, func() { tm.add("worker", "--queue", "q") }
	for range 2 {
		addServe()
		addWorker()
	}
	troubles := []struct {
		name string
		// starts is how often the step in flight must have begun in the end.
		starts int
		inject func(run string) (repair func())
	}{
		{"kill-leader", 1, func(string) func() { nodes.Leader("AKM_RECORDS").Kill(); return nodes.Recover }},
		{"kill-worker", 2, func(run string) func() { tm.kill(tm.workerOf(run)); return addWorker }},
		{"kill-serve", 1, func(run string) func() { tm.kill(tm.driverOf(run)); return addServe }},
		{"cut-worker", 2, func(run string) func() { return tm.cut(tm.workerOf(run)) }},
		{"cut-serve", 1, func(run string) func() { return tm.cut(tm.driverOf(run)) }},
	}
	random := rand.New(rand.NewPCG(*firstSeed, 1))
	for i := range 2 * len(troubles) {
		trouble, before, after := troubles[i%len(troubles)], fmt.Sprint("before", i), fmt.Sprint("after", i)
		t.Log(trouble.name)
		tm.Hold(before)
		tm.Hold(after)
		others := []*rig.Run{
			tm.Start(rig.RandomFlow(random, fmt.Sprint("queued", i)), "--detach", "--queue", "q"),
			tm.Start(rig.RandomFlow(random, fmt.Sprint("local", i)), "--detach"),
		}
		target := tm.Start(targetFlow(fmt.Sprint("target", i), before, after), "--detach", "--queue", "q")
		tm.WaitFor(before, func() bool { return tm.Starts(before) > 0 })
		repair := trouble.inject(target.ID())
		tm.Release(before)
		tm.WaitFor(after, func() bool { return tm.Starts(after) > 0 })
		if n := tm.Starts(before); n != trouble.starts {
			t.Errorf("after %s the step in flight began %d times, not %d", trouble.name, n, trouble.starts)
		}
		repair()
		for _, run := range others {
			run.Wait()
		}
		tm.Release(after)
		target.Wait()
	}
	for _, m := range slices.Concat(tm.members["serve"], tm.members["worker"]) {
		if !m.killed {
			m.Signal(syscall.SIGTERM)
			m.Wait().WantExit(0)
		}
	}
	wantNone(t, tm.Check())
	t.Log(tm.Tally())
}
