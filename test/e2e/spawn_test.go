package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"akm/test/e2e"
)

// startLocked starts akm as `exec 9>lock; flock 9; akm …` would, in a shell that then exits.
func (b bench) startLocked(stdin *os.File, args ...string) *e2e.Running {
	lock, err := os.Create(b.Path("lock"))
	if err == nil {
		defer lock.Close()
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		b.t.Fatal(err)
	}
	cmd := b.Command(args...)
	cmd.Stdin, cmd.ExtraFiles = stdin, append(make([]*os.File, 9-3), lock)
	return b.StartCommand(cmd)
}

func (b bench) waitForTheLock() {
	lock := flock.New(b.Path("lock"))
	defer lock.Close()
	b.WaitFor("the lock to be free", func() bool { free, _ := lock.TryLock(); return free })
}

func TestTheHostTheWorkerAndTheStepsDoNotHoldTheCallersLock(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working)
	b.Write("hold-a", "")
	driver := b.startLocked(nil, "workflow", "run", "flow.md")
	b.WaitForFile("holding-a")
	driver.Signal(syscall.SIGKILL)
	b.waitForTheLock()
	if len(b.PIDs(e2e.Host)) != 1 || len(b.PIDs(e2e.Worker)) != 1 {
		t.Errorf("the lock is free, but only these run: %v", b.Processes())
	}
	b.release("a")
	b.OK("workflow", "resume", b.onlyRun())
}

func TestADetachedDriverDoesNotHoldTheCallersLock(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working)
	b.Write("hold-a", "")
	stdin, client, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	defer stdin.Close()
	server := b.startLocked(stdin, "mcp")
	if _, err := client.WriteString(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"start","arguments":{"ref":"./flow.md"}}}
`); err != nil {
		t.Fatal(err)
	}
	b.WaitForFile("holding-a")
	server.Signal(syscall.SIGKILL)
	b.waitForTheLock()
	id := b.onlyRun()
	b.OK("workflow", "status", id).Want("run.activity", "running")
	b.release("a")
	b.OK("workflow", "watch", id)
}

// serveACopy starts serve from, and in, a directory of its own, as a package manager makes one.
func (b bench) serveACopy() (serve *e2e.Running, program string) {
	binary, err := os.ReadFile(e2e.Binary(b.t))
	if err != nil {
		b.t.Fatal(err)
	}
	cmd := b.Command("serve")
	cmd.Path = b.Program("1.0/akm", string(binary))
	cmd.Dir = filepath.Dir(cmd.Path)
	serve = b.StartCommand(cmd)
	b.waitForStderr(serve, "schedules loaded")
	b.WaitFor("the address", func() bool { return strings.HasSuffix(serve.Stdout(), "\n") })
	return serve, cmd.Path
}

func (b bench) wantHealthz(serve *e2e.Running, status int) {
	b.t.Helper()
	address, _, _ := strings.Cut(serve.Stdout(), "?")
	response, err := http.Get(address + "healthz")
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != status {
		b.t.Errorf("/healthz gives %d, want %d", response.StatusCode, status)
	}
}

func TestHealthFailsWhileServeCannotStartSteps(t *testing.T) {
	b := newBench(t)
	serve, program := b.serveACopy()
	chmod := func(mode os.FileMode) {
		if err := os.Chmod(program, mode); err != nil {
			t.Fatal(err)
		}
	}
	chmod(0o644)
	b.wantHealthz(serve, http.StatusServiceUnavailable)
	var health e2e.Result
	b.WaitFor("health to find serve", func() bool { health = b.Run("health"); return strings.Contains(health.Stdout, "cannot start steps") })
	b.wantIn(health.WantExit(1).Get("hardChecks.name=serve.evidence.problems.0"), program, "permission denied")
	chmod(0o755)
	b.Run("health").Want("hardChecks.name=serve.status", "pass")
	b.wantHealthz(serve, http.StatusOK)
	stopScheduler(serve)
}

func stopScheduler(serve *e2e.Running) {
	serve.Signal(syscall.SIGTERM)
	serve.Wait().WantExit(0)
}
