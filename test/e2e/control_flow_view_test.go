//go:build linux

package e2e_test

import (
	"strings"
	"testing"

	"akm/test/e2e"
)

// writeNested writes a map whose items each loop twice, and then fail if they are "bad".
func writeNested(s *e2e.Sandbox) string {
	return writeFlow(s, "nested", `
params: { files: { type: array, default: [a, b] } }
steps:
  - id: each
    map:
      over: params.files
      fail_fast: false
      concurrency: 1
      result: item
      steps:
        - id: twice
          loop:
            max: 3
            until: loop.round == 2
            steps: [{ id: edit, unit: { exec: { command: [sh, -c, 'echo $AKM_ITEM | tee -a edits'] } } }]
        - { id: test, if: item != 'b', unit: { exec: { command: [sh, -c, 'echo $AKM_ITEM | grep -v bad'] } } }`, "edit", "test")
}

func TestStatusFoldsFinishedItemsAndOpensTheRest(t *testing.T) {
	b := newBench(t)
	id := b.Run("workflow", "run", writeNested(b.Sandbox), "--files", `["a","bad","b"]`).WantExit(1).Get("run.id")
	text := b.OK("workflow", "status", id, "--format", "text").Stdout
	b.wantText(text, "\n✗ each ", "\n  ✓ 2 items ", "\n  ✗ each[1] ", "\n    ✓ twice ", "\n      ✓ 1 earlier round ", "\n      ✓ each[1]/twice#2", "\n        ✓ edit ",
		"\n    ✗ test ", "Step each[1]/test failed")
	if strings.Contains(text, "each[0]") || strings.Count(text, "\nStep ") != 1 {
		t.Errorf("the status says too much:\n%s", text)
	}
	b.OK("workflow", "status", id).Want("workflow.steps.#", "13")
	b.OK("workflow", "show", id, "--step", "each[1]/twice").Want("steps.#", "3").Want("totals.attempts", "2")
	b.OK("workflow", "show", id, "--step", "each[2]/twice#1/edit").Want("attempts.0.output", `"b"`)
	b.OK("workflow", "logs", id, "--step", "each[0]/twice").Want("logs.#", "2").Want("logs.1.stepId", "each[0]/twice#2/edit")
}

func TestAForkReusesRoundsAndItems(t *testing.T) {
	b := newBench(t)
	flow := writeNested(b.Sandbox)
	id := b.OK("workflow", "run", flow).Get("run.id")
	b.Write("edits", "")
	b.OK("workflow", "fork", id, "--from", "each[1]/twice#2/edit", "--dry-run").Want("rerun.0", "each[1]/twice#2/edit")
	fork := b.OK("workflow", "fork", id, "--files", `["c","b","a"]`).Get("run.id")
	b.OK("workflow", "show", fork).Want("totals.reusedUnits", "5").Want("totals.attempts", "3")
	b.OK("workflow", "fork", id, "--from", "each[1]/twice#2/edit")
	wantFile(t, b.Sandbox, "edits", "\"c\"\n\"c\"\n\"b\"\n")
}

func TestARunEndsWithTheOutputOfItsLastTopLevelStep(t *testing.T) {
	b := newBench(t)
	flow := writeFlow(b.Sandbox, "last", `
steps:
  - id: block
    result: steps.first.output
    steps:
      - { id: first, unit: { exec: { command: [echo, wanted] } } }
      - { id: second, unit: { exec: { command: [echo, other] } } }`, "first", "second")
	b.wantText(b.OK("workflow", "run", flow, "--format", "text").Stdout, "\nwanted\n")
	b.Write("~/akm/workflows/last.md", b.Read(flow))
	b.Write("~/akm/tasks/last.yml", "version: 4\nuses: workflows/last\n")
	if out := b.OK("task", "run", "last", "--format", "text").Stdout; out != "wanted\n" {
		t.Errorf("the task printed %q", out)
	}
}

func TestShowCountsTheTokensOfAnInnerStepOnce(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	answerWith(t, s, func(string) string { return "done" })
	run := s.OK("workflow", "run", writeFlow(s, "ask", "\nsteps: [{ id: outer, steps: [{ id: inner }] }]", "inner"))
	s.OK("workflow", "show", run.Get("run.id")).Want("totals.inputTokens", run.Get("run.usage.inputTokens"))
	s.OK("workflow", "show", run.Get("run.id"), "--step", "inner").Want("steps.0.id", "outer/inner").Want("totals.inputTokens", run.Get("run.usage.inputTokens"))
}

