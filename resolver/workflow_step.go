package resolver

import (
	"cmp"
	"fmt"
	"maps"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
	"akm/lowering"
)

const execTimeoutMs = 600_000

// step freezes one step. If part of it does not resolve, the fault is recorded.
func (f *freeze) step(s *workflow.Step) ir.Step {
	step := ir.Step{
		ID: s.ID, Title: cmp.Or(s.Title, s.ID), Needs: s.Needs, Inputs: s.Inputs,
		Route: s.Route, Approval: s.Approval, Output: s.Output,
	}
	if s.Unit != nil {
		step.Unit, step.TaskInputs = f.unit(s)
	}
	if s.Map != nil && step.Unit != nil {
		step.Map = &ir.Map{Over: s.Map.Over, Vote: s.Map.Vote, Concurrency: f.width(s, step.Unit.Request.Engine)}
	}
	if s.Gate != nil {
		step.Gate = &ir.Gate{MaxLoops: s.Gate.MaxLoops, Judge: f.judge(s.Gate.Rubric)}
		if s.Gate.MaxLoops > 1 && step.Unit != nil && step.Unit.Request.Exec != nil {
			f.source.Warn(s.Position, "step %q runs a program, which cannot take feedback, so its gate never loops", s.ID)
			step.Gate.MaxLoops = 1
		}
	}
	return step
}

func (f *freeze) unit(s *workflow.Step) (*ir.Unit, *ir.TaskInputs) {
	u := s.Unit
	call := Call{Flags: f.flags, Defaults: f.source.Defaults, Current: u.Settings, DefaultTools: u.DefaultTools}
	at := s.Position
	var (
		used   *TaskSource
		inputs *ir.TaskInputs
	)
	env := map[string]string{}
	switch {
	case u.Task != nil:
		if at, used = u.Task.Ref.Position, f.useTask(u, &call); used == nil {
			return nil, nil
		}
		own, _ := used.Settings.Environment.Value.Get()
		maps.Copy(env, own)
		inputs = f.bindInputs(used, u.Task)
	case u.Exec != nil:
		call.Work = Process{*u.Exec}
	case u.Script != nil:
		call.Work, at = Script{u.Script.Text}, u.Script.Position
	case u.Command != nil && u.Command.Ref != "":
		call.Work, at = Command{Ref: u.Command.Ref, Arguments: u.Command.Arguments}, u.Command.Position
	case u.Command != nil:
		at = u.Command.Position
		call.Work = Inline{Content: u.Command.Content, Arguments: u.Command.Arguments, File: f.plan.Path, Line: at.Line}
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
		call.Current.Environment = assets.Setting[map[string]string]{Value: opt.Of(env), File: f.plan.Path, Line: s.Line}
	}
	unit := f.resolve(call, at)
	if unit == nil {
		return nil, nil
	}
	if used != nil {
		unit.Request.Redact = used.Redact
	}
	if unit.Request.Exec != nil {
		unit.Request.OutputSchema, _ = u.Settings.OutputSchema.Value.Get()
		unit.Request.Context.DefaultTimeoutMs = execTimeoutMs
	} else {
		f.noteFlags(call)
	}
	unit.Request.Worktree = u.Worktree
	unit.Retry, unit.ContinueOnError, unit.BlockOnInterrupt, unit.Queue = u.Retry, u.ContinueOnError, u.BlockOnInterrupt, u.Queue
	return unit, inputs
}

// judge takes no model or inference from the workflow's defaults or the run's
// flags, which were chosen for another engine.
func (f *freeze) judge(rubric workflow.Word) *ir.Unit {
	if rubric.Text == "" {
		return nil
	}
	cfg := f.resolver.config
	if cfg.Workflow.JudgeEngine == "" {
		chosen, _ := f.flags.Engine.Value.Get()
		f.fail(rubric.Position, diag.Errorf(diag.InvalidConfig, "a gate's rubric needs a judge, and workflow.judgeEngine is not set").
			WithHint("Run: akm config set workflow.judgeEngine %s", cmp.Or(chosen, cfg.Defaults.Engine, "<engine>")))
		return nil
	}
	engine := configured(cfg.Workflow.JudgeEngine, cfg.Position("workflow", "judgeEngine"))
	call := Call{Work: Prose{rubric.Text}, Current: assets.Settings{Engine: engine, Workspace: f.flags.Workspace}}
	if cfg.Defaults.Tools != nil {
		// Those are for doing work, and a judge must not change what it judges.
		call.DefaultTools.Value = opt.Null[ir.Tools]()
	}
	return f.resolve(call, rubric.Position)
}

// resolve returns nil, after recording why, if the call does not resolve.
func (f *freeze) resolve(call Call, at workflow.Position) *ir.Unit {
	call.From, call.Dir = assets.Scope{Home: f.bundle}, f.dir
	resolved, err := f.resolver.Resolve(call)
	if err != nil {
		f.fail(at, err)
		return nil
	}
	for _, source := range resolved.Sources {
		if f.first(source.Path) {
			f.plan.Sources = append(f.plan.Sources, source)
		}
	}
	for _, warning := range resolved.Warnings {
		f.warn(warning)
	}
	unit := resolved.Unit()
	unit.MaxWaitMs = f.source.MaxWaitMs
	return unit
}

// width returns a map's concurrency under every cap, and says which cap lowered it.
func (f *freeze) width(s *workflow.Step, engine *ir.Engine) int {
	settings := f.resolver.config.Workflow
	wanted := cmp.Or(s.Map.Concurrency, settings.DefaultMapConcurrency)
	limit, key := settings.MaxConcurrency, "workflow.maxConcurrency"
	if engine != nil && engine.Concurrency > 0 && engine.Concurrency < limit {
		limit, key = engine.Concurrency, "engines."+engine.Name+".concurrency"
	}
	if limit < wanted {
		f.source.Warn(s.Position, "the concurrency of step %q is lowered from %d to %d by %s", s.ID, wanted, limit, key)
	}
	return min(wanted, limit)
}

// checkBudget warns of each cap that some unit's use would not count towards.
func (f *freeze) checkBudget(jobs [][]ir.Step) {
	budget, usesModel := f.plan.Budget, false
	check := func(unit *ir.Unit) {
		if unit == nil || unit.Request.Engine == nil {
			return
		}
		e := unit.Request.Engine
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
	for _, steps := range jobs {
		for _, step := range steps {
			if check(step.Unit); step.Gate != nil {
				check(step.Gate.Judge)
			}
		}
	}
	if !usesModel && (budget.MaxTokens > 0 || budget.MaxCostUSD > 0) {
		f.warn("a budget for tokens or cost cannot be measured, since no step uses a model")
	}
}
