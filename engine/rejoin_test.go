package engine_test

import (
	"os"
	"strings"
	"testing"

	"akm/engine"
	"akm/engine/view"
	"akm/journal"
	"akm/test/e2e"
)

func TestRejoiningFromAnOldReportRepeatsNoStep(t *testing.T) {
	s := e2e.New(t)
	s.Write("flow.md", `---
steps:
  - {id: a, unit: {exec: {command: [sh, -c, 'echo a >> ledger']}}}
  - {id: b, unit: {exec: {command: [sh, -c, 'echo b >> ledger']}}}
  - {id: c, unit: {exec: {command: [sh, -c, 'echo c >> ledger']}}}
---
## a
One.
## b
Two.
## c
Three.
`)
	s.OK("workflow", "run", "flow.md", "--max-steps", "1")
	e := openIn(t, s)
	var listed view.Run
	for run, err := range e.Runs(t.Context(), "", "") {
		if listed = run; err != nil {
			t.Fatal(err)
		}
	}
	old, err := e.Unfinished(t.Context(), listed.Scope, listed.Ref)
	if err != nil || old == nil {
		t.Fatalf("the stopped run is not found: %v", err)
	}
	s.OK("workflow", "run", "flow.md", "--max-steps", "1")

	report, err := e.Rejoin(t.Context(), old, engine.Drive{})
	if err != nil {
		t.Fatal(err)
	}
	if ran, ledger := report.Executed(), s.Read("ledger"); len(ran) != 1 || ledger != "a\nb\nc\n" {
		t.Errorf("it executed %+v, and the ledger is %q", ran, ledger)
	}
	if done, err := e.Unfinished(t.Context(), listed.Scope, listed.Ref); done != nil || err != nil {
		t.Errorf("a completed run is given as unfinished: %v", err)
	}
}

// openIn gives this process the sandbox's environment, which a host and a worker inherit.
func openIn(t *testing.T, s *e2e.Sandbox) *engine.Engine {
	former := os.Environ()
	adopt := func(env []string) {
		os.Clearenv()
		for _, entry := range env {
			name, value, _ := strings.Cut(entry, "=")
			if err := os.Setenv(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	options := journal.Options{Dir: s.Path(e2e.DataDir + "/journal"), Executable: e2e.Binary(t)}
	adopt(s.Command().Env)
	t.Cleanup(func() { adopt(former) })
	e, err := engine.OpenToDrive(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}
