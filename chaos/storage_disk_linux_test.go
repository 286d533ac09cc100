package chaos_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

// asUser gives a process a user namespace, in which the present user has this id.
func asUser(attributes *syscall.SysProcAttr, id int) {
	attributes.Cloneflags |= syscall.CLONE_NEWUSER
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getgid(), Size: 1}}
}

// onSmallDisk runs test on a store whose data directory is a tmpfs of 8 MiB.
// To mount one, it starts the calling test again in a namespace of its own.
func onSmallDisk(t *testing.T, test func(store)) {
	const inside = "AKM_TEST_OWN_MOUNTS"
	if os.Getenv(inside) != "" {
		s := newStore(t)
		// The store is gone with its disk before the sandbox could check it.
		defer func() { _ = syscall.Unmount(s.Path(e2e.DataDir), syscall.MNT_DETACH) }()
		noError(t, os.MkdirAll(s.Path(e2e.DataDir), 0o700))
		if err := syscall.Mount("tmpfs", s.Path(e2e.DataDir), "tmpfs", 0, "size=8m,mode=700"); err != nil {
			t.Skipf("cannot mount: %v", err)
		}
		test(s)
		s.OK("journal", "verify")
		s.stop()
		return
	}
	t.Parallel()
	e2e.Binary(t)
	self, err := os.Executable()
	noError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.v", fmt.Sprint("-long=", *long), "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inside+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS}
	asUser(cmd.SysProcAttr, 0)
	output, err := cmd.CombinedOutput()
	if cmd.Process == nil || bytes.Contains(output, []byte("--- SKIP")) {
		t.Skipf("no private mounts here: %v\n%s", err, output)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// fill returns the function that frees the space again.
func (s store) fill(t *testing.T) (free func()) {
	filler := s.Path(e2e.DataDir + "/filler")
	if err := os.WriteFile(filler, make([]byte, 16<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk is not full: %v", err)
	}
	return func() { noError(t, os.Remove(filler)) }
}

func TestStorageFullDiskIsNamedAndCostsNoStep(t *testing.T) {
	if !*long {
		t.Skip("it waits out the driver's patience; give -long")
	}
	onSmallDisk(t, func(s store) {
		s.run("done")
		// The result is small enough to be in a record, and too large for what is left of a page.
		s.Write("live.md", "---\nsteps:\n- {id: a, unit: {exec: {command: [sh, -c, 'step live >/dev/null; seq 4000']}}}\n---\n## a\nA.\n")
		hold := s.Write("hold-live-a", "")
		driver := s.Start("workflow", "run", "live.md")
		s.WaitForFile("at-live-a")
		id := s.OK("workflow", "list").Get("runs.0.id")
		free := s.fill(t)
		noError(t, os.Remove(hold))
		wantWords(t, driver.Wait().WantError(diag.JournalFailed), "disk full", "Free some space", "akm workflow resume "+id)
		s.OK("workflow", "status", s.runs["done"]).Want("run.status", "completed")

		free()
		s.OK("workflow", "resume", id).Want("run.status", "completed")
		if got := s.worked("live"); got != "live-a" {
			t.Errorf("the steps that worked are %q", got)
		}
	})
}

func TestStorageFullDiskThatIsSoonFreedStopsNoRun(t *testing.T) {
	onSmallDisk(t, func(s store) {
		hold := s.Write("hold-live-a", "")
		driver := s.Start("workflow", "run", s.workflow("live"))
		s.WaitForFile("at-live-a")
		s.runs["live"] = s.OK("workflow", "list").Get("runs.0.id")
		host := s.PIDs(e2e.Host)[0]
		free := s.fill(t)
		noError(t, os.Remove(hold))
		s.WaitFor("a write to fail", func() bool { return !slices.Contains(s.PIDs(e2e.Host), host) })
		s.WaitFor("the driver to say why", func() bool { return strings.Contains(driver.Stderr(), s.runs["live"]+" disk full") })
		free()
		s.wantWhole(t, "live", driver.Wait())
	})
}

func TestStorageFullDiskBeforeTheFirstRunIsNamed(t *testing.T) {
	onSmallDisk(t, func(s store) {
		free := s.fill(t)
		wantWords(t, s.Run("workflow", "run", s.workflow("first")).WantError(diag.JournalFailed), "disk full", "Free some space")
		free()
		s.run("first")
		s.wantWhole(t, "first", s.Run("workflow", "resume", s.runs["first"]))
	})
}

func TestStorageReadOnlyDiskIsNamed(t *testing.T) {
	onSmallDisk(t, func(s store) {
		s.run("paused", "--max-steps", "1")
		s.stop()
		s.WaitFor("the host's files to be closed", func() bool {
			return syscall.Mount("", s.Path(e2e.DataDir), "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "") == nil
		})
		wantWords(t, s.Run("workflow", "resume", s.runs["paused"]).WantError(diag.JournalFailed), "read-only", "Make it writable")
		noError(t, syscall.Mount("", s.Path(e2e.DataDir), "", syscall.MS_REMOUNT, ""))
		s.wantWhole(t, "paused", s.Run("workflow", "resume", s.runs["paused"]))
	})
}

func TestStorageReadOnlyDirectoryIsNamed(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	// Modes do not bind root.
	unprivileged := func(args ...string) *exec.Cmd {
		cmd := s.Command(args...)
		if os.Getuid() == 0 {
			asUser(cmd.SysProcAttr, 1000)
		}
		return cmd
	}
	if err := unprivileged("--help").Run(); err != nil {
		t.Skipf("cannot give up root: %v", err)
	}
	s.run("paused", "--max-steps", "1")
	s.stop()
	for _, dir := range []string{journalDir, journalDir + "/jetstream", streamsDir + "/AKM_RECORDS/msgs"} {
		noError(t, exec.Command("chmod", "-R", "a-w", s.Path(dir)).Run())
		result := s.StartCommand(unprivileged("workflow", "resume", s.runs["paused"])).Wait()
		s.WaitUntilIdle()
		noError(t, exec.Command("chmod", "-R", "u+w", s.Path(dir)).Run())
		wantWords(t, result.WantError(diag.JournalFailed), "read-only", "Make it writable")
	}
	s.wantWhole(t, "paused", s.Run("workflow", "resume", s.runs["paused"]))
}
