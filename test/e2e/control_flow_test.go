package e2e_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"akm/engine/view"
	"akm/internal/diag"
	"akm/test/e2e"
)

// writeFlow writes workflows/<name>.md, with a section for each of ids.
func writeFlow(s *e2e.Sandbox, name, frontmatter string, ids ...string) string {
	text := "---" + frontmatter + "\n---\n"
	for _, id := range ids {
		text += "## " + id + "\nDo " + id + ".\n"
	}
	s.Write("workflows/"+name+".md", text)
	return "workflows/" + name + ".md"
}

func wantFile(t *testing.T, s *e2e.Sandbox, path, want string) {
	t.Helper()
	if got := s.Read(path); got != want {
		t.Errorf("%s has\n%s\nwant\n%s", path, got, want)
	}
}

func TestALoopBlocksAtItsMaxAndAResumeGrantsMoreRounds(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	flow := writeFlow(s, "ci", `
outputs: { rounds: { from: steps.ci.output }, last: { from: steps.poll.output } }
steps:
  - id: ci
    loop:
      max: 2
      until: steps.poll.ok
      result: loop.round
      steps:
        - { id: pause, wait: { for: 10ms } }
        - id: poll
          inputs: [loop.previous.poll.error.exit_code]
          unit: { exec: { command: [sh, -c, 'echo "$AKM_INPUTS" >> polls; [ $(wc -l < polls) -eq 3 ] || exit 7; echo green'] }, on_error: continue }`, "poll")
	id := s.Run("workflow", "run", flow).WantExit(1).Want("run.status", "blocked").Get("run.id")
	s.OK("workflow", "resume", id).Want("run.outputs.rounds", "3").Want("run.outputs.last", "green")
	const key = `{"loop.previous.poll.error.exit_code":`
	wantFile(t, s, "polls", key+"null}\n"+key+"7}\n"+key+"7}\n")
}

func TestALoopCanRunUntilAListStopsChanging(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	flow := writeFlow(s, "settle", `
outputs: { rounds: { from: steps.settle.output } }
steps:
  - id: settle
    loop:
      max: 9
      until: steps.scan.output == loop.previous.scan.output
      result: loop.round
      steps:
        - { id: scan, output: { type: array }, unit: { exec: { command: [sh, -c, '[ -e seen ] && echo [1,2] || echo [1]; touch seen'] } } }`, "scan")
	s.OK("workflow", "run", flow).Want("run.outputs.rounds", "3")
}

func TestThreeItemsWaitForApprovalsAtOnceAndAreAnsweredInAnyOrder(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Write(e2e.ConfigFile, `{"workflow": {"maxConcurrency": 1}}`)
	flow := writeFlow(s, "migrate", `
params: { files: { type: array, default: [a, b, c] } }
outputs: { done: { from: "join(steps.migrate.output)" } }
steps:
  - id: migrate
    map:
      over: params.files
      result: format('{0}:{1}', item, steps.confirm.output.comment)
      steps:
        - { id: confirm, inputs: [item], approval: {} }
        - { id: apply, unit: { exec: { command: [sh, -c, 'echo "$AKM_ITEM" >> applied'] } } }`, "confirm", "apply")
	id := s.Run("workflow", "run", flow).WantExit(3).Get("run.id")
	s.Run("workflow", "approve", id, "confirm").WantError(diag.RunStateInvalid)
	s.Run("workflow", "approve", id, "migrate[2]/confirm", "--comment", "first").WantExit(3)
	wantFile(t, s, "applied", "\"c\"\n")
	s.Run("workflow", "approve", id, "migrate[0]/confirm", "--comment", "second").WantExit(3)
	s.OK("workflow", "approve", id, "confirm", "--comment", "third").Want("run.outputs.done", "a:second,b:third,c:first")
	wantFile(t, s, "applied", "\"c\"\n\"a\"\n\"b\"\n")
}

func TestAMapWithoutFailFastFinishesEveryItemAndThenFails(t *testing.T) {
	t.Parallel()
	for failFast, want := range map[string]string{"true": "1\n", "false": "1\n2\n3\n"} {
		s := e2e.New(t)
		flow := writeFlow(s, "each", `
steps:
  - id: each
    map:
      over: fromJSON('[1, 2, 3]')
      concurrency: 1
      fail_fast: `+failFast+`
      steps: [{ id: try, unit: { exec: { command: [sh, -c, 'echo $AKM_ITEM >> tried; [ $AKM_ITEM != 1 ]'] } } }]`, "try")
		s.Run("workflow", "run", flow).WantExit(1).Want("run.status", "failed")
		wantFile(t, s, "tried", want)
	}
}

