package workflow

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/ir"
)

var update = flag.Bool("update", false, "rewrite the expected messages in testdata/bad")

// fixtures maps the name of each workflow in a folder of testdata to its bytes.
func fixtures(t testing.TB, folder string) map[string][]byte {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.[my]*"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures in %s: %v", folder, err)
	}
	files := map[string][]byte{}
	for _, path := range paths {
		if filepath.Ext(path) == ".txt" {
			continue
		}
		if files[filepath.Base(path)], err = os.ReadFile(path); err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func mustParse(t testing.TB, name string, data []byte) *Workflow {
	t.Helper()
	w, err := Parse(name, data)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func faultsOf(err error) []diag.Diagnostic {
	if e, ok := errors.AsType[*diag.Error](err); ok {
		return e.Diagnostics
	}
	return nil
}

func stepsOf(w *Workflow) map[string]*Step {
	steps := map[string]*Step{}
	for s := range w.Steps() {
		steps[s.ID] = s
	}
	return steps
}

// expect compares values by their JSON.
func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	encoded, err := ir.Encode(got)
	if err != nil || string(encoded) != want {
		t.Errorf("%s:\n got %s (%v)\nwant %s", what, encoded, err, want)
	}
}

func TestEveryFaultOfAFileIsReportedWithItsRemedy(t *testing.T) {
	for name, data := range fixtures(t, "bad") {
		t.Run(name, func(t *testing.T) {
			_, err := Parse(name, data)
			got := string(diag.CodeOf(err)) + "\n"
			for _, d := range faultsOf(err) {
				if d.Line == 0 || d.Remedy == "" {
					t.Errorf("no line or no remedy: %s", d)
				}
				got += "\n" + d.String() + "\n"
			}
			path := filepath.Join("testdata", "bad", name+".txt")
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if want, err := os.ReadFile(path); err != nil || got != string(want) {
				t.Errorf("got\n%s\nwant (%v)\n%s", got, err, want)
			}
		})
	}
}

func TestMarkdownKeepsEveryValue(t *testing.T) {
	w := mustParse(t, "w.md", fixtures(t, "good")["everything.md"])
	s := stepsOf(w)
	expect(t, "workflow", []any{w.Title, w.MaxWaitMs, w.Defaults.TimeoutMs.Value, w.Budget, w.Outputs, w.Warnings},
		`["Everything",86400000,7200000,{"maxUnits":20000,"maxTokens":1000000,"maxCostUsd":2.5},`+
			`{"verdict":{"from":"steps.decide.output","schema":{"enum":["ship","hold"]}}},null]`)
	list := s["list"].Unit
	expect(t, "exec", []any{list.Exec, list.Retry, list.ContinueOnError, list.BlockOnInterrupt, list.Settings.TimeoutMs.Value.IsNull(), list.Queue, list.Prose},
		`[{"argv":["git","diff","--name-only","1"],"cwd":"src","passEnv":["GIT_DIR"]},`+
			`{"max":2,"on":["non_zero_exit","timeout"],"backoffMs":500},false,true,true,"gpu",""]`)
	review := s["review"]
	expect(t, "map", []any{review.Map, review.Unit.Settings.Engine.Value, review.Unit.ContinueOnError, review.Unit.Worktree, review.Unit.Settings.Inference.Value},
		`[{"over":"params.files","concurrency":8,"vote":true},"claude",true,true,{"contextLength":8000,"enableThinking":false,`+
			`"extraParams":{"top_k":3},"maxTokens":100,"reasoningEffort":"high","supportsJsonSchema":true}]`)
	if prose := review.Unit.Prose; !strings.HasPrefix(prose, "    indented first line\n") || !strings.HasSuffix(prose, "</context>") {
		t.Errorf("the prose is cut wrongly:\n%s", prose)
	}
	expect(t, "gate", []any{review.Gate.MaxLoops, review.Gate.Rubric.Text}, `[3,"Every finding names a line.\n\n### Also\nNothing is invented."]`)
	expect(t, "command", []any{s["decide"].Unit.Command.Ref, s["decide"].Unit.Command.Arguments}, `["commands/decide",""]`)
	expect(t, "route", s["branch"].Route.When, `[{"match":"ship","step":"confirm"},{"match":"true","step":"confirm"}]`)
	expect(t, "approval", s["confirm"].Approval, `{"question":"Ship it?"}`)
	expect(t, "needs", [][]string{s["list"].Needs, review.Needs, s["decide"].Needs, s["confirm"].Needs, s["hold"].Needs},
		`[null,null,["list","review"],["branch"],["branch"]]`)
}

func TestYAMLKeepsEveryValue(t *testing.T) {
	w := mustParse(t, "w.yml", fixtures(t, "good")["everything.yml"])
	s := stepsOf(w)
	expect(t, "jobs", []string{w.Jobs[0].ID, w.Jobs[1].ID, w.Jobs[2].ID}, `["build","lint","publish"]`)
	expect(t, "schedules", w.Schedules, `["5 9 * * 5-7","CRON_TZ=Europe/Paris 0 7 * * MON"]`)
	expect(t, "params", w.Params, `{"count":{"default":"3","type":"string"},"dry":{"default":false,"type":"boolean"},`+
		`"level":{"default":"low","enum":["low","high"],"type":"string"},"ratio":{"type":"number"},`+
		`"who":{"description":"Who to greet","required":true,"type":"string"}}`)
	first, second := s["build-1"].Unit, s["build-2"].Unit
	expect(t, "inherited", []any{first.Exec, first.Settings.TimeoutMs.Value, first.Env},
		`[{"argv":["bash","-eo","pipefail","-c","make"],"cwd":"src"},30000,[{"DAY":"2026-01-02","GO":"1.20","LAND":"no","MODE":"0755"},{"LAND":"on"}]]`)
	expect(t, "overridden", []any{second.Exec, second.Settings.TimeoutMs.Value}, `[{"argv":["sh","-e","-c","echo \"$GITHUB_SHA\""]},null]`)
	expect(t, "job settings", []ir.Template{s["build-1"].InJob.Job.TimeoutMinutes, s["lint-1"].InJob.Job.ContinueOnError}, `["5","true"]`)
	expect(t, "rules", []any{s["lint-1"].Unit.ContinueOnError, s["publish-1"].Unit.ContinueOnError, s["tidy"].Unit.ContinueOnError, s["tidy"].Unit.Queue},
		`[false,false,true,"gpu"]`)
	expect(t, "needs", [][]string{s["build-1"].Needs, s["lint-1"].Needs, s["publish-1"].Needs, s["tidy"].Needs}, `[null,["build-2"],["lint-1"],["publish-1"]]`)
	expect(t, "warnings", w.Warnings, `null`)
}

func TestAnIDThatSeveralJobsHaveIsQualified(t *testing.T) {
	w := mustParse(t, "w.yml", fixtures(t, "good")["reusable.yml"])
	expect(t, "ids", slices.Sorted(maps.Keys(stepsOf(w))), `["plan.test","ship","test","test.test"]`)
	expect(t, "schedules", w.Schedules, `["CRON_TZ=Asia/Tokyo 0 7 * * 1"]`)
}

func TestAnAliasReadsAsWhatItStandsFor(t *testing.T) {
	const file = "on: workflow_dispatch\njobs:\n  a: %s{ runs-on: self-hosted, env: { A: b }, steps: [run: ls] }\n  b: %s\n"
	written := mustParse(t, "w.yml", fmt.Appendf(nil, file, "", "{ runs-on: self-hosted, env: { A: b }, steps: [run: ls] }"))
	want, _ := ir.Encode([]any{stepsOf(written)["b-1"].Unit, stepsOf(written)["b-1"].InJob})
	aliased := stepsOf(mustParse(t, "w.yml", fmt.Appendf(nil, file, "&job ", "*job")))["b-1"]
	expect(t, "the second job", []any{aliased.Unit, aliased.InJob}, string(want))
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, data := range fixtures(t, "good") {
		want := mustParse(t, name, data)
		for how, saved := range map[string][]byte{
			"a byte-order mark": append([]byte("\ufeff"), data...),
			"CRLF":              bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")),
			"no last newline":   bytes.TrimSpace(data),
			"blank last lines":  append(slices.Clone(data), "\n \n"...),
		} {
			if got := mustParse(t, name, saved); !reflect.DeepEqual(got.Jobs, want.Jobs) {
				t.Errorf("%s differs with %s", name, how)
			}
		}
	}
}

func TestWhatWouldDoNothingWarns(t *testing.T) {
	w := mustParse(t, "w.md", []byte(`---
params: { api_token: { default: sk-abcdefghijklmnopqrstuvwxyz123456 } }
steps:
  - { id: a, gate: { max_loops: 2 }, unit: { exec: { command: [sh, "${scripts/a.sh}"] } } }
---
## a
Text.
### Gate
Rubric.
`))
	want := []string{"w.md:2: the default", "w.md:4: ${scripts/a.sh} is passed as written", "w.md:8: this heading", "rejects nothing"}
	if !slices.EqualFunc(w.Warnings, want, strings.Contains) {
		t.Errorf("got %q, want %q", w.Warnings, want)
	}
}

func TestAReferenceThatIsPassedAsTextWarns(t *testing.T) {
	w := mustParse(t, "w.md", []byte("---\nsteps: [{id: a, unit: {uses: workflows/b, with: {t: steps.x.output, u: steps}}}]\n---\n"))
	if len(w.Warnings) != 1 || !strings.Contains(w.Warnings[0], "write { from: steps.x.output }") {
		t.Errorf("got %q", w.Warnings)
	}
}

func chain(steps int) []byte {
	var front, body bytes.Buffer
	for i := range steps {
		fmt.Fprintf(&front, "  - id: s%d\n", i)
		fmt.Fprintf(&body, "## s%d\nText.\n", i)
	}
	return fmt.Appendf(nil, "---\nsteps:\n%s---\n%s", &front, &body)
}

// nested returns a workflow with one step inside so many blocks.
func nested(blocks int) []byte {
	step := "{ id: a }"
	for i := range blocks {
		step = fmt.Sprintf("{ id: b%d, steps: [%s] }", i, step)
	}
	return fmt.Appendf(nil, "---\nsteps: [%s]\n---\n## a\nText.\n", step)
}

func TestInputPastALimitIsRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	const job = "on: workflow_dispatch\njobs:\n  a:\n    runs-on: self-hosted\n    steps:\n"
	for _, c := range []struct{ name, text, code string }{
		{"bytes.md", strings.Repeat("#", 16<<20+1), "source-limit"},
		{"lines.md", strings.Repeat("\n", 1_000_001), "source-limit"},
		{"faults.yml", job + "    - run: " + strings.Repeat("${{ }}", 2000), "too-many-faults"},
		{"nested.md", string(chain(1)) + strings.Repeat("- ", 1<<20), "limit-exceeded"},
		{"bomb.yml", bomb, "yaml-node-limit"},
		{"bomb.md", "---\n" + bomb + "---\n", "yaml-alias"},
		{"long-aliases.yml", "a: &a " + strings.Repeat("a", 1<<20) + "\nb: [" + strings.Repeat("*a,", 16) + "]", "source-limit"},
		{"deep-aliases.yml", "a: &a " + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "\nb: " + strings.Repeat("[", 40) + "*a" + strings.Repeat("]", 40), "yaml-depth-limit"},
		{"deep.yml", strings.Repeat("[", 65) + strings.Repeat("]", 65), "yaml-depth-limit"},
		{"deeper.yml", strings.Repeat("[", 1<<20), "yaml-depth-limit"},
		{"nodes.yml", "[" + strings.Repeat("a,", 1_000_000) + "]", "yaml-node-limit"},
		{"more-nodes.yml", "[" + strings.Repeat("a,", 8_000_000) + "]", "yaml-node-limit"},
		{"steps.md", string(chain(MaxSteps + 1)), "limit-exceeded"},
		{"steps.yml", job + strings.Repeat("    - run: ls\n", MaxSteps) + "  b: { runs-on: self-hosted, steps: [run: ls] }", "limit-exceeded"},
		{"inner-steps.md", strings.Replace(string(chain(MaxSteps)), "steps:\n", "steps:\n- id: all\n  steps:\n", 1), "limit-exceeded"},
		{"nesting.md", string(nested(ir.MaxNesting + 1)), "limit-exceeded"},
		{"prose.md", string(chain(1)) + strings.Repeat("a", maxTextBytes), "limit-exceeded"},
		{"script.yml", job + "    - run: " + strings.Repeat("a", 128<<10), "limit-exceeded"},
	} {
		_, err := Parse(c.name, []byte(c.text))
		if !slices.ContainsFunc(faultsOf(err), func(d diag.Diagnostic) bool { return d.Code == c.code }) {
			t.Errorf("%s: got %.300v, want %s", c.name, err, c.code)
		}
	}
	mustParse(t, "deepest.md", nested(ir.MaxNesting))
	if got := len(mustParse(t, "most.md", chain(MaxSteps)).Jobs[0].Steps); got != MaxSteps {
		t.Errorf("got %d steps, want %d", got, MaxSteps)
	}
}

