package workflow

import (
	"fmt"
	"strings"
	"testing"
)

func TestControlFlowKeepsEveryValue(t *testing.T) {
	w := mustParse(t, "w.md", fixtures(t, "good")["control.md"])
	s := stepsOf(w)
	expect(t, "workflow", []any{w.Outputs, w.Warnings}, `[{"state":{"from":"steps.ship.output || steps.poll.status"}},null]`)
	check := s["edit"].Gate.Check
	expect(t, "gates", []any{s["plan"].Gate.Approval, s["plan"].Gate.Check.Exec, check.Exec, check.TimeoutMs.Value, s["later"].Gate.Rubric.Text},
		`[true,{"argv":["test","-s","plan"]},{"argv":["make"],"cwd":"src","passEnv":["CC"]},60000,"Rubric."]`)
	expect(t, "map", []any{s["migrate"].Map, s["migrate"].Block.Result, s["migrate"].Block.ContinueOnError},
		`[{"over":"steps.plan.output.files","concurrency":0,"finishAll":true},"steps.edit.output",true]`)
	expect(t, "loop", []any{s["ci"].Loop, s["ci"].Block.Result, s["poll"].If}, `[{"max":20,"until":"steps.poll.ok"},"loop.round","true"]`)
	expect(t, "waits", []any{s["pause"].Wait, s["date"].Wait, s["given"].Wait, s["go"].Wait},
		`[{"forMs":300000},{"until":"'2030-01-31T09:00:00+01:00'"},{"until":"params.at"},{"signal":"go","timeoutMs":86400000,"continueOnError":true}]`)
	with := s["ship"].Unit.Workflow.Bindings
	expect(t, "calls", []any{with[0].From, with[1].From, with[2].Value, s["report"].Unit.Workflow.Ref.Text},
		`["steps.go.output.tag","run.id",1,"team//workflows/report"]`)
}

// waits parses steps that need no sections, in which "W" stands for some work.
func waits(t *testing.T, steps string) map[string]*Step {
	t.Helper()
	return stepsOf(mustParse(t, "w.md", []byte("---\nsteps:"+strings.ReplaceAll(steps, "W", "unit: { uses: workflows/w }")+"\n---\n")))
}

func TestNeedsAreLiftedToTheListWhereTwoStepsMeet(t *testing.T) {
	s := waits(t, `
- { id: a, W }
- { id: b, needs: [], steps: [{ id: b1, W }, { id: b2, W }] }
- id: c
  needs: []
  steps:
    - { id: c1, W }
    - { id: c2, needs: [], steps: [{ id: c3, if: steps.a.ok, inputs: [steps.c1.output], W }] }
    - { id: c4, needs: [b1], W }
- { id: d, needs: [], inputs: [steps.b1.output], W }
- { id: e, needs: [], loop: { max: 2, until: steps.a.ok && steps.e1.ok, steps: [{ id: e1, inputs: [loop.previous.e2.output], W }, { id: e2, W }] } }`)
	for id, want := range map[string]string{
		"b": "[]", "b2": "[b1]", "c": "[a b]", "c2": "[c1]", "c3": "[]", "c4": "[]", "d": "[b]", "e": "[a]", "e1": "[]", "e2": "[e1]",
	} {
		if got := fmt.Sprint(s[id].Needs); got != want {
			t.Errorf("%s needs %s, want %s", id, got, want)
		}
	}
}

func TestAHandlerWithNoNeedsFollowsEveryEarlierStep(t *testing.T) {
	s := waits(t, `
- { id: a, W }
- { id: b, W }
- { id: c, needs: [], W }
- { id: first, if: failure(), W }
- { id: d, needs: [], W }
- { id: own, needs: [a], if: always(), W }
- { id: second, if: "!cancelled()", W }
- { id: e, needs: [], W }
- { id: plain, if: success(), W }`)
	expect(t, "needs", [][]string{s["first"].Needs, s["own"].Needs, s["second"].Needs, s["plain"].Needs}, `[["b","c"],["a"],["d","first","own"],["e"]]`)
}

func TestAStepIsSkippedOnlyWithThoseThatItNamesPlainly(t *testing.T) {
	s := waits(t, `
- { id: a, W }
- { id: b, W }
- { id: m, map: { over: steps.a.output, steps: [{ id: inner, inputs: [steps.b.output.x], W }] } }
- { id: named, needs: [b, inner], inputs: [steps.a.output], W }
- { id: route, route: { input: steps.a.output, when: [{ match: x, step: bound }] } }
- { id: bound, unit: { uses: workflows/w, with: { x: { from: steps.b.output } } } }
- { id: aware, if: steps.a.output, inputs: [steps.a.status, steps.a.error.message, steps.a.output || steps.b.output], W }`)
	for id, want := range map[string]string{
		"b": "[]", "m": "[a]", "inner": "[b]", "named": "[a b m]", "route": "[a]", "bound": "[b]", "aware": "[]",
	} {
		if got := fmt.Sprint(s[id].SkipWith); got != want {
			t.Errorf("%s is skipped with %s, want %s", id, got, want)
		}
	}
}
