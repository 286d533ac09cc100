package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

func TestAKMsExampleWorkflowsRunUnchanged(t *testing.T) {
	files, err := filepath.Glob(e2e.CorpusPath(t, "akm-0.9.0/example-stash") + "/workflows/*.md")
	if err != nil || len(files) != 4 {
		t.Fatalf("found %v, %v", files, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			b := newBench(t)
			var mu sync.Mutex
			var last string
			server := b.model(func(r mockmodel.Request) mockmodel.Reply {
				mu.Lock()
				defer mu.Unlock()
				switch {
				case r.Model != "judge":
					last = r.User
					return mockmodel.Reply{Text: `{"in_scope_prs": [11, 12]}`}
				case strings.Contains(last, "verify-integration:solo") && !strings.Contains(last, "a changelog"):
					return mockmodel.Reply{Text: reject}
				}
				return mockmodel.Reply{Text: accept}
			})
			result := b.OK("workflow", "run", file).Want("run.status", "completed")
			status := b.OK("workflow", "status", file, "--units").Want("units.#", fmt.Sprint(len(server.Requests())))
			status.Want("workflow.steps.#", result.Get("stepsProcessed"))
			if strings.Contains(file, "ship-feature") {
				status.Want("workflow.steps.id=verify-integration.summary", "passed its gate in loop 2")
			}
		})
	}
}

func TestBlockAtAGateAbandonAndResume(t *testing.T) {
	b := newBench(t)
	server := b.model(func(r mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: []string{"draft", reject, "again", reject, "final", accept}[r.Index]}
	})
	b.workflow("", "write, gate: {max_loops: 2}")
	id := b.Run("workflow", "run", "flow.md").WantExit(1).Want("run.status", "blocked").
		Want("gateRejection", `{"stepId":"write","missing":["a changelog"],"feedback":"Not yet."}`).Get("run.id")
	b.Run("workflow", "run", id).WantExit(1).Want("stepsProcessed", "0")
	b.OK("workflow", "abandon", id).Want("run.status", "failed")
	b.OK("workflow", "resume", id).Want("workflow.steps.0.evidence.output", "final").Want("run.usage.inputTokens", "600")
	if prompt := server.Requests()[4].User; !strings.Contains(prompt, "a changelog") {
		t.Errorf("the fresh loop was not told why:\n%s", prompt)
	}
	b.Run("workflow", "cancel", id).WantError(diag.RunStateInvalid)
}

func TestRunningAnEditedWorkflowSaysThatItContinuesTheFrozenPlan(t *testing.T) {
	b := newBench(t)
	b.workflow("params: {n: {type: integer}}", "a, "+working, "b, unit: {exec: {command: [echo, frozen]}}")
	id := b.OK("workflow", "run", "flow.md", "--n", "1", "--max-steps", "1").Want("run.currentStepId", "b").Get("run.id")
	b.Write("flow.md", "no longer a workflow")

	b.Run("workflow", "run", "flow.md", "--n", "2").WantError(diag.InvalidFlagValue)
	result := b.OK("workflow", "run", "flow.md", "--n", "1").Want("run.id", id).Want("resumed", "true").Want("executed.0.stepId", "b")
	if warning := result.Get("warnings.0"); !strings.Contains(warning, id) || !strings.Contains(warning, "--new") {
		t.Errorf("warning: %s", warning)
	}
	b.OK("workflow", "status", id).Want("workflow.steps.1.evidence.output", "frozen")
}

func TestRunsAreListedByScopeAndFoundFromAnywhere(t *testing.T) {
	b := newBench(t)
	b.OK("workflow", "list").Want("runs", "[]")
	b.Run("workflow", "status", "01JFY3Q8").WantError(diag.RunNotFound)
	if b.Exists(e2e.DataDir) {
		t.Error("looking created a store")
	}
	b.workflow("", "a, "+working)
	b.Write(".akm/config.json", "{}")
	id := b.OK("workflow", "run", "flow.md").Get("run.id")

	b.Dir = filepath.Dir(b.Write("below/file", ""))
	b.OK("workflow", "list").Want("runs.0.id", id)
	b.Write(".akm/config.json", "{}")
	b.OK("workflow", "list").Want("runs.#", "0")
	b.OK("workflow", "list", "--all-scopes").Want("results.0.id", id)
	b.OK("workflow", "list", "--all-scopes", "--active").Want("runs.#", "0")
	b.OK("workflow", "status", strings.ToLower(id[:8])).Want("run.id", id)
}

