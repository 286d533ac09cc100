package resolver

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"akm/assets"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
	"akm/resolver/config"
	"akm/resolver/modelmap"
)

// camelCase gives the request's spelling of the inference keys that workflows
// write in snake_case.
var camelCase = map[string]string{
	"max_tokens":           "maxTokens",
	"context_length":       "contextLength",
	"supports_json_schema": "supportsJsonSchema",
	"enable_thinking":      "enableThinking",
	"reasoning_effort":     "reasoningEffort",
	"extra_params":         "extraParams",
}

// resolveModel expands the winning model, and merges inference with that
// model's profile just beneath the layer that chose it.
func (s *resolution) resolveModel(layers []layer, e *engine) error {
	c := nearest(layers, func(l *layer) assets.Setting[string] { return l.Model })
	var profile modelmap.Entry
	if model, _ := c.value.Get(); s.resolver.simulated {
		s.Request.Model = model
	} else if model != "" {
		models, err := s.resolver.models()
		if err != nil {
			return err
		}
		var isAlias bool
		if profile, isAlias, err = models.Lookup(model, e.config); err != nil {
			return c.from.locate(err)
		}
		if s.Request.Model = profile.Model; isAlias {
			c.from.via = viaAlias
		}
	}
	if c.index >= 0 {
		s.trace("model", c.from)
	}

	var merged inference
	for i, l := range layers {
		if i == c.index {
			from := origin{l.kind, l.name, viaAlias, profile.At.File, profile.At.Line}
			merged.overlay(profile.Inference, from, func(string) config.Position { return profile.At })
		}
		merged.overlay(l.Inference.Value, origin{l.kind, l.name, viaExplicit, l.Inference.File, l.Inference.Line}, l.inferenceKeyAt)
	}
	return s.settleInference(merged)
}

func (l *layer) inferenceKeyAt(key string) config.Position {
	if l.inferenceAt != nil {
		return l.inferenceAt(key)
	}
	return config.Position{File: l.Inference.File, Line: cmp.Or(l.InferenceLines[key], l.Inference.Line)}
}

// inference is the merge so far. Its zero value has no layer in it.
type inference struct {
	values map[string]ir.JSON
	keys   map[string]origin
	last   origin
}

func (m *inference) overlay(nearer opt.Value[map[string]ir.JSON], from origin, at func(key string) config.Position) {
	if nearer.IsZero() {
		return
	}
	if m.values == nil || nearer.IsNull() {
		m.values, m.keys = map[string]ir.JSON{}, map[string]origin{}
	}
	m.last = from
	values, _ := nearer.Get()
	for _, written := range slices.Sorted(maps.Keys(values)) {
		key, position := cmp.Or(camelCase[written], written), at(written)
		from.file, from.line = position.File, position.Line
		m.values[key], m.keys[key] = mergeJSON(m.values[key], values[written]), from
	}
}

func (s *resolution) settleInference(m inference) error {
	if m.values == nil {
		return nil
	}
	s.trace("/inference", m.last)
	for key, value := range m.values {
		s.trace("/inference/"+key, m.keys[key])
		canonical, err := ir.Canonicalize(value)
		if err != nil {
			return err
		}
		// A null key takes back a farther layer's value, and is not sent.
		if m.values[key] = canonical; string(canonical) == "null" {
			delete(m.values, key)
		}
	}
	if key := config.ReservedParam(m.values["extraParams"]); key != "" {
		return m.keys["extraParams"].locate(diag.Errorf(diag.InvalidFlagValue, "extraParams cannot hold %q", key).
			WithHint("akm sets the model, messages and limits itself, and a credential belongs in the engine's apiKey."))
	}
	if len(m.values) > 0 {
		s.Request.Inference = m.values
	}
	return nil
}

// mergeJSON merges two objects deeply. Any other nearer value replaces the farther.
func mergeJSON(farther, nearer ir.JSON) ir.JSON {
	var base, overlay map[string]ir.JSON
	if json.Unmarshal(farther, &base) != nil || json.Unmarshal(nearer, &overlay) != nil || base == nil || overlay == nil {
		return nearer
	}
	for key, value := range overlay {
		base[key] = mergeJSON(base[key], value)
	}
	merged, _ := ir.Encode(base) // Every member has just been decoded.
	return merged
}
