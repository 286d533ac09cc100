//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"akm/test/e2e"
)

// BenchmarkIdleServe gives the share of a core that serve and the journal's host
// use together while none of 10,000 tasks is due. An iteration is two minutes,
// in which Go collects the garbage of an idle process once.
func BenchmarkIdleServe(b *testing.B) {
	s := e2e.New(b)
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
	await := func(text string) {
		for deadline := time.Now().Add(10 * time.Minute); !strings.Contains(serve.Stderr(), text); time.Sleep(50 * time.Millisecond) {
			if time.Now().After(deadline) {
				b.Fatalf("no %s in:\n%s", text, serve.Stderr())
			}
		}
	}
	await("run stopped")
	pids := append(s.PIDs(e2e.Host), serve.PID())
	startup := cpuTime(b, pids)
	s.Write("~/akm/tasks/z.yml", "version: 4\nrun: \"true\"\n")
	await(`"schedules":10000`)
	// The scheduler takes up the new list after that line is logged.
	time.Sleep(15 * time.Second)

	before := cpuTime(b, pids)
	for b.Loop() {
		time.Sleep(2 * time.Minute)
	}
	b.ReportMetric(100*(cpuTime(b, pids)-before).Seconds()/b.Elapsed().Seconds(), "%core")
	b.ReportMetric(startup.Seconds(), "startup-CPU-s")
	b.ReportMetric(megabytes("Rss", pids), "RSS-MB")
	serve.Signal(syscall.SIGTERM)
	serve.Wait().WantExit(0)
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
