package app

import (
	"slices"

	"akm/assets"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
)

// Flag is a param of a workflow, or an input of a task, as text.
type Flag = resolver.Flag

// Params are the values that a caller gives to a workflow's params.
type Params struct {
	Flags []Flag
	// Ambiguous names akm's own flags that were given where params go. One that is
	// also a param's name is refused, since the param would silently keep its default.
	Ambiguous []string
}

func (p Params) bind(declared map[string]ir.JSON) (params ir.JSON, warnings []string, err error) {
	for _, name := range p.Ambiguous {
		if declared[name] != nil && !slices.ContainsFunc(p.Flags, func(f Flag) bool { return f.Name == name }) {
			return nil, nil, diag.Errorf(diag.InvalidFlagValue, "--%s is both a flag of akm and a param of this workflow", name).
				WithHint("For the param, write --param %s=<value>. For akm's flag, put it before the workflow or run.", name)
		}
	}
	return resolver.BindParams(declared, p.Flags)
}

// Planned is a frozen workflow with its params bound.
type Planned struct {
	Plan   *ir.Plan
	Params ir.JSON
	// Warnings have not been passed to Warn.
	Warnings []string
}

// Plan freezes a workflow and binds its params. Of the flags it reads Target, Engine,
// Model, Cwd and Worktree. It stores nothing.
func (a *App) Plan(flags ir.Flags, params Params) (Planned, error) {
	plan, err := a.freeze(flags)
	if err != nil {
		return Planned{}, err
	}
	bound, warnings, err := params.bind(plan.Params)
	return Planned{plan, bound, slices.Concat(plan.Warnings, warnings)}, err
}

func (a *App) freeze(flags ir.Flags) (*ir.Plan, error) {
	r, err := a.resolverHere()
	if flags.Dir = a.Dir; err != nil {
		return nil, err
	}
	return r.FreezeGiven(flags)
}

// LocateWorkflow finds a workflow by ref or by path, without parsing it.
func (a *App) LocateWorkflow(target string) (assets.Asset, error) {
	r, err := a.resolverHere()
	if err != nil {
		return assets.Asset{}, err
	}
	return r.LocateWorkflow(target, a.Dir)
}

// resolverHere returns a new resolver, for an operation that needs both the config and Dir.
func (a *App) resolverHere() (*resolver.Resolver, error) {
	cfg, err := a.Config()
	if err != nil {
		return nil, err
	} else if a.Dir == "" {
		return nil, diag.Errorf(diag.FileNotFound, "the current directory is gone")
	}
	return resolver.New(cfg), nil
}
