//go:build install

package installtest

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"akm/test/e2e"
)

// install runs a script in a fresh clone, with $TO an empty directory, which it
// returns. The clone is gone by then.
func install(t *testing.T, script string) string {
	t.Helper()
	to := t.TempDir()
	cmd := exec.Command("/bin/sh", "-ec", `git clone -q "$URL" source; (cd source; `+script+`); rm -rf source`)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "URL=file://"+e2e.RepoPath(t, "."), "TO="+to)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return to
}

// use runs the binary in an empty home, on what needs the files embedded in it.
func use(t *testing.T, binary string) (version string) {
	t.Helper()
	s := e2e.New(t)
	akm := func(args ...string) e2e.Result {
		cmd := s.Command(args...)
		cmd.Path, cmd.Args[0] = binary, binary
		return s.StartCommand(cmd).Wait()
	}
	file := s.Write("hello.md", `---
outputs: {said: {from: steps.say.output}}
steps: [{id: say, output: {type: integer}, unit: {exec: {command: [echo, "42"]}}}]
---
## say
Says a number.
`)
	akm("workflow", "run", file).WantExit(0).Want("run.outputs.said", "42")
	if models := akm("models", "list").WantExit(0); !strings.Contains(models.Stdout, `"balanced"`) {
		t.Errorf("the built-in aliases are missing from %s", models)
	}
	akm("workflow", "test", "builtin//").WantExit(0)
	s.Write(e2e.ModelsFile, `{"version": 1, "aliases": {"fast": {"claude": 7}}}`)
	akm("models", "list").WantExit(78)
	return strings.TrimSpace(akm("--version").WantExit(0).Stdout)
}

func TestGoInstallFromAGitURLNeedsNoSourceAfterwards(t *testing.T) {
	use(t, filepath.Join(install(t, `GOBIN="$TO" go install ./cmd/akm`), "akm"))
}

func TestTheArchiveHoldsAStampedStaticBinaryAndCompletions(t *testing.T) {
	to := install(t, `make dist DIST="$TO" VERSION=9.8.7 PLATFORMS=`+runtime.GOOS+"/"+runtime.GOARCH+`
		cd "$TO"; shasum -a 256 -c akm_9.8.7_checksums.txt; tar -xzf akm_9.8.7_*.tar.gz --strip-components 1`)
	if version := use(t, filepath.Join(to, "akm")); version != "9.8.7" {
		t.Errorf("the version is %q", version)
	}
	for file, want := range map[string]string{
		"completions/akm.bash": "__start_akm", "completions/_akm": "#compdef akm", "completions/akm.fish": "complete -c akm",
		"LICENSE": "Apache License", "THIRD-PARTY-LICENSES": "nats-server",
	} {
		if text, err := os.ReadFile(filepath.Join(to, file)); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q: %v", file, want, err)
		}
	}
	if runtime.GOOS != "linux" {
		return
	}
	binary, err := elf.Open(filepath.Join(to, "akm"))
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	if libraries, err := binary.ImportedLibraries(); len(libraries) > 0 || err != nil {
		t.Errorf("the binary loads %v: %v", libraries, err)
	}
}