func TestAThousandItemMapKilledHalfWayRepeatsOnlyTheItemsInFlight(t *testing.T) {
	b := newBench(t)
	const width = 8
	b.workflow("params: {list: {type: array}}", fmt.Sprintf("m, map: {over: params.list, concurrency: %d, %s}", width, working))
	var items []int
	var want []string
	for i := range 1000 {
		items, want = append(items, i), append(want, fmt.Sprint("output of m", i))
	}
	// With a whole width of items held, everything before them has finished.
	for i := 500; i < 500+width; i++ {
		b.Write(fmt.Sprint("hold-m", i), "")
	}
	driver, id := b.startHolding(fmt.Sprint("m", 500+width-1), "--list", encode(t, items))
	for i := 500; i < 500+width; i++ {
		b.WaitForFile(fmt.Sprint("holding-m", i))
	}
	b.crash(driver)
	for i := 500; i < 500+width; i++ {
		b.release(fmt.Sprint("m", i))
	}
	b.OK("workflow", "resume", id).Want("workflow.steps.0.evidence.output", encode(t, want))
	if starts := strings.Count(b.ledger(), "start"); starts != 1000+width {
		t.Errorf("%d items were started", starts)
	}
}

func encode[T any](t testing.TB, value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAWaitSurvivesTheDeathOfEveryProcess(t *testing.T) {
	for name, c := range map[string]struct {
		step  string
		first mockmodel.Reply
	}{
		"parked":      {"a", mockmodel.Reply{Status: 429, RetryAfter: "5"}},
		"backing off": {"a, unit: {retry: {max: 1, on: [spawn_failed], backoff: 5s}}", mockmodel.Reply{Status: 500}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			server := b.model(func(r mockmodel.Request) mockmodel.Reply {
				return []mockmodel.Reply{c.first, {Text: "fine"}}[r.Index]
			})
			b.workflow("", c.step)
			driver := b.Start("workflow", "run", "flow.md")
			b.waitForStderr(driver, name)
			b.crash(driver)

			until, err := time.Parse(time.RFC3339, b.OK("workflow", "status", "flow.md").Get("run.waitingUntil"))
			if err != nil {
				t.Fatal(err)
			}
			b.OK("workflow", "resume", b.onlyRun()).Want("done", "true")
			if r := server.Requests(); len(r) != 2 || r[1].At.Before(until) || until.Sub(r[0].At) < 4990*time.Millisecond {
				t.Errorf("the wait was until %v; requests came at %v and %v", until, r[0].At, r[len(r)-1].At)
			}
		})
	}
}

func TestALimitPastTheLongestWaitFailsTheUnit(t *testing.T) {
	b := newBench(t)
	b.model(func(mockmodel.Request) mockmodel.Reply { return mockmodel.Reply{Status: 429, RetryAfter: "120"} })
	b.workflow("defaults: {max_wait: 1m}", "a")
	b.Run("workflow", "run", "flow.md").WantExit(1)
	b.OK("workflow", "status", "flow.md").Want("workflow.steps.0.failureReason", "llm_rate_limit")
}

func TestABudgetStopsTheSecondCall(t *testing.T) {
	for _, budget := range []string{"max_tokens: 50", "max_units: 1", "max_cost_usd: 0.15"} {
		t.Run(budget, func(t *testing.T) {
			b := newBench(t)
			server := b.model(mockmodel.Say("120 tokens, 20 cents"))
			b.workflow("budget: {"+budget+"}\ndefaults: {on_error: continue}", "a", "b")
			id := b.Run("workflow", "run", "flow.md").WantExit(1).Want("run.usage.costUsd", "0.2").Get("run.id")
			b.Run("workflow", "resume", id).WantExit(1).Want("workflow.steps.1.failureReason", "budget_exceeded")
			if n := len(server.Requests()); n != 1 {
				t.Errorf("%d calls", n)
			}
		})
	}
}

func TestAModelGetsOneCorrectiveRetry(t *testing.T) {
	b := newBench(t)
	server := b.model(func(r mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: []string{`{}`, `{"verdict": "pass"}`, "prose", "more prose"}[r.Index]}
	})
	const schema = "output: {type: object, required: [verdict]}"
	b.workflow("", "a, "+schema, "b, "+schema)
	b.Run("workflow", "run", "flow.md").WantExit(1)
	b.OK("workflow", "status", "flow.md", "--units").Want("workflow.steps.0.evidence.output.verdict", "pass").
		Want("units.1.attempts", "2").Want("units.1.failureReason", "parse_error")
	if r := server.Requests(); len(r) != 4 || r[1].User == r[0].User {
		t.Errorf("%d calls, the second being:\n%s", len(r), r[1].User)
	}
}

