package rig

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"akm/internal/diag"
	"akm/test/e2e"
)

// Run is a run and its patient user, who resumes, approves and signals it until it completes.
type Run struct {
	rig  *Rig
	flow Flow
	over chan struct{}
	// history is nil unless the run was seen to complete.
	history *history

	// away is held while the user must start no command.
	away sync.Mutex

	mu sync.Mutex
	id string
	// commands has the live processes that drive the run, or try to.
	commands map[*os.Process]bool
}

// maxTurns is more commands than any run needs, unless it gets nowhere.
const maxTurns = 500

// Start has a user run the flow. Flags are added to the first command.
func (r *Rig) Start(flow Flow, flags ...string) *Run {
	r.Write(flow.file(), flow.String())
	if flow.Workspace {
		r.repository.Do(r.makeRepository)
	}
	for _, callee := range flow.Callees {
		r.Write("~/akm/workflows/"+callee.file(), callee.String())
	}
	run := &Run{rig: r, flow: flow, over: make(chan struct{}), commands: map[*os.Process]bool{}}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runs = append(r.runs, run)
	go func() {
		defer close(run.over)
		if run.finish(flags) {
			run.collect()
		}
	}()
	return run
}

// Wait returns once the run has completed, or its user has given up.
func (run *Run) Wait() { <-run.over }

// Over reports whether Wait would return at once.
func (run *Run) Over() bool {
	select {
	case <-run.over:
		return true
	default:
		return false
	}
}

// Away keeps the user from typing the next command until meanwhile returns.
func (run *Run) Away(meanwhile func()) {
	run.away.Lock()
	defer run.away.Unlock()
	meanwhile()
}

// ID returns the run's id, or nothing if it is not listed yet.
func (run *Run) ID() string {
	if id := run.learn(""); id != "" {
		return id
	}
	for _, other := range run.rig.list() {
		if run.is(other) {
			run.learn(other.ID)
		}
	}
	return run.learn("")
}

func (r *Rig) list() []listed {
	o := r.query("workflow", "list")
	if o.exit != 0 {
		r.Violate(Progresses, "%s", o)
	}
	return o.result.Runs
}

// Listed counts the runs that akm lists.
func (r *Rig) Listed() int { return len(r.list()) }

func (run *Run) is(l listed) bool { return strings.HasSuffix("/"+l.WorkflowRef, "/"+run.flow.Name) }

// learn notes the id unless it is empty, and returns the one known.
func (run *Run) learn(id string) string {
	run.mu.Lock()
	defer run.mu.Unlock()
	if run.id == "" {
		run.id = id
	}
	return run.id
}

// Commands returns the live processes that drive the run, or try to.
func (run *Run) Commands() []*os.Process {
	run.mu.Lock()
	defer run.mu.Unlock()
	return slices.SortedFunc(maps.Keys(run.commands), func(a, b *os.Process) int { return a.Pid - b.Pid })
}

// command runs a subcommand of workflow, which may lose the run to a rival or to prune.
func (run *Run) command(args ...string) (o *outcome, fine bool) {
	var process *os.Process
	o = run.rig.akm(func(p *os.Process) {
		run.mu.Lock()
		defer run.mu.Unlock()
		process, run.commands[p] = p, true
	}, append([]string{"workflow"}, args...)...)
	run.mu.Lock()
	delete(run.commands, process)
	run.mu.Unlock()

	run.learn(o.result.Run.ID)
	fine = o.fine(diag.RunLeaseHeld, diag.RunNotFound) || (o.code == diag.RunStateInvalid && args[0] != "resume")
	if o.code == diag.JournalDamaged {
		run.rig.Violate(Replays, "%s", o)
	} else if !fine {
		run.rig.Violate(Progresses, "%s", o)
	}
	return o, fine
}

// Rival runs `akm workflow <verb> <run> <flags>` beside the user, to its end.
func (run *Run) Rival(verb string, flags ...string) {
	if id := run.ID(); id != "" {
		run.command(append([]string{verb, id}, flags...)...)
	}
}

// finish reports whether the run completed.
func (run *Run) finish(flags []string) bool {
	start := append([]string{"run", run.flow.file()}, flags...)
	next := start
	for range maxTurns {
		o, fine := run.command(next...)
		switch {
		case o.result.Done:
			return true
		case !fine, o.code == diag.RunNotFound:
			return false
		}
		if o.result.Detached {
			if o = run.leaveToServe(); o == nil {
				return false
			}
		}
		run.Away(func() {})
		for deadline := time.Now().Add(e2e.Patience); len(run.Commands()) > 0 && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		switch id := run.ID(); {
		case id == "":
			next = start
		case o.waits():
			// Such advice is "akm workflow <verb> <run> <step or signal>".
			next = strings.Fields(strings.ReplaceAll(o.result.Run.Next[0].Commands[0], "'", ""))[2:]
		default:
			next = []string{"resume", id}
		}
	}
	run.rig.Violate(Progresses, "run %s has not completed after %d commands", run.ID(), maxTurns)
	return false
}

// leaveToServe returns the run's status once it has stopped, or nil if it does not.
func (run *Run) leaveToServe() *outcome {
	var o *outcome
	for deadline := time.Now().Add(5 * e2e.Patience); time.Now().Before(deadline); time.Sleep(time.Second) {
		if o = run.rig.query("workflow", "status", run.ID()); o.exit != 0 {
			break
		} else if o.result.Run.Status != "active" || o.result.Run.StoppedBy != "" && o.result.Run.StoppedBy != "wait" {
			return o
		}
	}
	run.rig.Violate(Progresses, "no serve has driven the run to a stop: %s", o)
	return nil
}
