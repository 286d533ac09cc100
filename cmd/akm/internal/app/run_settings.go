package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/internal/secret"
	"akm/ir"
)

// Setting is a field of a request, with its value and where that came from.
type Setting struct {
	ir.Provenance
	// Value is empty for a field that stands for no one value.
	Value string
}

// Settings gives each field that has a provenance its value, less those that look secret.
func Settings(request *ir.Request, provenance []ir.Provenance) (settings []Setting) {
	request = withoutSecretEnv(*request)
	for _, from := range provenance {
		settings = append(settings, Setting{from, settingValue(request, from.Field)})
	}
	return settings
}

func settingValue(r *ir.Request, field string) string {
	if key, ok := strings.CutPrefix(field, "/inference/"); ok {
		return string(r.Inference[key])
	}
	if strings.HasPrefix(field, "tools") {
		return toolsValue(r.Tools)
	}
	switch field {
	case "engine":
		if r.Engine != nil {
			return r.Engine.Name
		}
	case "model":
		return cmp.Or(r.Model, "the engine's own")
	case "agent", "persona":
		return cmp.Or(r.Agent, sourceRef(r.PersonaSource))
	case "command":
		return sourceRef(r.Command)
	case "/inference":
		return strings.Join(slices.Sorted(maps.Keys(r.Inference)), ", ")
	case "outputSchema":
		return string(r.OutputSchema)
	case "runtime.timeoutMs":
		if limit, limited := r.Timeout(); limited {
			return wording.Duration(limit)
		}
		return "no limit"
	case "runtime.environment":
		return wording.Assignments(r.Env, " ")
	case "runtime.workspace":
		return r.Context.Dir
	}
	return ""
}

func sourceRef(source *ir.Source) string {
	if source == nil {
		return ""
	}
	return source.Ref
}

func toolsValue(tools *ir.Tools) string {
	if tools == nil {
		return "the engine's own"
	}
	parts := slices.Clone(tools.Allow)
	if len(parts) == 0 && len(tools.Grant)+len(tools.Deny) > 0 {
		parts = []string{"the engine's own"}
	}
	for _, tool := range tools.Grant {
		parts = append(parts, "also "+tool)
	}
	for _, tool := range tools.Deny {
		parts = append(parts, "not "+tool)
	}
	if tools.Rules != nil {
		parts = append(parts, string(tools.Rules))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// ShownParams returns a run's params as text, less the values that look secret.
func ShownParams(run view.Run) []wording.Field {
	params := wording.Fields(run.Params)
	for i, param := range params {
		if secret.LooksSecret(param.Name, param.Text) {
			params[i].Text = redactedValue
		}
	}
	return params
}

// DeclaredParams returns the schema of each of a plan's params, less the defaults that look secret.
func DeclaredParams(plan *ir.Plan) map[string]ir.JSON { return withoutSecretDefaults(plan.Params) }
