package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

var moduleRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

var (
	builtBinary      = sync.OnceValues(func() (string, error) { return build("", false) })
	builtChaosBinary = sync.OnceValues(func() (string, error) { return build("chaos", racing()) })
)

// racing reports whether this test was built with -race.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// build keeps its output between runs, so only the first package after an edit pays for linking.
func build(tag string, race bool) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	dir := filepath.Join(root, ".cache", "e2e", tag)
	if race {
		dir += "-race"
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "build.lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	path := filepath.Join(dir, "akm")
	build := exec.Command("go", "build", "-buildvcs=false", "-tags="+tag, fmt.Sprint("-race=", race), "-ldflags=-w", "-o", path, "./cmd/akm")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
}

// dependOnSources lists every source directory. The go command notes what a
// test reads, and so reuses no cached result after the binary's sources change.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}

// Binary returns the path of akm, built from the working tree.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := builtBinary()
	if err != nil {
		tb.Fatalf("building akm: %v", err)
	}
	return path
}

// ChaosBinary is Binary with its crash points compiled in, and the race
// detector too if the test has it.
func ChaosBinary(tb testing.TB) string {
	tb.Helper()
	path, err := builtChaosBinary()
	must(tb, err)
	return path
}

// RepoPath returns an absolute path, given one relative to the repository's root.
func RepoPath(tb testing.TB, path string) string {
	tb.Helper()
	root, err := moduleRoot()
	if err != nil {
		tb.Fatalf("finding the module: %v", err)
	}
	return filepath.Join(root, path)
}

// CorpusPath returns a path in the optional corpus of third-party files beside
// the repository, and skips the test if it is absent.
func CorpusPath(tb testing.TB, path string) string {
	tb.Helper()
	full := RepoPath(tb, filepath.Join("..", "shared", "corpus", path))
	if _, err := os.Stat(full); err != nil {
		tb.Skipf("no corpus: %v", err)
	}
	return full
}
