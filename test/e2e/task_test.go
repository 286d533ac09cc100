package e2e_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

func oneStepYAML(step string) string {
	return "on: workflow_dispatch\njobs: {main: {runs-on: self-hosted, steps: [{" + step + "}]}}\n"
}

// shownRequest returns the bytes of the normalized request that a command prints.
func shownRequest(s *e2e.Sandbox, args ...string) string {
	var shown struct {
		Request json.RawMessage
		Steps   []struct{ Request json.RawMessage }
	}
	s.OK(append(args, "--show-request", "--format", "jsonl")...).Decode(&shown)
	if len(shown.Steps) > 0 {
		return string(shown.Steps[0].Request)
	}
	return string(shown.Request)
}

func TestEveryEntryPointGivesTheSameRequest(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	s.Write(e2e.ConfigFile, `{"defaults": {"engine": "lab"}, "execution": {"allowedTools": ["*"]},
		"engines": {"lab": {"kind": "llm", "model": "base", "endpoint": "http://127.0.0.1:9/v1/chat/completions"}}}`)
	s.Write(e2e.ModelsFile, `{"version": 1, "aliases": {"careful": {"lab": {"model": "lab-2", "inference": {"temperature": 0.5}}}}}`)
	s.Write("~/akm/agents/editor.md", "---\nmodel: fast\ntools: Read, Grep\n---\nYou edit.")
	s.Write("~/akm/commands/review.md", "Review $ARGUMENTS.")
	const work = "uses: akm/command, with: {ref: commands/review, arguments: a  b}"

	seen := map[string]bool{}
	// Settings are spelt as flags, as a task's keys and, if that differs, as a unit's.
	// A command has no flags for the last case.
	for _, c := range []struct{ flags, task, unit, has string }{
		{has: `"model":"base"`},
		{flags: "--model careful", task: "model: careful", has: `"temperature":0.5`},
		{flags: "--engine claude --agent agents/editor", task: "engine: claude, agent: agents/editor", has: `"allow":["Read","Grep"]`},
		{
			flags: "--engine codex --model exact-1 --timeout-ms 120000", task: "engine: codex, model: exact-1, timeout: 2m",
			has: `"timeoutMs":120000`,
		},
		{
			task: "tools: [Read], inference: {maxTokens: 9}, timeout: null, output: {type: object}",
			unit: "tools: Read, llm: {max_tokens: 9}, timeout: none, output: {type: object}", has: `"outputSchema":{"type":"object"}`,
		},
	} {
		s.Write("~/akm/tasks/v4.yml", "{version: 4, "+work+", "+c.task+"}")
		s.Write("~/akm/tasks/v3.yml", "{version: 3, "+work+", akm: {schedule: '@daily', "+strings.Replace(c.task, "output", "outputSchema", 1)+"}}")
		s.Write("~/akm/workflows/unit.md", markdown("", "a, unit: {"+work+", "+cmp.Or(c.unit, c.task)+"}"))
		s.Write("~/akm/workflows/md-task.md", markdown("", "a, unit: {uses: tasks/v4}"))
		s.Write("~/akm/workflows/yaml-task.yml", oneStepYAML("uses: tasks/v3"))
		s.Write("~/akm/workflows/step.yml", oneStepYAML(work))
		others := [][]string{
			{"task", "run", "v3", "--dry-run"},
			{"workflow", "plan", "workflows/unit"}, {"workflow", "plan", "workflows/md-task"}, {"workflow", "plan", "workflows/yaml-task"},
		}
		if c.unit == "" {
			others = append(others, append([]string{"command", "run", "commands/review", "--arguments", "a  b", "--dry-run"}, strings.Fields(c.flags)...))
		}
		if c.task == "" {
			others = append(others, []string{"workflow", "plan", "workflows/step"})
		}
		want := shownRequest(s, "task", "run", "v4", "--dry-run")
		if !strings.Contains(want, c.has) || !strings.Contains(want, "Review a  b.") || seen[want] {
			t.Errorf("%q had no effect on %s", c.task, want)
		}
		seen[want] = true
		for _, args := range others {
			if got := shownRequest(s, args...); got != want {
				t.Errorf("%v gives\n%s\nand the task\n%s", args, got, want)
			}
		}
	}

	s.Write("~/akm/tasks/v4.yml", "{version: 4, run: date, timeout: 1m}")
	s.Write("~/akm/workflows/unit.md", markdown("", "a, unit: {exec: {command: [bash, -e, -c, date]}, timeout: 60s}"))
	want := shownRequest(s, "task", "run", "v4", "--dry-run")
	for _, workflow := range []string{"workflows/unit", "workflows/md-task"} {
		if got := shownRequest(s, "workflow", "plan", workflow); got != want || !strings.Contains(got, `"date"`) {
			t.Errorf("%s gives\n%s\nand the task\n%s", workflow, got, want)
		}
	}
}

