package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"akm/test/mockmodel"
)

// RunScripts runs each txtar file in dir, in parallel, in a sandbox whose HOME
// is $WORK/home. $CONFIG and $MODELS are the paths of config.json and
// models.json, and $REPO is the repository. Beside testscript's commands:
//
//	akm args...                  exec akm
//	exits N program args...      run a program, which must exit with status N
//	json file path [value]       the value at a path (see Result.Get) exists, or is value;
//	                             file may be stdout or stderr, and ! negates
//	json file path ~ regexp      the value matches
//	jsonenv NAME file path       set a variable to the value
//	mockmodel [reply...]         start a model at $MOCK_ENDPOINT that gives the replies
//	                             in turn, then repeats the last
//	mockrequests                 print the bodies it has received, as a JSON list
//	expand file...               replace ${NAME} in the files, for the variables that are set
//	waitfile path                wait until the file exists
func RunScripts(t *testing.T, dir string) {
	t.Helper()
	testscript.Run(t, testscript.Params{
		Dir:                dir,
		Setup:              setUpScript,
		RequireUniqueNames: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"akm": scriptAkm, "exits": scriptExits, "json": scriptJSON, "jsonenv": scriptJSONEnv,
			"mockmodel": scriptMockModel, "mockrequests": scriptMockRequests,
			"expand": scriptExpand, "waitfile": scriptWaitFile,
		},
	})
}

// scriptState is what one script's commands share.
type scriptState struct{ model *mockmodel.Server }

type stateKey struct{}

func setUpScript(env *testscript.Env) error {
	tb, ok := env.T().(testing.TB)
	if !ok {
		return errors.New("scripts run only under go test")
	}
	s := newSandbox(tb, Binary(tb), shortTempDir(tb), env.WorkDir, filepath.Join(env.WorkDir, "home"))
	env.Defer(s.checkEnd)
	env.Vars = append(env.Vars, s.env...)
	env.Setenv("CONFIG", s.Path(ConfigFile))
	env.Setenv("MODELS", s.Path(ModelsFile))
	env.Setenv("REPO", RepoPath(tb, "."))
	env.Values[stateKey{}] = &scriptState{}
	return nil
}

func stateOf(ts *testscript.TestScript) *scriptState { return ts.Value(stateKey{}).(*scriptState) }

func checkUsage(ts *testscript.TestScript, ok bool, usage string) {
	if !ok {
		ts.Fatalf("usage: %s", usage)
	}
}

func exitStatus(ts *testscript.TestScript, program string, args []string) int {
	err := ts.Exec(program, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func scriptAkm(ts *testscript.TestScript, negated bool, args []string) {
	if status := exitStatus(ts, "akm", args); (status != 0) != negated {
		ts.Fatalf("akm exited with %d", status)
	}
}

func scriptExits(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) >= 2, "exits N program args...")
	if status := exitStatus(ts, args[1], args[2:]); strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func scriptJSON(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, len(args) == 2 || len(args) == 3 || len(args) == 4 && args[2] == "~", "json file path [[~] value]")
	got, err := lookup(ts.ReadFile(args[0]), args[1])
	if len(args) > 2 || !negated || errors.Is(err, errNotJSON) {
		ts.Check(err)
	}
	holds := err == nil
	switch len(args) {
	case 3:
		holds = got == args[2]
	case 4:
		holds, err = regexp.MatchString(args[3], got)
		ts.Check(err)
	}
	if holds == negated {
		ts.Fatalf("%s is %q", args[1], got)
	}
}

func scriptJSONEnv(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 3, "jsonenv NAME file path")
	value, err := lookup(ts.ReadFile(args[1]), args[2])
	ts.Check(err)
	ts.Setenv(args[0], value)
}

func scriptMockModel(ts *testscript.TestScript, negated bool, replies []string) {
	checkUsage(ts, !negated, "mockmodel [reply...]")
	if len(replies) == 0 {
		replies = []string{"ok"}
	}
	model := mockmodel.New(func(r mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: replies[min(r.Index, len(replies)-1)]}
	})
	ts.Defer(model.Close)
	stateOf(ts).model = model
	ts.Setenv("MOCK_ENDPOINT", model.Endpoint())
}

func scriptMockRequests(ts *testscript.TestScript, negated bool, args []string) {
	model := stateOf(ts).model
	checkUsage(ts, !negated && len(args) == 0 && model != nil, "mockrequests, after mockmodel")
	var bodies []string
	for _, r := range model.Requests() {
		bodies = append(bodies, string(r.Body))
	}
	fmt.Fprintf(ts.Stdout(), "[%s]\n", strings.Join(bodies, ","))
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

func scriptExpand(ts *testscript.TestScript, negated bool, files []string) {
	checkUsage(ts, !negated && len(files) > 0, "expand file...")
	for _, file := range files {
		text := variable.ReplaceAllStringFunc(ts.ReadFile(file), func(match string) string {
			return cmp.Or(ts.Getenv(match[2:len(match)-1]), match)
		})
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o644))
	}
}

func scriptWaitFile(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 1, "waitfile path")
	if !eventually(func() bool { _, err := os.Stat(ts.MkAbs(args[0])); return err == nil }) {
		ts.Fatalf("gave up waiting for %s", args[0])
	}
}
