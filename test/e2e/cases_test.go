package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

// record makes a case of a run, wants it to pass, and returns its text.
func record(s *e2e.Sandbox, run string) string {
	s.OK("workflow", "test", "--from-run", run, "--output", "tests/recorded.yml", "--force")
	s.OK("workflow", "test").Want("passed", "1")
	return s.Read("tests/recorded.yml")
}

func TestCasesRunWithNoEngineAndNoJournal(t *testing.T) {
	b := newBench(t)
	b.Run("workflow", "test").WantError(diag.FileNotFound)
	b.OK("workflow", "create", "--from", "builtin//fix-tests").Want("path", b.Path("workflows/fix-tests.md"))
	b.Write("tests/compose.yml", "services: {}\n")
	b.Write("tests/a.yml", "workflow: workflows/fix-tests\nparams: {test: touch ran}\nstubs: {test: {}}\n")
	passed := b.OK("workflow", "test").Want("unreached.0.steps", `["repair/fix"]`)
	b.wantText(passed.Stderr, "passed over 1 YAML file", "compose.yml")

	b.Write("tests/more/b.YAML", b.Read("tests/a.yml")+"expect:\n  ran: [test, fix]\n")
	b.Run("workflow", "test").WantExit(1).Want("ok", "false").Want("failed", "1").Want("cases.1.failures.0.line", "5")
	b.wantText(b.Run("workflow", "test", "tests/more", "tests/a.yml", "--format", "text").WantExit(1).Stdout,
		"✗ tests/more/b.YAML", "tests/more/b.YAML:5:15", "5 |   ran: [test, fix]", "expected: [test, fix]", "got:      [repair#1/test]",
		"✓ tests/a.yml", "1 of 2 cases passed.", "No case reached, in workflows/fix-tests.md: repair/fix")
	b.OK("workflow", "test", "builtin//").Want("unreached", "[]")
	if b.Exists(e2e.DataDir) || b.Exists("ran") {
		t.Error("a case made a store, or ran its program")
	}
}

func TestARecordedCasePassesUntilAConditionIsInverted(t *testing.T) {
	b := newBench(t)
	judged := 0
	b.model(func(r mockmodel.Request) mockmodel.Reply {
		if !strings.Contains(r.User, "## Rubric") {
			return mockmodel.Reply{Text: "Fixed: \"it\".\n\n  - and #2\n"}
		}
		judged++
		return mockmodel.Reply{Text: fmt.Sprintf(`{"complete": %t, "missing": ["why"], "feedback": "More."}`, judged > 1)}
	})
	flow := writeFlow(b.Sandbox, "fix", `
params: {issue: {type: integer}}
outputs: {summary: {from: steps.fix.output}, id: {from: run.id}, data: {from: steps.deployed.output}, by: {from: steps.sure.output.by}}
steps:
  - id: repair
    loop:
      max: 3
      until: steps.test.ok
      steps:
        - {id: fix, if: loop.round > 1, gate: {max_loops: 2, check: [touch, fixed]}}
        - {id: test, `+runs("cat fixed", "on_error: continue")+`}
  - {id: deployed, wait: {signal: deployed}}
  - {id: sure, approval: {}}`, "test", "sure", "fix")
	b.Write(flow, b.Read(flow)+"### gate\nIt says why.\n")
	b.Run("workflow", "run", flow, "--issue", "12").WantExit(3)
	b.wantText(record(b.Sandbox, flow), "deployed: {unanswered: true}", "status: waiting")
	b.Run("workflow", "signal", flow, "deployed", "--data", `{"n": 1.50}`).WantExit(3)
	b.OK("workflow", "approve", flow, "sure")

	b.Run("workflow", "test", "--from-run", flow, "--output", "tests/recorded.yml").WantError(diag.AlreadyExists)
	text := record(b.Sandbox, flow)
	b.wantText(text, "workflow: workflows/fix\n", "params: {issue: 12}", "fix:judge:", "- why", "status: completed", "repair#1/fix")
	b.wantText(b.OK("workflow", "test", "--from-run", flow).Stdout, text)
	fork := b.OK("workflow", "fork", flow).Get("run.id")
	b.wantText(record(b.Sandbox, fork), "status: completed")

	b.Write("tests/recorded.yml", text)
	b.edit(flow, "if: loop.round > 1", "if: loop.round <= 1")
	b.Run("workflow", "test").WantExit(1).Want("failed", "1")
	b.wantText(b.Run("workflow", "test", "--from-run", flow).WantError(diag.RunStateInvalid).Stderr, "workflows/fix.md changed")
}

