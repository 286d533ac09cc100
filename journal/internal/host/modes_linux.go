package host

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// noRoot is SECBIT_NOROOT: a program that root executes gets no capabilities.
const noRoot = 1

// startBoundByModes starts the host of dir without root's power to write to
// read-only files, which would undo the seal on a block. A host that needs that
// power to use the store keeps it, and checks every block as it starts.
func startBoundByModes(cmd *exec.Cmd, dir string) error {
	if os.Geteuid() != 0 {
		return cmd.Start()
	}
	// Capabilities and their settings belong to a thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	bits, err := unix.PrctlRetInt(unix.PR_GET_SECUREBITS, 0, 0, 0, 0)
	if err == nil && worksUnprivileged(cmd.Path, dir) && unix.Prctl(unix.PR_SET_SECUREBITS, uintptr(bits|noRoot), 0, 0, 0) == nil {
		defer func() { _ = unix.Prctl(unix.PR_SET_SECUREBITS, uintptr(bits), 0, 0, 0) }() // What was allowed once is allowed again.
	}
	return cmd.Start()
}

func worksUnprivileged(executable, dir string) bool {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var had [2]unix.CapUserData
	if unix.Capget(&header, &had[0]) != nil {
		return false
	}
	none := had
	none[0].Effective, none[1].Effective = 0, 0
	if unix.Capset(&header, &none[0]) != nil {
		return false
	}
	defer func() { _ = unix.Capset(&header, &had[0]) }() // They are still permitted.
	return unix.Faccessat(unix.AT_FDCWD, executable, unix.X_OK, unix.AT_EACCESS) == nil &&
		!errors.Is(unix.Faccessat(unix.AT_FDCWD, os.TempDir(), unix.W_OK|unix.X_OK, unix.AT_EACCESS), unix.EACCES) &&
		ownsStore(dir)
}

// ownsStore reports whether this user owns, and may write, what the host writes.
func ownsStore(dir string) bool {
	return fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
			return fs.ErrPermission
		// The host itself unseals a block.
		case info.Mode()&0o200 == 0 && filepath.Ext(path) != ".blk":
			return fs.ErrPermission
		case entry.IsDir() && path == entry.Name() && path != "." && path != "jetstream":
			return fs.SkipDir
		}
		return nil
	}) == nil
}
