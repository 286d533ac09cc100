package resolver

import (
	"fmt"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
	"akm/lowering"
)

// checkSession refuses a session that the unit's engine could not branch.
func (f *freeze) checkSession(s *workflow.Step, unit *ir.Unit) {
	name, engine := s.Unit.Session, unit.Request.Engine
	if name.Text == "" {
		return
	}
	refuse := func(message, remedy string) {
		f.refuse(diag.WorkflowSourceInvalid, name.Position, "invalid-session", message, remedy)
	}
	source := unit
	if step := f.frozen[name.Text]; name.Text != s.ID {
		if step == nil || step.Unit == nil && step.Block == nil {
			return // It did not resolve, which has been reported.
		}
		source = step.Unit
	}
	switch {
	case engine == nil:
		refuse("the step runs a program, which has no conversation", `Remove "session".`)
	case source == nil || source.Request.Engine == nil:
		refuse(fmt.Sprintf("step %q has no conversation, since it gives no model a prompt", name.Text), `Pass its output under "inputs" instead.`)
	case f.resolver.simulated:
		// The rest depends on the engines.
	case source.Request.Engine.Name != engine.Name:
		refuse(fmt.Sprintf("step %q runs on engine %q, and this one on %q", name.Text, source.Request.Engine.Name, engine.Name),
			`Give both the same engine, or pass the output under "inputs" instead.`)
	case unit.IsAgent() && !lowering.Converses(*engine):
		refuse(fmt.Sprintf("engine %q (%s) keeps no conversation that can be branched", engine.Name, engine.Platform),
			`Pass the output under "inputs" instead, or choose another engine. An engine whose args turn its sessions off has none either.`)
	case lowering.InheritsLimits(source.Request, unit.Request):
		refuse(fmt.Sprintf("on %s the step would keep the tool limits of step %q", engine.Platform, name.Text), `List its own tools, as in "tools: [Read, Edit, Write, Bash]".`)
	case unit.IsAgent() && lowering.StoreOf(engine.Platform).Database && source != unit && (unit.Request.Worktree || source.Request.Worktree):
		refuse(fmt.Sprintf("%s cannot take a conversation to another directory, and an isolated step has its own", engine.Platform),
			`Put both steps in one block, and give that the "isolation".`)
	}
}

// fallbacks freezes the call again for each of the unit's fallbacks. Finish gives each what its step gives the first choice.
func (f *freeze) fallbacks(s *workflow.Step, call Call, first *ir.Unit, finish func(*ir.Unit)) (all []*ir.Unit) {
	for _, fallback := range s.Unit.Fallback {
		at := fallback.Engine.Position
		if first.Request.Engine == nil {
			if !fallback.Default {
				f.refuse(diag.WorkflowSourceInvalid, at, "invalid-fallback", "the step runs a program, which has no engine to fall back from", `Remove "fallback".`)
			}
			return nil
		}
		call.Fallback = &assets.Settings{Engine: f.written(fallback.Engine), Model: f.written(fallback.Model)}
		if !first.IsAgent() {
			call.Fallback.Tools.Value = opt.Of(ir.Tools{}) // An LLM has none.
		}
		unit := f.resolve(call, at)
		if unit == nil || unit.Server() == first.Server() {
			continue
		}
		if reason := unfitFallback(first, unit); reason != "" {
			f.refuse(diag.WorkflowSourceInvalid, at, "invalid-fallback", fmt.Sprintf("engine %q cannot stand in for step %q: %s", fallback.Engine.Text, s.ID, reason),
				`Choose another engine, or give the unit a "fallback" of its own, which may be [].`)
			continue
		}
		// Its own workspace setting must not move the step.
		unit.Request.Context.Dir = first.Request.Context.Dir
		finish(unit)
		all = append(all, unit)
	}
	return all
}

func (f *freeze) written(word workflow.Word) assets.Setting[string] {
	if word.Text == "" {
		return assets.Setting[string]{}
	}
	return assets.Setting[string]{Value: opt.Of(word.Text), File: f.source.file.Path, Line: word.Line}
}

// unfitFallback says why an engine could do more than the first choice may, or not what it must.
func unfitFallback(first, fallback *ir.Unit) string {
	tools, request := first.Request.Tools, fallback.Request
	none := tools != nil && selectsNone(*tools)
	limited := !first.IsAgent() || none || tools != nil && len(tools.Allow)+len(tools.Deny)+len(tools.Rules) > 0
	switch {
	case !fallback.IsAgent() && first.IsAgent() && !none:
		return "it is an LLM connection, which has no tools to do an agent's work with"
	case !fallback.IsAgent() || !limited:
		return ""
	case !lowering.LimitsTools(request):
		return request.Engine.Platform + " cannot enforce its tool limits"
	default:
		return lowering.UnenforcedDenial(request)
	}
}
