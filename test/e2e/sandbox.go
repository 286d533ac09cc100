package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait. Only a failing test waits this long.
const Patience = 60 * time.Second

// fakeCrontab keeps the table in ~/crontab.
const fakeCrontab = `#!/bin/sh
table="$HOME/crontab"
case "$1" in
-l) [ -f "$table" ] || { echo "no crontab for tester" >&2; exit 1; }; cat "$table" ;;
-r) rm -f "$table" ;;
- | "") cat >"$table" ;;
*) cat "$1" >"$table" ;;
esac
`

// Sandbox is a user's machine: a home, a working directory and an environment
// that owes nothing to the real one. Its test fails if a process outlives
// it, or if a run in its store does not replay.
type Sandbox struct {
	// Dir is where akm runs, and what relative paths are relative to.
	Dir  string
	Home string
	// Tmp is TMPDIR.
	Tmp string
	// Bin is first on PATH, which is otherwise /usr/bin:/bin. It holds akm and a
	// fake crontab, which keeps its table in Home/crontab.
	Bin string

	// Damaged excuses the store from replaying cleanly when the test ends.
	Damaged bool

	tb     testing.TB
	binary string
	env    []string
}

// New returns an empty sandbox that lasts until the test ends.
func New(tb testing.TB) *Sandbox {
	tb.Helper()
	return NewWith(tb, Binary(tb))
}

// NewWith is New for another build of akm.
func NewWith(tb testing.TB, binary string) *Sandbox {
	tb.Helper()
	root := shortTempDir(tb)
	s := newSandbox(tb, binary, root, filepath.Join(root, "work"), filepath.Join(root, "home"))
	tb.Cleanup(s.checkEnd)
	return s
}

// shortTempDir stays within the limit on a socket's path, as tb.TempDir does not.
func shortTempDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("/tmp", "akm")
	must(tb, err)
	tb.Cleanup(func() { must(tb, os.RemoveAll(dir)) })
	resolved, err := filepath.EvalSymlinks(dir)
	must(tb, err)
	return resolved
}

func newSandbox(tb testing.TB, binary, root, dir, home string) *Sandbox {
	tb.Helper()
	s := &Sandbox{tb: tb, binary: binary, Dir: dir, Home: home, Bin: filepath.Join(root, "bin"), Tmp: filepath.Join(root, "tmp")}
	for _, path := range []string{dir, home, s.Bin, s.Tmp} {
		must(tb, os.MkdirAll(path, 0o700))
	}
	s.env = []string{
		"HOME=" + home, "PATH=" + s.Bin + ":/usr/bin:/bin", "TMPDIR=" + s.Tmp,
		"TZ=UTC", "USER=tester", "TERM=xterm", "AKM_HOST_IDLE_MS=300",
	}
	must(tb, os.Symlink(binary, filepath.Join(s.Bin, "akm")))
	s.Program("crontab", fakeCrontab)
	return s
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Setenv sets a variable for the commands that start from now on.
func (s *Sandbox) Setenv(name, value string) {
	s.env = slices.DeleteFunc(s.env, func(v string) bool { return strings.HasPrefix(v, name+"=") })
	s.env = append(s.env, name+"="+value)
}

// Path makes a path absolute. "~/" is Home, and a relative path is under Dir.
func (s *Sandbox) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(s.Home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

// The default places of akm's files, as Path takes them.
const (
	ConfigFile = "~/.config/akm/config.json"
	ModelsFile = "~/.config/akm/models.json"
	DataDir    = "~/.local/share/akm"
)

// Write creates a file and its directories, and returns its absolute path.
func (s *Sandbox) Write(path, text string) string {
	s.tb.Helper()
	path = s.Path(path)
	must(s.tb, os.MkdirAll(filepath.Dir(path), 0o755))
	must(s.tb, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// Read returns a file's text, or "" if it does not exist yet.
func (s *Sandbox) Read(path string) string {
	s.tb.Helper()
	data, err := os.ReadFile(s.Path(path))
	if !os.IsNotExist(err) {
		must(s.tb, err)
	}
	return string(data)
}

// Exists reports whether there is a file or directory at path.
func (s *Sandbox) Exists(path string) bool {
	_, err := os.Lstat(s.Path(path))
	return err == nil
}

// Program puts a script, which starts with its #! line, on PATH and returns its path.
func (s *Sandbox) Program(name, script string) string {
	s.tb.Helper()
	// A fork by a parallel test would inherit the open file, and make it "busy" to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	path := s.Write(filepath.Join(s.Bin, name), script)
	must(s.tb, os.Chmod(path, 0o755))
	return path
}

// WaitFor polls until done reports true. what completes "waiting for ...".
func (s *Sandbox) WaitFor(what string, done func() bool) {
	s.tb.Helper()
	if !eventually(done) {
		s.tb.Fatalf("gave up waiting for %s", what)
	}
}

// WaitForFile waits until there is something at path.
func (s *Sandbox) WaitForFile(path string) {
	s.tb.Helper()
	s.WaitFor(path, func() bool { return s.Exists(path) })
}

func eventually(done func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
