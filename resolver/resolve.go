package resolver

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"akm/assets"
	"akm/internal/diag"
	"akm/ir"
	"akm/lowering"
)

// Call is one piece of work, and all that its entry point knows about it.
type Call struct {
	Work Work
	// From is where the call's refs were written: {Home} for a workflow,
	// {Home, Confined} for a task. The zero value is the command line, where a
	// file path is taken too.
	From assets.Scope
	// These layers are nearer than any asset, and each is nearer than the one
	// before: the flags of `workflow run`, a workflow's defaults, a task's
	// fields, and a step's unit or a command's flags.
	Flags, Defaults, Task, Current assets.Settings
	// Fallback, if set, is the nearest of all. It also takes the model away from
	// the other layers, since that was chosen for another engine.
	Fallback *assets.Settings
	// DefaultTools is farther than any asset, so that a default for a whole
	// workflow cannot widen the list of a read-only agent.
	DefaultTools assets.Setting[ir.Tools]
	// Env names env assets, which need From.Home.
	Env []string
	// Dir is absolute. Relative paths start from it, and the work runs in it
	// unless a layer has a workspace.
	Dir string
	// WorkspaceOf is the top of a repository, if work in it is done in a checkout of the run's own.
	WorkspaceOf string
}

// Resolution is a resolved Call. The maps and pointers in it may be shared
// with other resolutions, and must be replaced rather than changed.
type Resolution struct {
	Request ir.Request
	// Provenance is sorted by field.
	Provenance []ir.Provenance
	Notices    []ir.Notice
	// Warnings are for stderr.
	Warnings []string
	// Sources are the files that the request was made from.
	Sources []ir.SourceFile
}

// resolution is a Resolution being built.
type resolution struct {
	Resolution
	resolver *Resolver
	call     Call
	// command and commandBundle are zero unless the work is a command.
	command       layer
	commandBundle *assets.Bundle
	// allowedBy is the provenance of the tools' authorization.
	allowedBy origin
	// editsGranted says that the tools are the workspace's, and no author's.
	editsGranted bool
}

// Resolve loads the work, picks the agent and the engine, merges the cascade,
// expands the model's alias, authorizes the tools and checks that the result
// can be lowered. It reads no credential and writes nothing.
func (r *Resolver) Resolve(call Call) (*Resolution, error) {
	call.Dir = cmp.Or(r.workflowDir, call.Dir)
	s := &resolution{resolver: r, call: call}
	s.Request.Version = ir.Version
	if err := call.Work.load(s); err != nil {
		return nil, err
	}
	layers := []layer{
		s.command,
		{Settings: call.Flags, kind: kindDefaults, name: "workflow-run-flags"},
		{Settings: call.Defaults, kind: kindDefaults, name: "invocation-defaults"},
		{Settings: call.Task, kind: kindCurrent, name: "current-invocation"},
		{Settings: call.Current, kind: kindCurrent, name: "current-invocation"},
	}
	var err error
	if s.Request.Exec == nil {
		if layers, err = s.resolveModelWork(layers); err != nil {
			return nil, err
		}
	}
	if err := s.resolveRuntime(layers); err != nil {
		return nil, err
	}
	if s.grantEdits(); r.simulated {
		return &s.Resolution, nil
	}
	if err := s.resolveEnv(); err != nil {
		return nil, err
	}
	if _, interactive := call.Work.(Interactive); !interactive {
		if err := s.checkLowering(); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(s.Provenance, func(a, b ir.Provenance) int { return cmp.Compare(a.Field, b.Field) })
	return &s.Resolution, nil
}

// resolveModelWork puts the farther layers before the given ones, settles all
// that only a model needs, and returns the whole cascade.
func (s *resolution) resolveModelWork(layers []layer) ([]layer, error) {
	persona, err := s.resolveAgent(layers)
	if err != nil {
		return nil, err
	}
	layers = slices.Insert(layers, 0, persona)
	if fallback := s.call.Fallback; fallback != nil {
		for i := range layers {
			layers[i].Model = assets.Setting[string]{}
		}
		layers = append(layers, layer{Settings: *fallback, kind: kindCurrent, name: "fallback"})
	}
	e, err := s.resolveEngine(layers)
	if err != nil {
		return nil, err
	}
	layers = slices.Concat(e.layers, layers)
	if err := s.resolveModel(layers, e); err != nil {
		return nil, err
	}
	s.Request.OutputSchema, _ = settle(s, "outputSchema", layers, func(l *layer) assets.Setting[ir.JSON] { return l.OutputSchema }).value.Get()
	return layers, s.resolveTools(layers)
}

func (s *resolution) resolveRuntime(layers []layer) error {
	s.Request.TimeoutMs = settle(s, "runtime.timeoutMs", layers, func(l *layer) assets.Setting[int64] { return l.TimeoutMs }).value
	env, _ := settle(s, "runtime.environment", layers, func(l *layer) assets.Setting[map[string]string] { return l.Environment }).value.Get()
	s.Request.Env = maps.Clone(env)

	s.Request.Context.Dir = s.call.Dir
	workspace := settle(s, "runtime.workspace", layers, func(l *layer) assets.Setting[string] { return l.Workspace })
	dir, ok := workspace.value.Get()
	if !ok {
		return nil
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.call.Dir, dir)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		if from := workspace.from; from.kind == kindEngine {
			return diag.Errorf(diag.InvalidConfig, "the workspace of engine %q, %s, is not a directory", from.layer, dir).
				WithHint("Create it, or correct engines.%s.workspace.", from.layer)
		}
		return diag.Errorf(diag.InvalidFlagValue, "the working directory %s is not a directory", dir)
	}
	s.Request.Context.Dir = filepath.Clean(dir)
	return nil
}

