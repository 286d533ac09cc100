package rig

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"syscall"
	"time"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// Fault is one kind of trouble.
type Fault struct {
	Name string
	// Weight is its share of a round's faults.
	Weight int
	// Inject reports whether it found a target. It takes all its choices from
	// random, and returns without waiting for the trouble to pass.
	Inject func(r *Rig, random *rand.Rand) bool
}

// Faults returns those of processes, of rival commands and of the model.
func Faults() []Fault {
	kill := func(role string) func(*Rig, *rand.Rand) bool {
		return func(r *Rig, random *rand.Rand) bool {
			p := r.anyProcess(role, random)
			return p != nil && r.Crash(p.Pid)
		}
	}
	return []Fault{
		{"kill-driver", 12, kill(driverRole)},
		{"kill-worker", 12, kill(e2e.Worker)},
		{"kill-host", 10, kill(e2e.Host)},
		{"kill-all", 4, func(r *Rig, _ *rand.Rand) bool { return r.KillAll(false) }},
		{"kill-all-and-steps", 2, func(r *Rig, _ *rand.Rand) bool { return r.KillAll(true) }},
		{"kill-at-a-point", 12, killAtAPoint},
		{"suspend-driver", 6, suspend(driverRole)},
		{"suspend-worker", 6, suspend(e2e.Worker)},
		{"suspend-host", 3, suspend(e2e.Host)},
		{"terminate-driver", 4, terminate(driverRole)},
		{"terminate-worker", 3, terminate(e2e.Worker)},
		{"terminate-host", 2, terminate(e2e.Host)},
		{"racing-resumers", 5, rivals([]string{"resume"}, []string{"resume"})},
		{"force", 7, rivals([]string{"resume", "--force"})},
		{"cancel", 5, rivals([]string{"cancel"})},
		{"prune", 2, func(r *Rig, _ *rand.Rand) bool { r.background.Go(func() { r.Prune() }); return true }},
		{"model-stalls", 2, spoil("model-stalls", stall)},
		{"model-cuts-its-stream", 2, spoil("model-cuts-its-stream", func(reply *mockmodel.Reply, _ time.Duration) { reply.Cut = true })},
		{"model-answers-429", 2, spoil("model-answers-429", func(reply *mockmodel.Reply, _ time.Duration) {
			reply.Status, reply.RetryAfter = http.StatusTooManyRequests, "1"
		})},
	}
}

// driverRole stands for any command that drives a run, or tries to.
const driverRole = "driver"

// anyProcess returns nil if the role has none.
func (r *Rig) anyProcess(role string, random *rand.Rand) *os.Process {
	var all []*os.Process
	if role == driverRole {
		for _, run := range r.allRuns() {
			all = append(all, run.Commands()...)
		}
	} else {
		for _, pid := range r.Daemons(role) {
			if p, err := os.FindProcess(pid); err == nil {
				all = append(all, p)
			}
		}
	}
	return pick(random, all)
}

func pick[T any](random *rand.Rand, all []T) (one T) {
	if len(all) == 0 {
		return one
	}
	return all[random.IntN(len(all))]
}

// anyPause is mostly short, and now and then longer than a peer waits for an answer.
func anyPause(random *rand.Rand) time.Duration {
	if random.IntN(25) == 0 {
		return 6 * time.Second
	}
	return time.Duration(random.IntN(1200)) * time.Millisecond
}

func suspend(role string) func(*Rig, *rand.Rand) bool {
	return func(r *Rig, random *rand.Rand) bool {
		pause, p := anyPause(random), r.anyProcess(role, random)
		if p == nil || p.Signal(syscall.SIGSTOP) != nil {
			return false
		}
		r.background.Go(func() {
			time.Sleep(pause)
			_ = p.Signal(syscall.SIGCONT) // It may have been killed since.
		})
		return true
	}
}

func terminate(role string) func(*Rig, *rand.Rand) bool {
	return func(r *Rig, random *rand.Rand) bool {
		p := r.anyProcess(role, random)
		return p != nil && p.Signal(syscall.SIGTERM) == nil
	}
}

// rivals starts the commands at once, on one run.
func rivals(commands ...[]string) func(*Rig, *rand.Rand) bool {
	return func(r *Rig, random *rand.Rand) bool {
		run := pick(random, slices.DeleteFunc(r.allRuns(), func(run *Run) bool { return run.Over() || run.learn("") == "" }))
		if run == nil {
			return false
		}
		for _, command := range commands {
			r.background.Go(func() { run.Rival(command[0], command[1:]...) })
		}
		return true
	}
}

// Prune deletes every run that is over, and reports whether it got to the end.
func (r *Rig) Prune() bool {
	o := r.akm(nil, "journal", "prune", "--older-than", "1ms", "--yes")
	if !o.fine() {
		r.Violate(Progresses, "%s", o)
	}
	return o.exit == 0
}

// killAtAPoint waits at one of the points seen so far, and kills whoever comes,
// or the host under it. The fault counts when that happens.
func killAtAPoint(r *Rig, random *rand.Rand) bool {
	host := random.IntN(3) == 0
	r.Trap(pick(random, slices.Sorted(maps.Keys(r.Hits()))), 1, func(hit Hit) {
		victims := []int{hit.PID}
		if host {
			victims = r.Daemons(e2e.Host)
		}
		if r.Crash(victims...) {
			r.note(entry{injected, none, "kill-at-a-point", 0})
		}
	})
	return false
}

// spoil changes the model's next reply. The fault counts when that is sent.
func spoil(name string, change func(*mockmodel.Reply, time.Duration)) func(*Rig, *rand.Rand) bool {
	return func(r *Rig, random *rand.Rand) bool {
		pause := 3 * anyPause(random)
		r.model.spoil.Store(new(func(reply *mockmodel.Reply) {
			r.note(entry{injected, none, name, 0})
			change(reply, pause)
		}))
		return false
	}
}

func stall(reply *mockmodel.Reply, pause time.Duration) {
	over := make(chan struct{})
	time.AfterFunc(pause, func() { close(over) })
	reply.Stall = over
}
