package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// sh returns the keys of a unit that runs script.
func sh(script string) string { return fmt.Sprintf("exec: {command: [sh, -c, %q]}", script) }

func (b bench) runFlow(args ...string) e2e.Result {
	return b.Run(append([]string{"workflow", "run", "flow.md", "--new"}, args...)...)
}

// wantRefusal checks that a run failed, saying these things, before a step made the file "ran".
func (b bench) wantRefusal(r e2e.Result, parts ...string) {
	b.t.Helper()
	b.wantText(r.WantExit(1).Stdout, parts...)
	if b.Exists("ran") {
		b.t.Errorf("the step started: %s", r)
	}
}

func (b bench) wantFile(path, want string) {
	b.t.Helper()
	if got := b.Read(path); got != want {
		b.t.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func TestACutResultReachesOnlyAModel(t *testing.T) {
	b := newBench(t)
	model := b.model(mockmodel.Say("fine"))
	const long = "a, unit: {exec: {command: [seq, '2000000']}}"

	b.workflow("", long, "b, inputs: [steps.a.output], unit: {"+sh(`cp "$AKM_CONTEXT_FILE" ran`)+"}")
	b.wantRefusal(b.runFlow(), "steps.a.output", "cut at the limit of 8 MiB")

	b.workflow("", long, "b, "+trivial)
	b.runFlow().WantExit(0)

	b.workflow("", long, "b, inputs: [steps.a.output]")
	b.runFlow().WantExit(0)
	prompt := model.Requests()[0].User
	if !strings.Contains(prompt, "Note: this input was too long") || !strings.Contains(prompt, "[__akm_exec_output_truncated__]") {
		t.Errorf("the model was not told: %.500s", prompt)
	}
}

func TestAProgramDoesNotStartWithoutAValueTooLargeForItsVariable(t *testing.T) {
	b := newBench(t)
	b.Program("count", "#!/bin/sh\ngrep -o '[0-9][0-9]*' \"${AKM_ITEM_FILE:-$AKM_CONTEXT_FILE}\" | wc -l | tr -d ' ' >counted\n")
	const (
		text = "a, unit: {exec: {command: [seq, '17000']}}"
		list = `a, unit: {output: {type: array}, exec: {command: [sh, -c, 'echo "[[$(seq -s, 19999 | sed s/,$//)]]"']}}`
	)
	input := func(unit string) []string { return []string{text, "b, inputs: [steps.a.output], unit: {" + unit + "}"} }
	item := func(unit string) []string {
		return []string{list, "b, map: {over: steps.a.output, unit: {" + unit + "}}"}
	}

	b.workflow("", input(sh(`echo "$AKM_INPUTS" >ran`))...)
	b.wantRefusal(b.runFlow(), "AKM_INPUTS", "96 KiB", "AKM_CONTEXT_FILE", "context: file")
	b.workflow("", item(sh(`echo "$AKM_ITEM" >ran`))...)
	b.wantRefusal(b.runFlow(), "AKM_ITEM", "96 KiB", "AKM_ITEM_FILE")

	for _, c := range []struct {
		steps []string
		want  string
	}{
		{input(sh(`test -s "$AKM_CONTEXT_FILE" && count`)), "17000\n"},
		{input("exec: {command: [count], context: file}"), "17000\n"},
		{item(sh(`test -s "$AKM_ITEM_FILE" && count`)), "19999\n"},
		{item("exec: {command: [count], context: file}"), "19999\n"},
	} {
		b.remove("counted")
		b.workflow("", c.steps...)
		b.runFlow().WantExit(0)
		b.wantFile("counted", c.want)
	}

	const head = "params: {text: {type: string}}"
	large := strings.Repeat("x", 100_000)
	b.workflow(head, "a, unit: {"+sh(`echo "$AKM_PARAMS" >ran`)+"}")
	b.wantRefusal(b.runFlow("--text", large), "AKM_PARAMS", "96 KiB")
	b.workflow(head, "a, "+trivial)
	b.runFlow("--text", large).WantExit(0)
}

func TestLatin1IsAnErrorThatNamesTheEncoding(t *testing.T) {
	b := newBench(t)
	b.Write("names.json", "{\"M\xfcller\": 1, \"M\xf6ller\": 2}")
	const reader = "b, inputs: [steps.a.output], unit: {exec: {command: [touch, ran]}}"

	b.workflow("", "a, unit: {output: {type: object}, exec: {command: [cat, names.json]}}", reader)
	b.wantRefusal(b.runFlow(), "1:4", "not UTF-8")
	b.workflow("", "a, unit: {exec: {command: [cat, names.json]}}", reader)
	b.wantRefusal(b.runFlow(), "steps.a.output", "not UTF-8")

	b.Write("names.json", "\ufeff"+`{"Müller": 1, "Möller": 2}`)
	b.workflow("", "a, unit: {output: {type: object}, exec: {command: [cat, names.json]}}",
		"b, inputs: [steps.a.output], unit: {"+sh(`printf %s "$AKM_INPUTS" >got`)+"}")
	b.runFlow().WantExit(0)
	b.wantFile("got", `{"steps.a.output":{"Möller":2,"Müller":1}}`)
}

func TestAGateOnAMapOf32RerunsOnlyTheItemThatTheJudgeNames(t *testing.T) {
	for named, want := range map[string][2]int{`[17]`: {34, 35}, `[]`: {96, 128}} {
		t.Run(named, func(t *testing.T) {
			b := newBench(t)
			model := b.model(func(r mockmodel.Request) mockmodel.Reply {
				bad := strings.Contains(r.User, `{"index":17,"result":"bad"}`)
				switch {
				case r.Model == "judge" && bad && strings.Contains(r.User, `"items"`):
					return mockmodel.Reply{Text: `{"complete": false, "feedback": "One is bad.", "items": ` + named + `}`}
				case r.Model == "judge":
					return mockmodel.Reply{Text: accept}
				case strings.Contains(r.User, "## Item (index 17)") && !b.Exists("mended"):
					return mockmodel.Reply{Text: "bad"}
				}
				return mockmodel.Reply{Text: "good"}
			})
			wantCalls := func(want int) {
				t.Helper()
				calls := 0
				for _, r := range model.Requests() {
					if r.Model == "writer" {
						calls++
					}
				}
				if calls != want {
					t.Errorf("the items took %d calls, want %d", calls, want)
				}
			}
			b.workflow("outputs: {all: {from: steps.each.output}}",
				"list, unit: {output: {type: array}, "+sh(`echo "[$(seq -s, 32 | sed 's/,$//')]"`)+"}",
				"each, map: {over: steps.list.output}, gate: {max_loops: 3}")
			id := b.runFlow().WantExit(1).Want("run.status", "blocked").Get("run.id")
			wantCalls(want[0])

			b.Write("mended", "")
			b.OK("workflow", "resume", id).Want("run.outputs.all", "["+strings.Repeat(`"good",`, 31)+`"good"]`)
			wantCalls(want[1])
		})
	}
}
