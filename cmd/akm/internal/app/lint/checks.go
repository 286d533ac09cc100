package lint

import (
	"errors"
	"strings"

	"akm/assets"
	"akm/assets/task"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/resolver"
)

const missingRef = "missing-ref"

// checkRef returns a fault if a ref on a line of an asset names nothing.
func (l *Linter) checkRef(in assets.Asset, line int, kind assets.Kind, ref string, confined bool) []diag.Diagnostic {
	_, err := l.Library.Find(kind, ref, assets.Scope{Home: in.Bundle, Confined: confined})
	return missing(in, line, err)
}

func missing(in assets.Asset, line int, err error) []diag.Diagnostic {
	coded, ok := errors.AsType[*diag.Error](err)
	if !ok {
		return nil
	}
	return []diag.Diagnostic{{Path: in.Path(), Line: line, Column: 1, Code: missingRef, Message: coded.Message, Remedy: coded.Hint}}
}

func (l *Linter) checkPrompt(a assets.Asset) []diag.Diagnostic {
	prompt, err := assets.ReadPrompt(a)
	faults := faultsOf(a, err)
	if prompt == nil || a.Kind == assets.Agents {
		return faults
	}
	_, _, err = prompt.Body.Expand(nil)
	faults = append(faults, faultsOf(a, err)...)
	if len(faults) == 0 && strings.TrimSpace(prompt.Body.Text) == "" {
		faults = append(faults, diag.Diagnostic{Path: a.Path(), Code: "empty-prompt", Message: "the command has no text", Remedy: "Write the prompt after the frontmatter."})
	}
	return append(faults, l.checkAgent(a, prompt.Settings, true)...)
}

func (l *Linter) checkEnv(a assets.Asset) []diag.Diagnostic {
	env, err := assets.ReadEnv(a)
	faults := faultsOf(a, err)
	if env == nil {
		return faults
	}
	for _, use := range env.Secrets {
		faults = append(faults, l.checkRef(a, use.Line, assets.Secrets, use.Ref.String(), true)...)
	}
	return append(faults, env.Dangerous...)
}

func (l *Linter) checkWorkflow(a assets.Asset) []diag.Diagnostic {
	f, err := a.Read()
	if err != nil {
		return faultsOf(a, err)
	}
	w, err := workflow.Parse(f.Path, []byte(f.Text))
	if err != nil {
		return faultsOf(a, err)
	}
	faults := l.checkAgent(a, w.Defaults, false)
	for step := range w.Steps() {
		if step.Unit != nil {
			faults = append(faults, l.checkUnit(a, step.Unit)...)
		}
	}
	return faults
}

func (l *Linter) checkUnit(a assets.Asset, unit *workflow.Unit) []diag.Diagnostic {
	faults := l.checkAgent(a, unit.Settings, false)
	switch command := unit.Command; {
	case unit.Script != nil:
		faults = append(faults, l.checkRef(a, unit.Script.Line, assets.Scripts, unit.Script.Text, false)...)
	case command != nil && command.Ref != "":
		faults = append(faults, l.checkRef(a, command.Line, assets.Commands, command.Ref, false)...)
	case command != nil:
		faults = append(faults, checkInline(a, command.Content, command.Line)...)
	case unit.Task != nil:
		faults = append(faults, l.checkRef(a, unit.Task.Ref.Line, assets.Tasks, unit.Task.Ref.Text, false)...)
	case unit.Workflow != nil && unit.Workflow.IsPath():
		_, err := unit.Workflow.AtPath(a.Bundle)
		faults = append(faults, missing(a, unit.Workflow.Ref.Line, err)...)
	case unit.Workflow != nil:
		faults = append(faults, l.checkRef(a, unit.Workflow.Ref.Line, assets.Workflows, unit.Workflow.Ref.Text, false)...)
	}
	for _, env := range unit.EnvAssets {
		faults = append(faults, l.checkRef(a, env.Line, assets.Env, env.Text, true)...)
	}
	return faults
}

func (l *Linter) checkAgent(a assets.Asset, settings assets.Settings, confined bool) []diag.Diagnostic {
	if selector, _ := settings.Agent.Value.Get(); assets.NamesAgent(selector) {
		return l.checkRef(a, settings.Agent.Line, assets.Agents, selector, confined)
	}
	return nil
}

func (l *Linter) checkTask(a assets.Asset) []diag.Diagnostic {
	t, err := resolver.ReadTask(a)
	if err != nil {
		return faultsOf(a, err)
	}
	faults := l.checkAgent(a, t.Settings, true)
	switch target := t.Target; {
	case target.Kind == task.Action:
		faults = append(faults, faultsOf(a, t.Runnable())...)
	case target.Ref != "":
		kind := map[task.TargetKind]assets.Kind{task.Command: assets.Commands, task.Script: assets.Scripts, task.Workflow: assets.Workflows}[target.Kind]
		faults = append(faults, l.checkRef(a, target.Line, kind, target.Ref, true)...)
	case target.Kind == task.Command:
		faults = append(faults, checkInline(a, target.Content, target.Line)...)
	}
	return faults
}

func checkInline(a assets.Asset, content string, line int) []diag.Diagnostic {
	_, _, err := assets.Template{Text: content, Name: assets.InlineCommand, Path: a.Path(), Line: line}.Expand(nil)
	return faultsOf(a, err)
}
