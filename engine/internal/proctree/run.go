package proctree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"akm/internal/crashpoint"
)

// Variable lists the tokens of the trees that a process is in, outermost first
// and separated by spaces.
const Variable = "AKM_ATTEMPT"

// Tree is the processes of one token. It runs one command at a time.
type Tree struct {
	token  string
	leader int
	// reaped means that leader's pid may be someone else's by now.
	reaped atomic.Bool
}

// New returns the tree of a token, which is unique and holds no space.
func New(token string) *Tree { return &Tree{token: token} }

// Started reports whether a command has been started in the tree.
func (t *Tree) Started() bool { return t.leader != 0 }

// ID returns a short name for a token that is safe in a path.
func ID(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:12])
}

// Command is a program to run.
type Command struct {
	// Argv[0] is looked up in the PATH of Env.
	Argv []string
	// Env has one entry for each name, and none for Variable.
	Env []string
	Dir string
	// Stdin is written whole and then closed. If it is empty the program reads
	// StdinFile, or else the null device.
	Stdin     string
	StdinFile *os.File
	// Stdout and Stderr are written by the caller of Run, and must not fail.
	Stdout, Stderr io.Writer
}

// Exit is how a command ended.
type Exit struct {
	// Code is 128 plus Signal if a signal ended it, as in a shell.
	Code   int
	Signal syscall.Signal
	// Stopped means that the context ended first, and the tree was killed.
	Stopped bool
	// StdoutHeld means that a process it left behind still had stdout open.
	StdoutHeld bool
}

// Run runs c in a process group of its own. If ctx ends first it kills the tree.
// After an error, Started tells whether there may be processes to kill.
func (t *Tree) Run(ctx context.Context, c Command) (Exit, error) {
	if ctx.Err() != nil {
		return Exit{}, context.Cause(ctx)
	}
	var streams pipes
	defer streams.close()
	if err := streams.open(c); err != nil {
		return Exit{}, fmt.Errorf("opening pipes: %w", err)
	}
	crashpoint.At("worker.spawning")
	err := t.start(c, streams.child())
	streams.closeChild()
	if err != nil {
		return Exit{}, err
	}
	defer removeMarker(t.token)
	crashpoint.At("worker.spawned")

	if streams.input != nil {
		var feeding sync.WaitGroup
		defer feeding.Wait()
		defer streams.input.Close()
		feeding.Go(func() {
			// A program may exit without reading its input.
			_, _ = streams.input.WriteString(c.Stdin)
			_ = streams.input.Close()
		})
	}
	exit, err := t.follow(ctx, c, &streams)
	if err != nil {
		return exit, fmt.Errorf("waiting for %s: %w", c.Argv[0], err)
	}
	return exit, nil
}

// follow copies the leader's output, and reaps it.
func (t *Tree) follow(ctx context.Context, c Command, streams *pipes) (exit Exit, err error) {
	killed := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		defer close(killed)
		// The caller's own Kill reports those that could not be signalled.
		_ = t.Kill()
	})
	var status syscall.WaitStatus
	reap := func(options int) bool {
		for !t.reaped.Load() {
			var pid int
			if pid, err = syscall.Wait4(t.leader, &status, options, nil); errors.Is(err, syscall.EINTR) {
				continue
			} else if pid == 0 && err == nil {
				return false
			}
			t.reaped.Store(true)
			crashpoint.At("worker.exited")
			exit.Stopped = !spare()
		}
		return true
	}
	exit.StdoutHeld = !streams.drain(c.Stdout, c.Stderr, func() bool {
		// Processes that are being killed may still write output.
		select {
		case <-killed:
			return reap(syscall.WNOHANG)
		default:
			return reap(syscall.WNOHANG) && !exit.Stopped
		}
	})
	if reap(0); exit.Stopped {
		<-killed
	} else if err == nil {
		err = streams.discardRest()
	}
	if exit.Code = status.ExitStatus(); status.Signaled() {
		exit.Code, exit.Signal = 128+int(status.Signal()), status.Signal()
	}
	return exit, err
}

func (t *Tree) start(c Command, stdio []uintptr) error {
	path, err := LookPath(c.Argv[0], c.Env, c.Dir)
	if err != nil {
		return err
	}
	tokens := strings.TrimSpace(os.Getenv(Variable) + " " + t.token)
	leader, err := startMarked(t.token, path, c.Argv, &syscall.ProcAttr{
		Dir:   c.Dir,
		Env:   append(slices.Clip(c.Env), Variable+"="+tokens),
		Files: stdio,
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return explainStart(path, c.Dir, err)
	}
	t.leader = leader
	t.reaped.Store(false)
	return nil
}

// explainStart names the real cause of the errors that exec reports misleadingly.
func explainStart(path, dir string, err error) error {
	if info, statErr := os.Stat(dir); dir != "" && (statErr != nil || !info.IsDir()) {
		return fmt.Errorf("the working directory %s does not exist", dir)
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err
	}
	_, statErr := os.Stat(path)
	hint := ""
	switch {
	case errno == syscall.ENOENT && statErr == nil:
		hint = " (the interpreter on its #! line is missing, or that line ends in CRLF)"
	case errno == syscall.ENOEXEC:
		hint = " (a script needs a #! line)"
	case errno == syscall.EACCES:
		hint = " (is it executable?)"
	case errno == syscall.EINVAL:
		hint = " (an argument or variable holds a NUL byte)"
	}
	err = fmt.Errorf("starting %s: %w%s", path, errno, hint)
	if errno == syscall.ENOENT || errno == syscall.ENOEXEC || errno == syscall.EACCES {
		return &ProgramError{err}
	}
	return err
}
