//go:build linux

package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"akm/test/e2e"
)

// BenchmarkIdleServe gives the share of a core that serve and the journal's host
// use together while none of 10,000 tasks is due. An iteration is two minutes,
// in which Go collects the garbage of an idle process once.
func BenchmarkIdleServe(b *testing.B) {
	s := e2e.New(b)
	serve := serveManySchedules(b, s)
	s.Write("~/akm/tasks/z.yml", "version: 4\nrun: \"true\"\n")
	s.WaitFor("the last task to be dropped", func() bool { return strings.Contains(serve.Stderr(), `"schedules":10000`) })
	measureIdle(b, s, serve)
}

// BenchmarkFirstServe gives the CPU time that the two take to follow those tasks in a new store.
func BenchmarkFirstServe(b *testing.B) {
	for b.Loop() {
		s := e2e.New(b)
		serve := serveManySchedules(b, s)
		b.ReportMetric(cpuTime(b, []int{serve.PID()}).Seconds(), "serve-CPU-s")
		b.ReportMetric(cpuTime(b, s.PIDs(e2e.Host)).Seconds(), "host-CPU-s")
		stopScheduler(serve)
	}
}

// serveManySchedules returns once serve follows 10,000 tasks that are not due, and has run one that is.
func serveManySchedules(b *testing.B, s *e2e.Sandbox) *e2e.Running {
	refs := make([]string, 10_000)
	for i := range refs {
		refs[i] = fmt.Sprintf("stash//tasks/t%d", i)
		due := begun.Add(2*time.Hour + time.Duration(i%1200)*time.Minute)
		s.Write(fmt.Sprintf("~/akm/tasks/t%d.yml", i), scheduledShellTask(dailyAt(due)))
	}
	// Bindings are visited in the order of their refs, so this one fires when all are loaded.
	s.Write("~/akm/tasks/z.yml", scheduledShellTask(everyMinute))
	s.Write(e2e.ConfigFile, fmt.Sprintf(`{"scheduler": {"enabled": %s}}`, encode(b, append(refs, "stash//tasks/z"))))
	serve := s.Start("serve")
	s.WaitFor("the last task's run", func() bool { return strings.Contains(serve.Stderr(), "run stopped") })
	return serve
}

// BenchmarkSleepingRuns is BenchmarkIdleServe for 10,000 runs, of which half wait for a time and half for a signal.
func BenchmarkSleepingRuns(b *testing.B) {
	const runs, clients = 10_000, 50
	s := e2e.New(b)
	s.Write("~/akm/workflows/w0.md", "---\nsteps: [{ id: nap, wait: { for: 24h } }]\n---\n")
	s.Write("~/akm/workflows/w1.md", "---\nsteps: [{ id: nap, wait: { signal: go } }]\n---\n")
	serve := s.Start("serve")
	s.WaitFor("serve's address", func() bool { return strings.HasSuffix(serve.Stdout(), "\n") })
	address, token, _ := strings.Cut(strings.TrimSpace(serve.Stdout()), "/?token=")
	var starts errgroup.Group
	starts.SetLimit(clients)
	for i := range runs {
		starts.Go(func() error {
			body := strings.NewReader(fmt.Sprintf(`{"ref": "workflows/w%d"}`, i%2))
			request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, address+"/api/v1/runs", body)
			request.Header.Set("Authorization", "Bearer "+token)
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			} else if response.StatusCode != http.StatusCreated {
				err = errors.New(response.Status)
			}
			return errors.Join(err, response.Body.Close())
		})
	}
	if err := starts.Wait(); err != nil {
		b.Fatal(err)
	}
	s.WaitFor("every run to wait", func() bool {
		time.Sleep(time.Second)
		return strings.Count(serve.Stderr(), "run waits")+strings.Count(serve.Stderr(), "run stopped") == runs
	})
	measureIdle(b, s, serve)
}

// measureIdle reports what serve and the host use, and then stops serve.
func measureIdle(b *testing.B, s *e2e.Sandbox, serve *e2e.Running) {
	// What serve has last logged, it is still taking up.
	time.Sleep(15 * time.Second)
	pids := append(s.PIDs(e2e.Host), serve.PID())
	before := cpuTime(b, pids)
	for b.Loop() {
		time.Sleep(2 * time.Minute)
	}
	b.ReportMetric(100*(cpuTime(b, pids)-before).Seconds()/b.Elapsed().Seconds(), "%core")
	b.ReportMetric(megabytes("Rss", pids), "RSS-MB")
	stopScheduler(serve)
}

// cpuTime sums the user and system time of some processes.
func cpuTime(b *testing.B, pids []int) (sum time.Duration) {
	for _, pid := range pids {
		// This is the clock that clock_getcpuclockid(3) names.
		var used unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|2), &used); err != nil {
			b.Fatal(err)
		}
		sum += time.Duration(used.Nano())
	}
	return sum
}

// megabytes sums one figure of Linux's smaps_rollup.
func megabytes(figure string, pids []int) (sum float64) {
	pattern := regexp.MustCompile(`(?m)^` + figure + `: +(\d+) kB`)
	for _, pid := range pids {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if m := pattern.FindSubmatch(data); m != nil {
			kB, _ := strconv.ParseFloat(string(m[1]), 64)
			sum += kB * 1024 / 1e6
		}
	}
	return sum
}
