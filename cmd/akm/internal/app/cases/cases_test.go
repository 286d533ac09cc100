package cases_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"akm/assets"
	"akm/cmd/akm/internal/app/cases"
	"akm/resolver/config"
)

const program = "exec: {command: [no-such-program]}"

// workflows are the frontmatter of each, and then the ids of its steps that need a section.
var workflows = map[string][2]string{
	"fix": {`
params: {issue: {type: integer}}
outputs: {summary: {from: steps.fix.output}}
steps:
  - id: repair
    loop:
      max: 3
      until: steps.test.ok
      steps:
        - {id: fix, if: loop.round > 1, inputs: [loop.previous.test.error], unit: {engine: unconfigured, model: balanced, tools: [Bash], env: [env/absent]}}
        - {id: test, unit: {` + program + `, on_error: continue}}
  - {id: report, if: failure(), inputs: [run.error]}`, "fix test report"},
	"gated": {`
outputs: {lines: {from: steps.each.output}}
params: {words: {type: array, default: [a, b]}}
steps:
  - id: each
    map: {over: params.words, unit: {output: {type: integer}}}
    gate: {max_loops: 4, check: [no-such-program], approval: true}`, "each gate"},
	"waits": {`
outputs: {got: {from: steps.deployed.output}, by: {from: steps.sure.output.by}}
steps:
  - {id: pause, wait: {for: 300d}}
  - {id: deployed, wait: {signal: deployed, timeout: 2h, on_error: continue}, output: {type: [integer, "null"]}}
  - {id: sure, approval: {}}`, "sure"},
	"flaky": {`
budget: {max_tokens: 100}
steps:
  - {id: ask, unit: {timeout: 1m, retry: {max: 1, on: [timeout], backoff: 5m}}}
  - {id: next}`, "ask next"},
	"spare": {`
defaults: {fallback: [{engine: claude, model: haiku}, claude], max_wait: 0}
steps: [{id: ask}, {id: more, unit: {engine: mine, session: ask}}]`, "ask more"},
	"race": {`
params: {items: {type: array, default: [0, 1, 2]}}
steps: [{id: each, map: {over: params.items, concurrency: 2, unit: {` + program + `}}}]`, "each"},
	"caller": {`
steps:
  - {id: test, unit: {` + program + `}}
  - {id: inner, unit: {uses: workflows/fix}}`, "test"},
}

func bundle(tb testing.TB) (dir string) {
	tb.Helper()
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	for name, w := range workflows {
		text := "---" + w[0] + "\n---\n"
		for id := range strings.FieldsSeq(w[1]) {
			text += strings.Replace(fmt.Sprintf("## %s\nDo %[1]s.\n", id), "## gate", "### gate", 1)
		}
		write(tb, filepath.Join(dir, "workflows", name+".md"), text)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return dir
}

func write(tb testing.TB, path, text string) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		tb.Fatal(err)
	} else if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		tb.Fatal(err)
	}
}

// outcome runs a case, whose lines are joined by "; ", and words its failures.
func outcome(t *testing.T, runner *cases.Runner, dir, text string) string {
	t.Helper()
	result, err := runner.Run(t.Context(), cases.File{Path: filepath.Join(dir, "tests/deep/c.yml"), Data: []byte(strings.ReplaceAll(text, "; ", "\n"))})
	if err != nil || result.OK != (result.Failures == nil) {
		t.Fatalf("%s: %v, %+v", text, err, result)
	}
	var lines []string
	for _, f := range result.Failures {
		lines = append(lines, fmt.Sprintf("%d %s: %s %s | %s", f.Line, f.Code, f.Message, f.Remedy, f.Got))
	}
	return strings.Join(lines, "\n")
}

