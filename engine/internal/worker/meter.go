package worker

import (
	"sync"
	"time"

	"akm/ir"
)

// meterPause is the least time between two reports of an attempt's usage, each of which costs a sync.
const meterPause = 20 * time.Millisecond

// meter reports the usage of a running attempt: the first figure at once, and
// then the latest after each pause.
type meter struct {
	report func(ir.Usage)
	tasks  sync.WaitGroup

	mu             sync.Mutex
	latest         ir.Usage
	fresh, running bool
	closed         chan struct{}
}

func newMeter(report func(ir.Usage)) *meter {
	return &meter{report: report, closed: make(chan struct{})}
}

func (m *meter) set(usage ir.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest, m.fresh = usage, true
	if !m.running {
		m.running = true
		m.tasks.Go(m.run)
	}
}

func (m *meter) run() {
	for {
		m.mu.Lock()
		usage, fresh := m.latest, m.fresh
		m.fresh, m.running = false, fresh
		m.mu.Unlock()
		if !fresh {
			return
		}
		m.report(usage)
		select {
		case <-time.After(meterPause):
		case <-m.closed:
			return
		}
	}
}

// close returns the latest usage. No call of set may follow.
func (m *meter) close() ir.Usage {
	close(m.closed)
	m.tasks.Wait()
	return m.latest
}
