package proctree

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The marker is an empty memory file, named after the token, that processes
// inherit as this descriptor. It is above those that POSIX shells let scripts use.
const markerFD = 19

func startMarked(token, path string, argv []string, attr *syscall.ProcAttr) (pid int, err error) {
	fd, err := unix.MemfdCreate("akm-"+ID(token), unix.MFD_CLOEXEC)
	if err == nil && fd == markerFD {
		// There, another attempt's child would seem to carry it between fork and exec.
		fd, err = unix.FcntlInt(markerFD, unix.F_DUPFD_CLOEXEC, markerFD+1)
		_ = unix.Close(markerFD)
	}
	if err != nil {
		return 0, fmt.Errorf("creating a memory file: %w", err)
	}
	defer shut(&fd)
	const none = ^uintptr(0)
	attr.Files = append(append(attr.Files, slices.Repeat([]uintptr{none}, markerFD-len(attr.Files))...), uintptr(fd))
	return syscall.ForkExec(path, argv, attr)
}

// pipe makes one that no other child inherits.
func pipe(ends []int) error { return syscall.Pipe2(ends, syscall.O_CLOEXEC) }

// widen makes a pipe hold maxPipe, unless the user's pipes hold too much already.
func widen(end int) { _, _ = unix.FcntlInt(uintptr(end), unix.F_SETPIPE_SZ, maxPipe) }

// removeMarker has nothing to do: the marker goes with the last process that has it.
func removeMarker(string) {}

func hasMarker(p process, tokens []string) bool {
	target, _ := os.Readlink(procFile(p.pid, "fd/"+strconv.Itoa(markerFD)))
	id, ok := strings.CutPrefix(strings.TrimSuffix(target, " (deleted)"), "/memfd:akm-")
	return ok && slices.ContainsFunc(tokens, func(token string) bool { return ID(token) == id })
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// environ returns entries separated by NUL, or nothing for another user's process.
func environ(pid int) []byte {
	data, _ := os.ReadFile(procFile(pid, "environ"))
	return data
}

func list() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var all []process
	kernel := kernelThreads()
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && !kernel[entry.Name()] {
			if p, ok := lookup(pid); ok {
				all = append(all, p)
			}
		}
	}
	return all, nil
}

// kernelThreads spares a look at most of a quiet machine's processes. It gives
// none in a container, where process 2 is an ordinary one.
func kernelThreads() map[string]bool {
	const spawner = 2
	threads := map[string]bool{}
	if p, ok := lookup(spawner); !ok && p.pid == spawner && p.parent == 0 {
		children, _ := os.ReadFile(procFile(spawner, "task/2/children"))
		for pid := range strings.FieldsSeq(string(children)) {
			threads[pid] = true
		}
	}
	return threads
}

func lookup(pid int) (process, bool) {
	// The places of fields after the name, which may itself hold spaces and brackets.
	const state, parent, group, flags, threads, start = 0, 1, 2, 6, 17, 19
	const kernelThread = 0x200000
	var buf [1024]byte
	data := readHead(procFile(pid, "stat"), buf[:])
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= start {
		return process{}, false
	}
	number := func(field int) int64 {
		n, _ := strconv.ParseInt(fields[field], 10, 64)
		return n
	}
	// A process shows as a zombie as soon as its first thread has ended.
	exited := (fields[state] == "Z" || fields[state] == "X") && number(threads) <= 1
	p := process{identity{pid, number(start)}, int(number(parent)), int(number(group))}
	return p, !exited && number(flags)&kernelThread == 0
}

// readHead reads the start of a file in three system calls, where os.ReadFile
// makes ten. It returns nothing for a file that cannot be read.
func readHead(path string, buf []byte) []byte {
	for {
		n := 0
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err == nil {
			n, err = unix.Read(fd, buf)
			_ = unix.Close(fd)
		}
		if !errors.Is(err, unix.EINTR) {
			return buf[:max(n, 0)]
		}
	}
}
