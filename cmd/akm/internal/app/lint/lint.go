package lint

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"akm/assets"
	"akm/internal/diag"
)

// Kinds lists what is checked.
var Kinds = []assets.Kind{assets.Commands, assets.Agents, assets.Workflows, assets.Tasks, assets.Env}

// Finding is one fault.
type Finding struct {
	// File is relative to the bundle's root.
	File   string `json:"file"`
	Issue  string `json:"issue"`
	Detail string `json:"detail"`
	Fixed  bool   `json:"fixed"`
	Bundle string `json:"bundle"`
	diag.Diagnostic
}

// Linter collects the findings of the bundles and files that it is given.
type Linter struct {
	// Library is where refs are looked up.
	Library *assets.Library
	// Only, if set, is the one kind to check.
	Only assets.Kind

	Findings []Finding
	Checked  int
}

// Bundle checks every asset of a bundle.
func (l *Linter) Bundle(b *assets.Bundle) {
	for _, kind := range Kinds {
		if l.Only != "" && kind != l.Only {
			continue
		}
		list, faults := b.List(kind)
		l.flag(b, kind, faults)
		for _, asset := range list {
			l.asset(asset)
		}
	}
}

// Path checks, by absolute path, a file, a skill's folder, or the bundle in a directory together
// with the .claude and .opencode bundles directly under it.
func (l *Linter) Path(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return diag.Errorf(diag.FileNotFound, "cannot lint: %w", err)
	}
	if !info.IsDir() {
		return l.file(path)
	}
	if skill, err := l.Library.Locate(assets.Commands, path, ""); err == nil {
		return l.file(skill.Path())
	}
	for _, dir := range []string{path, filepath.Join(path, ".claude"), filepath.Join(path, ".opencode")} {
		if b, err := l.Library.At(dir); err == nil {
			l.Bundle(b)
		}
	}
	return nil
}

func (l *Linter) file(path string) error {
	kind := l.Only
	if kind == "" {
		kind = l.Library.KindOf(path)
	}
	if !slices.Contains(Kinds, kind) {
		return diag.Errorf(diag.InvalidFlagValue, "neither its directory nor its text says what %s is", path).
			WithHint("Add --type with one of commands, agents, workflows, tasks and env.")
	}
	asset, err := l.Library.Locate(kind, path, "")
	if err != nil {
		return err
	}
	l.asset(asset)
	return nil
}

func (l *Linter) asset(a assets.Asset) {
	l.Checked++
	var faults []diag.Diagnostic
	switch a.Kind {
	case assets.Commands, assets.Agents:
		faults = l.checkPrompt(a)
	case assets.Workflows:
		faults = l.checkWorkflow(a)
	case assets.Env:
		faults = l.checkEnv(a)
	default:
		faults = l.checkTask(a)
	}
	diag.Sort(faults)
	l.flag(a.Bundle, a.Kind, faults)
}

func (l *Linter) flag(b *assets.Bundle, kind assets.Kind, faults []diag.Diagnostic) {
	for _, d := range faults {
		issue := d.Code
		switch {
		case d.Code == missingRef:
		case kind == assets.Workflows:
			issue = "invalid-workflow-structure"
		case kind == assets.Tasks:
			issue = "invalid-task-yaml"
		}
		path := d.Path
		d.Path = strings.TrimPrefix(path, b.Root+"/")
		finding := Finding{File: d.Path, Issue: issue, Detail: d.Headline(), Bundle: b.Name, Diagnostic: d}
		finding.Path = path
		l.Findings = append(l.Findings, finding)
	}
}

// faultsOf returns the diagnostics in an error about an asset, or the error as one.
func faultsOf(a assets.Asset, err error) []diag.Diagnostic {
	if err == nil {
		return nil
	}
	if coded, ok := errors.AsType[*diag.Error](err); ok && len(coded.Diagnostics) > 0 {
		return coded.Diagnostics
	}
	return []diag.Diagnostic{{Path: a.Path(), Code: "unreadable", Message: err.Error()}}
}