func FuzzMarkdown(f *testing.F) { fuzz(f, ".md") }

func FuzzYAML(f *testing.F) { fuzz(f, ".yml") }

// fuzz checks that any input is refused with located faults, or gives a graph
// that can be run in the order listed.
func fuzz(f *testing.F, extension string) {
	for _, folder := range []string{"good", "bad"} {
		for name, data := range fixtures(f, folder) {
			if filepath.Ext(name) == extension {
				f.Add(data)
			}
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		w, err := Parse("w"+extension, data)
		if err != nil {
			faults := faultsOf(err)
			if len(faults) == 0 || faults[0].Line < 1 {
				t.Fatalf("refused without a located fault: %v", err)
			}
			return
		}
		done, steps := map[string]bool{}, stepsOf(w)
		for s := range w.Steps() {
			if done[s.ID] || slices.ContainsFunc(s.Needs, func(id string) bool { return !done[id] || steps[id].parent != s.parent }) {
				t.Fatalf("step %q is out of order", s.ID)
			}
			if u := s.Unit; u != nil && u.Prose == "" && u.Exec == nil && u.Script == nil && u.Command == nil && u.Task == nil && u.Workflow == nil {
				t.Fatalf("step %q has nothing to do", s.ID)
			}
			done[s.ID] = true
		}
		if len(done) == 0 {
			t.Fatal("accepted with no steps")
		}
	})
}
