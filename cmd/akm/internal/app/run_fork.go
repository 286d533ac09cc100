package app

import (
	"cmp"
	"context"
	"os"
	"slices"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
)

// SameSource is the ForkRequest.Refreeze that names no file.
const SameSource = "same"

// ForkRequest asks for a new run that reuses the results of Parent.
type ForkRequest struct {
	Parent RunName
	// From is a step that runs again, with all after it.
	From string
	// Refreeze, if set, has the plan made anew: from this file, or from SameSource.
	Refreeze string
	// Params override the parent's.
	Params Params
	// Files is empty, or what to do with the changes of the steps that run again: "rewind" or "keep".
	Files string
	// Worktree gives the fork a workspace.
	Worktree bool
}

// Fork starts and drives the new run.
func (a *App) Fork(ctx context.Context, r ForkRequest, d Driving) (Outcome, error) {
	return onRun(ctx, a, r.Parent, func(e *engine.Engine, id string) (Outcome, error) {
		start, warnings, err := a.prepareFork(ctx, e, id, r)
		if err != nil {
			return Outcome{}, err
		}
		return a.drive(ctx, d, warnings, func() (*view.Report, error) { return e.Start(ctx, start, d.Drive) })
	})
}

// ForkPreview is what a fork would run again.
type ForkPreview struct {
	DryRun bool              `json:"dryRun"`
	Parent string            `json:"parentRunId"`
	Rerun  []string          `json:"rerun"`
	Steps  []engine.Forecast `json:"steps"`
	// LastUsage is what the steps in Rerun cost last time.
	LastUsage ir.Usage `json:"lastUsage"`
	Warnings  []string `json:"warnings,omitempty"`
}

// PreviewFork stores and runs nothing.
func (a *App) PreviewFork(ctx context.Context, r ForkRequest) (ForkPreview, error) {
	return onRun(ctx, a, r.Parent, func(e *engine.Engine, id string) (ForkPreview, error) {
		start, warnings, err := a.prepareFork(ctx, e, id, r)
		p := ForkPreview{DryRun: true, Parent: id, Rerun: []string{}, Warnings: warnings}
		if err == nil {
			a.warn(warnings...)
			p.Steps, err = start.Forecast(ctx)
		}
		for _, step := range p.Steps {
			if step.Action == "rerun" {
				p.Rerun, p.LastUsage = append(p.Rerun, step.StepID), p.LastUsage.Add(step.LastUsage)
			}
		}
		return p, err
	})
}

func (a *App) prepareFork(ctx context.Context, e *engine.Engine, id string, r ForkRequest) (start engine.Start, warnings []string, err error) {
	parent, err := e.Inspect(ctx, id)
	if err != nil {
		return start, nil, err
	}
	was, err := parent.Brief(ctx)
	start = engine.Start{Plan: parent.Plan(), Scope: was.Scope, Fork: &engine.Fork{Parent: parent, From: r.From, Files: engine.ForkFiles(r.Files)}}
	if err == nil && was.Imported {
		start.Scope, err = a.Scope()
	}
	if err == nil && r.Refreeze != "" {
		start.Plan, err = a.refreeze(parent.Plan(), was, r.Refreeze)
	} else if changed := resolver.ChangedSources(start.Plan); len(changed) > 0 && !was.Imported {
		warnings = append(warnings, changed[0]+" changed since the freeze; the fork keeps the frozen plan unless you add --refreeze")
	}
	if err == nil && (r.Worktree || parent.Plan().Flags.Worktree) {
		start.Plan, err = resolver.WithWorkspace(ctx, start.Plan)
	}
	if err != nil {
		return start, nil, err
	}
	declared, err := resolver.InheritParams(start.Plan.Params, parent.Plan().Params, was.Params)
	if err != nil {
		return start, nil, err
	}
	params, unbound, err := r.Params.bind(declared)
	start.Params = params
	return start, slices.Concat(warnings, start.Plan.Warnings, unbound), cmp.Or(err, checkForkFiles(start))
}

func checkForkFiles(start engine.Start) error {
	switch files := start.Fork.Files; {
	case files == "":
	case files != engine.RewindFiles && files != engine.KeepFiles:
		return diag.Errorf(diag.InvalidFlagValue, "--files takes rewind or keep, not %.64q.", files)
	case files == engine.KeepFiles && start.Fork.Parent.Plan().Workspace != nil:
		return diag.Errorf(diag.InvalidFlagValue, "--files keep is for a run that worked in your own files, and this one had a workspace.").
			WithHint("Leave it out: the fork gets exactly the files that its reused steps left.")
	}
	return nil
}

// refreeze does what the command that made a plan would do today, in the directory where it was given.
func (a *App) refreeze(plan *ir.Plan, run view.Run, source string) (*ir.Plan, error) {
	flags := plan.Flags
	switch _, gone := os.Stat(flags.Dir); {
	case run.Imported && plan.Kind == ir.KindAgent:
		return nil, diag.Errorf(diag.RunStateInvalid, "run %s was imported, and its prompt has no local source to read", run.ID).
			WithHint("`akm workflow show %s` gives the prompt, and `akm agent --prompt-stdin` sends one.", run.ID)
	case run.Imported: // Its directories are another machine's.
		flags.Dir, flags.Cwd, flags.Target = a.Dir, "", cmp.Or(flags.Task, flags.Target)
	case gone != nil && flags.Dir != "" && source == SameSource:
		return nil, diag.Errorf(diag.FileNotFound, "run %s was started in a directory that is gone: %w", run.ID, gone).
			WithHint("Name its source with --refreeze=<file>, or leave --refreeze out to keep the frozen plan.")
	case gone != nil:
		flags.Dir = a.Dir
	}
	if source != SameSource {
		flags.Target = a.path(source)
	}
	cfg, err := a.Config()
	if err != nil {
		return nil, err
	}
	return resolver.New(cfg).Refreeze(plan, flags)
}