func TestAnUnsupportedTriggerHasNoSideEffect(t *testing.T) {
	t.Parallel()
	s := e2e.New(t)
	const on = "on:\n  schedule: [{cron: '@daily'}]\n  push:\n"
	s.Write("~/akm/tasks/step.yml", on+"version: 3\nrun: touch ran\n")
	s.Write("~/akm/tasks/jobs.yml", on+"jobs: {main: {runs-on: self-hosted, steps: [{run: touch ran}]}}\n")
	before := filesUnder(t, filepath.Dir(s.Home))
	for _, args := range [][]string{{"task", "run", "step"}, {"task", "enable", "step"}, {"workflow", "run", "workflows/jobs"}, {"task", "enable", "workflows/jobs"}} {
		if r := s.Run(args...).WantExit(2); !strings.Contains(r.Stderr, ".yml:3:3") {
			t.Errorf("the trigger's line is not in %s", r)
		}
	}
	after := filesUnder(t, filepath.Dir(s.Home))
	maps.DeleteFunc(after, func(path, _ string) bool { return strings.HasSuffix(path, ".lock") })
	if !maps.Equal(before, after) {
		t.Errorf("the files are now %v", slices.Sorted(maps.Keys(after)))
	}
}

func TestAForkRerunsATaskStepOnlyIfItsInputsChanged(t *testing.T) {
	b := newBench(t)
	b.Write("tasks/note.yml", "version: 4\nrun: echo $AKM_TASK_INPUTS >> ledger\ninputs: {n: {type: integer}, m: {default: x}}\n")
	b.workflow("", "a, unit: {uses: tasks/note, with: {n: 1}}")
	run := b.OK("workflow", "run", "flow.md").Get("run.id")
	refreeze := func(rerun string) {
		t.Helper()
		b.OK("workflow", "fork", run, "--refreeze", "--dry-run").Want("rerun", rerun)
		run = b.OK("workflow", "fork", run, "--refreeze").Get("run.id")
	}
	refreeze("[]")
	b.edit("flow.md", "n: 1", "n: 2")
	refreeze(`["a"]`)
	b.edit("tasks/note.yml", "default: x", "default: y")
	refreeze(`["a"]`)
	b.wantLedger(`{"m":"x","n":1}, {"m":"x","n":2}, {"m":"y","n":2}`)

	b.remove("ledger")
	run = b.OK("task", "run", "tasks/note.yml", "--n", "3").Get("runId")
	refreeze("[]")
	run = b.OK("workflow", "fork", run, "--n", "4").Get("run.id")
	b.edit("tasks/note.yml", "echo", "echo edited")
	refreeze(`["main"]`)
	b.wantLedger(`{"m":"y","n":3}, {"m":"y","n":4}, edited {"m":"y","n":4}`)
}

