package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/ir/github"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

// jobs writes flow.yml. HERE in a job has it run on this machine.
func (b bench) jobs(head, jobs string) {
	b.Write("flow.yml", head+"\njobs:"+strings.ReplaceAll(jobs, "HERE", "runs-on: self-hosted"))
}

const byHand = "on: workflow_dispatch"

func (b bench) wantWritten(path, want string) {
	b.t.Helper()
	if got := strings.TrimSpace(b.Read(path)); got != want {
		b.t.Errorf("%s has:\n%s\nwant:\n%s", path, got, want)
	}
}

func TestActsSelfCheckingWorkflowsSucceed(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(e2e.CorpusPath(t, "act/self-checking"), "*.yml"))
	if err != nil || len(files) != 6 {
		t.Fatalf("found %q: %v", files, err)
	}
	trigger, runner := regexp.MustCompile(`on:\s+push:?`), regexp.MustCompile(`runs-on: [^\r\n]*`)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			b := newBench(t)
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			b.Write("flow.yml", runner.ReplaceAllString(trigger.ReplaceAllString(string(text), byHand), "runs-on: self-hosted"))
			b.OK("workflow", "run", "flow.yml").Want("run.status", "completed")
		})
	}
}

func TestAMatrixThatIsKilledInItsThirdLegResumesThere(t *testing.T) {
	b := newBench(t)
	b.jobs(byHand, `
  plan:
    HERE
    outputs: {legs: "${{ steps.list.outputs.legs }}"}
    steps:
      - {id: list, run: 'echo "legs=[1,2,3,4]" >> "$GITHUB_OUTPUT"; echo planned >> ledger'}
  test:
    needs: plan
    HERE
    strategy: {max-parallel: 1, matrix: {n: "${{ fromJSON(needs.plan.outputs.legs) }}"}}
    outputs: {last: "${{ steps.first.outputs.twice }}"}
    steps:
      - id: first
        run: |
          echo "first ${{ matrix.n }}" >> ledger
          echo "twice=${{ matrix.n }}${{ matrix.n }}" >> "$GITHUB_OUTPUT"
          echo "LEG=${{ matrix.n }}" >> "$GITHUB_ENV"
          echo kept > "$RUNNER_TEMP/${{ matrix.n }}"
      - run: AKM_STEP_ID=$LEG AKM_ITEM= work
      - run: echo "last ${{ steps.first.outputs.twice }} $(cat "$RUNNER_TEMP"/*)" >> ledger
  report: {needs: test, HERE, steps: [run: 'echo "report ${{ needs.test.outputs.last }}" >> ledger; echo "$RUNNER_TEMP" > temp']}`)
	b.Write("hold-3", "")
	driver := b.Start("workflow", "run", "flow.yml")
	b.WaitForFile("holding-3")
	id := b.onlyRun()
	b.crash(driver)
	b.remove("holding-3")
	driver = b.Start("workflow", "resume", id)
	b.WaitForFile("holding-3")
	b.release("3")
	driver.Wait().WantExit(0)
	b.wantLedger("planned, first 1, start 1, end 1, last 11 kept, first 2, start 2, end 2, last 22 kept, " +
		"first 3, start 3, start 3, end 3, last 33 kept, first 4, start 4, end 4, last 44 kept, report 44")
	b.OK("workflow", "replay", id)
	temp := strings.TrimSpace(b.Read("temp"))
	if _, err := os.Stat(temp); err == nil || !filepath.IsAbs(temp) {
		t.Errorf("%q outlasts its run", temp)
	}
}

