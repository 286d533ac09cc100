package machine_test

import (
	"fmt"
	"slices"

	"pgregory.net/rapid"

	"akm/ir"
)

// planner draws plans that use every construct, nested.
type planner struct {
	t    *rapid.T
	made int
}

func randomPlan(t *rapid.T) *ir.Plan {
	steps := (&planner{t: t}).list(0, nil)
	return &ir.Plan{Jobs: []ir.Job{{ID: "main", Steps: steps}}, MaxConcurrency: rapid.IntRange(1, 4).Draw(t, "cap")}
}

func (p *planner) chance(label string, oneIn int) bool {
	return rapid.IntRange(1, oneIn).Draw(p.t, label) == oneIn
}

// list draws steps, which may read the given expressions.
func (p *planner) list(depth int, readable []ir.Expression) []ir.Step {
	steps := make([]ir.Step, rapid.IntRange(1, 7-2*depth).Draw(p.t, "steps"))
	for i := range steps {
		p.made++
		steps[i].ID = fmt.Sprint("s", p.made)
	}
	for i := range steps {
		step, sees := &steps[i], slices.Clone(readable)
		for _, before := range steps[:i] {
			if p.chance("needs", 2) {
				step.Needs, sees = append(step.Needs, before.ID), append(sees, ir.Expression("steps."+before.ID+".output"))
			}
		}
		if len(sees) > 0 && p.chance("input", 2) {
			step.Inputs = []ir.Expression{rapid.SampledFrom(sees).Draw(p.t, "reads")}
		}
		if p.chance("skip with", 3) {
			step.SkipWith = slices.Clone(step.Needs)
		}
		if p.chance("if", 3) {
			conditions := []ir.Expression{"always()", "failure()", "cancelled()", "!cancelled()", "false"}
			for _, value := range sees {
				conditions = append(conditions, value+" != 1")
			}
			step.If = rapid.SampledFrom(conditions).Draw(p.t, "condition")
		}
		switch kind := rapid.SampledFrom([]string{"unit", "unit", "block", "block", "block", "route", "approval", "wait", "signal"}).Draw(p.t, "kind"); {
		case kind == "route" && i+2 < len(steps):
			match := rapid.SampledFrom([]string{"x", "y"}).Draw(p.t, "match")
			step.Route = &ir.Route{Input: "params.word", When: []ir.Branch{{Match: match, Step: steps[i+1].ID}}, Default: steps[i+2].ID}
			steps[i+1].Needs, steps[i+2].Needs = append(steps[i+1].Needs, step.ID), append(steps[i+2].Needs, step.ID)
		case kind == "approval":
			step.Approval = &ir.Approval{}
		case kind == "wait":
			step.Wait = &ir.Wait{ForMs: 300}
		case kind == "signal":
			step.Wait = &ir.Wait{Signal: "go"}
		default:
			p.work(step, kind == "block" && depth < 2, depth, sees)
		}
		slices.Sort(step.Needs)
		step.Needs = slices.Compact(step.Needs)
	}
	return steps
}

func (p *planner) work(step *ir.Step, block bool, depth int, sees []ir.Expression) {
	request := ir.Request{Engine: &ir.Engine{Name: "model", Concurrency: 2}}
	if p.chance("map", 3) {
		step.Map = &ir.Map{Over: "params.list", Concurrency: rapid.IntRange(1, 3).Draw(p.t, "width"), Vote: p.chance("vote", 4), FinishAll: p.chance("all", 2)}
		sees = append(sees, "item")
	}
	switch {
	case !block:
		step.Unit = &ir.Unit{Request: request, MaxWaitMs: 1 << 40, ContinueOnError: p.chance("tolerant", 2)}
		if p.chance("retry", 2) {
			step.Unit.Retry = &ir.Retry{Max: 2, On: []ir.Reason{ir.ReasonTimeout}, BackoffMs: 100}
		}
	case p.chance("call", 4):
		with := ir.TaskInputs{Values: map[string]ir.JSON{"list": ir.JSON("[5,6]"), "word": ir.JSON(`"y"`)}}
		step.Block = &ir.Block{Steps: p.list(depth+1, nil), Call: &ir.Call{With: with}}
	case step.Map == nil && p.chance("loop", 2):
		step.Block = &ir.Block{Steps: p.list(depth+1, append(sees, "loop.round"))}
		step.Loop = &ir.Loop{Max: 2, Until: ir.Expression("loop.round > 2 || steps." + step.Block.Steps[0].ID + ".output == 1")}
	default:
		step.Block = &ir.Block{Steps: p.list(depth+1, sees), ContinueOnError: p.chance("tolerant", 3)}
	}
	if p.chance("gate", 3) {
		step.Gate = &ir.Gate{MaxLoops: 2, Approval: p.chance("person", 3)}
		if p.chance("check", 2) {
			step.Gate.Check = &ir.Unit{Request: ir.Request{Exec: &ir.Exec{}}, MaxWaitMs: 1 << 40}
		}
		if p.chance("rubric", 2) {
			step.Gate.Judge = &ir.Unit{Request: request, MaxWaitMs: 1 << 40}
		}
	}
}
