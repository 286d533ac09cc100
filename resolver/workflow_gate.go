package resolver

import (
	"cmp"
	"slices"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
)

// gate freezes the gate of a step whose work is already frozen.
func (f *freeze) gate(s *workflow.Step, step *ir.Step) *ir.Gate {
	gate := &ir.Gate{MaxLoops: s.Gate.MaxLoops, Check: f.check(s.Gate.Check, step.Unit), Judge: f.judge(s.Gate.Rubric), Approval: s.Gate.Approval}
	if gate.MaxLoops > 1 && step.IsProgram() {
		f.warnAt(s.Position, "step %q runs a program, which cannot take feedback, so its gate never loops", s.ID)
		gate.MaxLoops = 1
	}
	return gate
}

// check runs where the work did, and with its variables. Work is nil for a block.
func (f *freeze) check(check *workflow.Check, work *ir.Unit) *ir.Unit {
	if check == nil {
		return nil
	}
	call := Call{Work: Process{check.Exec}, Flags: f.flags, Defaults: f.source.Defaults, Current: assets.Settings{TimeoutMs: check.TimeoutMs}}
	unit := f.resolve(call, check.Position)
	if unit == nil {
		return nil
	}
	request := &unit.Request
	request.Context.DefaultTimeoutMs = execTimeoutMs
	if work == nil {
		return unit
	}
	from := work.Request
	unit.Queue, request.Context.Dir = work.Queue, from.Context.Dir
	request.Env, request.EnvAssets, request.Redact = from.Env, from.EnvAssets, from.Redact
	if exec := request.Exec; from.Exec != nil {
		exec.PassEnv = slices.Compact(slices.Sorted(slices.Values(slices.Concat(from.Exec.PassEnv, exec.PassEnv))))
		if !check.HasCwd {
			exec.Cwd = from.Exec.Cwd
		}
	}
	return unit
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
