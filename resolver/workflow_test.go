package resolver_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
	"akm/resolver/config"
)

const workflowConfig = `{
	"defaults": {"engine": "lab"},
	"workflow": {"judgeEngine": "judge", "maxConcurrency": 6},
	"engines": {
		"lab": {"kind": "llm", "endpoint": "http://127.0.0.1:1/v1/chat/completions", "model": "lab-1", "concurrency": 2},
		"judge": {"kind": "llm", "endpoint": "http://127.0.0.1:1/v1/chat/completions", "model": "judge-1"}
	}
}`

// A workspace is a directory that is the config's, the bundle's and the run's.
type workspace struct {
	testing.TB
	dir string
}

func newWorkspace(tb testing.TB, files map[string]string) workspace {
	tb.Helper()
	w := workspace{tb, tb.TempDir()}
	for name, text := range files {
		path := filepath.Join(w.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			tb.Fatal(err)
		}
	}
	return w
}

func (w workspace) tryFreeze(file string, options resolver.WorkflowOptions) (*ir.Plan, error) {
	w.Helper()
	cfg, err := config.Load(config.Dirs{Config: w.dir})
	if err != nil {
		w.Fatal(err)
	}
	r := resolver.New(cfg)
	asset, err := r.LocateWorkflow(file, w.dir)
	if err != nil {
		w.Fatal(err)
	}
	options.Dir = w.dir
	return r.FreezeWorkflow(asset, options)
}

func (w workspace) freeze(file string, options resolver.WorkflowOptions) *ir.Plan {
	w.Helper()
	plan, err := w.tryFreeze(file, options)
	if err != nil {
		w.Fatal(err)
	}
	return plan
}

// markdown returns a workflow with a line of prose for each id.
func markdown(frontmatter string, ids ...string) string {
	text := "---\n" + frontmatter + "\n---\n"
	for _, id := range ids {
		text += "## " + id + "\nText.\n"
	}
	return text
}

func faultCodes(err error) (codes []string) {
	if e, ok := errors.AsType[*diag.Error](err); ok {
		for _, d := range e.Diagnostics {
			codes = append(codes, fmt.Sprintf("%d %s", d.Line, d.Code))
		}
	}
	return codes
}

func TestEquivalentMarkdownAndYAMLFreezeTheSamePortablePlan(t *testing.T) {
	const head = "on: workflow_dispatch\njobs:\n"
	for name, pair := range map[string][2]string{
		"shell steps": {
			markdown(`steps:
  - { id: build, unit: { exec: { command: [bash, -e, -c, make], cwd: src }, timeout: 90s } }
  - { id: test, unit: { exec: { command: [bash, -eo, pipefail, -c, "a | b"] }, on_error: continue } }`, "build", "test"),
			head + `  ci:
    runs-on: self-hosted
    steps:
      - { id: build, name: Build it, run: make, working-directory: ./src/, timeout-minutes: 1.5 }
      - { id: test, run: a | b, shell: bash, continue-on-error: true }`,
		},
		"commands": {
			markdown(`steps:
  - { id: stored, unit: { uses: commands/tidy, queue: gpu } }
  - { id: given, unit: { uses: akm/command, with: { ref: commands/tidy, arguments: docs }, queue: gpu } }
  - { id: script, unit: { uses: scripts/lint.sh, queue: gpu } }
  - { id: prose, unit: { queue: gpu } }`, "stored", "given", "script", "prose"),
			head + `  main:
    runs-on: [self-hosted, gpu]
    steps:
      - { id: stored, uses: akm/command, with: { ref: commands/tidy } }
      - { id: given, uses: akm/command, with: { ref: commands/tidy, arguments: docs } }
      - { id: script, uses: scripts/lint.sh }
      - { id: prose, uses: akm/command, with: { content: Text. } }`,
		},
		"parallel branches": {
			markdown(`steps:
  - { id: setup, unit: { uses: scripts/lint.sh } }
  - { id: left, unit: { uses: scripts/lint.sh } }
  - { id: left-2, unit: { uses: scripts/lint.sh } }
  - { id: right, needs: [setup], unit: { uses: scripts/lint.sh } }
  - { id: join, needs: [right, left, left-2], unit: { uses: scripts/lint.sh } }`, "setup", "left", "left-2", "right", "join"),
			head + `  last: { needs: [first, left, other], runs-on: self-hosted, steps: [{ id: join, uses: scripts/lint.sh }] }
  other: { needs: first, runs-on: self-hosted, steps: [{ id: right, uses: scripts/lint.sh }] }
  left: { needs: first, runs-on: self-hosted, steps: [{ id: left, uses: scripts/lint.sh }, { uses: scripts/lint.sh }] }
  first: { runs-on: self-hosted, steps: [{ id: setup, uses: scripts/lint.sh }] }`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t, map[string]string{
				"config.json": workflowConfig, "workflows/a.md": pair[0], "workflows/b.yml": pair[1],
				"workflows/c.yml":  strings.NewReplacer("run: make", "run: make all", "arguments: docs", "arguments: code", "other: { needs: first,", "other: {").Replace(pair[1]),
				"commands/tidy.md": "---\nmodel: large\n---\nTidy $ARGUMENTS.\n", "scripts/lint.sh": "true\n",
			})
			portable := func(file string) string {
				encoded, err := portablePlan(w.freeze(file, resolver.WorkflowOptions{}))
				if err != nil {
					t.Fatal(err)
				}
				return string(encoded)
			}
			if a, b := portable("workflows/a.md"), portable("workflows/b.yml"); a != b {
				t.Errorf("Markdown gives\n%s\nYAML gives\n%s", a, b)
			}
			if portable("workflows/a.md") == portable("workflows/c.yml") {
				t.Error("a changed workflow has the same portable plan")
			}
		})
	}
}

