package journal

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"akm/internal/diag"
)

func (e embedded) socket() string {
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(e.dir, "host.lock")))))
}

func TestTwentyFirstClientsShareOneHost(t *testing.T) {
	e := newEmbedded(t)
	equal(t, Exists(Options{Dir: e.dir}), false)
	wantError(t, errOf(os.Stat(e.dir)), os.ErrNotExist)
	var clients []client
	for range 20 {
		clients = append(clients, startClient(t, e.dir))
	}
	for _, c := range clients {
		c.ready()
	}
	j := e.open()
	equal(t, must(j.Info(t.Context())).Records, 20)
	equal(t, len(j.lives.Holders()), 21)
	equal(t, Exists(Options{Dir: e.dir}), true)
}

func TestClientsThatRaceAnIdleExitLoseNothing(t *testing.T) {
	t.Setenv("AKM_HOST_IDLE_MS", "0")
	e := newEmbedded(t)
	var clients errgroup.Group
	for range 2 {
		clients.Go(func() error {
			for range 15 {
				j, err := Open(t.Context(), Options{Dir: e.dir})
				if err != nil {
					return err
				}
				_, err = j.Append(t.Context(), Head{}, record(NewID(), 1))
				if _ = j.Close(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	check(t, clients.Wait())
	j := e.open()
	info, socket := must(j.Info(t.Context())), e.socket()
	equal(t, info.Records, 30)
	check(t, j.Close())
	awaitExit(t, info.HostPID)
	wantError(t, errOf(os.Stat(filepath.Dir(socket))), os.ErrNotExist)
}

func TestTheHostIsDetachedAndPrivate(t *testing.T) {
	e := newEmbedded(t)
	e.dir = filepath.Join(e.dir, strings.Repeat("a long name ", 15))
	check(t, os.MkdirAll(e.dir, 0o700))
	t.Setenv("TMPDIR", e.dir)
	t.Setenv("SOME_API_KEY", "secret")
	j := e.open()
	defer e.stop(j)
	pid := must(j.Info(t.Context())).HostPID
	equal(t, must(syscall.Getpgid(pid)), pid)
	equal(t, must(os.Stat(filepath.Dir(e.socket()))).Mode().Perm(), 0o700)
	if runtime.GOOS == "linux" {
		equal(t, strings.Contains(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)))), "SOME_API_KEY"), false)
		for fd := range 3 {
			equal(t, must(os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))), os.DevNull)
		}
	}

	check(t, os.Chmod(filepath.Dir(e.socket()), 0o755))
	wantCode(t, errOf(Open(t.Context(), Options{Dir: e.dir, patience: time.Second})), diag.JournalFailed, "not private")
}

func TestAHostThatIsEndedOrCutOffIsReplaced(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	run, _ := writeRun(t, j, 2)
	for _, end := range []func(pid int) error{
		func(pid int) error { return syscall.Kill(pid, syscall.SIGTERM) },
		func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) },
		func(int) error { return os.Remove(e.socket()) },
		func(int) error { return os.Remove(filepath.Join(e.dir, "host.lock")) },
	} {
		pid, socket := must(j.Info(t.Context())).HostPID, e.socket()
		check(t, end(pid))
		awaitExit(t, pid)
		equal(t, len(must(readRun(t, j, run))), 2)
		wantError(t, errOf(os.Stat(filepath.Dir(socket))), os.ErrNotExist)
	}
}

func TestADeletedStoreEndsItsHostAndIsNotRecreated(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	pid := must(j.Info(t.Context())).HostPID
	check(t, os.RemoveAll(e.dir))
	awaitExit(t, pid)
	wantCode(t, errOf(j.Last(t.Context(), "run")), diag.JournalFailed, "deleted")
	wantError(t, errOf(os.Stat(e.dir)), os.ErrNotExist)
}

func TestASuspendedClientStallsNobody(t *testing.T) {
	e := newEmbedded(t)
	starter := startClient(t, e.dir)
	p := starter.ready()
	check(t, starter.Process.Signal(syscall.SIGSTOP))
	j := e.open()
	// This is more than the server buffers for one client.
	for range 80 {
		check(t, j.Send("client", make([]byte, 1<<20)))
	}
	writeRun(t, j, 3)
	equal(t, j.Alive(p), true)
	e.crash(j)
	writeRun(t, j, 3)
	check(t, starter.Process.Signal(syscall.SIGCONT))
	eventually(t, "the client to answer", func() bool { return errOf(j.Call(t.Context(), "client", nil)) == nil })
}

