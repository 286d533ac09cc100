package execute

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"akm/ir"
)

// TestMain lets the test binary stand in for a worker and for OpenCode.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "worker":
		var sent struct {
			Token   string
			Request ir.Request
		}
		if err := json.Unmarshal([]byte(os.Args[2]), &sent); err != nil {
			panic(err)
		}
		New().Run(context.Background(), Job{Token: sent.Token, Request: sent.Request})
	case len(os.Args) == 2 && os.Args[1] == "--version":
		_, _ = os.Stdout.WriteString("1.19.5\n")
	case len(os.Args) > 1 && os.Args[1] == "serve":
		serveOpenCode()
	default:
		home, err := os.MkdirTemp("", "home")
		must(err)
		path := os.Getenv("PATH")
		os.Clearenv()
		must(errors.Join(os.Setenv("PATH", path), os.Setenv("HOME", home), os.Setenv("TMPDIR", home)))
		code := m.Run()
		must(os.RemoveAll(home))
		os.Exit(code)
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func newExecutor(tb testing.TB) *Executor {
	e := New()
	tb.Cleanup(e.Close)
	return e
}

func run(t *testing.T, job Job) Result { return newExecutor(t).Run(t.Context(), job) }

// start runs job in the background, until it ends or stop is called.
func start(t *testing.T, e *Executor, job Job) (stop func() Result) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan Result, 1)
	go func() { done <- e.Run(ctx, job) }()
	stop = sync.OnceValue(func() Result {
		cancel()
		return <-done
	})
	t.Cleanup(func() { stop() })
	return stop
}

// startWorker runs job in another process, until kill sends that SIGKILL.
func startWorker(t *testing.T, job Job) (kill func()) {
	sent, err := json.Marshal(map[string]any{"Token": job.Token, "Request": job.Request})
	must(err)
	worker := exec.CommandContext(t.Context(), testBinary(), "worker", string(sent))
	must(worker.Start())
	kill = func() { _, _ = worker.Process.Kill(), worker.Wait() }
	t.Cleanup(func() {
		kill()
		must(KillLeftovers(context.Background(), job.Token))
	})
	return kill
}

func testBinary() string {
	path, err := os.Executable()
	must(err)
	return path
}

func newJob(tb testing.TB, request ir.Request) Job {
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	must(err)
	request.Context.Dir = dir
	return Job{
		Token: rand.Text(), Request: request, Kind: ir.KindWorkflow, Params: ir.JSON("{}"),
		RunID: "run", StepID: "step", UnitID: "step:solo", IdempotencyKey: "key",
	}
}

func shellJob(tb testing.TB, script string) Job {
	return newJob(tb, ir.Request{Exec: &ir.Exec{Argv: []string{"sh", "-c", script}}})
}

func (j Job) file(name string) string { return filepath.Join(j.Request.Context.Dir, name) }

func (j Job) write(name, text string) string {
	must(writeFile(j.file(name), []byte(text), 0o700))
	return j.file(name)
}

func (j Job) read(name string) string {
	data, _ := os.ReadFile(j.file(name))
	return string(data)
}

// record collects the job's log by stream.
func (j *Job) record() map[string]string {
	log := map[string]string{}
	j.Log = func(stream string, chunk []byte) { log[stream] += string(chunk) }
	return log
}

func text(t *testing.T, r Result) string {
	t.Helper()
	var s string
	if err := json.Unmarshal(r.Output, &s); err != nil || r.Failure != "" {
		t.Fatalf("failure %q (%s), output %.200s", r.Failure, r.Detail, r.Output)
	}
	return s
}

func wantText(t *testing.T, r Result, want string) {
	t.Helper()
	if got := text(t, r); got != want {
		t.Errorf("output %.300q, want %.300q", got, want)
	}
}

func wantFailure(t *testing.T, r Result, reason ir.Reason, mentions ...string) {
	t.Helper()
	if r.Failure != reason {
		t.Fatalf("failure %q (%s), want %q", r.Failure, r.Detail, reason)
	}
	for _, mention := range mentions {
		if !strings.Contains(r.Detail, mention) {
			t.Errorf("detail %q lacks %q", r.Detail, mention)
		}
	}
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (j Job) awaitFile(t *testing.T, name string) {
	t.Helper()
	await(t, name, func() bool { return exists(j.file(name)) })
}

// watch makes a named pipe "alive" in the job's directory, and returns whether
// any process has it open for writing. Unlike a pid, that ignores zombies.
func (j Job) watch(t *testing.T) (alive func() bool) {
	must(syscall.Mkfifo(j.file("alive"), 0o600))
	fd, err := syscall.Open(j.file("alive"), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(err)
	t.Cleanup(func() { must(syscall.Close(fd)) })
	return func() bool {
		_, err := syscall.Read(fd, make([]byte, 1))
		return errors.Is(err, syscall.EAGAIN)
	}
}