func TestAValueFromOutsideTheFileStaysText(t *testing.T) {
	const attack = `$(touch x)"; touch y`
	b := newBench(t)
	b.Write("attack", attack)
	b.model(mockmodel.Say(attack))
	b.jobs(`on: {workflow_dispatch: {inputs: {given: {}, word: {}, mode: {type: choice, options: [two words], default: two words}}}}
env: {FIXED: a  b}`, `
  source:
    HERE
    outputs: {text: "${{ steps.out.outputs.text }}", list: "${{ steps.out.outputs.list }}"}
    steps:
      - id: out
        run: |
          echo "text=$(cat attack)" >> "$GITHUB_OUTPUT"
          echo 'list=["$(touch x)"]' >> "$GITHUB_OUTPUT"
          echo "EXPORTED=$(cat attack)" >> "$GITHUB_ENV"
      - {id: ask, uses: akm/command, with: {content: Attack.}}
      - env: {VALUE: "${{ steps.out.outputs.text }}"}
        run: printf '%s\n' "$VALUE" "$EXPORTED" ${{ env.FIXED }} ${{ inputs.mode }} ${{ inputs.given && 'c d' }} ${{ format('e {0}', inputs.word) }} > safe
      - {id: output, run: 'echo "${{ steps.out.outputs.text }}"'}
      - {id: reply, if: always(), run: 'echo "${{ steps.ask.outputs.result }}"'}
      - {id: input, if: always(), run: 'echo "${{ inputs.given }}"'}
      - {id: event, if: always(), run: 'echo "${{ github.event.inputs.given }}"'}
      - {id: exported, if: always(), run: 'echo "${{ env.EXPORTED }}"'}
      - {id: variable, if: always(), env: {V: "<${{ inputs.given }}>"}, run: 'echo "${{ env.V }}"'}
      - {id: function, if: always(), run: "echo \"${{ format('{0}', inputs.word && inputs.given) }}\""}
      - {id: whole, if: always(), run: 'echo "${{ toJSON(steps) }}"'}
      - {id: filter, if: always(), run: 'echo "${{ join(steps.*.outputs.*) }}"'}
      - {id: heredoc, if: always(), run: "cat <<'EOF'\n${{ inputs.word }}\ntouch x\nEOF"}
      - {if: always(), run: "echo ${{ join(steps.*.conclusion, ' ') }} | cut -d' ' -f1-3 >> safe"}
  job: {needs: source, if: always(), HERE, steps: [{id: need, run: 'echo "${{ needs.source.outputs.text }}"'}]}
  legs:
    needs: source
    if: always()
    HERE
    strategy: {matrix: {v: "${{ fromJSON(needs.source.outputs.list) }}"}}
    steps: [run: 'echo "${{ matrix.v }}"']
  call: {needs: source, if: always(), uses: ./callee.yml, with: {text: "${{ needs.source.outputs.text }}"}}`)
	b.Write("callee.yml", `{on: {workflow_call: {inputs: {text: {type: string}}}}, jobs: {j: {runs-on: self-hosted, steps: [run: 'echo "${{ inputs.text }}"']}}}`)
	id := b.Run("workflow", "run", "flow.yml", "--given", attack, "--word", "EOF").WantExit(1).Get("run.id")
	status := b.OK("workflow", "status", id)
	for step := range strings.FieldsSeq("output reply input event exported variable function whole filter heredoc need legs call") {
		status.Want("workflow.steps.id="+step+".failureReason", "unsafe_paste")
	}
	b.wantText(status.Get("workflow.steps.id=output.notes"), `env: {VALUE: "${{ steps.out.outputs.text }}"}`)
	b.wantWritten("safe", strings.Join([]string{attack, attack, "a", "b", "two", "words", "c", "d", "e", "EOF", "success success failure"}, "\n"))
	if b.Exists("x") || b.Exists("y") {
		t.Error("a value was run")
	}
}

func TestADirectoryWithASpaceIsNotPasted(t *testing.T) {
	b := newBench(t)
	b.Write("my/kept", "")
	b.Write("my project/build", "")
	b.jobs(byHand, "\n  j: {HERE, steps: [run: 'rm -rf ${{ github.workspace }}/build']}")
	result := b.Run("workflow", "run", "flow.yml", "--cwd", "my project").WantExit(1)
	if b.wantText(result.Stdout, "unsafe_paste"); !b.Exists("my/kept") {
		t.Error("the first word of the path was removed")
	}
}