// checkLowering finds at the freeze what the engine cannot carry.
func (s *resolution) checkLowering() error {
	_, notices, err := lowering.Lower(s.Request, lowering.Place{Dir: s.Request.Context.Dir, Scratch: os.TempDir()})
	if err != nil && diag.CodeOf(err) == "" {
		return diag.Errorf(diag.InvalidConfig, "%w", err)
	}
	s.notify(slices.DeleteFunc(notices, func(n ir.Notice) bool { return s.editsGranted && n.Field == "tools" })...)
	return err
}

// notify records notices, and repeats as warnings those that mean the work
// will do more, or get less, than its author wrote.
func (s *resolution) notify(notices ...ir.Notice) {
	s.Notices = append(s.Notices, notices...)
	for _, n := range notices {
		if n.Severity == ir.Warning && slices.Contains([]string{"tools", "command", "persona"}, n.Field) {
			s.Warnings = append(s.Warnings, n.Message+" ["+n.Code+"]")
		}
	}
}

// lookup returns the lookup of a ref that the call itself holds.
func (s *resolution) lookup(kind assets.Kind, ref string) lookup {
	l := lookup{kind: kind, ref: ref, scope: s.call.From}
	if l.scope.Home == nil {
		l.dir = s.call.Dir
	}
	return l
}

// onlyStep is the id of the one step in a command's or an agent's plan.
const onlyStep = "main"

// Unit returns the resolution as a unit that is attempted once.
func (r *Resolution) Unit() *ir.Unit {
	return &ir.Unit{Request: r.Request, Provenance: r.Provenance, Notices: r.Notices}
}

// Plan returns a plan whose one step is the resolution. It never parks, so a
// rate limit fails it at once. Its ref is the command's, else the persona's,
// else "akm/" and the kind.
func (r *Resolution) Plan(kind ir.Kind) *ir.Plan {
	plan := &ir.Plan{
		Version:        ir.Version,
		Kind:           kind,
		Ref:            "akm/" + string(kind),
		Jobs:           []ir.Job{{ID: onlyStep, Steps: []ir.Step{{ID: onlyStep, Unit: r.Unit()}}}},
		MaxConcurrency: 1,
		Sources:        r.Sources,
		Warnings:       r.Warnings,
	}
	if len(r.Sources) > 0 {
		plan.Ref, plan.Path = r.Sources[0].Ref, r.Sources[0].Path
	}
	return plan
}
