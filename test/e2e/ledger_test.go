package e2e_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// workScript notes its start and end in a ledger. While a file hold-<name>
// exists it waits, with a child in a session of its own, as agents' tools have.
const workScript = `#!/bin/sh
name=$AKM_STEP_ID$AKM_ITEM
echo "start $name" >> ledger
if [ -e "hold-$name" ]; then
	perl -MPOSIX -e 'setsid; exec "sleep", "600"' >/dev/null 2>&1 &
	touch "holding-$name"
	while [ -e "hold-$name" ]; do sleep 0.02; done
	kill $!
fi
echo "end $name" >> ledger
echo "output of $name"
`

// bench is a sandbox whose steps keep a ledger of what really ran.
type bench struct {
	*e2e.Sandbox
	t *testing.T
}

func newBench(t *testing.T) bench {
	t.Parallel()
	b := bench{e2e.New(t), t}
	b.Program("work", workScript)
	return b
}

// workflow writes flow.md. Each step is given as the inside of its YAML map,
// starting with its id, and gets a section that says "Do <id>.".
func (b bench) workflow(head string, steps ...string) {
	b.Write("flow.md", markdown(head, steps...))
}

func markdown(head string, steps ...string) string {
	var front, body strings.Builder
	for _, step := range steps {
		id, _, _ := strings.Cut(step, ",")
		fmt.Fprintf(&front, "  - {id: %s}\n", step)
		fmt.Fprintf(&body, "## %s\nDo %[1]s.\n", id)
		if strings.Contains(step, "gate:") {
			body.WriteString("### gate\nIt is done well.\n")
		}
	}
	return "---\n" + head + "\nsteps:\n" + front.String() + "---\n" + body.String()
}

const (
	working = "unit: {exec: {command: [work]}}"
	trivial = "unit: {exec: {command: [sh, -c, 'true']}}"
)

// threeSteps starts a, b and c, and returns once b is in mid-step.
func (b bench) threeSteps() (*e2e.Running, string) {
	b.workflow("", "a, "+working, "b, "+working, "c, "+working)
	return b.startHolding("b")
}

func (b bench) startHolding(name string, args ...string) (driver *e2e.Running, id string) {
	b.Write("hold-"+name, "")
	driver = b.Start(append([]string{"workflow", "run", "flow.md"}, args...)...)
	b.WaitForFile("holding-" + name)
	return driver, b.onlyRun()
}

func (b bench) onlyRun() string { return b.OK("workflow", "list").Want("runs.#", "1").Get("runs.0.id") }

func (b bench) release(name string) { b.remove("hold-" + name) }

func (b bench) remove(path string) {
	if err := os.RemoveAll(b.Path(path)); err != nil {
		b.t.Fatal(err)
	}
}

// crash kills every akm process, and leaves the steps' own processes running.
func (b bench) crash(driver *e2e.Running) {
	// Stopped first, so that none of them sees another die.
	pids := slices.Concat([]int{driver.PID()}, b.PIDs(e2e.Worker), b.PIDs(e2e.Host))
	for _, pid := range pids {
		if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
			b.t.Fatal(err)
		}
	}
	b.Kill(pids...)
	driver.Wait()
}

// stepProcesses lists the ids of whatever a held step has running.
func (b bench) stepProcesses() (pids []int) {
	for _, p := range b.Processes() {
		if line := strings.Join(p.Args, " "); strings.HasSuffix(line, "/work") || strings.HasSuffix(line, "600") {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func (b bench) ledger() string {
	return strings.ReplaceAll(strings.TrimSpace(b.Read("ledger")), "\n", ", ")
}

func (b bench) wantLedger(want string) {
	b.t.Helper()
	if got := b.ledger(); got != want {
		b.t.Errorf("the steps did:\n%s\nwant:\n%s", got, want)
	}
}

func (b bench) waitForStderr(r *e2e.Running, text string) {
	b.WaitFor(text, func() bool { return strings.Contains(r.Stderr(), text) })
}

const apiKey = "k3y-0f-the-m0ck-m0del-7731"

// model configures a default engine and a judge, both served by reply. The
// judge's requests have the model "judge".
func (b bench) model(reply func(mockmodel.Request) mockmodel.Reply) *mockmodel.Server {
	server := mockmodel.Start(b.t, reply)
	b.Setenv("MOCK_CREDENTIAL", apiKey)
	b.Write(e2e.ConfigFile, fmt.Sprintf(`{
		"engines": {
			"mock": {"kind": "llm", "endpoint": %[1]q, "model": "writer", "apiKey": "$MOCK_CREDENTIAL", "price": {"inputPerMTok": 1000, "outputPerMTok": 5000}},
			"judge": {"kind": "llm", "endpoint": %[1]q, "model": "judge"}},
		"defaults": {"engine": "mock"}, "workflow": {"judgeEngine": "judge"}}`, server.Endpoint()))
	return server
}

const (
	accept = `{"complete": true, "missing": [], "feedback": ""}`
	reject = `{"complete": false, "missing": ["a changelog"], "feedback": "Not yet."}`
)