func TestAnApprovalWaitsWithNoProcessAlive(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, "+working, "ask, approval: {}", "b, inputs: [steps.ask.output.comment], unit: {exec: {command: [printenv, AKM_INPUTS]}}")
	id := b.Run("workflow", "run", "flow.md").WantExit(3).Want("run.status", "active").Want("run.activity", "waiting").Get("run.id")
	b.WaitUntilIdle()
	b.OK("workflow", "status", id).Want("workflow.steps.1.question", "Do ask.")
	b.Run("workflow", "approve", id, "b").WantError(diag.RunStateInvalid)

	b.Run("workflow", "reject", id, "ask").WantExit(1).Want("workflow.steps.1.evidence.output.approved", "false")
	b.Run("workflow", "approve", id, "ask").WantError(diag.RunStateInvalid)
	b.Run("workflow", "resume", id).WantExit(3).Want("run.activity", "waiting")
	b.OK("workflow", "approve", id, "ask", "--comment", "go").Want("done", "true").
		Want("workflow.steps.2.evidence.output", `{"steps.ask.output.comment":"go"}`)
	b.wantLedger("start a, end a")
}

func TestAnApprovalReachesALiveDriver(t *testing.T) {
	b := newBench(t)
	b.workflow("", "slow, "+working, "ask, needs: [], approval: {}", "after, "+working)
	driver, id := b.startHolding("slow")
	b.OK("workflow", "approve", id, "ask").Want("run.activity", "running")
	b.WaitFor("the approved branch", func() bool { return strings.Contains(b.ledger(), "end after") })
	b.release("slow")
	driver.Wait().WantExit(0).Want("done", "true")
}

func TestAnApprovalIsAskedOnATerminal(t *testing.T) {
	b := newBench(t)
	b.workflow("", "ask, approval: {}", "b, "+working)
	driver := b.StartOnTerminal("workflow", "run", "flow.md")
	b.WaitFor("the question", func() bool { return strings.Contains(driver.Stdout(), "Approve?") })
	driver.Type("y\n")
	if screen := driver.Wait().WantExit(0).Stdout; !strings.Contains(screen, "output of b") {
		t.Errorf("the screen shows:\n%s", screen)
	}
}

func TestEightMiBReachThePromptTheJudgeAndTheContextFileWhole(t *testing.T) {
	b := newBench(t)
	large := "<" + strings.Repeat("0123456789abcdef", 8<<20/16)[2:] + ">"
	b.Write("large", large)
	server := b.model(mockmodel.Say(accept))
	b.workflow("", "make, gate: {max_loops: 1}, unit: {exec: {command: [cat, large]}}", "read, inputs: [steps.make.output]",
		`copy, inputs: [steps.make.output], unit: {exec: {command: [sh, -c, 'cp "$AKM_CONTEXT_FILE" context']}}`)
	b.OK("workflow", "run", "flow.md")
	requests := server.Requests()
	for place, text := range map[string]string{"judge": requests[0].User, "prompt": requests[1].User, "context file": b.Read("context")} {
		if !strings.Contains(text, large) {
			t.Errorf("the %s has %d bytes, and not the whole output", place, len(text))
		}
	}
}

func TestIndependentJobsRunAtOnceAndAFailedOneSkipsItsDependents(t *testing.T) {
	b := newBench(t)
	b.Write("flow.yml", `on: workflow_dispatch
jobs:
  one: {runs-on: self-hosted, steps: [{run: "touch 1; until test -e 2; do sleep 0.02; done; test -e fixed"}]}
  two: {runs-on: self-hosted, steps: [{run: "touch 2; until test -e 1; do sleep 0.02; done; work"}]}
  last: {runs-on: self-hosted, needs: [one, two], steps: [{run: work}]}
`)
	id := b.Run("workflow", "run", "flow.yml").WantExit(1).Get("run.id")
	b.OK("workflow", "status", id).Want("workflow.steps.id=last-1.status", "skipped")
	b.Write("fixed", "")
	b.OK("workflow", "resume", id)
	b.wantLedger("start two-1, end two-1, start last-1, end last-1")
}

func TestAStepDoesNotInheritAnOpenStdin(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, unit: {exec: {command: [cat]}}")
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = reader.Close(), writer.Close() }()
	cmd := b.Command("workflow", "run", "flow.md")
	cmd.Stdin = reader
	b.StartCommand(cmd).Wait().WantExit(0).Want("done", "true")
}

func TestAFailedRunStandsAtTheStepThatFailed(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	file := s.Write("w.md", `---
steps:
  - {id: ask, approval: {}}
  - {id: broken, needs: [], unit: {exec: {command: ["false"]}}}
---
## ask
Go on?
## broken
Fails.
`)
	s.Run("workflow", "run", file).Want("run.status", "failed").Want("run.currentStepId", "broken")
}
