package proctree

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// drainGrace is how long a program's output may stay open after it has exited.
	drainGrace = 2 * time.Second
	// exitCheck is how soon an exit is noticed that leaves the output open.
	exitCheck = 200 * time.Millisecond
	// maxPipe is the most that a pipe can be made to hold.
	maxPipe = 1 << 20
	// closed stands for a descriptor that is not open. Poll passes over it.
	closed = -1
)

// pipes connects a command's standard streams. Those of its output are bare
// descriptors: enrolling them with Go's poller, and a goroutine to read each,
// would cost a short step about as much as the rest of its set-up.
type pipes struct {
	// input is nil unless there is text to write.
	input      *os.File
	childInput *os.File
	// output and childOutput are the two ends of stdout and of stderr.
	output      [2]unix.PollFd
	childOutput [2]int
}

var nullDevice = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

// open must be followed by close, even if it fails.
func (p *pipes) open(c Command) (err error) {
	switch {
	case c.Stdin != "":
		p.childInput, p.input, err = os.Pipe()
	case c.StdinFile != nil:
		p.childInput = c.StdinFile
	default:
		p.childInput, err = nullDevice()
	}
	for i := range p.output {
		ends := []int{closed, closed}
		if err == nil {
			err = pipe(ends)
		}
		p.output[i], p.childOutput[i] = unix.PollFd{Fd: int32(ends[0]), Events: unix.POLLIN}, ends[1]
	}
	// Gemini CLI echoes its prompt, and at its exit drops whatever the pipe has not taken, its result included.
	if err == nil && len(c.Stdin) > len(buffer{}) {
		widen(p.childOutput[0])
	}
	return err
}

func (p *pipes) child() []uintptr {
	return []uintptr{p.childInput.Fd(), uintptr(p.childOutput[0]), uintptr(p.childOutput[1])}
}

func (p *pipes) closeChild() {
	if p.input != nil {
		_ = p.childInput.Close()
	}
	shut(&p.childOutput[0])
	shut(&p.childOutput[1])
}

func (p *pipes) close() {
	p.closeChild()
	_ = p.input.Close() // It may be nil, or closed already.
	shut(&p.output[0].Fd)
	shut(&p.output[1].Fd)
}

func shut[FD int | int32](fd *FD) {
	if *fd != closed {
		_ = syscall.Close(int(*fd))
		*fd = closed
	}
}

type buffer [32 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// drain copies the output until it ends, or for drainGrace after over has
// reported true. It reports whether stdout ended.
func (p *pipes) drain(stdout, stderr io.Writer, over func() bool) bool {
	to := [2]io.Writer{stdout, stderr}
	copyFor := func(d time.Duration) {
		for until := time.Now().Add(d); p.flowing() && d > time.Millisecond; d = time.Until(until) {
			p.copySome(to, d)
		}
	}
	for copyFor(exitCheck); p.flowing() && !over(); {
		copyFor(exitCheck)
	}
	copyFor(drainGrace)
	// The time can pass because a writer is slow, which says nothing of whether a pipe is held open.
	for reads := 0; p.flowing() && reads <= maxPipe/len(buffer{}); reads++ {
		p.copySome(to, 0)
	}
	return p.output[0].Fd == closed
}

func (p *pipes) flowing() bool { return p.output[0].Fd != closed || p.output[1].Fd != closed }

// copySome waits for output, and reads once from each pipe that has some or has ended.
func (p *pipes) copySome(to [2]io.Writer, wait time.Duration) {
	if _, err := unix.Poll(p.output[:], int(wait.Milliseconds())); err != nil {
		return // A signal came.
	}
	buf, _ := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	for i := range p.output {
		if end := &p.output[i]; end.Revents != 0 {
			if n, err := syscall.Read(int(end.Fd), buf[:]); n > 0 {
				_, _ = to[i].Write(buf[:n])
			} else if !errors.Is(err, syscall.EINTR) {
				shut(&end.Fd)
			}
		}
	}
}

// discardRest gives each output pipe that is still open a reader that outlives
// this process, and ends when the last writer does. With no reader, a daemon that
// the command left would die of SIGPIPE at its next write.
func (p *pipes) discardRest() (err error) {
	for i := range p.output {
		if fd := p.output[i].Fd; fd != closed {
			end := os.NewFile(uintptr(fd), "output")
			p.output[i].Fd = closed
			// The shell exits at once, which leaves no child of ours to be reaped.
			reader := exec.Command("/bin/sh", "-c", "cat <&3 &")
			reader.Env, reader.Dir = []string{"PATH=" + defaultPath + ":" + os.Getenv("PATH")}, "/"
			reader.ExtraFiles, reader.SysProcAttr = []*os.File{end}, &syscall.SysProcAttr{Setsid: true}
			err = errors.Join(err, reader.Run(), end.Close())
		}
	}
	if err != nil {
		return fmt.Errorf("starting a reader for the output of what it left running: %w", err)
	}
	return nil
}
