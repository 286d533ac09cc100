package app

import (
	"context"
	"encoding/json"
	"errors"
	"time"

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
	for _, bundle := range resolver.New(cfg).Library().Bundles {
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
		return assets.Asset{}, diag.Errorf(diag.InvalidFlagValue, "%.200q is a path, and `akm serve` starts only the workflows of registered bundles", ref).
			WithHint("Give a ref such as kit//workflows/review. `akm bundle add <directory>` registers a bundle.")
	}
	r, err := a.resolverHere()
	if err != nil {
		return assets.Asset{}, err
	}
	return r.Library().Find(assets.Workflows, ref, assets.Scope{})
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
		planned, err := a.Plan(ir.Flags{Target: asset.Ref()}, Params{Flags: r.Params})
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

const (
	keysTable = "request-keys"
	// KeyLifetime is how long the key of a request is remembered, at least.
	KeyLifetime = 7 * 24 * time.Hour
)

// keyedRequest is written before its run, and whoever finds that run missing creates it.
type keyedRequest struct {
	Run string `json:"run"`
	// Hash is that of the request.
	Hash string    `json:"hash"`
	At   time.Time `json:"at"`
}

// submit leaves the run that prepare describes to the supervisors, unless key has a run already.
func (s *Serving) submit(ctx context.Context, key string, request any, prepare func() (engine.Submission, []string, error)) (Outcome, error) {
	e, outcome := s.app.Engine, Outcome{Executed: []ExecutedStep{}, Detached: true}
	keys, group := e.Journal().Table(keysTable), string(s.Trigger)
	encoded, err := ir.Encode(request)
	if err != nil {
		return outcome, err
	}
	own := keyedRequest{Run: journal.NewID(), Hash: ir.Hash(encoded), At: time.Now()}
	// adopt takes the run's id from the row of an earlier request.
	adopt := func(row journal.Row) error {
		hash := own.Hash
		if err := json.Unmarshal(row.Data, &own); err != nil || own.Hash == hash {
			return err
		}
		return diag.Errorf(diag.AlreadyExists, "the key %.200q was used for a different request, which made run %s", key, own.Run).WithHint("Give each request a key of its own.")
	}
	var row journal.Row
	if key != "" {
		if row, err = keys.Get(ctx, group, key); err != nil {
			return outcome, err
		}
	}
	if row.Seq != 0 {
		if err := adopt(row); err != nil {
			return outcome, err
		}
		// A repeat reads no source, since that may have changed.
		if head, err := e.Journal().Last(ctx, own.Run); err != nil {
			return outcome, err
		} else if head.Count > 0 {
			outcome.Run, err = e.Outline(ctx, own.Run)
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
	if key != "" && row.Seq == 0 {
		data, _ := json.Marshal(own) // Its fields always encode.
		if row, err = keys.Put(ctx, group, key, 0, data); errors.Is(err, journal.ErrFenced) {
			err = adopt(row)
		}
		if err != nil {
			return outcome, err
		}
	}
	submission.ID, submission.Trigger, submission.Unattended = own.Run, s.Trigger, new(engine.Drive)
	err = e.Submit(ctx, submission)
	if outcome.Repeated = errors.Is(err, journal.ErrFenced); err != nil && !outcome.Repeated {
		return outcome, err
	}
	outcome.Warnings = warnings
	outcome.Run, err = e.Outline(ctx, own.Run)
	return outcome, err
}

// ForgetOldKeys deletes the keys of requests that are older than KeyLifetime.
func (a *App) ForgetOldKeys(ctx context.Context) error {
	return a.Engine.Journal().Table(keysTable).DeleteIf(ctx, func(row journal.Row) (bool, error) {
		var request keyedRequest
		err := json.Unmarshal(row.Data, &request)
		return time.Since(request.At) > KeyLifetime, err
	})
}