func TestLargeTaskInputsReachTheStepAndTravelWithItsExport(t *testing.T) {
	b := newBench(t)
	b.Write("tasks/last.yml", "version: 4\nrun: grep -o 100000 $AKM_CONTEXT_FILE\ninputs: {numbers: {type: string}}\n")
	b.workflow("", "a, unit: {exec: {command: [seq, '100000']}}", "b, unit: {uses: tasks/last, with: {numbers: {from: steps.a.output}}}")
	run := b.OK("workflow", "run", "flow.md").Get("run.id")
	b.OK("workflow", "show", run, "--step", "b").Want("attempts.0.output", "100000")
	b.OK("workflow", "export", run, "--output", "run.jsonl")
	if !regexp.MustCompile(`numbers\\?":\\?"1\\+n2\\+n3`).MatchString(b.Read("run.jsonl")) {
		t.Error("the export lacks the inputs")
	}
	other := e2e.New(t)
	other.OK("workflow", "import", b.Path("run.jsonl"))
	other.OK("workflow", "replay", run)
}

func TestEveryTaskInTheManualRuns(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(e2e.RepoPath(t, "docs/tasks.md"))
	if err != nil {
		t.Fatal(err)
	}
	s := e2e.New(t)
	model := mockmodel.Start(t, mockmodel.Say(`{"name": "Dusk"}`))
	s.Write(e2e.ConfigFile, fmt.Sprintf(`{"defaults": {"engine": "mock"}, "engines": {"mock": {"kind": "llm", "endpoint": %q, "model": "m"}}}`, model.Endpoint()))
	// Each file starts with a comment that names it.
	files := regexp.MustCompile("(?ms)^```yaml\n(# (\\S+)\n.*?)^```$").FindAllStringSubmatch(string(page), -1)
	if len(files) != strings.Count(string(page), "```yaml") {
		t.Fatal("an example has no name")
	}
	for _, file := range files {
		s.Write("~/akm/"+file[2], file[1])
	}
	s.OK("lint").Want("summary.flagged", "0")
	commands := regexp.MustCompile(`(?m)^akm ([^#\n]*)`).FindAllStringSubmatch(string(page), -1)
	if len(commands) < len(files)-1 {
		t.Fatalf("%d commands cannot cover %d files", len(commands), len(files))
	}
	s.Dir = s.Path("~/akm")
	for _, command := range commands {
		if r := s.OK(strings.Fields(command[1])...); strings.Contains(r.Stderr, "warning") {
			t.Error(r)
		}
	}
}

func TestTheExampleTaskListsLargeFiles(t *testing.T) {
	t.Parallel()
	s := exampleProject(t, "mkdir 'a $dir'; cd 'a $dir'; echo x > small; seq 300000 > big; seq 600000 > bigger", "python3")
	task := e2e.RepoPath(t, "examples/tasks/large-files.yml")
	s.Run("task", "run", task).WantError(diag.InputBindingInvalid)
	listed := s.OK("task", "run", task, "--dir", s.Path("a $dir"), "--mb", "1", "--format", "text").Stdout
	if !regexp.MustCompile(`^\d+\s+./bigger\n\d+\s+./big\n$`).MatchString(listed) {
		t.Errorf("it lists %q", listed)
	}
}

func TestEveryTaskOfTheCorpusIsValidOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	corpus, s := e2e.CorpusPath(t, "."), e2e.New(t)
	counts := map[string]int{}
	faults := map[string]string{
		"nightly-improve-cycle.yml": "task-version-missing", "evolve-assets.yml": "task-version-unknown", "execution-controls.yml": "unknown-key",
	}
	for path := range filesUnder(t, corpus) {
		if !strings.HasSuffix(path, ".yml") || !strings.Contains(path, "/tasks/") {
			continue
		}
		r := s.Run("task", "validate", path)
		outcome := r.Get("outcome")
		counts["version "+r.Get("sourceVersion")+" "+outcome]++
		if outcome != "valid" {
			r.Want("diagnostics.0.code", cmp.Or(faults[filepath.Base(path)], "task-needs-migration"))
		}
	}
	if t.Log(counts); counts["version 4 valid"] == 0 {
		t.Error("no task is valid")
	}
}
