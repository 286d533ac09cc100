package workflow

import (
	"fmt"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/opt"
	"akm/ir"
)

var (
	stepKeys = yamldoc.Keys{
		Known:   strings.Fields("id if unit map route approval steps loop wait needs inputs output gate result on_error isolation"),
		Refused: misplacedInStep(),
	}
	routeKeys  = yamldoc.Keys{Known: strings.Fields("input when default")}
	branchKeys = yamldoc.Keys{Known: strings.Fields("match step")}
)

func misplacedInStep() map[string]string {
	refused := map[string]string{
		"run":    "Write it as unit: {exec: {command: [sh, -c, <text>]}}.",
		"prompt": `Write the prompt in the body, under "## <id>".`,
		"until":  `Move it under "loop", with "max" and "steps".`,
	}
	for _, key := range unitKeys.Known {
		refused[key] = `Move it under "unit".`
	}
	return refused
}

// step reads one entry of a list of steps in a Markdown workflow. It returns
// nil unless the step has an id of its own.
func (r *reader) step(n *yamldoc.Node, parent *Step) *Step {
	if n.Is(yamldoc.String) {
		n.Must("a mapping", fmt.Sprintf(`Write it as "- id: %.64s".`, n.Value))
		return nil
	}
	if !n.Only(stepKeys) {
		return nil
	}
	s := &Step{Position: position(n), parent: parent, chained: n.Get("needs") == nil}
	if id := n.Require("id", "Give the step an id, and the body a section headed with it."); id != nil {
		s.ID, s.Position = stepID.read(id), position(id)
	}
	registered := r.register(s)
	for _, need := range oneOrMore(n.Get("needs"), MaxSteps) {
		if id := need.Text(); id != "" {
			s.named = append(s.named, Word{id, position(need)})
		}
	}
	r.condition(n.Get("if"), s)
	for _, input := range n.Get("inputs").Items(1, 64) {
		text := r.expression(input, s, asData)
		if text != "" && slices.Contains(s.Inputs, text) {
			input.Fault("invalid-value", "this input is listed twice", "Remove one.")
		}
		s.Inputs = append(s.Inputs, text)
	}
	s.Output = yamlfield.Schema(n.Get("output"))
	r.work(s, n)
	if s.Output != nil && s.Unit != nil && s.Map == nil && s.Unit.Settings.OutputSchema.Value.IsZero() {
		s.Unit.Settings.OutputSchema = assets.Setting[ir.JSON]{Value: opt.Of(s.Output), File: r.source.Path, Line: n.Get("output").Key.Line}
	}
	if s.works() {
		s.Gate = r.gate(n.Get("gate"))
	}
	if !registered {
		return nil
	}
	return s
}

// works reports whether the step does work that a gate could judge.
func (s *Step) works() bool { return s.Unit != nil || s.Block != nil }

// work reads what the step does.
func (r *reader) work(s *Step, n *yamldoc.Node) {
	var kind string
	for _, key := range []string{"unit", "steps", "map", "loop", "route", "approval", "wait"} {
		switch member := n.Get(key); {
		case member == nil:
		case kind == "":
			kind = key
		case key == "map" || key == "loop" && kind == "steps":
			member.Fault("step-target-xor", fmt.Sprintf("a step cannot have both %q and %q", kind, key), fmt.Sprintf("Move %q under %q.", kind, key))
			kind = key
		default:
			member.Fault("step-target-xor", fmt.Sprintf("a step cannot have both %q and %q", kind, key), "Split it into two steps.")
		}
	}
	switch member := n.Get(kind); kind {
	case "steps":
		s.Block = r.block(s, n)
	case "map":
		refuseBlockKeys(n, kind)
		r.fanOut(s, member)
	case "loop":
		refuseBlockKeys(n, kind)
		r.loop(s, member)
	case "route":
		yamlfield.Exclude(n, "step-field-conflict", "a route", "inputs", "output", "gate", "result", "on_error", "isolation")
		s.Route = r.route(s, member)
	case "approval":
		yamlfield.Exclude(n, "step-field-conflict", "an approval", "output", "gate", "result", "on_error", "isolation")
		if !member.Is(yamldoc.Null) {
			member.Only(yamldoc.Keys{})
		}
		s.Approval = &ir.Approval{}
	case "wait":
		refuseBlockKeys(n, kind)
		s.Wait = r.pause(s, n, member)
	default:
		refuseBlockKeys(n, "unit")
		s.Unit = r.unit(s, member)
	}
}

// oneOrMore reads a list that may be written as its only item.
func oneOrMore(n *yamldoc.Node, limit int) []*yamldoc.Node {
	if n.Is(yamldoc.String) {
		return []*yamldoc.Node{n}
	}
	return n.Items(0, limit)
}

func (r *reader) route(s *Step, n *yamldoc.Node) *ir.Route {
	n.Only(routeKeys)
	target := func(n *yamldoc.Node) string {
		id := n.Text()
		if id != "" {
			s.targets = append(s.targets, Word{id, position(n)})
		}
		return id
	}
	route := &ir.Route{
		Input:   r.expression(n.Require("input", "Name the value to branch on, as in input: steps.check.output.verdict."), s, asData),
		Default: target(n.Get("default")),
	}
	seen := map[string]bool{}
	for _, branch := range n.Require("when", "List the branches, as in when: [{match: pass, step: ship}].").Items(1, 256) {
		if !branch.Only(branchKeys) {
			continue
		}
		value := branch.Require("match", "Give the value that picks this branch.")
		match, ok := value.Scalar()
		if ok && !value.Is(yamldoc.String) {
			match = string(value.JSON()) // The input is JSON, where True is true and 1.0 is 1.
		}
		if ok && seen[match] {
			value.Fault("duplicate-match", "an earlier branch has the same match", "Remove one, or change its match.")
		}
		seen[match] = ok
		route.When = append(route.When, ir.Branch{Match: match, Step: target(branch.Require("step", "Name the step that this branch runs."))})
	}
	return route
}
