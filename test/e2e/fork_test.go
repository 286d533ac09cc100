package e2e_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
	"akm/test/mockmodel"
)

var instruction = regexp.MustCompile(`(?m)^Do (.*)\.$`)

// asked returns a check of what the model has been told to do since the last check.
func (b bench) asked(model *mockmodel.Server) func(want string) {
	seen := 0
	return func(want string) {
		b.t.Helper()
		var got []string
		for _, r := range model.Requests()[seen:] {
			seen++
			got = append(got, instruction.FindStringSubmatch(r.User)[1])
		}
		if strings.Join(got, ", ") != want {
			b.t.Errorf("the model was asked for %q, want %q", got, want)
		}
	}
}

func TestRefreezeDispatchesOnlyAnEditedStepAndThoseAfterIt(t *testing.T) {
	b := newBench(t)
	wantAsked := b.asked(b.model(mockmodel.Say("fine")))
	b.workflow("", "a", "b", "c", "d", "e")
	parent := b.OK("workflow", "run", "flow.md", "--model", "chosen").Get("run.id")
	wantAsked("a, b, c, d, e")
	b.edit("flow.md", "Do c.", "Do c better.")

	b.OK("workflow", "fork", parent, "--refreeze", "--dry-run").Want("rerun", `["c","d","e"]`).
		Want("steps.stepId=b.action", "reuse").Want("steps.stepId=c.lastUsage.costUsd", "0.2").Want("lastUsage.inputTokens", "300")
	b.onlyRun()
	wantAsked("")

	elsewhere := b.Command("workflow", "fork", parent, "--refreeze")
	elsewhere.Dir = b.Home
	fork := b.StartCommand(elsewhere).Wait().WantExit(0).Want("run.parentRunId", parent).Want("run.usage.inputTokens", "300").Get("run.id")
	wantAsked("c better, d, e")

	b.OK("workflow", "fork", fork, "--refreeze").Want("run.status", "completed")
	wantAsked("")
	frozen := b.OK("workflow", "fork", parent, "--from", "c")
	wantAsked("c, d, e")
	if !strings.Contains(frozen.Stderr, "flow.md changed since the freeze") {
		t.Errorf("no word of the edit in %s", frozen)
	}
	b.Run("workflow", "fork", parent, "--from", "z").WantError(diag.InvalidFlagValue)
}

func TestAForkWithOneMoreItemDispatchesThatItem(t *testing.T) {
	b := newBench(t)
	b.workflow("params: {items: {type: array}}", "each, map: {over: params.items, concurrency: 1, "+working+"}")
	parent := b.OK("workflow", "run", "flow.md", "--items", "[1,2]").Get("run.id")
	b.remove("ledger")
	fork := b.OK("workflow", "fork", parent, "--items", "[1,3,2]").Get("run.id")
	b.wantLedger("start each3, end each3")
	b.OK("workflow", "show", fork).Want("totals.reusedUnits", "2").
		Want("steps.0.evidence.output", `["output of each1","output of each3","output of each2"]`)
}

func TestAForkOutlivesThePruningOfItsParent(t *testing.T) {
	b := newBench(t)
	b.workflow("", "a, unit: {exec: {command: [sh, -c, 'work; seq 100000']}}", "ask, approval: {}",
		`b, inputs: [steps.a.output], unit: {exec: {command: [sh, -c, 'grep -o 100000 $AKM_CONTEXT_FILE']}}`)
	parent := b.Run("workflow", "run", "flow.md").WantExit(3).Get("run.id")
	b.OK("workflow", "approve", parent, "ask")
	fork := b.Run("workflow", "fork", parent, "--from", "ask").WantExit(3).Want("run.activity", "waiting").Get("run.id")

	b.OK("journal", "prune", "--older-than", "1d", "--yes").Want("runs.#", "0")
	b.OK("journal", "prune", "--older-than", "0s").Want("runs.#", "1")
	b.OK("workflow", "status", parent)
	b.OK("journal", "prune", "--older-than", "0s", "--yes").Want("runs.#", "1").Want("runs.0.id", parent)
	b.Run("workflow", "status", parent).WantError(diag.RunNotFound)

	b.OK("workflow", "approve", fork, "ask").Want("run.status", "completed").Want("run.parentRunId", parent)
	b.OK("workflow", "show", fork, "--step", "b").Want("attempts.0.output", "100000")
	b.wantLedger("start a, end a")
}