func TestRunFlagsStandBeneathTheDefaultsAndNeverReachTheJudge(t *testing.T) {
	const steps = "steps: [{ id: a }, { id: b, unit: { model: own } }]"
	w := newWorkspace(t, map[string]string{
		"config.json": workflowConfig,
		"plain.md":    markdown(steps, "a", "b") + "### gate\nRubric.\n",
		"defaults.md": markdown("defaults: { model: usual, llm: { temperature: 1 } }\n"+steps, "a", "b") + "### gate\nRubric.\n",
	})
	for file, want := range map[string]string{"plain.md": "flag", "defaults.md": "usual"} {
		steps := w.freeze(file, resolver.WorkflowOptions{Engine: "claude", Model: "flag"}).Jobs[0].Steps
		a, b, judge := steps[0].Unit.Request, steps[1].Unit.Request, steps[1].Gate.Judge.Request
		if a.Engine.Name != "claude" || a.Model != want || b.Model != "own" {
			t.Errorf("%s: a has %s and %s, b has %s", file, a.Engine.Name, a.Model, b.Model)
		}
		if judge.Engine.Name != "judge" || judge.Model != "judge-1" || judge.Prompt != "Rubric." || judge.Inference != nil || judge.OutputSchema != nil {
			t.Errorf("%s: the judge is %+v", file, judge)
		}
	}
}

func TestAPlanHoldsAllThatTheEngineNeeds(t *testing.T) {
	w := newWorkspace(t, map[string]string{
		"config.json": workflowConfig, "commands/tidy.md": "Tidy.", "env/lab.env": "A=b\n",
		"workflows/w.md": markdown(`steps:
  - { id: list, output: { type: array }, unit: { exec: { command: [ls] }, env: [env/lab], retry: { max: 1, on: [timeout] } } }
  - { id: each, output: { type: array }, map: { over: steps.list.output, concurrency: 3, unit: { uses: commands/tidy } } }
  - { id: wide, map: { over: steps.list.output, concurrency: 9, unit: { exec: { command: [ls] } } } }
  - { id: usual, map: { over: steps.list.output, unit: { uses: commands/tidy, engine: claude, isolation: worktree } } }
  - { id: own, output: { type: object }, unit: { output: { required: [a] } } }`, "list", "each", "wide", "usual", "own") + "### gate\nRubric.",
	})
	plan := w.freeze("workflows/w.md", resolver.WorkflowOptions{})
	s := plan.Jobs[0].Steps
	list := s[0].Unit
	got := fmt.Sprintln(
		string(list.Request.OutputSchema), s[1].Unit.Request.OutputSchema == nil, string(s[4].Unit.Request.OutputSchema),
		list.Request.Context.Dir == w.dir, list.Request.Context.DefaultTimeoutMs, list.Retry.BackoffMs, list.Request.EnvAssets[0].Keys,
		list.MaxWaitMs, s[4].Gate.Judge.MaxWaitMs, s[3].Unit.Request.Worktree,
		s[1].Map.Concurrency, s[2].Map.Concurrency, s[3].Map.Concurrency, plan.MaxConcurrency,
		len(plan.Sources), plan.Sources[0].File, plan.Title)
	if want := `{"type":"array"} true {"required":["a"]} true 600000 1000 [A] 21600000 21600000 true 2 6 4 6 2 workflows/w.md w` + "\n"; got != want {
		t.Errorf("\n got %swant %s", got, want)
	}
	want := []string{
		`w.md:4: the concurrency of step "each" is lowered from 3 to 2 by engines.lab.concurrency`,
		`w.md:5: the concurrency of step "wide" is lowered from 9 to 6 by workflow.maxConcurrency`,
	}
	if !slices.Equal(plan.Warnings, want) {
		t.Errorf("got warnings %q", plan.Warnings)
	}
}

