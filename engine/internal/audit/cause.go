package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"akm/ir"
)

// Cause returns the change that best explains the others, or nil, and a line
// that says so. An edit to a file counts only if the first changed setting comes
// from that file.
func Cause(changes []Change, a, b Side) (*Change, string) {
	first := slices.IndexFunc(changes, func(c Change) bool { return c.Kind != sourceChange })
	switch {
	case len(changes) == 0:
		return nil, "Nothing differs but cost and time."
	case first < 0:
		return &changes[0], changes[0].String() + ", but no step's settings or output did."
	case changes[first].Kind == outputChange || changes[first].Kind == statusChange:
		return &changes[first], changes[first].String() + ", from the same request and params."
	}
	for _, side := range []Side{b, a} {
		name := side.sourceOf(changes[first])
		if at := slices.IndexFunc(changes[:first], func(c Change) bool { return c.Field == name }); at >= 0 {
			return &changes[at], fmt.Sprintf("%s: %s.", changes[at], changes[first])
		}
	}
	return &changes[first], changes[first].String() + "."
}

// provenanceFields names a request's fields as its provenance does, where that differs.
var provenanceFields = map[string]string{
	"prompt": "command", "exec": "command", "commandExtensions": "command", "personaSource": "persona", "personaExtensions": "persona",
	"inference": "/inference", "timeoutMs": "runtime.timeoutMs", "env": "runtime.environment", "directory": "runtime.workspace",
}

// sourceOf names the source that a changed setting came from, or none.
func (s Side) sourceOf(c Change) string {
	if c.Kind != settingChange || c.Field == "servedModel" {
		return ""
	}
	path := s.Plan.Path
	steps := maps.Collect(s.Plan.Places())
	if step := steps[c.StepID]; step != nil {
		for place, around := range s.Plan.Places() {
			if call := around.Callee(); call != nil && strings.HasPrefix(c.StepID, place+"/") {
				path = call.Path
			}
		}
		unit := step.Unit
		field, ofJudge := strings.CutPrefix(c.Field, "gate.")
		if ofJudge {
			unit = step.Judge()
		}
		if other, ok := provenanceFields[field]; ok {
			field = other
		}
		if field == "runtime.workspace" {
			path = "" // It is the caller's, unless a layer says otherwise.
		}
		if unit != nil {
			if at := slices.IndexFunc(unit.Provenance, func(p ir.Provenance) bool { return p.Field == field }); at >= 0 {
				path = unit.Provenance[at].File
			}
		}
	}
	for name, source := range s.namedSources() {
		if source.Path == path {
			return name
		}
	}
	return ""
}

// namedSources keys the plan's files by their place in the bundle, which may have moved.
func (s Side) namedSources() map[string]ir.SourceFile {
	named := map[string]ir.SourceFile{}
	for _, source := range s.Plan.Sources {
		name := source.File
		if _, taken := named[name]; taken {
			name = source.Ref
		}
		named[name] = source
	}
	return named
}
