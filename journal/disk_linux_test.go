package journal

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"akm/internal/diag"
)

// smallDisk returns a store on a file system of 4 MiB. To mount one it runs the
// test again in a namespace of its own; the outer test gets false.
func smallDisk(t *testing.T) (e embedded, mount string, inner bool) {
	const variable = "AKM_TEST_DISK"
	if mount = os.Getenv(variable); mount != "" {
		if err := syscall.Mount("tmpfs", mount, "tmpfs", 0, "size=4m"); err != nil {
			t.Skipf("cannot mount: %v", err)
		}
		return embeddedIn(t, mount), mount, true
	}
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{variable + "=" + t.TempDir(), "AKM_HOST_IDLE_MS=0"}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if cmd.Process == nil || bytes.Contains(output, []byte("--- SKIP")) {
		t.Skipf("no private mounts here: %v\n%s", err, output)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return e, "", false
}

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	e, mount, inner := smallDisk(t)
	if !inner {
		return
	}
	run, head := writeRun(t, e.open(), 3)
	impatient := Options{Dir: e.dir, patience: 3 * time.Second}
	j := must(Open(t.Context(), impatient))
	defer j.Close()
	filler := filepath.Join(mount, "filler")
	wantError(t, os.WriteFile(filler, make([]byte, 8<<20), 0o600), syscall.ENOSPC)

	large := Record{Run: run, Events: noise(100_000)}
	wantCode(t, errOf(j.Append(t.Context(), head, large)), diag.JournalFailed, "disk full")

	equal(t, len(must(readRun(t, e.open(), run))), 3)

	check(t, os.Remove(filler))
	j = e.open()
	// A try that was given up on may have been stored since.
	if err := errOf(j.Append(t.Context(), head, large)); err != nil {
		wantError(t, err, ErrFenced)
	}
	equal(t, len(must(readRun(t, j, run))), 4)
	equal(t, len(must(j.Info(t.Context())).DamagedBlocks), 0)
}

func TestAReadOnlyDiskIsNamed(t *testing.T) {
	e, mount, inner := smallDisk(t)
	if !inner {
		return
	}
	e.stop(e.open())
	check(t, syscall.Mount("", mount, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	wantCode(t, errOf(Open(t.Context(), Options{Dir: e.dir})), diag.JournalFailed, "the directory is read-only")
}