func TestCasesThatPass(t *testing.T) {
	dir := bundle(t)
	runner := cases.NewRunner(&config.Config{}, dir)
	const passes = `"each:check": {}, "each:judge": {approve: true}, "each:approval": {approve: true}`
	for name, text := range map[string]string{
		"a loop": `workflow: workflows/fix; params: {issue: 12}; stubs: {test: [{fail: 'say "2"', exit_code: 3}, {output: ok}], fix: {output: Fixed.}}
expect: {ran: [test, fix, test], skipped: ["repair#1/fix", report], outputs: {summary: Fixed.}, prompts: {fix: ['say "2"', '"exit_code":3', '"issue":12']}}`,
		"a path":    `workflow: ../../workflows/fix.md; stubs: {test: {}}`,
		"a handler": `workflow: fix; stubs: {test: {fail: x}, fix: {reason: auth_failed}, report: {}}; expect: {status: failed, reason: auth_failed, prompts: {report: "repair#2/fix"}}`,
		"a resume":  `workflow: fix; resumes: 1; stubs: {test: [{fail: x}, {fail: x}, {fail: x}, {}], fix: {}}`,
		"a call":    `workflow: caller; stubs: {test: [{}], inner/repair/test: [{}]}; expect: {ran: [test, inner/repair/test]}`,
		"one item":  `workflow: gated; stubs: {each: {output: 1}, "each[1]": {output: 2.0}, ` + passes + `}; expect: {outputs: {lines: [1.0, 2]}}`,
		"a misfit":  `workflow: gated; stubs: {each: [{reason: validation_error, fail: no number}, {output: 2}, {output: 1}], ` + passes + `}; expect: {prompts: {"each[0]": no number}}`,
		"all 3 judges": `workflow: gated; stubs: {each: {output: 1}, "each:check": [{fail: A}, {}, {}, {}], "each:judge": [{reject: B, items: [1]}, {approve: true}, {approve: true}], "each:approval": [{reject: C}, {approve: true}]}
expect: {ran: [each, each, "each:check", each, each, "each:check", "each:judge", "each~l3[1]", "each:check", "each:judge", each, each, "each:check", "each:judge"],
  prompts: {each~l2: A, each~l3: B, each~l4: C, "each:judge": [Do gate., '{"index":1,"result":1}']}}`,
		"a judge's fault":  `workflow: gated; stubs: {each: {output: 1}, "each:check": {}, "each:judge": {fail: down}}; expect: {status: blocked, reason: judge_failed}`,
		"a signal":         `workflow: waits; stubs: {deployed: {output: 7, takes: 1h}, sure: {approve: true, by: ada}}; expect: {outputs: {got: 7, by: ada}}`,
		"a late signal":    `workflow: waits; stubs: {deployed: {output: 7, takes: 3h}, sure: {approve: true}}; expect: {outputs: {got: null}}`,
		"no signal":        `workflow: waits; stubs: {deployed: {reason: timeout}, sure: {unanswered: true}}; expect: {status: waiting}`,
		"a refusal":        `workflow: waits; stubs: {deployed: {}, sure: {reject: true}}; expect: {status: failed, reason: not_approved}`,
		"a retry":          `workflow: flaky; stubs: {ask: [{reason: timeout}, {}], next: {}}; expect: {ran: [ask, next]}`,
		"a slow answer":    `workflow: flaky; stubs: {ask: {takes: 2m}}; expect: {status: failed, reason: timeout}`,
		"a passing fault":  `workflow: flaky; stubs: {ask: [{reason: spawn_failed, transient: true}, {reason: llm_rate_limit}, {}], next: {}}`,
		"an endless limit": `workflow: flaky; stubs: {ask: {reason: llm_rate_limit}}; expect: {status: failed, reason: llm_rate_limit}`,
		"a budget":         `workflow: flaky; stubs: {ask: {tokens: 100}}; expect: {status: failed, reason: budget_exceeded}`,
		"a raised budget":  `workflow: flaky; budget: {max_tokens: 101}; stubs: {ask: {tokens: 100}, next: {}}`,
		"fallbacks":        `workflow: spare; stubs: {ask: [{reason: llm_rate_limit}, {reason: spawn_failed, down: true}, {}], more: {}}`,
		"no fallback":      `workflow: spare; stubs: {ask: [{reason: auth_failed}]}; expect: {status: failed}`,
		"a late failure":   `workflow: race; stubs: {each: {}, "each[1]": {fail: x}}; expect: {status: failed, ran: [each, each, each]}`,
		"an early failure": `workflow: race; stubs: {each: {takes: 1s}, "each[1]": {fail: x}}; expect: {status: failed, ran: [each, each]}`,
	} {
		if got := outcome(t, runner, dir, text); got != "" {
			t.Errorf("%s:\n%s", name, got)
		}
	}
	if got := runner.Unreached(); len(got) != 1 || got[0].Workflow != "workflows/caller.md" || strings.Join(got[0].Steps, " ") != "inner/repair/fix inner/report" {
		t.Errorf("not reached: %v", got)
	}
}

