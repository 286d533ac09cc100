package proctree

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Another process's descriptors cannot be listed without cgo, so the marker is a
// link whose target is the identity of the tree's first process.
func markerPath(token string) string { return filepath.Join(os.TempDir(), "akm-brand-"+ID(token)) }

func (id identity) String() string { return fmt.Sprintf("%d.%d", id.pid, id.start) }

func startMarked(token, path string, argv []string, attr *syscall.ProcAttr) (pid int, err error) {
	if pid, err = syscall.ForkExec(path, argv, attr); err != nil {
		return 0, err
	}
	if p, ok := lookup(pid); ok {
		// The program is running by now, and can still be found by its environment.
		_ = os.Symlink(p.String(), markerPath(token))
	}
	return pid, nil
}

// widen has nothing to do: macOS sizes a pipe itself.
func widen(int) {}

// pipe makes one that no other child inherits.
func pipe(ends []int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := syscall.Pipe(ends); err != nil {
		return err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return nil
}

func removeMarker(token string) { _ = os.Remove(markerPath(token)) }

func hasMarker(p process, tokens []string) bool {
	return p.pid == p.group && slices.ContainsFunc(tokens, func(token string) bool {
		target, _ := os.Readlink(markerPath(token))
		return target == p.String()
	})
}

// environ returns arguments and then entries, separated by NUL, or nothing for
// another user's process.
func environ(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}

func list() ([]process, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	var all []process
	for i := range infos {
		if p, ok := describe(&infos[i]); ok {
			all = append(all, p)
		}
	}
	return all, nil
}

func lookup(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return describe(info)
}

func describe(info *unix.KinfoProc) (process, bool) {
	const zombie = 5 // SZOMB in sys/proc.h
	id := identity{int(info.Proc.P_pid), info.Proc.P_starttime.Nano()}
	return process{id, int(info.Eproc.Ppid), int(info.Eproc.Pgid)}, id.pid > 0 && info.Proc.P_stat != zombie
}
