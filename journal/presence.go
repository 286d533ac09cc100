package journal

import (
	"errors"
	"os"

	"akm/journal/internal/host"
	"akm/journal/internal/layout"
	"akm/journal/internal/lifelock"
)

// Process identifies a driver or a worker.
type Process struct {
	ID string `json:"id"`
	// Machine is the host name.
	Machine string `json:"machine"`
	// Boot is only in what the first release stored. Nothing depends on it.
	Boot string `json:"boot,omitempty"`
	PID  int    `json:"pid"`
	// Site is set on a cluster. Processes count as being on one machine if they
	// share it, which takes the same host, boot and data directory.
	Site string `json:"site,omitempty"`
}

// Presence shows other processes that this one is alive.
type Presence struct {
	Process Process

	lock        *lifelock.Lock
	stopBeating func()
}

// Announce gives this process a new identity, which is alive until Close or
// until the process dies. Child processes do not inherit it.
func (j *Journal) Announce() (*Presence, error) {
	machine, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	lock, err := j.lives.Hold(newULID)
	if err != nil {
		return nil, host.Explain(j.dir, err)
	}
	p := &Presence{Process: Process{ID: lock.ID, Machine: machine, PID: os.Getpid()}, lock: lock, stopBeating: func() {}}
	if j.cluster != nil {
		p.Process.Site = j.cluster.site
		if p.stopBeating, err = j.beat(lock.ID); err != nil {
			return nil, errors.Join(err, lock.Release())
		}
	}
	return p, nil
}

// Close ends the presence. Further calls do nothing.
func (p *Presence) Close() error {
	p.stopBeating()
	return p.lock.Release()
}

// Site is the Site of this machine's processes.
func (j *Journal) Site() string {
	if j.cluster == nil {
		return ""
	}
	return j.cluster.site
}

// Alive reports whether p holds its lock, though it may be suspended. One that never
// used this copy of the store does not.
//
// The lock of a process on another machine cannot be seen. It counts as alive until the
// cluster presumes it lost, and may yet come back then. Asking takes at most a few seconds.
func (j *Journal) Alive(p Process) bool {
	if j.cluster != nil && p.Site != "" && p.Site != j.cluster.site && !j.presumedLost(p.ID) {
		return true
	}
	return layout.Plain(p.ID) && j.lives.Held(p.ID)
}
