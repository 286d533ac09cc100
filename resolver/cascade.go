package resolver

import (
	"slices"

	"akm/assets"
	"akm/internal/opt"
	"akm/ir"
	"akm/resolver/config"
)

// The values of ir.Provenance's Kind and Via.
const (
	kindInstallation  = "installation"
	kindEngine        = "engine"
	kindAgent         = "agent"
	kindCommand       = "command"
	kindDefaults      = "invocation-defaults"
	kindCurrent       = "current"
	kindFallback      = "fallback"
	kindAuthorization = "authorization"

	viaExplicit = "explicit"
	viaAlias    = "model-alias"
	viaFallback = "fallback"
	viaSource   = "source"
	viaPolicy   = "policy"
)

// layer is one level of the cascade. A list of layers runs from far to near.
type layer struct {
	assets.Settings
	kind, name string
	// changes is set for a command or an agent.
	changes assets.ToolChanges
	// inferenceAt is set for an engine, whose keys may come from several config files.
	inferenceAt func(key string) config.Position
}

// origin is the provenance of a value, before it is known for which field.
type origin struct {
	kind, layer, via string
	file             string
	line             int
}

func (s *resolution) trace(field string, o origin) {
	s.Provenance = append(s.Provenance, ir.Provenance{Field: field, Layer: o.layer, Kind: o.kind, Via: o.via, File: o.file, Line: o.line})
}

// choice is the value that won a field.
type choice[T any] struct {
	value opt.Value[T]
	from  origin
	// index is the winning layer's, or -1 if every layer omits the field.
	index int
}

// nearest returns the field from the nearest layer that has it. A null is a value.
func nearest[T any](layers []layer, field func(*layer) assets.Setting[T]) choice[T] {
	for i := range slices.Backward(layers) {
		l := &layers[i]
		if setting := field(l); !setting.Value.IsZero() {
			return choice[T]{setting.Value, origin{l.kind, l.name, viaExplicit, setting.File, setting.Line}, i}
		}
	}
	return choice[T]{index: -1}
}

// settle is nearest, and records where the value came from.
func settle[T any](s *resolution, name string, layers []layer, field func(*layer) assets.Setting[T]) choice[T] {
	c := nearest(layers, field)
	if c.index >= 0 {
		s.trace(name, c.from)
	}
	return c
}

// configured returns a setting from config.json, in which "" is omitted.
func configured(value string, at config.Position) assets.Setting[string] {
	if value == "" {
		return assets.Setting[string]{}
	}
	return assets.Setting[string]{Value: opt.Of(value), File: at.File, Line: at.Line}
}
