package resolver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/opt"
	"akm/ir"
	"akm/lowering"
)

const execTimeoutMs = 600_000

// list freezes steps, until the plan is past a limit.
func (f *freeze) list(steps []*workflow.Step) []ir.Step {
	frozen := make([]ir.Step, len(steps))
	for i := 0; i < len(steps) && f.excess == nil; i++ {
		if f.steps++; f.steps > workflow.MaxSteps {
			f.exceed(steps[i].Position, "limit-exceeded", fmt.Sprintf("the plan has more than %d steps, where %s", workflow.MaxSteps, f.chain()),
				"Each call holds its own copy of the workflow's steps. Use one map step for many calls that are alike.")
			break
		}
		frozen[i] = f.step(steps[i])
		f.frozen[steps[i].ID] = &frozen[i]
		// The steps inside have been counted.
		own := frozen[i]
		if own.Block != nil {
			own.Block = new(*own.Block)
			own.Block.Steps = nil
		}
		f.grow(&own, steps[i].Position)
	}
	return frozen
}

// step freezes one step. If part of it does not resolve, the fault is recorded.
func (f *freeze) step(s *workflow.Step) ir.Step {
	step := ir.Step{
		ID: s.ID, Title: cmp.Or(s.Title, s.ID), Needs: s.Needs, If: s.If, SkipWith: s.SkipWith, Inputs: s.Inputs,
		Loop: s.Loop, Route: s.Route, Approval: s.Approval, Wait: s.Wait, Output: s.Output, InJob: s.InJob,
	}
	switch u := s.Unit; {
	case s.Block != nil && f.mayNest(s.Position):
		f.depth++
		step.Block = &ir.Block{Steps: f.list(s.Block.Steps), Result: s.Block.Result, ContinueOnError: s.Block.ContinueOnError, Worktree: s.Block.Worktree}
		f.depth--
	case u == nil:
	case u.Workflow != nil:
		step.Block = f.call(s, nil)
	case u.Task != nil:
		f.useTask(s, &step)
	default:
		step.Unit = f.unit(s, nil)
	}
	if s.Map != nil {
		step.Map = new(*s.Map)
		step.Map.Concurrency = f.width(s, step.Unit)
	}
	if s.Gate != nil {
		step.Gate = f.gate(s, &step)
	}
	return step
}

// unit freezes a step's unit, and the task that it uses, which may be nil.
func (f *freeze) unit(s *workflow.Step, task *TaskSource) *ir.Unit {
	u := s.Unit
	call := Call{Flags: f.flags, Defaults: f.source.Defaults, Current: u.Settings, DefaultTools: u.DefaultTools, WorkspaceOf: f.repo}
	at := s.Position
	env := map[string]string{}
	switch {
	case task != nil:
		at = u.Task.Ref.Position
		if err := task.fillStep(&call); err != nil {
			f.fail(at, err)
			return nil
		}
		own, _ := task.Settings.Environment.Value.Get()
		maps.Copy(env, own)
	case u.Exec != nil:
		call.Work = Process{*u.Exec}
	case u.Script != nil:
		call.Work, at = Script{u.Script.Text}, u.Script.Position
	case u.Command != nil && u.Command.Ref != "":
		call.Work, at = Command{Ref: u.Command.Ref, Arguments: u.Command.Arguments}, u.Command.Position
	case u.Command != nil:
		at = u.Command.Position
		call.Work = Inline{Content: u.Command.Content, Arguments: u.Command.Arguments, File: f.source.file.Path, Line: at.Line}
	default:
		call.Work = Prose{u.Prose}
	}
	for _, ref := range u.EnvAssets {
		call.Env = append(call.Env, ref.Text)
	}
	if len(u.Env) > 0 {
		for _, level := range u.Env {
			maps.Copy(env, level)
		}
		call.Current.Environment = assets.Setting[map[string]string]{Value: opt.Of(env), File: f.source.file.Path, Line: s.Line}
	}
	unit := f.resolve(call, at)
	if unit == nil {
		return nil
	}
	finish := func(unit *ir.Unit) {
		if task != nil {
			unit.Request.Redact = slices.Concat(task.Redact, f.redact)
		}
		unit.Request.Worktree, unit.Session, unit.RestartOnInterrupt = u.Worktree, u.Session.Text, u.RestartOnInterrupt
		unit.Retry, unit.ContinueOnError, unit.BlockOnInterrupt, unit.Queue = u.Retry, u.ContinueOnError, u.BlockOnInterrupt, u.Queue
		f.giveSecrets(u.Secrets, &unit.Request)
		f.checkPlace(s, unit)
	}
	if unit.Request.Exec != nil {
		unit.Request.OutputSchema, _ = u.Settings.OutputSchema.Value.Get()
		if s.InJob == nil { // In a job, the limit is that of the job.
			unit.Request.Context.DefaultTimeoutMs = execTimeoutMs
		}
	} else {
		f.noteFlags(call)
	}
	finish(unit)
	f.checkSession(s, unit)
	unit.Fallback = f.fallbacks(s, call, unit, finish)
	return unit
}

