package resolver

import (
	"errors"
	"fmt"

	"akm/assets"
	"akm/internal/diag"
)

// resolveAgent settles the persona or the native selector, and returns the
// persona's layer, which is empty if there is none.
func (s *resolution) resolveAgent(layers []layer) (layer, error) {
	c := settle(s, "agent", layers, func(l *layer) assets.Setting[string] { return l.Agent })
	selector, _ := c.value.Get()
	l := s.lookup(assets.Agents, selector)
	switch {
	case c.from.kind == kindCommand:
		l.scope, l.dir = assets.Scope{Home: s.commandBundle, Confined: true}, ""
	case l.scope.Home == nil:
		// A command that was given by path brings its agents with it.
		l.scope.Home = s.commandBundle
	}
	if !assets.NamesAgent(selector) && (l.dir == "" || !assets.IsPath(selector)) {
		s.Request.Agent = selector
		return layer{}, nil
	}
	persona, _, err := s.resolver.prompt(l)
	if err != nil {
		return layer{}, c.from.locate(err)
	}
	source := persona.Source
	s.Request.Persona, s.Request.PersonaSource, s.Request.PersonaExtensions = persona.Body.Text, &source.Source, persona.Extensions
	s.Sources = append(s.Sources, source)
	s.notify(persona.Notices...)
	s.trace("persona", origin{kind: kindAgent, layer: source.Ref, via: viaSource, file: source.Path, line: persona.Body.Line})
	return layer{Settings: persona.Settings, kind: kindAgent, name: source.Ref, changes: persona.ToolChanges}, nil
}

// locate adds the place of a setting to an error about its value.
func (o origin) locate(err error) error {
	coded, ok := errors.AsType[*diag.Error](err)
	if !ok || o.file == "" || len(coded.Diagnostics) > 0 {
		return err
	}
	located := *coded
	located.Message += fmt.Sprintf(" (set at %s:%d)", o.file, o.line)
	return &located
}