func TestProgramsNeedNoEngineAndNoModelMap(t *testing.T) {
	w := newWorkspace(t, map[string]string{
		"models.json": "{broken",
		"exec.md":     markdown("defaults: { engine: gone, model: fast }\nsteps: [{ id: a, unit: { exec: { command: [ls] } } }]", "a"),
		"prose.md":    markdown("defaults: { engine: claude, model: fast }\nsteps: [{ id: a }]", "a"),
	})
	if request := w.freeze("exec.md", resolver.WorkflowOptions{}).Jobs[0].Steps[0].Unit.Request; request.Engine != nil || request.Model != "" {
		t.Errorf("got %+v", request)
	}
	if _, err := w.tryFreeze("prose.md", resolver.WorkflowOptions{}); diag.CodeOf(err) != diag.InvalidConfig {
		t.Errorf("a step that needs the broken map gave %v", err)
	}
}

func TestEachThingThatDoesNotResolveIsReportedOnceAtItsStep(t *testing.T) {
	w := newWorkspace(t, map[string]string{"w.md": markdown(`defaults: { engine: claude }
steps:
  - { id: a, unit: { uses: commands/gone } }
  - { id: b, unit: { uses: commands/gone } }
  - { id: c, unit: { engine: gone } }
  - { id: d, unit: { tools: [Bash] } }`, "a", "b", "c", "d") + "### gate\nRubric."})
	_, err := w.tryFreeze("w.md", resolver.WorkflowOptions{})
	want := []string{"4 asset-not-found", "6 invalid-config-file", "7 execution-not-authorized", "17 invalid-config-file"}
	if !slices.Equal(faultCodes(err), want) || diag.CodeOf(err) != diag.AssetNotFound {
		t.Errorf("got %s: %v", diag.CodeOf(err), err)
	}
}

func TestABudgetThatCannotBeMeasuredWarns(t *testing.T) {
	w := newWorkspace(t, map[string]string{
		"config.json": `{"engines": {"priced": {"kind": "agent", "platform": "codex", "price": {"inputPerMTok": 1, "outputPerMTok": 2}}}}`,
		"w.md":        markdown("budget: { max_tokens: 5, max_cost_usd: 1 }\nsteps: [{ id: a }, { id: b }]", "a", "b"),
	})
	for engine, want := range map[string][]string{
		"claude": nil, "priced": nil, "codex": {"set engines.codex.price"}, "amazonq": {"max_tokens", "max_cost_usd"},
	} {
		if got := w.freeze("w.md", resolver.WorkflowOptions{Engine: engine}).Warnings; !slices.EqualFunc(got, want, strings.Contains) {
			t.Errorf("%s: got %q, want %q", engine, got, want)
		}
	}
}

func TestAPlanPastItsLimitIsRefusedBeforeItIsBuilt(t *testing.T) {
	w := newWorkspace(t, map[string]string{
		"scripts/big.sh":  strings.Repeat("#", 1<<20),
		"workflows/w.yml": "on: workflow_dispatch\njobs:\n  a:\n    runs-on: self-hosted\n    steps:\n" + strings.Repeat("      - uses: scripts/big.sh\n", 10_000),
	})
	_, err := w.tryFreeze("workflows/w.yml", resolver.WorkflowOptions{})
	if !slices.Equal(faultCodes(err), []string{"69 plan-size-limit"}) {
		t.Errorf("got %v, want the 64th step refused", err)
	}
}

// BenchmarkFreezeWorkflow freezes a chain in which every step also reads the first.
func BenchmarkFreezeWorkflow(b *testing.B) {
	for _, steps := range []int{1_000, 10_000} {
		var front, body, yaml strings.Builder
		for i := range steps {
			fmt.Fprintf(&front, "  - id: s%d\n    inputs: [steps.first.output]\n", i)
			fmt.Fprintf(&body, "## s%d\nDo part %[1]d.\n\n", i)
			fmt.Fprintf(&yaml, "      - run: echo %d\n", i)
		}
		_, rest, _ := strings.Cut(front.String(), "output]\n")
		w := newWorkspace(b, map[string]string{
			"config.json": workflowConfig,
			"w.md":        "---\nsteps:\n  - id: first\n" + rest + "---\n" + strings.Replace(body.String(), "s0", "first", 1),
			"w.yml":       "on: workflow_dispatch\njobs:\n  a:\n    runs-on: self-hosted\n    steps:\n" + yaml.String(),
		})
		for _, file := range []string{"w.md", "w.yml"} {
			b.Run(fmt.Sprint(filepath.Ext(file)[1:], "/", steps), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					w.freeze(file, resolver.WorkflowOptions{})
				}
			})
		}
	}
}
