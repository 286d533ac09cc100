package cli

import (
	"os"
	"path/filepath"

	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
)

// sameSource is --refreeze with no file named.
const sameSource = "same"

// refreeze does what the command that made a plan would do today. It moves to
// where that command was given, so that relative paths mean what they meant.
func (a *akm) refreeze(plan *ir.Plan, run view.Run, source string) (fresh *ir.Plan, err error) {
	flags := plan.Flags
	if source != sameSource {
		if flags.Target, err = filepath.Abs(source); err != nil {
			return nil, err
		}
	}
	switch {
	case run.Imported && plan.Kind == ir.KindAgent:
		return nil, diag.Errorf(diag.RunStateInvalid, "run %s was imported, and its prompt has no local source to read", run.ID).
			WithHint("`akm workflow show %s` gives the prompt, and `akm agent --prompt-stdin` sends one.", run.ID)
	case run.Imported: // Its directories are another machine's.
		if flags.Cwd = ""; flags.Task != "" && source == sameSource {
			flags.Target = flags.Task
		}
	case flags.Dir != "":
		if err := os.Chdir(flags.Dir); err != nil && source == sameSource {
			return nil, diag.Errorf(diag.FileNotFound, "run %s was started in a directory that is gone: %w", run.ID, err).
				WithHint("Name its source with --refreeze=<file>, or leave --refreeze out to keep the frozen plan.")
		}
	}
	if flags.Target == "" && plan.Kind != ir.KindAgent {
		flags.Target = plan.Ref
	}
	if flags.Task != "" {
		return a.refreezeTask(flags.Target)
	}
	if plan.Kind == ir.KindWorkflow {
		return a.freezeWorkflow(flags.Target, freezeFlags{Dir: flags.Cwd, Engine: flags.Engine, Model: flags.Model})
	}
	return a.refreezeCall(plan, flags)
}

func (a *akm) refreezeTask(target string) (*ir.Plan, error) {
	r, asset, err := a.locateTask(target, "")
	if err != nil {
		return nil, err
	}
	source, err := resolver.ReadTask(asset)
	if err != nil {
		return nil, err
	}
	task, err := r.ResolveTask(source)
	if err != nil {
		return nil, err
	}
	return task.Plan, nil
}

func (a *akm) refreezeCall(plan *ir.Plan, flags ir.Flags) (*ir.Plan, error) {
	var work resolver.Work
	for step := range plan.Steps() {
		switch {
		case step.Unit == nil:
		case plan.Kind == ir.KindAgent:
			work = resolver.Prose{Text: step.Unit.Request.Prompt}
		case plan.Kind == ir.KindCommand:
			work = resolver.Command{Ref: flags.Target, Arguments: step.Unit.Request.Arguments, Literal: flags.Literal}
		}
	}
	if work == nil {
		return nil, diag.Errorf(diag.RunStateInvalid, "a %s run cannot be frozen again", plan.Kind)
	}
	resolved, err := a.resolveWith(&flags, work)
	if err != nil {
		return nil, err
	}
	fresh := resolved.Plan(plan.Kind)
	fresh.Flags = flags
	return fresh, nil
}
