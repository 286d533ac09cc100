package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// longNumbers each lose digits as a float64.
var longNumbers = []string{"1234567890123456789", "-123456789012345678901234567890", "0.12345678901234567890123"}

func eachLongNumber(t *testing.T, test func(b bench, n string)) {
	t.Parallel()
	for _, n := range longNumbers {
		t.Run(n, func(t *testing.T) { test(newBench(t), n) })
	}
}

func (b bench) wantSeen(r e2e.Result, want string) e2e.Result {
	b.t.Helper()
	if got := strings.TrimSpace(b.Read("~/seen")); got != want {
		b.t.Errorf("the step saw %s, want %s, in %s", got, want, r)
	}
	b.remove("~/seen")
	return r
}

const showsParams = `unit: {exec: {command: [sh, -c, 'echo "$AKM_PARAMS" >~/seen']}}`

func TestAParamKeepsEveryDigit(t *testing.T) {
	eachLongNumber(t, func(b bench, n string) {
		server := b.model(func(mockmodel.Request) mockmodel.Reply { return mockmodel.Reply{Text: "done"} })
		b.workflow("params: {a: {type: number}, b: {type: number, default: "+n+"}, c: {type: array, items: {type: number}}}", "show, "+showsParams, "ask")
		want := fmt.Sprintf(`{"a":%s,"b":%[1]s,"c":[%[1]s]}`, n)
		id := b.wantSeen(b.OK("workflow", "run", "flow.md", "--a="+n, "--c="+n), want).Want("run.params", want).Get("run.id")
		if prompt := server.Requests()[0].User; strings.Count(prompt, n) != 3 {
			b.t.Errorf("the prompt is:\n%s", prompt)
		}
		b.wantSeen(b.OK("workflow", "fork", id, "--from", "show"), want)
		b.wantSeen(b.OK("workflow", "fork", id, "--from", "show", "--refreeze"), want)
		b.wantSeen(b.OK("workflow", "fork", id, "--a="+n+"1"), strings.Replace(want, n, n+"1", 1))
		for _, format := range []string{"json", "jsonl", "yaml", "md", "html"} {
			b.wantIn(b.OK("workflow", "status", id, "--format", format).Stdout, n)
		}
		b.wantIn(b.OK("workflow", "show", id, "--format", "text").Stdout, n)
		b.wantIn(b.OK("workflow", "plan", "flow.md").Stdout, n)

		agent := b.agent()
		id = agent.ok("start", fmt.Sprintf(`{"ref":"./flow.md","params":{"a":%s,"c":[%[1]s]}}`, n)).Get("runId")
		b.wantSeen(agent.ok("status", about(id, untilItStops)).Want("run.params", want), want)

		b.Write("flow.yml", "on: {workflow_dispatch: {inputs: {a: {type: number, default: "+n+"}}}}\njobs: {a: {runs-on: self-hosted, steps: [{run: 'echo \"$AKM_PARAMS\" >~/seen'}]}}\n")
		b.wantSeen(b.OK("workflow", "run", "flow.yml"), `{"a":`+n+`}`)
	})
}

func TestATasksInputKeepsEveryDigit(t *testing.T) {
	eachLongNumber(t, func(b bench, n string) {
		b.Write("~/akm/tasks/t.yml", fmt.Sprintf(`version: 4
run: echo "$AKM_TASK_INPUTS" >~/seen
inputs: {a: {type: number}, b: {type: number, default: %s}}
schedule: [{cron: "@daily", inputs: {a: %[1]s}}]
`, n))
		want := fmt.Sprintf(`{"a":%s,"b":%[1]s}`, n)
		b.wantSeen(b.OK("task", "run", "t", "--a="+n), want)
		b.wantSeen(b.OK("task", "run", "t", "--a="+n, "--scheduled"), want)
		b.Write("~/akm/workflows/with.md", markdown("", "s, unit: {uses: tasks/t, with: {a: "+n+"}}"))
		b.wantSeen(b.OK("workflow", "run", "workflows/with"), want)

		b.Write("~/akm/workflows/w.md", markdown("params: {a: {type: number}}", "show, "+showsParams))
		b.OK("task", "add", "added", "--schedule", "@daily", "--disabled", "--workflow", "w", "--params", `{"a":`+n+`}`)
		b.wantSeen(b.OK("task", "run", "added"), `{"a":`+n+`}`)
		b.wantSeen(b.OK("task", "run", "added", "--a="+n+"1"), `{"a":`+n+`1}`)
		b.Write("~/akm/tasks/old.yml", "version: 3\nuses: workflows/w\nwith: {a: "+n+"}\non: {workflow_dispatch: {}}\n")
		b.wantSeen(b.OK("task", "run", "old"), `{"a":`+n+`}`)
	})
}

func TestEverySpellingOfANumberInYAMLKeepsItsDigits(t *testing.T) {
	b := newBench(t)
	b.workflow("params: {a: {default: [+1234567890123456789, 1234567890123456789.0, 1.234567890123456789e18, 0x112210F47DE98115]}}", "show, "+showsParams)
	b.wantSeen(b.OK("workflow", "run", "flow.md"), `{"a":[`+strings.Repeat(",1234567890123456789", 4)[1:]+`]}`)
}