// resolve returns nil, after recording why, if the call does not resolve.
func (f *freeze) resolve(call Call, at workflow.Position) *ir.Unit {
	call.From, call.Dir = assets.Scope{Home: f.source.asset.Bundle}, f.dir
	resolved, err := f.resolver.Resolve(call)
	if err != nil {
		f.fail(at, err)
		return nil
	}
	for _, source := range resolved.Sources {
		f.addSource(source)
	}
	for _, warning := range resolved.Warnings {
		f.warn(warning)
	}
	unit := resolved.Unit()
	unit.MaxWaitMs, unit.Request.Redact = f.source.MaxWaitMs, f.redact
	return unit
}

// width returns a map's concurrency under every cap, and says which cap lowered it.
// Unit is nil for a map of blocks, whose items hold no attempt while they wait.
func (f *freeze) width(s *workflow.Step, unit *ir.Unit) int {
	settings := f.resolver.config.Workflow
	wanted := cmp.Or(s.Map.Concurrency, settings.DefaultMapConcurrency)
	if unit == nil {
		return wanted
	}
	limit, key := settings.MaxConcurrency, "workflow.maxConcurrency"
	if engine := unit.Request.Engine; engine != nil && engine.Concurrency > 0 && engine.Concurrency < limit {
		limit, key = engine.Concurrency, "engines."+engine.Name+".concurrency"
	}
	if limit < wanted {
		f.warnAt(s.Position, "the concurrency of step %q is lowered from %d to %d by %s", s.ID, wanted, limit, key)
	}
	return min(wanted, limit)
}

// checkBudget warns of each cap that some unit's use would not count towards.
func (f *freeze) checkBudget() {
	budget, usesModel := f.plan.Budget, false
	for unit := range f.plan.Units() {
		e := unit.Request.Engine
		if e == nil {
			continue
		}
		usesModel = true
		tokens, cost := lowering.Reports(e.Platform)
		if budget.MaxTokens > 0 && !tokens {
			f.warn(fmt.Sprintf("budget.max_tokens cannot be measured on engine %q, which reports no usage", e.Name))
		}
		switch {
		case budget.MaxCostUSD == 0 || cost || tokens && e.Price != nil:
		case tokens:
			f.warn(fmt.Sprintf("budget.max_cost_usd cannot be measured on engine %q, which reports no cost; set engines.%s.price", e.Name, e.Name))
		default:
			f.warn(fmt.Sprintf("budget.max_cost_usd cannot be measured on engine %q, which reports no usage", e.Name))
		}
	}
	if !usesModel && (budget.MaxTokens > 0 || budget.MaxCostUSD > 0) {
		f.warn("a budget for tokens or cost cannot be measured, since no step uses a model")
	}
}
