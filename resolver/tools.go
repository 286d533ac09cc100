package resolver

import (
	"slices"
	"strings"

	"akm/assets"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
)

const anyTool = "*"

// resolveTools selects the nearest tools, and then authorizes that selection
// as a whole: it is never trimmed to fit.
func (s *resolution) resolveTools(layers []layer) error {
	layers = slices.Concat(s.defaultTools(), layers)
	c := nearest(layers, func(l *layer) assets.Setting[ir.Tools] { return l.Tools })
	if c.index >= 0 {
		s.trace("tools", c.from)
	}
	tools, selected := c.value.Get()
	if selected {
		s.Request.Tools = &tools
	}
	policy := origin{kind: kindAuthorization, layer: "not-required", via: viaPolicy}
	// What config itself selects needs no leave from config.
	if c.from.kind != kindInstallation && len(tools.Allow)+len(tools.Deny)+len(tools.Rules) > 0 {
		cfg := s.resolver.config
		if err := authorize(tools, cfg.AllowedTools, c.from.layer); err != nil {
			return c.from.locate(err)
		}
		at := cfg.Position("execution", "allowedTools")
		policy.layer, policy.file, policy.line = "config-execution-allowed-tools", at.File, at.Line
	}
	s.trace("authorization", policy)
	return nil
}

// defaultTools returns the layers of config's and the workflow's `defaults.tools`.
// They are meant for an unattended harness, and no other work gets them.
func (s *resolution) defaultTools() []layer {
	if _, interactive := s.call.Work.(Interactive); interactive || s.Request.Engine.Platform == ir.PlatformLLM {
		return nil
	}
	installation := layer{kind: kindInstallation, name: "installation-defaults"}
	if cfg := s.resolver.config; cfg.Defaults.Tools != nil {
		at := cfg.Position("defaults", "tools")
		installation.Tools = assets.Setting[ir.Tools]{Value: opt.Of(ir.Tools{Allow: cfg.Defaults.Tools}), File: at.File, Line: at.Line}
	}
	return []layer{installation, {Settings: assets.Settings{Tools: s.call.DefaultTools}, kind: kindDefaults, name: "invocation-defaults"}}
}

func authorize(tools ir.Tools, allowed []string, asker string) error {
	if slices.Contains(allowed, anyTool) {
		return nil
	}
	missing := slices.DeleteFunc(slices.Clone(tools.Allow), func(name string) bool { return slices.Contains(allowed, name) })
	var denial *diag.Error
	switch {
	case len(tools.Rules) > 0:
		missing = []string{anyTool}
		denial = diag.Errorf(diag.NotAuthorized, `%s selects tools with rules other than true and false, which needs "*" in execution.allowedTools`, asker)
	case len(missing) > 0:
		denial = diag.Errorf(diag.NotAuthorized, "%s selects tools that execution.allowedTools does not allow: %s", asker, strings.Join(missing, ", "))
	default:
		return nil
	}
	return denial.WithHint("To allow them, run: %s", configSet("execution.allowedTools", slices.Concat(allowed, missing)))
}

// configSet returns the shell command that sets a list in config. The items
// come from assets, so they are quoted to stay text.
func configSet(key string, items []string) string {
	list, _ := ir.Encode(items) // Strings always encode.
	return "akm config set " + key + " '" + strings.ReplaceAll(string(list), "'", `'\''`) + "'"
}