func TestACommandRunIsForkedWithItsArguments(t *testing.T) {
	b := newBench(t)
	model := b.model(mockmodel.Say("fine"))
	wantAsked := b.asked(model)
	b.Write("commands/do.md", "Do $ARGUMENTS.\n")
	parent := b.OK("command", "run", "commands/do.md", "--arguments", "this", "--model", "chosen").Get("runId")
	wantAsked("this")
	b.OK("workflow", "fork", parent, "--refreeze")
	wantAsked("")

	b.remove("commands/do.md")
	b.Write("moved/do.md", "Do $ARGUMENTS again.\n")
	b.Run("workflow", "fork", parent, "--refreeze").WantExit(1)
	b.OK("workflow", "fork", parent, "--refreeze=moved/do.md")
	wantAsked("this again")
	if got := model.Requests()[1].Model; got != "chosen" {
		t.Errorf("the fork asked for model %q", got)
	}
	b.remove(e2e.ConfigFile)
	b.OK("workflow", "fork", parent, "--from", "main")
	wantAsked("this")
}

func TestAForkRunsAgainWhatFollowedWorkThatIsGone(t *testing.T) {
	const fix, skipped = "{id: fix, " + trivial + "}", "{id: fix, if: 1 == 2, " + trivial + "}"
	const other, test = "{id: other, " + trivial + "}", "{id: test, " + working + "}"
	for name, c := range map[string]struct {
		before, after string
		again         bool
	}{
		"removed":                {fix + "," + test, test, true},
		"skipped":                {fix + "," + test, skipped + "," + test, true},
		"before a wait":          {fix + ",{id: nap, wait: {for: 1ms}}," + test, "{id: nap, wait: {for: 1ms}}," + test, true},
		"the end of a block":     {"{id: all, steps: [" + other + "," + fix + "]}," + test, "{id: all, steps: [" + other + "]}," + test, true},
		"before a block":         {fix + ",{id: all, steps: [" + test + "]}", "{id: all, steps: [" + test + "]}", true},
		"an item":                {"{id: fix, map: {over: \"fromJSON('[1,2]')\", " + trivial + "}}," + test, "{id: fix, map: {over: \"fromJSON('[1]')\", " + trivial + "}}," + test, true},
		"one that never worked":  {other + "," + skipped + "," + test, other + "," + test, false},
		"one that it never knew": {fix + ",{id: test, needs: [], " + working + "}", test, false},
		"one after it":           {test + "," + fix, test, false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			write := func(steps string) {
				text := "---\nsteps: [" + steps + "]\n---\n"
				for _, id := range []string{"fix", "other", "test"} {
					if strings.Contains(steps, "id: "+id) {
						text += "## " + id + "\nDo it.\n"
					}
				}
				b.Write("flow.md", text)
			}
			write(c.before)
			b.OK("workflow", "run", "flow.md")
			b.Write("ledger", "")
			write(c.after)
			foreseen := b.OK("workflow", "fork", "flow.md", "--refreeze", "--dry-run").Get("rerun")
			b.OK("workflow", "replay", b.OK("workflow", "fork", "flow.md", "--refreeze").Get("run.id"))
			if ran := b.ledger() != ""; ran != c.again || strings.Contains(foreseen, "test") != c.again && name != "before a wait" {
				t.Errorf("the ledger has %q, and the dry run gave %s", b.ledger(), foreseen)
			}
		})
	}
}

func TestAForkRunsAgainTheItemsThatSeeTheirIndexOrTheList(t *testing.T) {
	for variable, want := range map[string]string{"AKM_ITEM_INDEX": `["c0","b1","a2"]`, "AKM_PARAM_l": `["c[\"c\",\"b\",\"a\"]",`} {
		for _, shape := range []string{"unit: {%s}", "steps: [{id: one, unit: {%s}}]"} {
			t.Run(variable+" "+shape[:4], func(t *testing.T) {
				b := newBench(t)
				text := markdown("params: {l: {type: array}}", "each, map: {over: params.l, "+fmt.Sprintf(shape, sh(`echo "$AKM_ITEM_TEXT$`+variable+`"`))+"}")
				if strings.HasPrefix(shape, "steps") {
					text += "## one\nDo it.\n"
				}
				b.Write("flow.md", text)
				b.OK("workflow", "run", "flow.md", "--l", `["a","b"]`)
				shown := b.OK("workflow", "show", b.OK("workflow", "fork", "flow.md", "--l", `["c","b","a"]`).Get("run.id")).Want("totals.reusedUnits", "0")
				if got := shown.Get("steps.0.evidence.output"); !strings.HasPrefix(got, want) {
					t.Errorf("got %s", got)
				}
			})
		}
	}
}
