package e2e

import (
	"errors"
	"slices"
	"syscall"
)

// The roles of akm's background processes.
const (
	Host   = "__host"
	Worker = "__worker"
)

// Process is a live process whose HOME is the sandbox's: akm, or something it started.
type Process struct {
	PID  int
	Args []string
}

// Processes lists the sandbox's processes.
func (s *Sandbox) Processes() []Process {
	s.tb.Helper()
	list, err := processesWith("HOME=" + s.Home)
	must(s.tb, err)
	return list
}

// PIDs lists the sandbox's processes in a role: Host, Worker, or any other first argument.
func (s *Sandbox) PIDs(role string) []int {
	s.tb.Helper()
	var pids []int
	for _, p := range s.Processes() {
		if len(p.Args) > 1 && p.Args[1] == role {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// Kill sends SIGKILL to those of the pids that are the sandbox's, and waits until they are gone.
func (s *Sandbox) Kill(pids ...int) {
	s.tb.Helper()
	s.WaitFor("killed processes to go", func() bool {
		targets := slices.DeleteFunc(s.Processes(), func(p Process) bool { return !slices.Contains(pids, p.PID) })
		s.kill(targets)
		return len(targets) == 0
	})
}

func (s *Sandbox) kill(list []Process) {
	for _, p := range list {
		if err := syscall.Kill(p.PID, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
			s.tb.Errorf("killing %v: %v", p, err)
		}
	}
}

// WaitUntilIdle waits until the sandbox has no process, not even the host.
func (s *Sandbox) WaitUntilIdle() {
	s.tb.Helper()
	if !eventually(s.idle) {
		s.tb.Fatalf("processes remain: %v", s.Processes())
	}
}

func (s *Sandbox) idle() bool { return len(s.Processes()) == 0 }

func (s *Sandbox) checkNothingIsLeft() {
	if !s.tb.Failed() && !eventually(s.idle) {
		s.tb.Errorf("processes were left behind: %v", s.Processes())
	}
	eventually(func() bool {
		left := s.Processes()
		s.kill(left)
		return len(left) == 0
	})
}
