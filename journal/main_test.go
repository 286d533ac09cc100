package journal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"akm/internal/diag"
	"akm/journal/internal/lifelock"
)

const clientArg = "__client"

// TestMain lets the test binary be the host, and a client in another process.
func TestMain(m *testing.M) {
	roles := map[string]func(dir string) error{HostArg: ServeHost, clientArg: serveClient}
	if len(os.Args) == 3 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		// Unlike os.Exit, this skips the race detector's second of waiting.
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

// serveClient appends a record, listens on "client", prints its presence's id,
// which is also its run's, and stays until its input ends.
func serveClient(dir string) error {
	ctx := context.Background()
	j, err := Open(ctx, Options{Dir: dir})
	if err != nil {
		return err
	}
	p, err := j.Announce()
	if err != nil {
		return err
	}
	if _, err := j.Append(ctx, Head{}, record(p.Process.ID, 1)); err != nil {
		return err
	}
	if _, err := j.Listen("client", func(_ []byte, reply func([]byte)) { reply(nil) }); err != nil {
		return err
	}
	fmt.Println(p.Process.ID)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

type client struct {
	*exec.Cmd
	output *bufio.Reader
}

func startClient(t testing.TB, dir string, env ...string) client {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), clientArg, dir)
	cmd.Env, cmd.Stderr = env, os.Stderr
	input, output := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Wait(), input.Close() })
	return client{cmd, bufio.NewReader(output)}
}

func (c client) ready() Process {
	return Process{ID: strings.TrimSpace(must(c.output.ReadString('\n')))}
}

// embedded is a store in a temporary directory, with a real host.
type embedded struct {
	t   testing.TB
	dir string
}

func newEmbedded(t testing.TB) embedded { return embeddedIn(t, t.TempDir()) }

func embeddedIn(t testing.TB, parent string) embedded {
	e := embedded{t, filepath.Join(parent, "journal")}
	t.Cleanup(func() {
		// A host leaves when its lock file does.
		_ = os.Remove(filepath.Join(e.dir, "host.lock"))
		lives := lifelock.In(e.dir)
		eventually(t, "the host to exit", func() bool { return len(lives.Holders()) == 0 })
	})
	return e
}

func (e embedded) open() *Journal {
	e.t.Helper()
	j, err := Open(e.t.Context(), Options{Dir: e.dir})
	check(e.t, err)
	e.t.Cleanup(func() { check(e.t, j.Close()) })
	return j
}

// crash kills the host that j uses.
func (e embedded) crash(j *Journal) {
	e.t.Helper()
	pid := must(j.Info(e.t.Context())).HostPID
	id := j.host.Load().ID
	check(e.t, syscall.Kill(pid, syscall.SIGKILL))
	check(e.t, j.lives.Await(e.t.Context(), id))
	eventually(e.t, "another host", func() bool { return j.host.Load().ID != id })
}

// abandon leaves the store as a crash of everything would.
func (e embedded) abandon(j *Journal) {
	e.t.Helper()
	pid := must(j.Info(e.t.Context())).HostPID
	check(e.t, j.Close())
	check(e.t, syscall.Kill(pid, syscall.SIGKILL))
	awaitExit(e.t, pid)
}

func (e embedded) stop(j *Journal) {
	e.t.Helper()
	pid := must(j.Info(e.t.Context())).HostPID
	check(e.t, j.StopHost(e.t.Context()))
	awaitExit(e.t, pid)
}

// awaitExit is not satisfied by a zombie.
func awaitExit(t testing.TB, pid int) {
	t.Helper()
	eventually(t, "the process to be gone", func() bool { return syscall.Kill(pid, 0) != nil })
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func receive[T any](t testing.TB, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing arrived")
	}
	return v
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errOf[T any](_ T, err error) error { return err }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %.200v, want %.200v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func wantCode(t testing.TB, err error, code diag.Code, text string) {
	t.Helper()
	if diag.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v [%s], want %q [%s]", err, diag.CodeOf(err), text, code)
	}
}

func record(run string, n int) Record {
	return Record{Run: run, Epoch: 1, Time: int64(n), Events: fmt.Appendf(nil, `["%s event %d"]`, run, n)}
}

// writeRun appends n records to a new run, and indexes it.
func writeRun(t testing.TB, j *Journal, n int) (run string, head Head) {
	t.Helper()
	run = NewID()
	for i := 1; i <= n; i++ {
		head = must(j.Append(t.Context(), head, record(run, i)))
	}
	check(t, j.PutEntry(t.Context(), Entry{Run: run, Scope: "/project", Ref: "workflows/x", Head: head}))
	return run, head
}

func readRun(t testing.TB, j *Journal, run string) (records []Record, err error) {
	_, err = j.Read(t.Context(), run, Head{}, func(r Record, _ Head) error {
		records = append(records, r)
		return nil
	})
	return records, err
}

func listRuns(t testing.TB, j *Journal, f Filter) (runs []string) {
	t.Helper()
	for e, err := range j.Entries(t.Context(), f) {
		check(t, err)
		runs = append(runs, e.Run)
	}
	return runs
}

func readLog(t testing.TB, j *Journal, run string, after uint64) (text string, cursor uint64) { //nolint:unparam // A test reads on from the cursor.
	t.Helper()
	cursor, err := j.ReadLog(t.Context(), run, after, func(c Chunk) error {
		text += string(c.Data)
		return nil
	})
	check(t, err)
	return text, cursor
}

// noise returns bytes that packing cannot shrink.
func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	return data
}
