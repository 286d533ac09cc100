package proctree

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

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
