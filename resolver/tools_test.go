package resolver_test

import (
	"strings"
	"testing"

	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
)

// toolsOf returns each step's selection, and then its judge's.
func toolsOf(plan *ir.Plan) string {
	var list []string
	for _, job := range plan.Jobs {
		for _, step := range job.Steps {
			list = append(list, step.ID+"="+encode(step.Unit.Request.Tools))
			if step.Gate != nil {
				list = append(list, "judge="+encode(step.Gate.Judge.Request.Tools))
			}
		}
	}
	return strings.Join(list, " ")
}

func TestDefaultToolsGoToStepsThatSelectNone(t *testing.T) {
	const job = "    runs-on: self-hosted\n    steps: [{id: %, uses: commands/plain}]\n"
	w := newWorkspace(t, map[string]string{
		"config.json": `{"defaults": {"engine": "claude", "tools": ["Glob"]}, "execution": {"allowedTools": ["Read", "Edit", "Grep"]},
			"workflow": {"judgeEngine": "claude"},
			"engines": {"lab": {"kind": "llm", "endpoint": "http://127.0.0.1:1/v1/chat/completions", "model": "m"}}}`,
		"agents/reader.md": "---\ntools: Read\n---\nYou read.", "commands/plain.md": "Go.",
		"w.md": `---
type: workflow
defaults: {tools: [Read, Edit]}
steps:
  - id: a
  - {id: b, unit: {tools: Grep}}
  - {id: c, unit: {agent: agents/reader}}
  - {id: d, unit: {engine: lab}}
  - {id: e, unit: {tools: null}}
  - {id: f, unit: {exec: {command: ["true"]}}}
---
## a
Go.
### gate
It is done.
## b
Go.
## c
Go.
## d
Go.
## e
Go.
## f
Run it.
`,
		"w.yml": "on: workflow_dispatch\ndefaults: {tools: Read Edit}\njobs:\n  one:\n" + strings.Replace(job, "%", "a", 1) +
			"  two:\n    defaults: {tools: []}\n" + strings.Replace(job, "%", "b", 1),
		"bare.md":  "---\ntype: workflow\nsteps: [{id: a}]\n---\n## a\nGo.\n",
		"shell.md": "---\ntype: workflow\ndefaults: {tools: Bash}\nsteps: [{id: a}]\n---\n## a\nGo.\n",
	})
	for file, want := range map[string]string{
		"w.md":    `a={"allow":["Read","Edit"]} judge=null b={"allow":["Grep"]} c={"allow":["Read"]} d=null e=null f=null`,
		"w.yml":   `a={"allow":["Read","Edit"]} b={}`,
		"bare.md": `a={"allow":["Glob"]}`,
	} {
		if got := toolsOf(w.freeze(file, resolver.WorkflowOptions{})); got != want {
			t.Errorf("%s:\n got %s\nwant %s", file, got, want)
		}
	}
	_, err := w.tryFreeze("shell.md", resolver.WorkflowOptions{})
	wantError(t, err, diag.NotAuthorized, "Bash")
}
