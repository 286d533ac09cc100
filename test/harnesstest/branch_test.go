//go:build harnesses

package harnesstest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"akm/test/mockmodel"
)

// lastWord returns the code word of the latest prompt.
func lastWord(r mockmodel.Request) string {
	words := strings.Split(recalls(r).Text, "+")
	return words[len(words)-1]
}

var personaWord = regexp.MustCompile(`PERSONA-\w+`)

func TestABranchHasItsOwnSettingsAndDirectory(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			if lastWord(r) == "c" && len(r.ToolResults) == 0 {
				return p.runs("pwd > where.txt")
			}
			return recalls(r)
		})
		isolation := map[bool]string{true: "none", false: "worktree"}[p.binary == "opencode"]
		m.write(`workspace: worktree
steps:
  - {id: a, unit: {agent: agents/one}}
  - {id: b, unit: {session: a, agent: agents/two, tools: [Read, Grep]}, gate: {max_loops: 2, check: [grep, -q, feedback]}}
  - {id: c, unit: {session: b, isolation: `+isolation+`}}`, "## a\nWORD-a\n## b\nWORD-b\n## c\nWORD-c")
		for _, name := range []string{"one", "two"} {
			m.Write("agents/"+name+".md", "---\ndescription: A persona\n---\nPERSONA-"+name)
		}
		e := &editor{machine: m, t: t}
		e.git("init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm start")
		result := e.runPatiently().Want("run.status", "completed").Want("run.usage.inputTokens", "500")
		run, calls := result.Get("run.id"), m.mock.Requests()
		m.wantReplies(t, run, "a, a+b, a+b+Gate feedback, a+b+Gate feedback+c")
		attempts := m.attempts(run)
		last := attempts[len(attempts)-1]
		if got := e.git("show " + result.Get("run.workspace.branch") + ":where.txt"); got != last.Conversation.Dir+"\n" || last.Branches == 0 {
			t.Errorf("it worked in %s: %+v", got, last)
		}
		readTools := slices.Sorted(slices.Values(slices.Concat(p.readTools, p.fixedTools)))
		for i, persona := range []string{"PERSONA-one", "PERSONA-two", "PERSONA-two", "", ""} {
			tools := slices.Sorted(slices.Values(calls[0].Tools))
			if persona == "PERSONA-two" {
				tools = readTools
			}
			if got := slices.Sorted(slices.Values(calls[i].Tools)); !slices.Equal(got, tools) {
				t.Errorf("call %d offers %q, want %q", i, got, tools)
			}
			text := calls[i].System
			if (p.platform == "codex" || p.name() == "opencode-sdk@opencode2") && i > 0 {
				// The source's persona stays in their history, and a branch is given its own in a message.
				if p.platform != "codex" && persona == "" {
					continue
				}
				text, persona = calls[i].User, "PERSONA-two"
			}
			if got := strings.Join(personaWord.FindAllString(text, -1), " "); got != persona {
				t.Errorf("call %d has the persona %q, want %q", i, got, persona)
			}
		}
	})
}

func TestABranchHasTheToolsOfAFreshStep(t *testing.T) {
	for name, units := range map[string][2]string{"wider": {"tools: [Read]", ""}, "narrower": {"", "tools: [Read]"}} {
		t.Run(name, func(t *testing.T) {
			forEachProgram(t, func(t *testing.T, p program) {
				if name == "wider" && (p.platform == "pi" || p.platform == "codex") {
					t.Skip("the freeze refuses it on Pi, and Codex gives no subagents back")
				}
				m := newMachine(t, p, recalls)
				m.write(fmt.Sprintf("steps: [{id: a, unit: {%s}}, {id: b, unit: {session: a, %s}, gate: {max_loops: 2, check: [grep, -q, feedback]}}, {id: c, unit: {%[2]s}}]",
					units[0], units[1]), "## a\nWORD-a\n## b\nWORD-b\n## c\nWORD-c")
				m.Write("flow.md", strings.Replace(m.Read("flow.md"), ", tools: [Bash, Write]", "", 1))
				m.wantReplies(t, (&editor{machine: m}).runPatiently().Want("run.status", "completed").Get("run.id"), "a, a+b, a+b+Gate feedback, c")
				calls := m.mock.Requests()
				for _, call := range calls[1:3] {
					if !slices.Equal(slices.Sorted(slices.Values(call.Tools)), slices.Sorted(slices.Values(calls[3].Tools))) {
						t.Errorf("call %d offers %q, and the fresh step's %q", call.Index, call.Tools, calls[3].Tools)
					}
				}
			})
		})
	}
}

func TestAContinuedAgentKeepsItsSchemaAndIsPaidOnce(t *testing.T) {
	forEachProgram(t, func(t *testing.T, p program) {
		if p.schemaTool == "" && p.platform != "codex" {
			t.Skip("it is given a schema only in its prompt")
		}
		m := newMachine(t, p, func(r mockmodel.Request) mockmodel.Reply {
			answer := fmt.Sprintf(`{"answer":%q}`, strings.ToLower(recalls(r).Text))
			if slices.Contains(r.Tools, p.schemaTool) {
				return mockmodel.Reply{Call: &mockmodel.ToolCall{Name: p.schemaTool, Arguments: answer}}
			}
			return mockmodel.Reply{Text: answer}
		})
		const output = "output: {type: object, properties: {answer: {type: string}}, required: [answer], additionalProperties: false}"
		m.write("steps: [{id: a, "+output+", gate: {max_loops: 2, check: [grep, -q, feedback]}}, {id: b, unit: {session: a}, "+output+"}, {id: c, unit: {session: b}}]\n"+
			"outputs: {b: {from: steps.b.output}, c: {from: steps.c.output}}", "## a\nWORD-a\n## b\nWORD-b\n## c\nWORD-c")
		result := (&editor{machine: m}).runPatiently().Want("run.outputs.b.answer", "a+gate feedback+b").Want("run.usage.inputTokens", "400").
			Want("run.outputs.c", `{"answer":"a+gate feedback+b+c"}`)
		attempts := m.attempts(result.Get("run.id"))
		if attempts[2].Continues != 1 {
			t.Errorf("the second loop is %+v", attempts[2])
		}
		for _, a := range attempts {
			if first := attempts[0].Usage.CostUSD; a.Engine != "" && first != nil && fmt.Sprintf("%.6f", *a.Usage.CostUSD) != fmt.Sprintf("%.6f", *first) {
				t.Errorf("step %s cost %f, and the first call %f", a.StepID, *a.Usage.CostUSD, *first)
			}
		}
	})
}

func TestAnOutageFallsBack(t *testing.T) {
	for _, outage := range []string{"500", "unreachable"} {
		t.Run(outage, func(t *testing.T) {
			forEachProgram(t, func(t *testing.T, p program) {
				m := newMachine(t, p, mockmodel.Say("fine"))
				down := mockmodel.Start(t, func(mockmodel.Request) mockmodel.Reply {
					return mockmodel.Reply{Status: http.StatusInternalServerError, Text: "Something went wrong."}
				})
				if p.connect(m.Sandbox, down.URL); outage == "unreachable" {
					down.Close()
				}
				m.write("steps: [{id: a, unit: {fallback: spare, timeout: 150s}}]", "## a\nGo.")
				m.wantReplies(t, (&editor{machine: m}).runPatiently().Want("run.status", "completed").Get("run.id"), ", fine")
			})
		})
	}
}
