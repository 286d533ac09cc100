package e2e_test

import (
	"strings"
	"testing"

	"akm/test/mockmodel"
)

func TestAFlagThatLosesToTheFileSaysSo(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct{ head, first, second, flag, want string }{
		{"defaults: {engine: claude}", "a", "b", "--engine=codex", "--engine codex loses to defaults.engine at " + b.Path("flow.md:2")},
		{"defaults: {engine: claude, model: x}", "a, unit: {model: z}", "b", "--model=y", "--model y loses to defaults.model at " + b.Path("flow.md:2")},
		{"", "a, unit: {engine: claude}", "b, " + trivial, "--engine=codex", "every step sets its own engine, as at " + b.Path("flow.md:4")},
		{"", "a, " + trivial, "b, " + trivial, "--model=y", "no step uses a model"},
		{"defaults: {engine: claude}", "a", "b", "--engine=claude", ""},
		{"defaults: {engine: claude}", "a", "b", "--model=y", ""},
		{"", "a, unit: {engine: claude}", "b", "--engine=codex", ""},
	} {
		b.workflow(c.head, c.first, c.second)
		if plan := b.OK("workflow", "plan", "flow.md", c.flag); c.want == "" {
			plan.Want("warnings", "[]")
		} else {
			b.wantIn(plan.Want("warnings.#", "1").Get("warnings.0"), c.want)
		}
	}

	server := b.model(func(mockmodel.Request) mockmodel.Reply { return mockmodel.Reply{Text: "done"} })
	b.workflow("defaults: {model: pinned}", "a")
	run := b.OK("workflow", "run", "flow.md", "--model", "other", "--format", "text")
	if !strings.Contains(run.Stderr, "--model other loses") || server.Requests()[0].Model != "pinned" {
		t.Errorf("%s was asked in %s", server.Requests()[0].Model, run)
	}
}