func TestACheckAndThenAPersonSendWorkBack(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	model := answerWith(t, s, func(prompt string) string {
		switch {
		case strings.Contains(prompt, "Be polite"):
			return "sound, please"
		case strings.Contains(prompt, "line 3 is broken"):
			return "sound"
		}
		return "draft"
	})
	s.Write("env/lab.env", "WANTED=sound\n")
	flow := writeFlow(s, "edit", `
outputs: { text: { from: steps.edit.output } }
steps:
  - id: edit
    unit: { env: [env/lab] }
    gate:
      max_loops: 3
      approval: true
      check: [sh, -c, 'grep -q "^${WANTED:?}" || { echo line $((1+2)) is broken; exit 1; }']`, "edit")
	id := s.Run("workflow", "run", flow).WantExit(3).Get("run.id")
	s.Run("workflow", "reject", id, "edit", "--comment", "Be polite").WantExit(3).Want("workflow.steps.0.inputs", `{"steps.edit.output":"sound, please"}`)
	s.OK("workflow", "approve", id, "edit").Want("run.outputs.text", "sound, please")
	if calls := len(model.Requests()); calls != 3 {
		t.Errorf("the model was called %d times, want 3", calls)
	}
}

func TestAGateOnABlockRepeatsAllOfIt(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	flow := writeFlow(s, "work", `
steps:
  - id: work
    gate: { max_loops: 3, check: { command: [grep, -qx, "4"], timeout: 1m } }
    steps:
      - { id: edit, unit: { exec: { command: [sh, -c, 'echo edit >> log'] } } }
      - { id: count, unit: { exec: { command: [sh, -c, 'echo count >> log; grep -c . log'] } } }`, "edit", "count")
	s.OK("workflow", "run", flow)
	wantFile(t, s, "log", "edit\ncount\nedit\ncount\n")
}

func TestACalledWorkflowHasItsOwnParamsAndGivesItsOutputs(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	writeFlow(s, "release", `
params: { tag: { type: string }, channel: { default: stable } }
outputs: { sent: { from: steps.ship.output } }
steps: [{ id: ship, unit: { exec: { command: [sh, -c, 'echo "$AKM_PARAMS"'] } } }]`, "ship")
	s.Write("workflows/notify.yml", `on: workflow_dispatch
jobs:
  second: { needs: first, runs-on: self-hosted, steps: [run: cat note] }
  first: { runs-on: self-hosted, steps: [run: echo told > note] }
`)
	flow := writeFlow(s, "main", `
params: { release: { type: boolean }, tags: { type: array, default: [v1, v2] } }
outputs:
  one: { from: steps.ship.output.sent }
  each: { from: "join(steps.each.output.*.sent, ' ')" }
  note: { from: steps.notify.output }
steps:
  - id: ship
    if: params.release
    unit: { uses: workflows/release, with: { tag: { from: "params.tags[0]" } } }
  - id: each
    map: { over: params.tags, unit: { uses: workflows/release, with: { tag: "${{ item }}", channel: beta } } }
  - { id: notify, needs: [ship], unit: { workflow: workflows/notify } }`)
	s.OK("workflow", "run", flow, "--release").Want("run.outputs.one", `{"channel":"stable","tag":"v1"}`).Want("run.outputs.note", "told").
		Want("run.outputs.each", `{"channel":"beta","tag":"v1"} {"channel":"beta","tag":"v2"}`)
	s.OK("workflow", "run", flow).Want("run.outputs.one", "null").Want("run.outputs.note", "null")
}

const handlers = `
  - { id: after, unit: { exec: { command: [sh, -c, 'echo after >> log'] } } }
  - id: report
    if: failure()
    inputs: [run.error.step, run.error.output]
    unit: { exec: { command: [sh, -c, 'echo "$AKM_INPUTS" >> log'] } }
  - { id: undo, if: cancelled(), unit: { exec: { command: [sh, -c, 'echo undo >> log'] } } }
  - { id: tidy, if: always(), unit: { exec: { command: [sh, -c, 'echo tidy >> log'] } } }`

func TestHandlersRunAfterAFailureAndLeaveTheRunFailed(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	flow := writeFlow(s, "build", `
steps:
  - { id: build, steps: [{ id: compile, unit: { exec: { command: [sh, -c, '[ -e mended ] || { echo no such type; exit 1; }'] } } }] }`+handlers,
		"compile", "after", "report", "undo", "tidy")
	id := s.Run("workflow", "run", flow).WantExit(1).Want("run.status", "failed").Get("run.id")
	const first = `{"run.error.output":"no such type","run.error.step":"build/compile"}` + "\ntidy\n"
	wantFile(t, s, "log", first)
	s.Write("mended", "")
	s.OK("workflow", "resume", id)
	wantFile(t, s, "log", first+"after\ntidy\n")
}