func TestContextsHoldWhatGitHubsDo(t *testing.T) {
	b := newBench(t)
	server := b.model(mockmodel.Say("two\nlines"))
	b.Write("secrets/TOKEN", "s3cr3t-of-the-registry-4711\n")
	system, arch := github.Platform()
	b.jobs(`name: Tour
on: {workflow_dispatch: {inputs: {dry-run: {type: boolean}, limit: {type: number, default: 2}}}}
env: {A: workflow, B: workflow, C: workflow, TOKEN: "${{ secrets.TOKEN }}"}`, `
  first:
    runs-on: [self-hosted, `+strings.ToLower(system+", "+arch)+`]
    continue-on-error: true
    env: {B: job, C: job}
    outputs: {lines: "${{ steps.s.outputs.LINES }}"}
    steps:
      - id: s
        name: Write ${{ inputs.limit }}
        continue-on-error: ${{ !inputs.dry-run }}
        timeout-minutes: ${{ inputs.limit }}
        run: |
          printf 'lines<<END\none\ntwo\nEND\nleak=%s\n' "$TOKEN" >> "$GITHUB_OUTPUT"
          printf 'B=exported\nC=exported\n' >> "$GITHUB_ENV"
          echo '# Done' >> "$GITHUB_STEP_SUMMARY"
          exit 1
      - id: ask
        uses: akm/command
        with: {content: "Sum up ${{ steps.s.outputs.lines }}, as $ARGUMENTS.", arguments: "${{ github.job }}"}
      - env: {C: "step over ${{ env.C }}", REPLY: "${{ steps.ask.outputs.result }}"}
        if: env.C == 'step over exported' && env.c == ''
        run: echo "$A $B $C ${#TOKEN} ${{ steps.s.outcome }} ${{ steps.s.conclusion }} $REPLY" >> seen; exit 1
      - run: echo skipped >> seen
      - {if: failure(), shell: "sh -e {0} argument", run: 'echo "${{ job.status }} $1" >> seen'}
  off: {if: inputs.dry-run, HERE, steps: [{if: always(), run: echo off >> seen}]}
  second:
    needs: [first, off]
    if: always() && !contains(needs.*.result, 'failure')
    HERE
    env: {LINES: "${{ needs.first.outputs.lines }}"}
    steps:
      - id: s
        working-directory: ${{ runner.temp }}
        run: |
          [ "$PWD $RUNNER_OS $GITHUB_WORKSPACE $GITHUB_RUN_ID" = "$(cd '${{ runner.temp }}'; pwd -P) ${{ runner.os }} ${{ github.workspace }} ${{ github.run_id }}" ]
          echo "${{ join(needs.*.result) }} $B $CI ${{ github.workflow }} ${{ github.event_name }} $LINES" >> "$GITHUB_WORKSPACE/seen"
  third: {needs: second, HERE, steps: [run: echo third >> seen]}`)
	id := b.OK("workflow", "run", "flow.yml").Get("run.id")
	b.wantWritten("seen", "workflow exported step over exported 27 failure success two\nlines\nfailure argument\n"+
		"success,skipped workflow true Tour workflow_dispatch one\ntwo")
	b.wantText(server.Requests()[0].User, "Sum up one\ntwo, as first.")
	b.OK("workflow", "status", id).Want("workflow.steps.0.title", "Write 2").Want("workflow.steps.id=third-1.summary", "job off was skipped")
	shown := b.OK("workflow", "show", id).Want("attempts.0.exports.summary", "# Done\n")
	if b.OK("workflow", "export", id, "--output", "run.jsonl"); strings.Contains(shown.Stdout+b.Read("run.jsonl"), "s3cr3t") {
		t.Error("the secret is stored")
	}
	b.OK("workflow", "replay", "run.jsonl")

	// A case has what the steps exported, so its conditions and prompts come out the same.
	b.Write("tests/recorded.yml", record(b.Sandbox, id)+"  prompts: {ask: \"one\\ntwo, as first\"}\n")
	b.OK("workflow", "test").Want("passed", "1")
}

func TestAFailedLegCancelsTheOthersAndAResumeGoesOnWithThem(t *testing.T) {
	b := newBench(t)
	b.jobs(byHand, `
  test:
    HERE
    strategy: {matrix: {leg: [slow, broken]}}
    steps:
      - if: matrix.leg == 'slow'
        run: AKM_STEP_ID=slow AKM_ITEM= work
      - if: matrix.leg == 'broken'
        run: until test -e holding-slow; do sleep 0.02; done; test -e fixed
      - if: ${{ !cancelled() }}
        run: echo ${{ job.status }} >> ${{ matrix.leg }}
      - if: cancelled()
        run: echo ${{ job.status }} >> ${{ matrix.leg }}
  try:
    HERE
    strategy: {max-parallel: 1, matrix: {include: [{leg: new, optional: true}, {leg: old}]}}
    continue-on-error: ${{ matrix.optional }}
    steps: [run: "echo ${{ matrix.leg }} >> tried; test ${{ matrix.leg }} = old"]
  after: {needs: [test, try], HERE, steps: [run: touch after]}`)
	b.Write("hold-slow", "")
	id := b.Run("workflow", "run", "flow.yml").WantExit(1).Get("run.id")
	b.wantWritten("slow", "cancelled")
	b.release("slow")
	b.Write("fixed", "")
	b.OK("workflow", "resume", id)
	b.wantLedger("start slow, start slow, end slow")
	b.wantWritten("slow", "cancelled\nsuccess")
	b.wantWritten("broken", "failure\nsuccess")
	b.wantWritten("tried", "new\nold")
	b.wantWritten("after", "")
	b.OK("workflow", "replay", id)
}

