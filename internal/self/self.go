// Package self starts further processes of the running program: the host, a
// worker, a detached driver. It imports nothing of ours.
package self

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// image is Linux's name for the running program. It can be executed after the file is deleted.
const image = "/proc/self/exe"

// Command returns a command that runs program, or this program if that is empty.
// The process gets no descriptor but those that the command is given.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	withholdInherited()
	if program != "" {
		return exec.CommandContext(ctx, program, args...)
	}
	path, err := os.Executable()
	cmd := exec.CommandContext(ctx, path, args...)
	if Replaced() {
		cmd.Path, cmd.Err = image, nil
	} else if err != nil {
		cmd.Err = err
	}
	return cmd
}

// Replaced reports whether this program's file has been deleted or replaced since
// it started. Where the system does not tell, it is false.
func Replaced() bool {
	running, err := os.Stat(image)
	if err != nil {
		return false
	}
	path, _ := os.Executable() // Without a path there is no file.
	installed, err := os.Stat(path)
	return err != nil || !os.SameFile(running, installed)
}

// withholdInherited keeps the caller's descriptors from children. One that
// outlives this process would otherwise hold the caller's locks and pipes.
// Go opens its own descriptors that way, so once is enough.
var withholdInherited = sync.OnceFunc(func() {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // Those that it could read are still worth marking.
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
})
