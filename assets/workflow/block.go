package workflow

import (
	"fmt"
	"strings"

	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/ir"
)

var (
	loopKeys = yamldoc.Keys{Known: strings.Fields("max until steps result on_error isolation")}
	mapKeys  = yamldoc.Keys{Known: strings.Fields("over concurrency reducer fail_fast unit steps result on_error isolation")}
)

// list reads the steps of a Markdown workflow, or those inside parent.
func (r *reader) list(n *yamldoc.Node, parent *Step) (steps []*Step) {
	for _, item := range n.Items(1, MaxSteps) {
		if r.count++; r.count > MaxSteps {
			if r.count == MaxSteps+1 {
				item.Fault("limit-exceeded", fmt.Sprintf("the workflow has more than %d steps", MaxSteps), "Use a map or a loop for steps that are alike.")
			}
			break
		}
		if s := r.step(item, parent); s != nil {
			steps = append(steps, s)
		}
	}
	r.chain(steps)
	return steps
}

// block reads "steps", and the keys beside it, from a step, a loop or a map.
func (r *reader) block(s *Step, n *yamldoc.Node) *Block {
	steps := n.Require("steps", `List the steps, as in "steps: [{id: first}]".`)
	if steps != nil && s.depth() == ir.MaxNesting+1 {
		steps.Key.Fault("limit-exceeded", fmt.Sprintf("steps are nested more than %d deep", ir.MaxNesting), "Move the inner steps out by a level.")
	}
	return &Block{
		Steps:           r.list(steps, s),
		Result:          r.expression(n.Get("result"), s, asOutcome),
		ContinueOnError: n.Get("on_error").Word("fail", "continue") == "continue",
		Worktree:        isolated(n),
	}
}

// refuseBlockKeys reports the keys that belong beside "steps" in a mapping
// that has none. Under is the key that n has in its place.
func refuseBlockKeys(n *yamldoc.Node, under string) {
	if member := n.Get("on_error"); member != nil {
		member.Key.Fault("unknown-key", `key "on_error" is not supported here`, fmt.Sprintf("Move it under %q.", under))
	}
	if member := n.Get("isolation"); member != nil && under == "wait" {
		member.Key.Fault("step-field-conflict", `a wait cannot have "isolation"`, "Remove it.")
	} else if member != nil {
		member.Key.Fault("unknown-key", `key "isolation" is not supported here`, fmt.Sprintf("Move it under %q.", under))
	}
	if member := n.Get("result"); member != nil {
		member.Key.Fault("unknown-key", `key "result" is not supported here`, `Put it beside the "steps" whose result it is.`)
	}
}

func (r *reader) loop(s *Step, n *yamldoc.Node) {
	n.Only(loopKeys)
	s.Loop = &ir.Loop{
		Max:   int(n.Require("max", "Give the most rounds to run, as in max: 5.").Int(1, ir.MaxRounds)),
		Until: r.expression(n.Require("until", "Say when to stop, as in until: steps.test.ok."), s, asOutcome),
	}
	s.Block = r.block(s, n)
}

func (r *reader) fanOut(s *Step, n *yamldoc.Node) {
	n.Only(mapKeys)
	over := r.parse(n.Require("over", "Name a list, as in over: params.files."), s, asData)
	if over != nil {
		s.over, _ = over.IsPath()
	}
	failFast := n.Get("fail_fast")
	s.Map = &ir.Map{
		Over:        frozen(over),
		Concurrency: int(n.Get("concurrency").Int(1, 64)),
		Vote:        n.Get("reducer").Word("collect", "vote") == "vote",
		FinishAll:   failFast != nil && !failFast.Bool(),
	}
	if n.Get("steps") == nil {
		refuseBlockKeys(n, "unit")
		s.Unit = r.unit(s, n.Get("unit"))
		return
	}
	yamlfield.Exclude(n, "step-target-xor", `a map with "steps"`, "unit")
	s.Block = r.block(s, n)
}
