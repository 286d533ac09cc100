package resolver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
)

const listing = "unit: { exec: { command: [ls] } }"

func TestACallBringsItsStepsSourcesAndWarnings(t *testing.T) {
	w := newWorkspace(t, map[string]string{
		"config.json": workflowConfig, "scripts/tag.sh": "true\n",
		"workflows/main.md": markdown(`defaults: { model: callers }
steps:
  - { id: a, unit: { uses: workflows/inner, with: { tag: v1 }, on_error: continue } }
  - { id: b, inputs: [steps.a.output], map: { over: steps.a.output.all, concurrency: 9, unit: { uses: tasks/inner, with: { tag: { from: item } } } } }`, "b"),
		"workflows/inner.md": markdown(`params: { tag: { type: string }, n: { default: 2 } }
budget: { max_units: 1 }
outputs: { all: { from: steps.a.output } }
steps: [{ id: a, unit: { uses: scripts/tag.sh }, gate: { max_loops: 2, check: [ls] } }, { id: say }]`, "a", "say"),
		"tasks/inner.yml": "version: 4\nuses: workflows/inner\ninputs: { tag: { minLength: 2, required: true } }\nredact: [TOKEN]\ntimeout: 1h\n",
	})
	plan := w.freeze("workflows/main.md", resolver.WorkflowOptions{Model: "flag"})
	a, b := plan.Jobs[0].Steps[0], plan.Jobs[0].Steps[1]
	var sources, redacted []string
	for _, source := range plan.Sources {
		sources = append(sources, source.File)
	}
	for unit := range plan.Units() {
		redacted = append(redacted, strings.Join(unit.Request.Redact, ""))
	}
	got := encode([]any{a.Callee().With, a.Block.ContinueOnError, a.Block.Steps[1].Unit.Request.Model, b.Callee().With, b.Map.Concurrency, sources, redacted})
	want := `[{"values":{"n":2,"tag":"v1"}},true,"flag",{"from":{"tag":{"from":"item","schema":{"allOf":[{"minLength":2},{"type":"string"}]}}},"values":{"n":2}},9,` +
		`["workflows/main.md","workflows/inner.md","scripts/tag.sh","tasks/inner.yml"],["","","","TOKEN","TOKEN","TOKEN"]]`
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	warnings := []string{"main.md:4: the budget of", `inner.md:5: step "a" runs a program`, "main.md:5: the budget of", "not given the inputs", "the timeout and the limits of tasks/inner"}
	if !slices.EqualFunc(plan.Warnings, warnings, strings.Contains) {
		t.Errorf("got warnings %q", plan.Warnings)
	}
}

func TestEveryFaultOfACallIsReportedAtItsLine(t *testing.T) {
	w := newWorkspace(t, map[string]string{
		"config.json": workflowConfig, "tasks/inner.yml": "version: 4\nuses: workflows/inner\n",
		"tasks/one.yml":      "version: 4\nrun: ls\ninputs: { x: {} }\n",
		"workflows/inner.md": markdown("params: { tag: { type: string } }\noutputs: { url: { from: steps.a.output } }\nsteps: [{ id: a, "+listing+" }]", "a"),
		"workflows/tools.md": markdown("steps: [{ id: a, unit: { engine: claude, tools: [Bash] } }]", "a"),
		"workflows/need.yml": "on: { workflow_dispatch: { inputs: { who: { required: true } } } }\njobs: { a: { runs-on: self-hosted, steps: [run: ls] } }",
		"workflows/main.md": markdown(`steps:
  - { id: a, unit: { uses: workflows/inner, with: { tag: 1 } } }
  - { id: b, unit: { uses: workflows/inner, with: { tga: { from: steps.a.output.uri } } } }
  - { id: c, unit: { uses: workflows/gone } }
  - { id: d, unit: { uses: workflows/need } }
  - { id: e, unit: { uses: tasks/inner, timeout: 1m } }
  - { id: f, map: { over: steps.a.output.url, unit: { uses: tasks/one, with: { x: { from: item } } } } }
  - { id: g, unit: { uses: workflows/tools } }`, "e", "f"),
	})
	_, err := w.tryFreeze("workflows/main.md", resolver.WorkflowOptions{})
	want := []string{
		"3 input-binding-invalid", "4 input-binding-invalid", "4 unknown-field", "5 asset-not-found", "6 input-binding-invalid",
		"7 call-field-conflict", "8 input-binding-invalid", "2 execution-not-authorized",
	}
	if !slices.Equal(faultCodes(err), want) {
		t.Errorf("got %q: %v", faultCodes(err), err)
	}
}

