package site

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// descendants lists the processes below pid, parents first.
func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				all = append(append(all, child), descendants(child)...)
			}
		}
	}
	return all
}

func signalAll(signal unix.Signal) {
	for _, pid := range descendants(os.Getpid()) {
		_ = unix.Kill(pid, signal) // It may have ended.
	}
}

// reap collects the children that have ended, and reports whether none is left.
func reap() bool {
	for {
		if pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			return errors.Is(err, unix.ECHILD)
		}
	}
}

// Kill is kill -9 of every process at one instant: none sees another die.
func (s *Site) Kill() {
	signalAll(unix.SIGSTOP)
	for ; !reap(); time.Sleep(time.Millisecond) {
		signalAll(unix.SIGKILL)
	}
}

// Stop asks every process to end, and waits until it has.
func (s *Site) Stop() error {
	signalAll(unix.SIGTERM)
	for deadline := time.Now().Add(2 * time.Minute); !reap(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("a process does not stop")
		}
	}
	return nil
}
