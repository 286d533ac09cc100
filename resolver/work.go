package resolver

import (
	"slices"
	"strings"

	"akm/assets"
	"akm/internal/diag"
	"akm/ir"
)

// Work is what a request is to do: Prose, Command, Inline, Script, Process or
// Interactive.
type Work interface {
	// load puts the work itself in the request.
	load(*resolution) error
}

// Prose is a prompt that is sent as it is, and never taken for a template.
type Prose struct{ Text string }

// Command is a stored command.
type Command struct {
	Ref string
	// Arguments is nil if omitted.
	Arguments *string
	// Literal is as `akm: {literal: true}` in the file.
	Literal bool
}

// Inline is the content of the built-in akm/command: a template with no
// frontmatter.
type Inline struct {
	Content string
	// Arguments is nil if omitted.
	Arguments *string
	// File and Line say where the content starts, for messages.
	File string
	Line int
}

// Script is a script asset.
type Script struct{ Ref string }

// Process is a program to run. Of the layers, only the timeout, workspace and
// environment apply to it, as to a Script.
type Process struct{ Exec ir.Exec }

// Interactive is a harness's own terminal interface. It has an engine and a
// directory, and no prompt.
type Interactive struct{}

func (w Prose) load(s *resolution) error {
	s.Request.Prompt = w.Text
	return nil
}

func (w Command) load(s *resolution) error {
	command, bundle, err := s.resolver.prompt(s.lookup(assets.Commands, w.Ref))
	if err != nil {
		return err
	}
	source := command.Source
	s.command = layer{Settings: command.Settings, kind: kindCommand, name: source.Ref, changes: command.ToolChanges}
	s.commandBundle = bundle
	s.Request.Command, s.Request.CommandExtensions = &source.Source, command.Extensions
	s.Sources = append(s.Sources, source)
	s.notify(command.Notices...)
	body := command.Body
	body.Literal = body.Literal || w.Literal
	return s.expand(body, w.Arguments, source.Adapter)
}

func (w Inline) load(s *resolution) error {
	s.command = layer{kind: kindCommand, name: assets.InlineCommand}
	return s.expand(assets.Template{Text: w.Content, Name: assets.InlineCommand, Path: w.File, Line: w.Line}, w.Arguments, string(assets.AKM))
}

func (s *resolution) expand(t assets.Template, arguments *string, adapter string) error {
	text, notices, err := t.Expand(arguments)
	if err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		return diag.Errorf(diag.InvalidFlagValue, "%s gives an empty prompt", t.Name).
			WithHint("Write the prompt after the frontmatter, or give the arguments that it consists of.")
	}
	s.Request.Prompt, s.Request.Arguments = text, arguments
	if t.SkillDir != "" {
		s.Request.SkillDir, s.Request.Prompt = t.SkillDir, "Base directory for this skill: "+t.SkillDir+"\n\n"+text
	}
	for _, notice := range notices {
		notice.Adapter = adapter
		s.notify(notice)
	}
	s.trace("command", origin{kind: kindCommand, layer: t.Name, via: viaSource, file: t.Path, line: t.Line})
	return nil
}

func (w Script) load(s *resolution) error {
	asset, err := s.resolver.find(s.lookup(assets.Scripts, w.Ref))
	if err != nil {
		return err
	}
	script, err := s.resolver.scripts.get(asset, assets.ReadScript)
	if err != nil {
		return err
	}
	s.Request.Command = new(script.Source.Source)
	s.Sources = append(s.Sources, script.Source)
	s.trace("command", origin{kind: kindCommand, layer: script.Source.Ref, via: viaSource, file: script.Source.Path})
	return Process{script.Exec}.load(s)
}

func (w Process) load(s *resolution) error {
	w.Exec.Argv = slices.Clone(w.Exec.Argv)
	s.Request.Exec = &w.Exec
	return nil
}

func (Interactive) load(*resolution) error { return nil }
