package cli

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

// withRun calls use with the full id of the run that target names: by its id, or
// as the latest run of a workflow in this scope.
func (a *akm) withRun(ctx context.Context, target string, use func(e *engine.Engine, id string) error) error {
	if !engine.IsID(target) && !assets.IsPath(target) {
		if _, err := a.workflowRef(target); diag.CodeOf(err) == diag.AssetNotFound {
			return engine.NotFound(target)
		}
	}
	return a.withTarget(ctx, target, false, use)
}

// withTarget is withRun where a name that is no run's id is taken for a workflow's.
func (a *akm) withTarget(ctx context.Context, target string, allScopes bool, use func(e *engine.Engine, id string) error) error {
	if engine.IsID(target) {
		return a.app().WithStore(ctx, engine.NotFound(target), func(e *engine.Engine) error {
			id, err := e.Find(ctx, target)
			if err != nil {
				return err
			}
			return use(e, id)
		})
	}
	ref, err := a.workflowRef(target)
	if err != nil {
		return err
	}
	none := diag.Errorf(diag.RunNotFound, "%s has no run in this scope", ref).
		WithHint("Start one with `akm workflow run %s`, or look elsewhere with `akm workflow list --all-scopes`.", target)
	return a.app().WithStore(ctx, none, func(e *engine.Engine) error {
		if allScopes {
			for run, err := range e.Runs(ctx, "", ref) {
				if err != nil {
					return err
				}
				return use(e, run.ID)
			}
			return diag.Errorf(diag.RunNotFound, "%s has no run", ref)
		}
		scope, err := a.app().Scope()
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

// isExport tells an exported file from a run's id and from a workflow. A file in
// the way of an id is reached as ./name.
func isExport(target string) bool {
	extension := strings.ToLower(path.Ext(target))
	if engine.IsID(target) || slices.Contains([]string{".md", ".yml", ".yaml"}, extension) {
		return false
	}
	info, err := os.Stat(target)
	return err == nil && !info.IsDir() || extension != "" || assets.IsPath(target)
}

// withReplay checks the run that an id or an exported file names, and calls use.
func (a *akm) withReplay(ctx context.Context, target string, use func(*engine.Replay) error) error {
	call := func(replay *engine.Replay, err error) error {
		if err != nil {
			return err
		}
		return use(replay)
	}
	if isExport(target) {
		return call(engine.ReplayFile(ctx, target))
	}
	return a.withRun(ctx, target, func(e *engine.Engine, id string) error { return call(e.Replay(ctx, id)) })
}

// withReport reads the run that an id or an exported file names, and calls use.
func (a *akm) withReport(ctx context.Context, target string, use func(*view.Report) error) error {
	if isExport(target) {
		return a.withReplay(ctx, target, func(replay *engine.Replay) error { return use(replay.Report) })
	}
	return a.withRun(ctx, target, func(e *engine.Engine, id string) error {
		report, err := e.Inspect(ctx, id)
		if err != nil {
			return err
		}
		return use(report)
	})
}
