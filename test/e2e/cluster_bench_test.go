package e2e_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"akm/test/clustertest"
	"akm/test/e2e"
)

// fleet starts each process on a machine of its own.
type fleet struct {
	b     *testing.B
	nodes clustertest.Cluster
	// user has the workflow, and is every worker's root.
	user *e2e.Sandbox
}

func newFleet(b *testing.B) *fleet {
	f := &fleet{b: b, nodes: clustertest.Start(b)}
	f.user = f.machine()
	f.user.OK("workflow", "list")
	f.nodes.Recover()
	return f
}

func (f *fleet) machine() *e2e.Sandbox {
	s := e2e.New(f.b)
	s.Setenv("AKM_JOURNAL_URL", f.nodes.URL())
	return s
}

func (f *fleet) start(ready string, args ...string) *e2e.Running {
	s := f.machine()
	r := s.Start(args...)
	s.WaitFor(ready, func() bool { return strings.Contains(r.Stderr(), ready) })
	return r
}

func (f *fleet) worker(concurrency int) *e2e.Running {
	return f.start("worker started", "worker", "--queue", "q", "--concurrency", strconv.Itoa(concurrency), "--root", f.user.Dir)
}

// mapOver writes a workflow that runs a command n times on the queue.
func (f *fleet) mapOver(n, concurrency int, command string) {
	f.user.Write("flow.md", markdown("",
		fmt.Sprintf(`list, output: {type: array}, unit: {queue: q, exec: {command: [sh, -c, 'echo [$(seq -s, %d)]']}}`, n),
		fmt.Sprintf("each, map: {over: steps.list.output, concurrency: %d, unit: {queue: q, exec: {command: %s}}}", concurrency, command)))
}

func (f *fleet) waitLong(what string, done func() bool) {
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.b.Fatalf("gave up waiting for %s", what)
		}
	}
}

// BenchmarkClusterWorkers times the whole command for a map of 100 ms steps,
// with one worker and then with four. Each worker gets ten seconds of work.
func BenchmarkClusterWorkers(b *testing.B) {
	for _, slots := range []int{1, 4} {
		b.Run(fmt.Sprint("concurrency=", slots), func(b *testing.B) {
			f := newFleet(b)
			rate := func(workers int) float64 {
				var started []*e2e.Running
				for range workers {
					started = append(started, f.worker(slots))
				}
				steps := 100 * slots * workers
				f.mapOver(steps, 64, "[sleep, '0.1']")
				began := time.Now()
				if out, err := f.user.Command("workflow", "run", "flow.md", "--quiet").CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
				took := time.Since(began)
				for _, w := range started {
					w.Signal(syscall.SIGTERM)
					w.Wait()
				}
				return float64(steps) / took.Seconds()
			}
			var one, four float64
			for b.Loop() {
				one, four = one+rate(1), four+rate(4)
			}
			b.ReportMetric(one/float64(b.N), "one-steps/s")
			b.ReportMetric(four/float64(b.N), "four-steps/s")
			b.ReportMetric(four/one, "speed-up")
		})
	}
}

// BenchmarkClusterFailover reports the longest pause between two steps of a run
// in which a process is killed, with the default silence.
func BenchmarkClusterFailover(b *testing.B) {
	for _, victim := range []string{"leader", "serve", "worker"} {
		b.Run(victim, func(b *testing.B) {
			var pauses []float64
			for b.Loop() {
				pauses = append(pauses, newFleet(b).failOver(victim).Seconds())
			}
			slices.Sort(pauses)
			b.ReportMetric(pauses[0], "least-s")
			b.ReportMetric(pauses[len(pauses)/2], "median-s")
			b.ReportMetric(pauses[len(pauses)-1], "most-s")
		})
	}
}

func (f *fleet) failOver(victim string) (pause time.Duration) {
	const steps = 30
	// The tenth step waits until the kill, so that it is always in mid-step.
	f.mapOver(steps, 1, `[sh, -c, 'printf . >> ticks; while [ $AKM_ITEM = 10 -a ! -e killed ]; do sleep 0.01; done; sleep 0.1']`)
	first := map[string]*e2e.Running{"serve": f.start("listening", "serve"), "worker": f.worker(1)}
	f.user.OK("workflow", "run", "flow.md", "--detach")
	f.user.WaitFor("the tenth step", func() bool { return len(f.user.Read("ticks")) == 10 })
	spares := []*e2e.Running{f.start("listening", "serve"), f.worker(1)}
	if victim == "leader" {
		f.nodes.Leader("AKM_RECORDS").Kill()
	} else {
		first[victim].Signal(syscall.SIGKILL)
		delete(first, victim)
	}
	f.user.Write("killed", "")
	ticks, last := 10, time.Now()
	f.waitLong("the other steps", func() bool {
		if n := len(f.user.Read("ticks")); n > ticks {
			ticks, last, pause = n, time.Now(), max(pause, time.Since(last))
		}
		return ticks >= steps
	})
	for _, r := range slices.AppendSeq(spares, maps.Values(first)) {
		r.Signal(syscall.SIGTERM)
		r.Wait()
	}
	for _, n := range f.nodes {
		n.Kill()
	}
	return pause
}

// BenchmarkClusterRuns has one serve and two workers clear a backlog of
// three-step runs, of which each step prints a line. It then prunes them.
func BenchmarkClusterRuns(b *testing.B) {
	const runs, step = 300, ", unit: {exec: {command: [echo, done]}}"
	for b.Loop() {
		f := newFleet(b)
		f.user.Write("flow.md", markdown("", "a"+step, "b"+step, "c"+step))
		for range runs {
			f.user.OK("workflow", "run", "flow.md", "--detach", "--queue", "q")
		}
		f.worker(16)
		f.worker(16)
		began := time.Now()
		serve := f.start("listening", "serve")
		f.waitLong("the runs", func() bool { return strings.Count(serve.Stderr(), `"status":"completed"`) == runs })
		b.ReportMetric(runs/time.Since(began).Seconds(), "runs/s")
		var info struct{ Records, Bytes float64 }
		f.user.OK("journal", "info").Decode(&info)
		b.ReportMetric(info.Records/runs, "records/run")
		b.ReportMetric(info.Bytes/runs, "B/run")
		began = time.Now()
		f.user.OK("journal", "prune", "--older-than", "1ms", "--yes").Want("runs.#", strconv.Itoa(runs))
		b.ReportMetric(runs/time.Since(began).Seconds(), "pruned/s")
	}
}