func TestASilentHostIsGivenUpOn(t *testing.T) {
	e := newEmbedded(t)
	pid := must(e.open().Info(t.Context())).HostPID
	var j *Journal
	eventually(t, "an impatient client", func() bool {
		j, _ = Open(t.Context(), Options{Dir: e.dir, patience: 300 * time.Millisecond})
		return j != nil
	})
	defer j.Close()
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	defer func() { check(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	var err error
	eventually(t, "a call to fail", func() bool { _, err = j.Last(t.Context(), "run"); return err != nil })
	wantCode(t, err, diag.JournalFailed, "does not answer")
}

func TestAHostThatCannotStartSaysWhy(t *testing.T) {
	e := newEmbedded(t)
	wantCode(t, errOf(Open(t.Context(), Options{Dir: e.dir, Executable: "/no/such/akm"})), diag.JournalFailed, "/no/such/akm")
	wantCode(t, errOf(Open(t.Context(), Options{Dir: e.dir, Executable: must(exec.LookPath("false"))})), diag.JournalFailed, "exits as soon as it starts")
	check(t, os.WriteFile(filepath.Join(e.dir, "format"), []byte("2\n"), 0o600))
	wantCode(t, errOf(Open(t.Context(), Options{Dir: e.dir})), diag.Incompatible, "format 2")
	wantCode(t, errOf(Open(t.Context(), Options{Dir: filepath.Join(e.dir, "format", "x")})), diag.JournalFailed, "not a directory")
	t.Setenv("AKM_HOST_IDLE_MS", "soon")
	wantCode(t, errOf(Open(t.Context(), Options{Dir: e.dir})), diag.InvalidConfig, "AKM_HOST_IDLE_MS")
}

func TestAHostOfAnotherVersionIsRefused(t *testing.T) {
	e := newEmbedded(t)
	e.open()
	socket := e.socket() + "2"
	newer, greeted := must(new(net.ListenConfig).Listen(t.Context(), "unix", socket)), make(chan error)
	defer newer.Close()
	go func() {
		conn := must(newer.Accept())
		defer conn.Close()
		greeted <- errOf(fmt.Fprintln(conn, `{"protocol":99}`))
	}()
	check(t, os.WriteFile(filepath.Join(e.dir, "host.lock"), []byte(socket+"\n"), 0o600))
	wantCode(t, errOf(Open(t.Context(), Options{Dir: e.dir})), diag.Incompatible, "protocol 99")
	check(t, receive(t, greeted))
}

func TestAProcessIsAliveUntilItIsKilled(t *testing.T) {
	e := newEmbedded(t)
	j, c := e.open(), startClient(t, e.dir)
	p := c.ready()
	equal(t, j.Alive(p), true)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	wantError(t, j.lives.Await(ctx, p.ID), context.DeadlineExceeded)

	dead := make(chan error)
	go func() { dead <- j.lives.Await(t.Context(), p.ID) }()
	check(t, c.Process.Kill())
	check(t, receive(t, dead))
	var observers errgroup.Group
	var mistakes atomic.Int32
	for range 8 {
		observers.Go(func() error {
			for range 500 {
				if j.Alive(p) {
					mistakes.Add(1)
				}
			}
			return j.lives.Await(t.Context(), p.ID)
		})
	}
	check(t, observers.Wait())
	equal(t, mistakes.Load(), 0)

	e.crash(j)
	must(j.Info(t.Context()))
	wantError(t, errOf(os.Stat(filepath.Join(e.dir, "live", p.ID))), os.ErrNotExist)
}

func TestAPresenceOutlivesTheHostAndEndsWithClose(t *testing.T) {
	e := newEmbedded(t)
	j := e.open()
	p := must(j.Announce())
	equal(t, p.Process.PID, os.Getpid())
	e.crash(j)
	must(j.Info(t.Context()))
	equal(t, j.Alive(p.Process), true)
	check(t, p.Close())
	check(t, p.Close())
	equal(t, j.Alive(p.Process), false)
	equal(t, j.Alive(Process{}), false)
}

func TestACopyOfALiveStoreIsItsOwnAndHasNoLiveProcess(t *testing.T) {
	original, twin := newEmbedded(t), newEmbedded(t)
	j := original.open()
	run, head := writeRun(t, j, 2)
	p := must(j.Announce())
	defer p.Close()
	check(t, os.CopyFS(twin.dir, os.DirFS(original.dir)))

	copied := twin.open()
	p.Process.Machine = "another-container"
	equal(t, copied.Alive(p.Process), false)
	must(copied.Append(t.Context(), head, record(run, 3)))
	equal(t, must(original.open().Last(t.Context(), run)), head)
}