func TestARecordedCaseRepeatsAnEarlyFailureAndItsResume(t *testing.T) {
	b := newBench(t)
	// The first item ends only after the second has failed, so the third does not begin.
	b.Write("flow.md", markdown("params: {items: {type: array, default: [0, 1, 2]}}", `each, map: {over: params.items, concurrency: 2, `+
		runs(`case $AKM_ITEM in 0) until akm workflow show $AKM_RUN_ID | grep -q non_zero_exit; do sleep 0.05; done ;; 1) test -e mended ;; esac`)+`}`))
	b.Run("workflow", "run", "flow.md").WantExit(1)
	b.wantText(record(b.Sandbox, "flow.md"), "workflow: \"../flow.md\"", "takes:", "status: failed", "ran: [each, each]")
	b.Write("mended", "")
	b.OK("workflow", "resume", "flow.md")
	b.wantText(record(b.Sandbox, "flow.md"), "resumes: 1", "status: completed")
}

func TestARecordedCaseLeavesOutAStop(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working, "tidy, if: always(), "+trivial)
	driver, id := b.startHolding("a")
	b.Run("workflow", "test", "--from-run", id).WantError(diag.RunStateInvalid)
	b.OK("workflow", "cancel", id)
	driver.Wait()
	b.Run("workflow", "test", "--from-run", id).WantError(diag.RunStateInvalid)
	b.release("a")
	b.OK("workflow", "resume", id)
	b.wantText(record(b.Sandbox, id), "tidy: {}", "ran: [a, tidy]")
}

func TestARecordedCaseRepeatsAConflict(t *testing.T) {
	p := newGitProject(t)
	flow := writeFlow(p.Sandbox, "w", `
params: {items: {type: array, default: [a, b]}}
outputs: {branch: {from: run.workspace.branch}}
steps: [{id: each, map: {over: params.items, `+runs("echo $AKM_ITEM_TEXT >> notes", "isolation: worktree")+`}}]`, "each")
	p.Run("workflow", "run", flow, "--worktree").WantExit(1)
	wantLines(t, record(p.Sandbox, flow), "worktree: true", "each:merge: {conflict: notes, items: [1]}", "reason: merge_conflict")
	p.OK("workflow", "resume", flow)
	wantLines(t, record(p.Sandbox, flow), "resumes: 1", "branch: akm/test-run")
}

func TestAForecastSeesInsideALoopThatIsHeldUp(t *testing.T) {
	b := newBench(t)
	flow := writeFlow(b.Sandbox, "w", `
steps:
  - {id: go, wait: {signal: go}}
  - {id: same, steps: [{id: s, `+trivial+`}]}
  - {id: l, loop: {max: 2, until: loop.round == 2, steps: [{id: t, `+trivial+`}]}}
  - {id: report, if: failure(), `+trivial+`}
  - {id: last, `+trivial+`}`, "s", "t", "report", "last")
	b.Run("workflow", "run", flow).WantExit(3)
	b.OK("workflow", "signal", flow, "go")
	for _, from := range []string{"l#2/t", "t"} {
		forecast := b.OK("workflow", "fork", flow, "--from", from, "--dry-run").Want("rerun", `["go","l","last"]`).
			Want("steps.stepId=same.action", "depends").Want("steps.stepId=report.reason", "it runs only if this holds: failure()")
		b.wantText(forecast.Get("steps.stepId=l.reason"), "inside it, runs again: --from "+from)
	}
}

// BenchmarkHundredCases times the whole command, on the longest case of the longest built-in workflow.
func BenchmarkHundredCases(b *testing.B) {
	s := e2e.New(b)
	s.OK("workflow", "create", "--from", "builtin//implement")
	for i := range 100 {
		s.Write(fmt.Sprintf("tests/%d.yml", i), s.Read(e2e.RepoPath(b, "assets/builtin/tests/implement/every-way-back.yml")))
	}
	for b.Loop() {
		s.OK("workflow", "test").Want("passed", "100")
	}
}
