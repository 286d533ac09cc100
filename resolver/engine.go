package resolver

import (
	"cmp"
	"maps"
	"net/netip"
	"net/url"
	"os/exec"
	"slices"
	"strings"

	"akm/assets"
	"akm/internal/diag"
	"akm/internal/opt"
	"akm/ir"
	"akm/lowering"
	"akm/resolver/config"
)

const (
	llmTimeoutMs        = 600_000
	loopbackConcurrency = 1
	remoteConcurrency   = 4
)

// engine is a configured engine, made ready for the cascade.
type engine struct {
	config config.Engine
	frozen *ir.Engine
	// layers has the engine's own settings, after those of a borrowed connection.
	layers []layer
}

func (s *resolution) resolveEngine(layers []layer) (*engine, error) {
	r := s.resolver
	installation := layer{kind: kindInstallation, name: "installation-defaults"}
	installation.Engine = configured(r.config.Defaults.Engine, r.config.Position("defaults", "engine"))
	c := nearest(slices.Concat([]layer{installation}, layers), func(l *layer) assets.Setting[string] {
		if l.Engine.Value.IsNull() {
			return assets.Setting[string]{}
		}
		return l.Engine
	})
	name, named := c.value.Get()
	if !named {
		name, c.from = config.PlatformSDK, origin{kind: kindFallback, layer: config.PlatformSDK, via: viaFallback}
	}
	e, err := r.engines.get(name, r.loadEngine)
	if err != nil {
		return nil, c.from.locate(err)
	}
	if !named {
		if !r.installed(e.frozen) {
			return nil, r.noEngine()
		}
		s.Warnings = append(s.Warnings, "no engine is named, so the fallback engine opencode-sdk is used; choose one with --engine or `akm config set defaults.engine <name>`")
	}
	s.trace("engine", c.from)
	s.Request.Engine = e.frozen
	if e.frozen.Platform == ir.PlatformLLM {
		s.Request.Context.DefaultTimeoutMs = llmTimeoutMs
	}
	return e, nil
}

func (r *Resolver) installed(e *ir.Engine) bool {
	_, err := r.programs.get(lowering.Program(*e), exec.LookPath)
	return err == nil
}

func (r *Resolver) noEngine() error {
	choices := slices.Sorted(maps.Keys(r.config.Engines))
	for _, platform := range lowering.Platforms() {
		if r.installed(&ir.Engine{Platform: platform}) {
			choices = append(choices, platform)
		}
	}
	example := "claude"
	if len(choices) > 0 {
		example = choices[0]
	}
	return diag.Errorf(diag.InvalidConfig, "no engine is named, and the program of the fallback engine opencode-sdk is not installed").
		WithHint("Pass --engine %s (in a task, write engine: %[1]s), or run: akm config set defaults.engine %[1]s", example)
}

func (r *Resolver) loadEngine(name string) (*engine, error) {
	c, ok := r.config.Engine(name)
	if r.simulated {
		c, ok = config.Engine{Name: name, Kind: config.KindAgent, Platform: standInPlatform}, true
	}
	if !ok {
		known := append(slices.Sorted(maps.Keys(r.config.Engines)), lowering.Platforms()...)
		return nil, diag.Errorf(diag.InvalidConfig, "engine %q is not configured", name).
			WithHint("Add it under \"engines\" in %s, or use one of: %s.", r.config.Dirs.ConfigFile(), strings.Join(known, ", "))
	}
	e := &engine{
		config: c,
		frozen: &ir.Engine{Name: c.Name, Platform: c.Platform, Bin: c.Bin, Args: c.Args, Concurrency: c.Concurrency, Price: c.Price},
		layers: []layer{r.engineLayer(c)},
	}
	connection, borrowed := r.config.Connection(c)
	switch {
	case borrowed:
		e.layers = slices.Insert(e.layers, 0, r.engineLayer(connection))
		e.frozen.Price = cmp.Or(c.Price, connection.Price)
	case c.Kind == config.KindLLM:
		connection = c
		e.frozen.Concurrency = cmp.Or(c.Concurrency, defaultConcurrency(c.Endpoint))
	default:
		return e, nil
	}
	var err error
	e.frozen.Endpoint, e.frozen.Provider = connection.Endpoint, connection.Provider
	e.frozen.Credential, err = r.credential(connection)
	return e, err
}

func (r *Resolver) engineLayer(c config.Engine) layer {
	at := func(key string) config.Position { return r.config.Position("engines", c.Name, key) }
	l := layer{kind: kindEngine, name: c.Name}
	l.Model = configured(c.Model, at("model"))
	l.Workspace = configured(c.Workspace, at("workspace"))
	l.TimeoutMs = assets.Setting[int64]{Value: c.TimeoutMs, File: at("timeoutMs").File, Line: at("timeoutMs").Line}
	if len(c.Inference) == 0 {
		return l
	}
	keys := slices.Sorted(maps.Keys(c.Inference))
	l.Inference = assets.Setting[map[string]ir.JSON]{Value: opt.Of(c.Inference), File: at(keys[0]).File, Line: at(keys[0]).Line}
	l.inferenceAt = at
	return l
}

// defaultConcurrency is low for a local model, which serves one request at a time.
func defaultConcurrency(endpoint string) int {
	if u, err := url.Parse(endpoint); err == nil {
		addr, _ := netip.ParseAddr(u.Hostname()) // A name gives the zero Addr, which is no loopback.
		if addr.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost") {
			return loopbackConcurrency
		}
	}
	return remoteConcurrency
}

// credential says where an llm engine's key will be at dispatch.
func (r *Resolver) credential(c config.Engine) (*ir.Credential, error) {
	switch {
	case c.APIKeyEnv != "":
		return &ir.Credential{Env: []string{c.APIKeyEnv}}, nil
	case c.APIKeyFile != "":
		return &ir.Credential{File: c.APIKeyFile}, nil
	case c.APIKeySecret != "":
		asset, err := r.ownSecret(c.APIKeySecret)
		if err != nil {
			return nil, diag.Errorf(diag.InvalidConfig, "the apiKey of engine %q: %w", c.Name, err).
				WithHint("Put the key in the file secrets/%s of one of your bundles.", c.APIKeySecret)
		}
		return &ir.Credential{File: asset.Path()}, nil
	}
	if r.config.BaseSetsEndpoint(c.Name) {
		return &ir.Credential{Optional: true}, nil
	}
	return &ir.Credential{Env: r.config.KeyVariables(c.Name), Optional: true}, nil
}
