package app

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"akm/assets"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
)

// RunName is a run's id or a prefix of one, or else the ref or path of a workflow,
// which means its latest run in this scope.
type RunName = string

// onRun calls do with the full id of the run that name means. A name that is
// neither an id nor a workflow is reported as a missing run.
func onRun[T any](ctx context.Context, a *App, name RunName, do func(e *engine.Engine, id string) (T, error)) (result T, err error) {
	err = a.withRun(ctx, name, false, func(e *engine.Engine, id string) (err error) {
		result, err = do(e, id)
		return err
	})
	if !engine.IsID(name) && !assets.IsPath(name) && diag.CodeOf(err) == diag.AssetNotFound {
		if _, missing := a.LocateWorkflow(name); missing != nil {
			err = engine.NotFound(name)
		}
	}
	return result, err
}

// withRun calls use with the full id of the run that target means.
func (a *App) withRun(ctx context.Context, target RunName, allScopes bool, use func(e *engine.Engine, id string) error) error {
	if engine.IsID(target) {
		return a.WithStore(ctx, engine.NotFound(target), func(e *engine.Engine) error {
			id, err := e.Find(ctx, target)
			if err != nil {
				return err
			}
			return use(e, id)
		})
	}
	asset, err := a.LocateWorkflow(target)
	if err != nil {
		return err
	}
	ref := asset.Ref()
	none := diag.Errorf(diag.RunNotFound, "%s has no run in this scope", ref).
		WithHint("Start one with `akm workflow run %s`, or look elsewhere with `akm workflow list --all-scopes`.", target)
	return a.WithStore(ctx, none, func(e *engine.Engine) error {
		if allScopes {
			for run, err := range e.Runs(ctx, "", ref) {
				if err != nil {
					return err
				}
				return use(e, run.ID)
			}
			return diag.Errorf(diag.RunNotFound, "%s has no run", ref)
		}
		scope, err := a.Scope()
		if err != nil {
			return err
		}
		run, err := e.Latest(ctx, scope, ref)
		if err != nil {
			return err
		} else if run == nil {
			return none
		}
		return use(e, run.ID)
	})
}

// isExport tells an exported file from a run's id and from a workflow. A file whose
// name looks like an id must be given as ./name.
func (a *App) isExport(target string) bool {
	extension := strings.ToLower(path.Ext(target))
	if engine.IsID(target) || slices.Contains(workflowExtensions, extension) {
		return false
	}
	info, err := os.Stat(a.path(target))
	return err == nil && !info.IsDir() || extension != "" || assets.IsPath(target)
}

// onReplay verifies a run or an exported file, and calls do with it.
func onReplay[T any](ctx context.Context, a *App, name string, do func(*engine.Replay) (T, error)) (T, error) {
	if a.isExport(name) {
		return then(do)(engine.ReplayFile(ctx, a.path(name)))
	}
	return onRun(ctx, a, name, func(e *engine.Engine, id string) (T, error) { return then(do)(e.Replay(ctx, id)) })
}

// OnReport reads a run or an exported file, and calls do. The report holds only until do returns.
func OnReport[T any](ctx context.Context, a *App, name string, do func(*view.Report) (T, error)) (T, error) {
	if a.isExport(name) {
		return onReplay(ctx, a, name, func(replay *engine.Replay) (T, error) { return do(replay.Report) })
	}
	return onStored(ctx, a, name, do)
}

// onStored is OnReport for a run in the journal.
func onStored[T any](ctx context.Context, a *App, name RunName, do func(*view.Report) (T, error)) (T, error) {
	return onRun(ctx, a, name, func(e *engine.Engine, id string) (T, error) { return then(do)(e.Inspect(ctx, id)) })
}

// then returns a function that passes a value on to do, unless it comes with an error.
func then[V, T any](do func(V) (T, error)) func(V, error) (T, error) {
	return func(value V, err error) (none T, _ error) {
		if err != nil {
			return none, err
		}
		return do(value)
	}
}
