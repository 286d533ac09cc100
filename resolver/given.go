package resolver

import (
	"akm/assets"
	"akm/internal/opt"
	"akm/ir"
)

// FreezeGiven freezes the workflow that flags name, as a command given in flags.Dir
// would. The plan records the flags.
func (r *Resolver) FreezeGiven(flags ir.Flags) (*ir.Plan, error) {
	asset, err := r.LocateWorkflow(flags.Target, flags.Dir)
	if err != nil {
		return nil, err
	}
	options := WorkflowOptions{Dir: flags.WorkDir(), Engine: flags.Engine, Model: flags.Model, Worktree: flags.Worktree}
	if flags.Cwd == "" {
		// The directory is then only a default, which an engine's workspace overrides.
		options.Dir, r.workflowDir = "", flags.Dir
		defer func() { r.workflowDir = "" }()
	}
	plan, err := r.FreezeWorkflow(asset, options)
	if err == nil {
		plan.Flags = flags
	}
	return plan, err
}

// ResolveGiven resolves work in flags.Dir, with flags as its nearest layer.
func (r *Resolver) ResolveGiven(flags ir.Flags, work Work) (*Resolution, error) {
	var current assets.Settings
	for setting, value := range map[*assets.Setting[string]]string{&current.Engine: flags.Engine, &current.Model: flags.Model, &current.Workspace: flags.Cwd} {
		if value != "" {
			setting.Value = opt.Of(value)
		}
	}
	if flags.Agent != nil {
		current.Agent.Value = opt.Of(*flags.Agent)
	}
	if flags.TimeoutMs != nil {
		current.TimeoutMs.Value = opt.Of(*flags.TimeoutMs)
	}
	return r.Resolve(Call{Work: work, Current: current, Dir: flags.Dir})
}