func TestAPlanShowsEveryConstruct(t *testing.T) {
	b := newBench(t)
	writeNested(b.Sandbox)
	flow := writeFlow(b.Sandbox, "all", `
steps:
  - { id: call, unit: { uses: workflows/nested }, gate: { check: [make, test], approval: true, max_loops: 2 } }
  - { id: nap, wait: { for: 5m } }
  - { id: go, wait: { signal: deployed, timeout: 2h } }`)
	b.wantText(b.OK("workflow", "plan", flow, "--format", "text").Stdout, "7 steps", "├─ call", "calls ", "gate runs make, then asks a person, up to 2 loops",
		"│  └─ each", "repeats until loop.round == 2, up to 3 rounds", "│     │  └─ edit", "if item != 'b'", "waits for 5m", "waits for the signal deployed · timeout 2h")
	b.OK("workflow", "plan", flow).Want("steps.0.block.steps.0.block.steps.0.loop.max", "3").Want("steps.0.gate.check.program", "make")
	b.wantText(b.OK("workflow", "plan", flow, "--graph").Stdout, "subgraph s0 ", "subgraph s0_0_0 ", `s0_0_0_0["edit"]`, "s0_0_0 --> s0_0_1", "s0 --> s1")
}

func TestARejectedItemLeavesTheOthersWaiting(t *testing.T) {
	t.Parallel()
	for _, failFast := range []string{"true", "false"} {
		s := e2e.New(t)
		flow := writeFlow(s, "each", `
steps:
  - { id: each, map: { over: "fromJSON('[1, 2]')", fail_fast: `+failFast+`, steps: [{ id: ask, approval: {} }] } }`, "ask")
		id := s.Run("workflow", "run", flow).WantExit(3).Get("run.id")
		s.Run("workflow", "reject", id, "each[1]/ask").WantExit(3).Want("run.next.0.stepId", "each[0]/ask")
		s.Run("workflow", "approve", id, "ask").WantExit(1).Want("run.status", "failed")
	}
}

func TestARejectionThatReachesALiveDriverDoesNotExitWith0(t *testing.T) {
	b := newBench(t)
	flow := writeFlow(b.Sandbox, "each", `
steps:
  - { id: nap, wait: { for: 1h } }
  - { id: each, needs: [], map: { over: "fromJSON('[1, 2]')", steps: [{ id: ask, approval: {} }] } }`, "ask")
	driver := b.Start("workflow", "run", flow)
	b.WaitFor("the questions", func() bool { return strings.Contains(b.Run("workflow", "status", flow).Stdout, "each[1]/ask") })
	b.Run("workflow", "reject", flow, "each[1]/ask").WantExit(3)
	b.OK("workflow", "cancel", flow)
	driver.Wait().WantExit(1)
}

func TestATerminalAsksEachGateInTurnAndSendsARejectionBack(t *testing.T) {
	b := newBench(t)
	flow := writeFlow(b.Sandbox, "each", `
params: { files: { type: array, default: [a.go, b.go] } }
steps:
  - id: each
    map:
      over: params.files
      steps: [{ id: edit, gate: { approval: true, max_loops: 2 } }]`, "edit")
	model := answerWith(t, b.Sandbox, func(string) string { return "a draft" })
	terminal := b.StartOnTerminal("workflow", "run", flow)
	answer := func(question string, nth int, keys string) {
		b.WaitFor(question, func() bool { return strings.Count(terminal.Stdout(), question) == nth })
		terminal.Type(keys + "\n")
	}
	answer("Approve?", 1, "")
	answer("Approve?", 2, "n")
	answer("What should change?", 1, "Shorter")
	answer("Approve?", 3, "y")
	b.wantText(terminal.Wait().WantExit(3).Stdout, "each[0]/edit (a.go) asks", "each[1]/edit (b.go) asks")
	b.OK("workflow", "approve", flow, "edit")
	requests := model.Requests()
	if len(requests) != 3 {
		t.Fatalf("the model was called %d times, want 3", len(requests))
	}
	if rework := requests[2].User; !strings.Contains(rework, "b.go") || !strings.Contains(rework, "Shorter") {
		t.Errorf("the rework was asked for with:\n%s", rework)
	}
}
