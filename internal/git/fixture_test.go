package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "akm-git-home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	path, temp := os.Getenv("PATH"), os.TempDir()
	os.Clearenv()
	for name, value := range map[string]string{"PATH": path, "TMPDIR": temp, "HOME": home, "GIT_CONFIG_NOSYSTEM": "1"} {
		os.Setenv(name, value)
	}
	m.Run()
}

// place is a checkout under test.
type place struct {
	Checkout
	t testing.TB
}

// repository makes one, runs a script in it, and commits the files if there are any.
func repository(t testing.TB, script string) place {
	t.Helper()
	p := place{Checkout{Dir: realPath(t.TempDir())}, t}
	p.sh("git init -q -b main\n" + script + "\ngit add -A; git diff --cached --quiet || git commit -qm start")
	return p
}

// sh runs a script, whose commands alone have an identity.
func (p place) sh(script string) string {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.Dir
	cmd.Env = append(cmd.Environ(), "GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "GIT_AUTHOR_EMAIL=t@t", "GIT_COMMITTER_EMAIL=t@t")
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// expect compares a script's output, with all white space as single spaces.
func (p place) expect(script, want string) {
	p.t.Helper()
	if got := strings.Join(strings.Fields(p.sh(script)), " "); got != want {
		p.t.Errorf("%s:\n got %q\nwant %q", script, got, want)
	}
}

func (p place) worktree(branch, at string, exclude ...string) place {
	p.t.Helper()
	w := place{Checkout{Dir: filepath.Join(p.t.TempDir(), "data", "w"), Exclude: exclude}, p.t}
	w.ensure(p, branch, at, true)
	return w
}

func (p place) ensure(repo place, branch, at string, wantCreated bool) {
	p.t.Helper()
	if created, err := p.Ensure(p.t.Context(), repo.Dir, branch, at); err != nil || created != wantCreated {
		p.t.Fatalf("Ensure = %v, %v", created, err)
	}
}

func (p place) save() Saved {
	p.t.Helper()
	saved, err := p.Checkpoint(p.t.Context(), "refs/akm/run/latest")
	check(p.t, err)
	return saved
}

// change returns what a script does to a new checkout of a commit.
func (p place) change(at, script string) Change {
	p.t.Helper()
	w := p.worktree("", at)
	w.sh(script)
	return Change{at, w.save().ID}
}

func (p place) merge(ref string, allOrNothing bool, changes ...Change) Merged {
	p.t.Helper()
	merged, err := p.Merge(p.t.Context(), ref, changes, allOrNothing)
	check(p.t, err)
	return merged
}

func (p place) expectFiles(commit, want string) {
	p.t.Helper()
	p.expect("git ls-tree -r --name-only "+commit, want)
}

// expectAt checks that the files are exactly those of a commit.
func (p place) expectAt(commit string) {
	p.t.Helper()
	p.expect("git diff-tree -r "+p.save().ID+" "+commit, "")
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// wrapGit puts a script before the real git, which it may call as $git.
func wrapGit(t *testing.T, script string) {
	t.Helper()
	program, err := exec.LookPath("git")
	check(t, err)
	dir := t.TempDir()
	text := "#!/bin/sh\ngit=" + program + "\n" + script + "\nexec $git \"$@\"\n"
	check(t, os.WriteFile(filepath.Join(dir, "git"), []byte(text), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

// interrupter returns a function that makes git fail from its nth call on, or never if n is zero.
func interrupter(t *testing.T) func(n int) {
	t.Helper()
	calls := filepath.Join(t.TempDir(), "calls")
	t.Setenv("BUDGET", "")
	wrapGit(t, `if [ -n "$BUDGET" ]; then printf x >>`+calls+`; read -r n <`+calls+`; [ ${#n} -lt ${#BUDGET} ] || exit 137; fi`)
	return func(n int) {
		os.Remove(calls)
		os.Setenv("BUDGET", strings.Repeat("x", n))
	}
}

// everyKind changes the files of everyKindStart in each way that git tells apart.
const (
	everyKindStart = `seq 50 >old; echo x >tool; echo x >gone; echo x >was-file; mkdir was-dir linked; echo x >was-dir/f; echo x >linked/f; printf '\0\1' >bin`
	everyKind      = `mv old new; chmod +x tool; rm -r gone was-file was-dir linked; mkdir was-file; echo y >was-file/f; echo y >was-dir
ln -s was-file linked; ln -s nowhere dangling; printf '\0\2\3' >bin; : >empty
for name in ' a b ' -rf '*' ':(top)x' 'q"\' "$(printf 'line\nbreak\ttab')" 'é日本'; do echo "$name" >"./$name"; done`
)
