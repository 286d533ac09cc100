package app

import (
	"context"
	"errors"
	"slices"

	"akm/assets"
	"akm/engine"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
	"akm/resolver"
)

// Workflows lists those that Start takes, by their full refs, if their ref, title
// or description holds each word of the query.
func (s *Serving) Workflows(query string) (Startables, error) {
	cfg, err := s.App().Config()
	if err != nil {
		return Startables{}, err
	}
	result := Startables{Entries: []Startable{}, Warnings: cfg.Warnings}
	library := resolver.New(cfg).Library()
	bundles := library.Bundles
	if builtin := library.Builtin(); builtin != nil {
		bundles = append(slices.Clip(bundles), builtin)
	}
	for _, bundle := range bundles {
		found, faults := bundle.List(assets.Workflows)
		result.warn(faults)
		for _, asset := range found {
			result.add(asset, asset.Ref(), query)
		}
	}
	return result, nil
}

// Workflow describes one that Start takes. Its Ref is the full one.
func (s *Serving) Workflow(ref string) (Startable, error) {
	asset, err := s.App().registeredWorkflow(ref)
	if err != nil {
		return Startable{}, err
	}
	entry, err := describeStartable(asset)
	entry.Kind, entry.Ref = asset.Kind.Singular(), asset.Ref()
	return entry, err
}

// registeredWorkflow finds a workflow by ref. It never looks at a file outside the registered bundles.
func (a *App) registeredWorkflow(ref string) (assets.Asset, error) {
	if assets.IsPath(ref) {
		return assets.Asset{}, diag.Errorf(diag.InvalidFlagValue, "%.200q is a path, and `akm serve` takes only the workflows of registered bundles, and built-in ones", ref).
			WithHint("Give a ref such as kit//workflows/review. `akm bundle add <directory>` registers a bundle.")
	}
	r, err := a.resolverHere()
	if err != nil {
		return assets.Asset{}, err
	}
	return r.Library().Find(assets.Workflows, ref, assets.Scope{})
}

// Runs is List, but q.Workflow must be a ref.
func (s *Serving) Runs(ctx context.Context, q ListQuery) (RunList, error) {
	a := s.App()
	if q.Workflow != "" {
		if _, err := a.registeredWorkflow(q.Workflow); err != nil {
			return RunList{}, err
		}
	}
	return a.List(ctx, q)
}

// ServedStart asks serve for a new run of a workflow.
type ServedStart struct {
	Ref    string
	Params []Flag
	// Key, if set, makes a repeat of the request return the first one's run.
	Key string `json:"-"`
}

// Start creates a run in serve's directory and scope, as `workflow run --detach` would.
func (s *Serving) Start(ctx context.Context, r ServedStart) (Outcome, error) {
	a := s.App()
	return s.submit(ctx, r.Key, r, func() (engine.Submission, []string, error) {
		asset, err := a.registeredWorkflow(r.Ref)
		if err != nil {
			return engine.Submission{}, nil, err
		}
		planned, err := a.planToRun(ir.Flags{Target: asset.Ref()}, Params{Flags: r.Params})
		if err != nil {
			return engine.Submission{}, nil, err
		}
		scope, err := a.Scope()
		return engine.Submission{Plan: planned.Plan, Params: planned.Params, Scope: scope}, planned.Warnings, err
	})
}

// ServedFork is a ForkRequest that can name no file.
type ServedFork struct {
	// Parent is a run's id.
	Parent, From string
	// Refreeze has the plan made anew from the parent's own source.
	Refreeze bool
	Params   []Flag
	Files    string
	Worktree bool
	// Key is as in ServedStart.
	Key string `json:"-"`
}

func (r ServedFork) of(parent string) ForkRequest {
	request := ForkRequest{Parent: parent, From: r.From, Params: Params{Flags: r.Params}, Files: r.Files, Worktree: r.Worktree}
	if r.Refreeze {
		request.Refreeze = SameSource
	}
	return request
}

// Fork creates a run that reuses the results of another.
func (s *Serving) Fork(ctx context.Context, r ServedFork) (_ Outcome, err error) {
	if r.Parent, err = s.Find(ctx, r.Parent); err != nil {
		return Outcome{}, err
	}
	s.forking.Lock()
	defer s.forking.Unlock()
	return s.submit(ctx, r.Key, r, func() (engine.Submission, []string, error) {
		start, warnings, err := s.App().prepareFork(ctx, s.app.Engine, r.Parent, r.of(r.Parent))
		return engine.Submission{Plan: start.Plan, Params: start.Params, Scope: start.Scope, Fork: start.Fork}, warnings, err
	})
}

// PreviewFork says what Fork would run again.
func (s *Serving) PreviewFork(ctx context.Context, r ServedFork) (ForkPreview, error) {
	id, err := s.Find(ctx, r.Parent)
	if err != nil {
		return ForkPreview{}, err
	}
	return s.App().PreviewFork(ctx, r.of(id))
}

// submit leaves the run that prepare describes to the supervisors, unless key has a run already.
func (s *Serving) submit(ctx context.Context, key string, request any, prepare func() (engine.Submission, []string, error)) (Outcome, error) {
	e, outcome := s.app.Engine, Outcome{Executed: []ExecutedStep{}, Detached: true}
	keyed, err := s.lookUpKey(ctx, key, request)
	if err != nil {
		return outcome, err
	}
	if keyed.Run != "" {
		// A repeat reads no source, since that may have changed.
		if head, err := e.Journal().Last(ctx, keyed.Run); err != nil {
			return outcome, err
		} else if head.Count > 0 {
			outcome.Run, err = e.Outline(ctx, keyed.Run)
			outcome.Repeated = true
			return outcome, err
		}
	}
	submission, warnings, err := prepare()
	if err == nil {
		// A request that is refused does not use up its key.
		err = submission.Check(ctx)
	}
	if err != nil {
		return outcome, err
	}
	// From here on a caller that leaves would leave half a run.
	ctx = context.WithoutCancel(ctx)
	if err := keyed.bind(ctx, journal.NewID()); err != nil {
		return outcome, err
	}
	submission.ID, submission.Trigger, submission.Unattended = keyed.Run, s.Trigger, new(engine.Drive)
	err = e.Submit(ctx, submission)
	if outcome.Repeated = errors.Is(err, journal.ErrFenced); err != nil && !outcome.Repeated {
		return outcome, err
	}
	outcome.Warnings = warnings
	outcome.Run, err = e.Outline(ctx, keyed.Run)
	return outcome, err
}
