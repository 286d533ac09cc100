package e2e_test

import (
	"os"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

// follow runs the command that a result advises.
func (b bench) follow(result e2e.Result) e2e.Result {
	return b.Run(strings.Fields(result.Get("run.next.0.commands.0"))[1:]...)
}

func TestTheAdviceAfterASpentBudgetWorks(t *testing.T) {
	for name, budget := range map[string]string{"units": "max_units: 1", "tokens": "max_tokens: 100", "cost": "max_cost_usd: 0.2"} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			server := b.model(func(mockmodel.Request) mockmodel.Reply { return mockmodel.Reply{Text: "done"} })
			b.workflow("budget: {"+budget+"}", "a, unit: {}", "b, unit: {}")
			failed := b.Run("workflow", "run", "flow.md").WantExit(1)
			id := failed.Get("run.id")
			b.Run("workflow", "resume", id, "--max-"+name, "0").WantError(diag.InvalidFlagValue)
			b.follow(failed).WantExit(0).Want("run.id", id)
			b.wantText(b.OK("workflow", "show", id).Get("timeline.type=runAmended.text"), "--max-"+name)
			if calls := len(server.Requests()); calls != 2 {
				t.Errorf("%d calls for two steps", calls)
			}
		})
	}
}

func TestWhereAResumeCannotWorkAForkIsAdvised(t *testing.T) {
	const source = `a, unit: {exec: {command: [sh, -c, 'echo a >> ledger; echo {\"n\":1}']}}, output: {type: object}`
	for name, write := range map[string]func(b bench, key string){
		"input": func(b bench, key string) { b.workflow("", source, "b, inputs: [steps.a.output."+key+"], "+trivial) },
		"route": func(b bench, key string) {
			b.workflow("", source, "r, route: {input: steps.a.output.n, when: [{match: "+map[string]string{"m": "2", "n": "1"}[key]+", step: b}]}", "b, "+trivial)
		},
		"output": func(b bench, key string) { b.workflow("outputs: {o: {from: steps.a.output."+key+"}}", source) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			write(b, "m")
			failed := b.Run("workflow", "run", "flow.md").WantExit(1).Want("run.next.0.action", "fork")
			if text := b.OK("workflow", "status", "flow.md", "--format", "text").Stdout; strings.Contains(text, "workflow resume") {
				t.Errorf("a resume is advised:\n%s", text)
			}
			write(b, "n")
			b.follow(failed).WantExit(0)
			b.wantLedger("a")
		})
	}
}

func TestARunFollowsAProjectThatHasMoved(t *testing.T) {
	b := newBench(t)
	root := b.Dir
	b.Write("old/.akm/config.json", "{}")
	b.Write("old/env/lab.env", "PLACE=lab\n")
	b.Write("old/workflows/flow.md", markdown("", "a, "+trivial, `b, unit: {env: [env/lab], exec: {command: [sh, -c, 'echo $PLACE $PWD']}}`))
	b.Write("old/sub/file", "")
	b.Dir = root + "/old/sub"
	id := b.OK("workflow", "run", "../workflows/flow.md", "--max-steps", "1").Get("run.id")
	if err := os.Rename(root+"/old", root+"/new"); err != nil {
		t.Fatal(err)
	}
	b.Dir = root + "/new/sub"
	b.OK("workflow", "status", id).Want("run.next.0.commands.0", "akm workflow resume "+id+" --cwd <directory>")
	b.OK("workflow", "resume", id, "--cwd", ".").Want("workflow.steps.1.evidence.output", "lab "+b.Dir)
	b.OK("workflow", "show", id).Want("attempts.0.dir", root+"/old/sub").Want("attempts.1.dir", b.Dir)
	b.OK("workflow", "fork", id, "--refreeze", "--from", "b").Want("run.status", "completed")
}

func TestDiffBlamesOnlyAFileThatTheStepUses(t *testing.T) {
	b := newBench(t)
	b.model(func(mockmodel.Request) mockmodel.Reply { return mockmodel.Reply{Text: "done"} })
	b.Write("workflows/flow.md", markdown("", "a, unit: {uses: commands/first}", "b, unit: {uses: commands/second}"))
	b.Write("commands/first.md", "Do the first thing.\n")
	b.Write("commands/second.md", "Do the second thing.\n")
	run := func(flags ...string) string {
		return b.OK(append([]string{"workflow", "run", "workflows/flow.md"}, flags...)...).Get("run.id")
	}
	before := run()
	b.Write("commands/first.md", "---\ndescription: Only a note.\n---\nDo the first thing.\n")
	b.OK("workflow", "diff", before, run("--model", "other")).Want("firstCause.field", "model")
	b.Write("commands/second.md", "Do another thing.\n")
	b.OK("workflow", "diff", before, run()).Want("firstCause.field", "commands/second.md")
}

func TestAForksPreviewCountsOnlyTheItemsThatRunAgain(t *testing.T) {
	b := newBench(t)
	b.model(func(r mockmodel.Request) mockmodel.Reply {
		if strings.Contains(r.User, "(index 2)") {
			return mockmodel.Reply{Text: "no number"}
		}
		return mockmodel.Reply{Text: "1"}
	})
	b.workflow("params: {list: {type: array, default: [1, 2, 3]}}", "each, map: {over: params.list, unit: {output: {type: integer}}}")
	id := b.Run("workflow", "run", "flow.md").WantExit(1).Want("run.usage.inputTokens", "400").Get("run.id")
	b.OK("workflow", "fork", id, "--dry-run").Want("lastUsage.inputTokens", "200")
}

func TestAFailuresSummaryHasTheEndOfStderr(t *testing.T) {
	b := newBench(t)
	b.workflow("", `a, unit: {exec: {command: [sh, -c, 'seq 300 >&2; echo the real cause >&2; exit 1']}}`)
	summary := b.Run("workflow", "run", "flow.md").WantExit(1).Get("executed.0.summary")
	if !strings.HasPrefix(summary, "non_zero_exit: sh exited with status 1") || !strings.HasSuffix(summary, "300 the real cause") {
		t.Errorf("the summary is %q", summary)
	}
}
