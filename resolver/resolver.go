package resolver

import (
	"sync"

	"akm/assets"
	"akm/resolver/config"
	"akm/resolver/modelmap"
)

// Resolver resolves work against one config. It reads each file once, so all
// that it resolves sees the same text: make a new one for each freeze. It is
// not safe for concurrent use.
type Resolver struct {
	config  *config.Config
	library *assets.Library
	// models is read only if a model is chosen, so a bad file stops nothing else.
	models func() (*modelmap.Map, error)
	// workflowDir, if set, stands for the process's directory while a workflow is frozen.
	workflowDir string
	// simulated marks a Resolver from ForSimulation.
	simulated bool
	// unauthorized has the tools that work has selected so far, and config does not allow.
	unauthorized []string

	found     cache[lookup, assets.Asset]
	prompts   cache[assets.Asset, *assets.Prompt]
	scripts   cache[assets.Asset, *assets.Script]
	tasks     cache[assets.Asset, *TaskSource]
	workflows cache[assets.Asset, *workflowSource]
	envs      cache[lookup, envAsset]
	engines   cache[string, *engine]
	programs  cache[string, string]
}

// Open returns a Resolver with the user's config, found as the akm command finds it.
func Open() (*Resolver, error) {
	dirs, err := config.DirsFromEnv()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(dirs)
	if err != nil {
		return nil, err
	}
	return New(cfg), nil
}

// New is Open for a config that is already loaded. A bundle that cannot be
// opened fails only the refs that need it.
func New(cfg *config.Config) *Resolver {
	return &Resolver{
		config:  cfg,
		library: openLibrary(cfg),
		models:  sync.OnceValues(func() (*modelmap.Map, error) { return modelmap.Load(cfg) }),
	}
}

// Library returns the enabled local bundles, the working one first.
func (r *Resolver) Library() *assets.Library { return r.library }

// lookup is a ref and all that decides which file it names.
type lookup struct {
	kind  assets.Kind
	ref   string
	scope assets.Scope
	// dir is set on the command line, where a path is taken too.
	dir string
}

func (r *Resolver) find(l lookup) (assets.Asset, error) {
	return r.found.get(l, func(l lookup) (assets.Asset, error) {
		if l.dir != "" && (l.scope.Home == nil || assets.IsPath(l.ref)) {
			return r.library.Locate(l.kind, l.ref, l.dir)
		}
		return r.library.Find(l.kind, l.ref, l.scope)
	})
}

func (r *Resolver) prompt(l lookup) (*assets.Prompt, *assets.Bundle, error) {
	asset, err := r.find(l)
	if err != nil {
		return nil, nil, err
	}
	prompt, err := r.prompts.get(asset, assets.ReadPrompt)
	return prompt, asset.Bundle, err
}

// cache remembers failures too, so that 10,000 steps with one bad file read it once.
type cache[K comparable, V any] map[K]outcome[V]

type outcome[V any] struct {
	value V
	err   error
}

func (c *cache[K, V]) get(key K, compute func(K) (V, error)) (V, error) {
	o, ok := (*c)[key]
	if !ok {
		o.value, o.err = compute(key)
		if *c == nil {
			*c = cache[K, V]{}
		}
		(*c)[key] = o
	}
	return o.value, o.err
}

// In a plan that is only simulated, every engine keeps its name and is of one
// platform. Work that names none is on standInEngine.
const (
	standInPlatform = "claude"
	standInEngine   = "default"
)

// ForSimulation returns a Resolver whose plans are never to be run. Of the config it
// reads only the bundles, so that a plan comes out the same on any machine. It
// needs no engine, model, env file, leave to use a tool, or git repository.
func ForSimulation(cfg *config.Config) *Resolver {
	workflow := config.DefaultWorkflow()
	workflow.JudgeEngine = standInEngine
	return &Resolver{simulated: true, library: openLibrary(cfg), config: &config.Config{
		Dirs: cfg.Dirs, Defaults: config.Defaults{Engine: standInEngine}, AllowedTools: []string{anyTool}, Workflow: workflow,
	}}
}