// calls returns workflows w0 to w<levels>, each of which calls the next so many times.
func calls(levels, times int) map[string]string {
	files := map[string]string{fmt.Sprintf("workflows/w%d.md", levels): markdown("steps: [{ id: a, "+listing+" }]", "a")}
	for level := range levels {
		steps := "steps:"
		for i := range times {
			steps += fmt.Sprintf("\n  - { id: s%d, unit: { uses: workflows/w%d } }", i, level+1)
		}
		files[fmt.Sprintf("workflows/w%d.md", level)] = markdown(steps)
	}
	return files
}

func TestCallsPastALimitOrInACycleAreRefusedWithTheirChain(t *testing.T) {
	cycle := calls(3, 2)
	cycle["workflows/w3.md"] = markdown("steps: [{ id: a, unit: { uses: workflows/w1 } }]")
	block := calls(ir.MaxNesting, 1)
	block["workflows/w8.md"] = markdown("steps: [{ id: a, steps: [{ id: b, wait: { for: 1s } }] }]")
	for want, files := range map[string]map[string]string{
		"itself: workflows/w0 calls workflows/w1 calls workflows/w2 calls workflows/w3 calls workflows/w1": cycle,
		"w8.md:3:29: steps are nested more than 8 deep, where workflows/w0 calls":                          calls(40, 2),
		"w8.md:2:15: steps are nested more than 8 deep":                                                    block,
		"more than 10000 steps": calls(ir.MaxNesting, 100),
	} {
		_, err := newWorkspace(t, files).tryFreeze("workflows/w0.md", resolver.WorkflowOptions{})
		if diag.CodeOf(err) == "" || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.400v, want %q", err, want)
		}
	}
	plan := newWorkspace(t, calls(ir.MaxNesting, 2)).freeze("workflows/w0.md", resolver.WorkflowOptions{})
	if units := len(slices.Collect(plan.Units())); units != 256 {
		t.Errorf("the deepest plan has %d units, want 256", units)
	}
}

func TestACheckRunsWhereItsStepDoes(t *testing.T) {
	w := newWorkspace(t, map[string]string{
		"env/lab.env": "A=b\n",
		"workflows/w.md": markdown(`steps:
  - id: a
    unit: { exec: { command: [ls], cwd: src, pass_env: [CC] }, env: [env/lab], queue: gpu, timeout: 1s }
    output: { type: array }
    gate: { check: [make] }
  - { id: b, unit: { exec: { command: [ls], cwd: src } }, gate: { check: { command: [make], cwd: ., timeout: 2s } } }`, "a", "b"),
	})
	steps := w.freeze("workflows/w.md", resolver.WorkflowOptions{}).Jobs[0].Steps
	a, b := steps[0].Check(), steps[1].Check()
	got := encode([]any{a.Request.Exec, a.Request.EnvAssets[0].Keys, a.Queue, a.Request.OutputSchema, a.Request.TimeoutMs.IsZero(), b.Request.Exec, b.Request.TimeoutMs})
	if want := `[{"argv":["make"],"cwd":"src","passEnv":["CC"]},["A"],"gpu",null,true,{"argv":["make"]},2000]`; got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}
