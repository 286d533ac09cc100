package resolver

import (
	"slices"
	"strings"

	"akm/assets"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
	"akm/lowering"
)

const anyTool = "*"

// resolveTools selects the nearest tools, applies the changes of the command
// and the agent, and authorizes the result as a whole: it is never trimmed to fit.
func (s *resolution) resolveTools(layers []layer) error {
	layers = slices.Concat(s.defaultTools(), layers)
	c := settle(s, "tools", layers, func(l *layer) assets.Setting[ir.Tools] { return l.Tools })
	s.allowedBy = origin{kind: kindAuthorization, layer: "not-required", via: viaPolicy}
	if tools, selected := c.value.Get(); selected {
		s.Request.Tools = &tools
		// What config itself selects needs no leave from config.
		if c.from.kind != kindInstallation {
			if err := s.authorize(tools, c.from); err != nil {
				return err
			}
		}
	}
	for i, l := range layers {
		changes := l.changes
		if i <= c.index {
			changes.Grant = nil
		}
		if i != c.index || slices.ContainsFunc(layers[i+1:], func(nearer layer) bool { return nearer.changes.Grant != nil }) {
			changes.Deny = slices.Concat(changes.Deny, changes.Confined)
		}
		if err := s.changeTools(changes.Grant, changes.Deny, origin{l.kind, l.name, viaExplicit, changes.File, changes.Line}); err != nil {
			return err
		}
	}
	s.trace("authorization", s.allowedBy)
	return nil
}

// changeTools changes the request's selection, and refuses a denial that the
// engine would not keep.
func (s *resolution) changeTools(grant, deny []string, from origin) error {
	if len(grant)+len(deny) == 0 {
		return nil
	}
	if err := s.authorize(ir.Tools{Allow: grant}, from); err != nil {
		return err
	}
	var tools ir.Tools
	if s.Request.Tools != nil {
		if tools = *s.Request.Tools; selectsNone(tools) {
			tools.Deny = []string{anyTool}
		}
	}
	tools.Grant, tools.Deny = slices.Concat(tools.Grant, grant), slices.Concat(tools.Deny, deny)
	s.Request.Tools = &tools
	s.trace("tools."+from.kind, from)
	if reason := lowering.UnenforcedDenial(s.Request); len(deny) > 0 && reason != "" {
		return from.locate(diag.Errorf(diag.InvalidConfig, "%s denies tools, which engine %q cannot enforce: %s", from.layer, s.Request.Engine.Name, reason).
			WithHint("Choose another engine, or take the denial out of the file."))
	}
	return nil
}

func selectsNone(t ir.Tools) bool { return len(t.Allow)+len(t.Grant)+len(t.Deny)+len(t.Rules) == 0 }

func (s *resolution) authorize(tools ir.Tools, from origin) error {
	if selectsNone(tools) {
		return nil
	}
	r := s.resolver
	at := r.config.Position("execution", "allowedTools")
	s.allowedBy.layer, s.allowedBy.file, s.allowedBy.line = "config-execution-allowed-tools", at.File, at.Line
	allowed := r.config.AllowedTools
	if slices.Contains(allowed, anyTool) {
		return nil
	}
	missing := slices.DeleteFunc(slices.Clone(tools.Allow), func(name string) bool { return slices.Contains(allowed, name) })
	var denial *diag.Error
	switch {
	case len(tools.Rules) > 0:
		missing = []string{anyTool}
		denial = diag.Errorf(diag.NotAuthorized, `%s selects tools with rules other than true and false, which needs "*" in execution.allowedTools`, from.layer)
	case len(missing) > 0:
		denial = diag.Errorf(diag.NotAuthorized, "%s selects tools that execution.allowedTools does not allow: %s", from.layer, strings.Join(missing, ", "))
	default:
		return nil
	}
	for _, name := range missing {
		if !slices.Contains(r.unauthorized, name) {
			r.unauthorized = append(r.unauthorized, name)
		}
	}
	return from.locate(denial.WithHint("%s", r.allowingHint()))
}

// Unauthorized returns the tools for lack of which the Resolver has refused work.
func (r *Resolver) Unauthorized() []string { return r.unauthorized }

// allowingHint gives the command that allows all of those, so that one is enough for a whole workflow.
func (r *Resolver) allowingHint() string {
	return "To allow them, run: " + configSet("execution.allowedTools", slices.Concat(r.config.AllowedTools, r.unauthorized))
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

// configSet returns the shell command that sets a list in config. The items
// come from assets, so they are quoted to stay text.
func configSet(key string, items []string) string {
	list, _ := ir.Encode(items) // Strings always encode.
	return "akm config set " + key + " '" + strings.ReplaceAll(string(list), "'", `'\''`) + "'"
}
