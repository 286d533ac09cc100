package workflow

import (
	"fmt"

	"akm/assets/internal/yamldoc"
)

const maxFallbacks = 8

var fallbackKeys = yamldoc.Keys{Known: []string{"engine", "model"}}

// Fallback is an engine to use when those before it will not serve. Model is empty for the engine's own.
type Fallback struct {
	Engine, Model Word
	// Default marks one from the workflow's defaults, which a program does not get.
	Default bool
}

// fallbacks reads a list, which may be written as its only item.
func fallbacks(n *yamldoc.Node, isDefault bool) (all []Fallback) {
	items := []*yamldoc.Node{n}
	if !n.Is(yamldoc.Map) {
		items = oneOrMore(n, maxFallbacks)
	}
	for _, item := range items {
		engine, f := item, Fallback{Default: isDefault}
		if item.Is(yamldoc.Map) && item.Only(fallbackKeys) {
			engine = item.Require("engine", "Name the engine, as in {engine: claude, model: haiku}.")
			if model := item.Get("model"); model != nil {
				f.Model = Word{model.Text(), position(model)}
			}
		}
		if name := engine.Text(); name != "" {
			f.Engine = Word{name, position(engine)}
			all = append(all, f)
		}
	}
	return all
}

// branch checks that a step can see the one whose conversation it branches, and has it wait for that.
func (r *reader) branch(s *Step, name Word) {
	refuse := func(message, remedy string) { r.fault(name.Position, "invalid-session", message, remedy) }
	switch target := r.find(name); {
	case target == nil:
	case target.Unit == nil || target.Map != nil:
		refuse(fmt.Sprintf("step %q has no one conversation to branch", target.ID), `Name a step that has a prompt, and no "map", "loop" or "steps".`)
	case target == s && !s.repeats():
		refuse(fmt.Sprintf("step %q has no previous round", s.ID), `Name an earlier step, or put this one in a "loop". Its own gate's loops share a conversation already.`)
	case target == s, !r.visible(name.Position, target, s.parent):
	default:
		if from, to := meet(s, target); to.before(from) {
			r.wait(from, to, name.Position, "branches")
			return
		}
		refuse(fmt.Sprintf("step %q does not come before this one", target.ID), "Name an earlier step, or reorder the steps.")
	}
}

// repeats reports whether a loop or a gate around the step runs it again, for the same item.
func (s *Step) repeats() bool {
	for at := range s.parent.outward() {
		if at.Loop != nil || at.Gate != nil {
			return true
		} else if at.Map != nil {
			break
		}
	}
	return false
}
