package site

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// Memory is what some processes hold, in megabytes.
type Memory struct {
	// Resident counts a page once for each process that maps it (RSS), and
	// Proportional divides it among them (PSS).
	Resident, Proportional float64
}

// WatchMemory samples until peak is called, which returns the highest sums over
// all processes. Sampling slows them a little.
func (s *Site) WatchMemory() (peak func() Memory) {
	stop, result := make(chan struct{}), make(chan Memory)
	go func() {
		var highest Memory
		var before []int
		for ticks := time.Tick(100 * time.Millisecond); ; {
			// A process counts from its second sample: a step that is being spawned shows its parent's memory.
			now := descendants(os.Getpid())
			var sum Memory
			for _, pid := range now {
				if slices.Contains(before, pid) {
					sum.add(pid)
				}
			}
			highest, before = Memory{max(highest.Resident, sum.Resident), max(highest.Proportional, sum.Proportional)}, now
			select {
			case <-ticks:
			case <-stop:
				result <- highest
				return
			}
		}
	}()
	return func() Memory {
		close(stop)
		return <-result
	}
}

func (m *Memory) add(pid int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // One that has ended has none.
	for line := range strings.Lines(string(text)) {
		var name string
		var kibibytes float64
		_, _ = fmt.Sscan(line, &name, &kibibytes) // The heading has no number.
		switch name {
		case "Rss:":
			m.Resident += kibibytes * 1024 / 1e6
		case "Pss:":
			m.Proportional += kibibytes * 1024 / 1e6
		}
	}
}
