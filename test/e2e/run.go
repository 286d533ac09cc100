package e2e

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// Command returns an akm command in the sandbox, for a caller that has to
// change it before StartCommand.
func (s *Sandbox) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.binary, args...)
	cmd.Dir, cmd.Env = s.Dir, slices.Clone(s.env)
	// A session of its own keeps it from the terminal that the tests run in.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// Run runs akm to its end, whatever its exit status.
func (s *Sandbox) Run(args ...string) Result {
	s.tb.Helper()
	return s.Start(args...).Wait()
}

// OK runs akm, and fails the test unless it exits 0.
func (s *Sandbox) OK(args ...string) Result {
	s.tb.Helper()
	return s.Run(args...).WantExit(0)
}

// Start starts akm in the background.
func (s *Sandbox) Start(args ...string) *Running {
	s.tb.Helper()
	return s.StartCommand(s.Command(args...))
}

// StartCommand starts a command that Command returned.
func (s *Sandbox) StartCommand(cmd *exec.Cmd) *Running {
	s.tb.Helper()
	r := &Running{sandbox: s, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &r.stdout, &r.stderr
	must(s.tb, cmd.Start())
	r.watch(func() {})
	return r
}

// StartOnTerminal starts akm on a pseudo-terminal. All that it prints is in
// Stdout, with "\n" for the terminal's "\r\n".
func (s *Sandbox) StartOnTerminal(args ...string) *Running {
	s.tb.Helper()
	return s.StartCommandOnTerminal(s.Command(args...))
}

// StartCommandOnTerminal is StartOnTerminal for a command that Command returned.
func (s *Sandbox) StartCommandOnTerminal(cmd *exec.Cmd) *Running {
	s.tb.Helper()
	r := &Running{sandbox: s, cmd: cmd, done: make(chan struct{})}
	var err error
	r.terminal, err = pty.StartWithSize(r.cmd, &pty.Winsize{Rows: 40, Cols: 120})
	must(s.tb, err)
	r.watch(func() {
		_, _ = io.Copy(&r.stdout, r.terminal) // The terminal's end reads as an error.
		r.terminal.Close()
	})
	return r
}

// Running is a command that has started. It is killed if it outlasts the test.
type Running struct {
	sandbox        *Sandbox
	cmd            *exec.Cmd
	terminal       *os.File
	stdout, stderr buffer
	done           chan struct{}
}

func (r *Running) watch(drain func()) {
	go func() {
		defer close(r.done)
		drain()
		_ = r.cmd.Wait() // Wait reads the status.
	}()
	r.sandbox.tb.Cleanup(func() {
		_ = r.cmd.Process.Kill() // It has usually ended.
		if !r.endsInTime() {
			r.sandbox.tb.Errorf("a child of %v holds its output open", r.cmd.Args)
		}
	})
}

func (r *Running) endsInTime() bool {
	select {
	case <-r.done:
		return true
	case <-time.After(Patience):
		return false
	}
}

// PID returns the process's id, which is also its group's.
func (r *Running) PID() int { return r.cmd.Process.Pid }

// Signal sends a signal to the process alone.
func (r *Running) Signal(signal syscall.Signal) {
	r.sandbox.tb.Helper()
	must(r.sandbox.tb, r.cmd.Process.Signal(signal))
}

// Type sends keys to a command on a terminal. "\x03" is Ctrl-C.
func (r *Running) Type(keys string) {
	r.sandbox.tb.Helper()
	_, err := r.terminal.WriteString(keys)
	must(r.sandbox.tb, err)
}

// Stdout returns what has been printed there so far.
func (r *Running) Stdout() string {
	if r.terminal != nil {
		return strings.ReplaceAll(r.stdout.String(), "\r\n", "\n")
	}
	return r.stdout.String()
}

// Stderr returns what has been printed there so far.
func (r *Running) Stderr() string { return r.stderr.String() }

// Wait waits until the process has ended and its output is closed.
func (r *Running) Wait() Result {
	tb := r.sandbox.tb
	tb.Helper()
	if !r.endsInTime() {
		tb.Fatalf("%v did not end\nstdout: %s\nstderr: %s", r.cmd.Args, r.Stdout(), r.Stderr())
	}
	exit := r.cmd.ProcessState.ExitCode()
	if status, ok := r.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit = -int(status.Signal())
	}
	return Result{Stdout: r.Stdout(), Stderr: r.Stderr(), Exit: exit, tb: tb, args: r.cmd.Args[1:]}
}

// buffer can be read while a process writes to it.
type buffer struct {
	lock sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.lock.Lock()
	defer b.lock.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.lock.Lock()
	defer b.lock.Unlock()
	return b.text.String()
}