func TestAnOutputThatCannotBeComputedStopsTheJobsThatNeedItsJob(t *testing.T) {
	b := newBench(t)
	b.Write("secrets/TOKEN", "s3cr3t-of-the-registry-4711")
	b.jobs(byHand, `
  cut: {HERE, strategy: {matrix: {json: ["[1", "[1]"]}}, outputs: {o: "${{ fromJSON(matrix.json)[0] }}"}, steps: [run: "true"]}
  masked: {HERE, env: {T: "${{ secrets.TOKEN }}"}, outputs: {o: "${{ steps.s.outputs.o }}"}, steps: [{id: s, run: 'echo o=$T >> "$GITHUB_OUTPUT"'}]}
  ship: {needs: cut, HERE, steps: [run: touch shipped, {if: always(), run: touch shipped}]}
  tidy: {needs: cut, if: always(), HERE, steps: [run: touch tidied]}
  other: {needs: masked, HERE, steps: [run: touch other]}`)
	result := b.Run("workflow", "run", "flow.yml").WantExit(1)
	if b.wantText(result.Stdout, "it needs job cut, which cannot compute its output o"); b.Exists("shipped") || !b.Exists("tidied") || !b.Exists("other") {
		t.Errorf("the wrong steps ran:\n%s", result)
	}
}

func TestAJobsTimeoutIsForAllItsSteps(t *testing.T) {
	b := newBench(t)
	// Each step alone is within the limit, and a busy machine can only add to their sum.
	b.jobs(byHand, "\n  j: {HERE, timeout-minutes: 0.02, steps: ["+strings.Repeat("run: sleep 0.4, ", 4)+"run: touch late, {if: always(), run: touch tidied}]}")
	b.wantText(b.OK("workflow", "plan", "flow.yml", "--format", "text").Stdout, "its job has timeout-minutes: 0.02")
	result := b.Run("workflow", "run", "flow.yml").WantExit(1)
	if b.wantText(result.Stdout, "job j timed out after 1.2s"); b.Exists("late") || !b.Exists("tidied") {
		t.Errorf("the wrong steps ran:\n%s", result)
	}
}

func TestAJobCallsAReusableWorkflow(t *testing.T) {
	b := newBench(t)
	b.Write(".github/secrets/KEY", "s3cr3t-of-the-registry-4711")
	b.Write(".github/workflows/build.yml", `on:
  workflow_call:
    inputs: {go-version: {type: string, required: true}, flags: {type: string}, race: {type: boolean}}
    secrets: {token: {required: true}, optional: {}}
    outputs: {file: {value: "${{ jobs.build.outputs.file }}"}}
jobs:
  build:
    runs-on: self-hosted
    outputs: {file: "${{ steps.make.outputs.file }}"}
    env: {T: "${{ secrets.token }}", O: "${{ secrets.optional }}"}
    steps:
      - id: make
        run: |
          echo "${{ inputs.go-version }} ${{ inputs.flags }} ${{ inputs.race }} ${#T} [$O$OUTER]" >> built
          echo file=app-${{ inputs.go-version }} >> "$GITHUB_OUTPUT"
`)
	caller := `on: workflow_dispatch
env: {OUTER: seen}
jobs:
  one: {uses: ./.github/workflows/build.yml, with: {go-version: 20, flags: -a -b}, secrets: {token: "${{ secrets.KEY }}"}}
  each:
    needs: one
    strategy: {max-parallel: 1, matrix: {go: [21, 22]}}
    uses: ./.github/workflows/build.yml
    with: {go-version: "${{ matrix.go }}", flags: "${{ needs.one.outputs.file }}", race: "${{ matrix.go == 22 }}"}
    secrets: {token: "${{ secrets.KEY }}"}
  ship: {needs: each, runs-on: self-hosted, steps: [run: "echo ${{ needs.each.outputs.file }} >> built"]}
`
	b.Write(".github/workflows/ci.yml", caller)
	id := b.OK("workflow", "run", ".github/workflows/ci.yml").Get("run.id")
	const built = "20 -a -b false 27 []\n21 app-20 false 27 []\n22 app-20 true 27 []\napp-22"
	b.wantWritten("built", built)

	// A fork has the outputs of the steps that it reuses.
	b.edit(".github/workflows/ci.yml", `run: "echo `, `run: "echo again `)
	b.OK("workflow", "fork", id, "--refreeze")
	b.wantWritten("built", built+"\nagain app-22")

	b.Write(".github/workflows/ci.yml", strings.Replace(caller, `, secrets: {token: "${{ secrets.KEY }}"}`, "", 1))
	b.wantText(b.Run("workflow", "plan", ".github/workflows/ci.yml").WantError(diag.CompositionInvalid).Stderr, `ci.yml:4:15`, `requires the secret`)
}