func TestHandlersRunAfterCtrlC(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	flow := writeFlow(s, "slow", `
steps:
  - { id: slow, unit: { exec: { command: [sh, -c, 'touch begun; exec sleep 600'] } } }`+handlers, "slow", "after", "report", "undo", "tidy")
	run := s.Start("workflow", "run", flow)
	s.WaitForFile("begun")
	run.Signal(syscall.SIGINT)
	run.Wait().WantExit(130)
	wantFile(t, s, "log", "undo\ntidy\n")
}

func TestATimedWaitHoldsTheRunAndASignalsTimeoutCanBeTolerated(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	flow := writeFlow(s, "later", `
params: { at: { type: string } }
outputs: { why: { from: steps.go.error.reason } }
steps:
  - { id: past, wait: { until: "2001-01-01T00:00:00Z" } }
  - { id: soon, wait: { until: params.at } }
  - { id: go, wait: { signal: go, timeout: 1ms, on_error: continue } }`)
	at := time.Now().Add(2 * time.Second).Truncate(time.Second)
	result := s.Run("workflow", "run", flow, "--at", at.Format(time.RFC3339))
	if early := time.Until(at); early > 0 {
		t.Errorf("the run ended %v early: %s", early, result)
	}
	// A run does not stay for a signal, so it may have left before the timeout.
	if result.Get("run.status") != "completed" {
		result = s.OK("workflow", "resume", result.WantExit(3).Want("run.stoppedBy", string(view.BySignal)).Get("run.id"))
	}
	result.WantExit(0).Want("run.outputs.why", "timeout")
}

func TestSkipsSpreadAlongWhatAStepNamesAndBranchesJoin(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	const note = `unit: { exec: { command: [sh, -c, 'echo $AKM_STEP_ID | tee -a ran'] } }`
	flow := writeFlow(s, "branches", `
outputs: { joined: { from: steps.left.output || steps.right.output } }
steps:
  - { id: left, if: false, `+note+` }
  - { id: right, `+note+` }
  - { id: reader, inputs: [steps.left.output], `+note+` }
  - { id: needer, needs: [reader], `+note+` }
  - { id: both, inputs: [steps.left.output, steps.right.output], `+note+` }`, "left", "right", "reader", "needer", "both")
	s.OK("workflow", "run", flow).Want("run.outputs.joined", "right")
	if ran := strings.Fields(s.Read("ran")); !slices.Equal(ran, []string{"right", "both"}) {
		t.Errorf("%q ran", ran)
	}
}

func TestEveryWorkflowOnTheControlFlowPageRuns(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(e2e.RepoPath(t, "docs/control-flow.md"))
	blocks := regexp.MustCompile("(?ms)^```markdown\n(.*?)^```$").FindAllSubmatch(page, -1)
	if len(blocks) == 0 {
		t.Fatalf("the page has no workflow: %v", err)
	}
	for _, block := range blocks {
		s := e2e.New(t)
		file := s.Write("example.md", string(block[1]))
		s.OK("workflow", "plan", file).Want("warnings", "[]")
		s.OK("workflow", "run", file).Want("run.status", "completed")
	}
}

func TestAForkReusesTheRoundsOfALoopThatWentOnAfterFailures(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	flow := writeFlow(s, "fix", `
steps:
  - id: fix
    loop:
      max: 3
      until: steps.test.ok
      steps:
        - { id: edit, inputs: [loop.previous.test.error], unit: { exec: { command: [sh, -c, 'echo edit >> ran'] } } }
        - { id: test, unit: { exec: { command: [sh, -c, 'echo test >> ran; echo so far; [ $(wc -l < ran) -eq 4 ]'] }, on_error: continue } }
  - { id: ship, unit: { exec: { command: [sh, -c, 'echo ship >> ran'] } } }`, "edit", "test", "ship")
	id := s.OK("workflow", "run", flow).Get("run.id")
	id = s.OK("workflow", "fork", id, "--from", "ship").Get("run.id")
	s.OK("workflow", "replay", s.OK("workflow", "fork", id, "--from", "ship").Get("run.id"))
	wantFile(t, s, "ran", "edit\ntest\nedit\ntest\nship\nship\nship\n")
}