func TestCasesThatFail(t *testing.T) {
	dir := bundle(t)
	runner := cases.NewRunner(&config.Config{}, dir)
	const fixed = "workflow: fix; stubs: {test: [{fail: x}, {}], fix: {output: Fixed.}}; "
	for text, want := range map[string]string{
		`workflow: fix`: "1 missing-stub: the run reached repair#1/test, which has no stub",
		`workflow: fix; stubs: {test: [{fail: x}], fix: {}}`:                     "2 missing-stub: the run reached repair#2/test, and test has only 1 answer",
		`workflow: fix; stubs:;   test: {};   fix: {}`:                           "4 unused-stub: the stub of fix was never used",
		`workflow: fix; stubs:;   test:;   - {};   - {}`:                         "5 unused-stub: answer 2 of test",
		`workflow: fix; stubs: {tset: {}}`:                                       `2 unknown-step: the workflow has no step "tset" Did you mean "test"?`,
		`workflow: fix; stubs: {repair: {}}`:                                     "2 unknown-step: repair names nothing that takes an answer",
		`workflow: fix; stubs: {test: {output: 42}}`:                             "2 stub-misfit: repair#1/test has no output schema",
		`workflow: fix; stubs: {test: {approve: true}}`:                          "2 stub-misfit: repair#1/test is a program, and does not take a verdict",
		`workflow: fix; stubs: {test: {cost: 1}}`:                                "2 stub-misfit: repair#1/test is a program, and does not take a cost",
		`workflow: fix; stubs: {test: {fail: x}, fix: {}}`:                       "1 unmet-expectation: the run has another status  | blocked at repair",
		`workflow: fix; resumes: 1; stubs: {test: {}}`:                           "2 unmet-expectation: the run did not fail or block",
		`workflow: fix; params: {isue: 1}`:                                       `2 unknown-param: the workflow has no param "isue" Did you mean "issue"?`,
		`workflow: fix; params: {issue: one}`:                                    `2 invalid-param: param "issue" does not fit`,
		`workflow: fix; stubs: {"repair#1/test": {}, "repair/test~l1": {}}`:      "2 ambiguous-stub",
		`on: workflow_dispatch; jobs: {}`:                                        "1 not-a-case",
		`workflow: absent`:                                                       "1 invalid-workflow: there is no workflow absent",
		`workflow: workflows/fix.md`:                                             "A path starts from the case's folder",
		`workflow: gated; stubs: {each: {output: one}}`:                          "2 stub-misfit: the output of each[0] does not fit its schema",
		`workflow: waits; stubs: {deployed: {output: one}}`:                      "2 stub-misfit: the data of deployed does not fit",
		`workflow: waits; stubs: {deployed: {}, sure: {}}`:                       "2 stub-misfit: sure is a person, and needs a verdict",
		`workflow: waits; stubs: {deployed: {}}`:                                 "2 missing-stub: the run reached sure",
		fixed + `expect: {ran: [test, fix]}`:                                     "3 unmet-expectation: the units that ran differ, from number 3  | [repair#1/test, repair#2/fix, repair#2/test]",
		fixed + `expect: {ran: [fix, test, test]}`:                               "from number 1",
		fixed + `expect: {skipped: [fix]}`:                                       "3 unmet-expectation: report was skipped",
		fixed + `expect: {skipped: [fix, test, report]}`:                         "3 unmet-expectation: test was not skipped",
		fixed + `expect: {reason: timeout}`:                                      "3 unmet-expectation: the run ended for another reason",
		fixed + `expect: {outputs: {summary: Fixed}}`:                            `3 unmet-expectation: output "summary" differs  | "Fixed."`,
		fixed + `expect: {outputs: {verdict: x}}`:                                "3 unknown-output",
		fixed + `expect: {prompts: {fix: [Do fix., absent]}}`:                    "3 unmet-expectation: no prompt of fix contains all",
		fixed + `expect: {prompts: {report: x}}`:                                 "3 unmet-expectation: report was sent no prompt",
		fixed + `expect: {prompts: {test: x}}`:                                   "3 unknown-step: test names nothing that has a prompt",
		`workflow: flaky; stubs: {ask: {fail: x}}; expect: {status: failed, oh}`: "3 unknown-key",
	} {
		if got := outcome(t, runner, dir, text); !strings.Contains(got, want) {
			t.Errorf("%s\ngives %s\nwant  %s", text, got, want)
		}
	}
}

func TestEachBuiltinPassesCasesThatReachEveryStep(t *testing.T) {
	runner := cases.NewRunner(&config.Config{}, t.TempDir())
	builtins, _ := runner.Library().Builtin().List(assets.Workflows)
	for _, workflow := range builtins {
		files, err := cases.Builtin(runner.Library(), workflow.ID)
		if err != nil || len(files) == 0 {
			t.Fatalf("%s has no cases: %v", workflow.ID, err)
		}
		for _, file := range files {
			if result, err := runner.Run(t.Context(), file); err != nil || !result.OK || result.Workflow != workflow.Path() {
				t.Errorf("%v, %+v", err, result)
			}
		}
	}
	if unreached := runner.Unreached(); len(builtins) != 5 || len(unreached) > 0 {
		t.Errorf("%d workflows, and no case reaches %v", len(builtins), unreached)
	}
}
