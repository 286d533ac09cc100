package assets

import (
	"akm/assets/internal/frontmatter"
	"akm/internal/diag"
	"akm/ir"
)

// Prompt is a command or an agent: text for a model, and a layer of the cascade.
type Prompt struct {
	Source ir.SourceFile
	// Body is all that follows the frontmatter. An agent's is its persona, and
	// is never expanded.
	Body     Template
	Settings Settings
	// ToolChanges come on top of the cascade.
	ToolChanges ToolChanges
	// Extensions holds metadata that belongs to the adapter, such as
	// "claude.argument-hint".
	Extensions map[string]string
	// Notices tell of frontmatter that has no effect.
	Notices []ir.Notice
}

// ReadPrompt reads a command or an agent in its bundle's format. If the
// frontmatter has faults, the error holds them all, and what could be read is
// returned with it.
func ReadPrompt(a Asset) (*Prompt, error) {
	f, err := a.Read()
	if err != nil {
		return nil, err
	}
	skillDir, err := a.skillDir()
	if err != nil {
		return nil, unreadable(a.Path(), err)
	}
	return parsePrompt(a.Kind, f, skillDir)
}

func parsePrompt(kind Kind, f *File, skillDir string) (*Prompt, error) {
	parts := frontmatter.Split(f.Text)
	r := &metadata{
		kind:    kind,
		adapter: Adapter(f.Adapter),
		report:  diag.NewFile(f.Path, f.Text),
		prompt:  &Prompt{Source: f.SourceFile, Body: Template{Text: parts.Body, Name: f.Ref, Path: f.Path, Line: parts.BodyLine}},
	}
	r.prompt.Body.SkillDir, r.prompt.Body.adapter = skillDir, r.adapter
	r.read(frontmatter.Read(parts, r.adapter.native(), r.report))
	return r.prompt, r.report.Err(diag.InvalidFlagValue)
}
