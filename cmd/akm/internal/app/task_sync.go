package app

import (
	"context"
	"slices"
	"strings"

	"akm/cmd/akm/internal/app/tasksync"
	"akm/internal/diag"
	"akm/resolver"
	"akm/scheduler/backend"
)

// SyncResult lists, by id, the rows of crontab or launchd that a sync changed or would change.
type SyncResult struct {
	Installed []string           `json:"installed"`
	Updated   []string           `json:"updated"`
	Removed   []string           `json:"removed"`
	Unchanged []string           `json:"unchanged"`
	Skipped   []tasksync.Skip    `json:"skipped"`
	Failures  []tasksync.Failure `json:"failures"`
	Backend   string             `json:"backend"`
	Warnings  []string           `json:"warnings,omitempty"`
}

// SyncTasks brings crontab or launchd in line with the enabled schedules.
func (a *App) SyncTasks(ctx context.Context, o tasksync.Options, dryRun bool) (SyncResult, error) {
	return tasksync.With(ctx, a.Config, !dryRun, func(s *tasksync.State) (r SyncResult, err error) {
		if s.Unreadable != nil {
			return r, s.Unreadable
		}
		plan, err := s.Plan(o)
		if err != nil {
			return r, err
		}
		if !dryRun {
			err = s.Apply(ctx, plan)
		}
		return newSyncResult(s, plan), err
	})
}

func newSyncResult(s *tasksync.State, p *tasksync.Plan) SyncResult {
	return SyncResult{
		Installed: tasksync.IDs(p.Adds), Updated: tasksync.IDs(p.Updates), Removed: tasksync.IDs(p.Removes), Unchanged: tasksync.IDs(p.Unchanged),
		Skipped: p.Skipped, Failures: p.Failures, Backend: s.Backend.Name(), Warnings: p.Warnings,
	}
}

// Failed reports whether a ref could not be scheduled. One that only `serve` can fire has not failed.
func (r SyncResult) Failed(ref string) bool {
	return slices.ContainsFunc(r.Failures, func(f tasksync.Failure) bool { return f.Ref == ref && !f.NeedsServe })
}

// Activation is a schedule that was enabled or disabled, and the sync that followed.
type Activation struct {
	Ref     string     `json:"ref"`
	Enabled bool       `json:"enabled"`
	Changed bool       `json:"changed"`
	Sync    SyncResult `json:"sync"`
}

// SetEnabled decides whether the schedule of a task or a workflow fires on this machine.
func (a *App) SetEnabled(ctx context.Context, name, bundle string, enable bool) (Activation, error) {
	return tasksync.With(ctx, a.Config, true, func(s *tasksync.State) (r Activation, err error) {
		find := a.refToDisable
		if enable {
			find = a.refToEnable
		}
		if r.Ref, err = find(s, name, bundle); err != nil {
			return r, err
		}
		r.Enabled, r.Changed = enable, slices.Contains(s.Enabled(), r.Ref) != enable
		r.Sync, err = switchSchedule(ctx, s, r.Ref, enable, tasksync.Options{})
		return r, err
	})
}

// switchSchedule enables or disables a ref, and syncs. On a machine
// with no scheduler it only sets the config, which is all that `serve` needs.
func switchSchedule(ctx context.Context, s *tasksync.State, ref string, enable bool, o tasksync.Options) (SyncResult, error) {
	add, remove := []string{ref}, []string(nil)
	if !enable {
		add, remove = remove, add
	}
	if s.Unreadable != nil && !s.NoScheduler() {
		return SyncResult{}, s.Unreadable
	}
	if err := s.SetEnabled(ctx, add, remove); err != nil {
		return SyncResult{}, err
	}
	plan, err := s.Plan(o)
	if err != nil {
		return SyncResult{}, err
	}
	if s.NoScheduler() {
		plan.Adds, plan.Warnings = nil, []string{backend.ErrNoScheduler.Error() + ", so schedules fire only while `akm serve` runs"}
		return newSyncResult(s, plan), nil
	}
	return newSyncResult(s, plan), s.Apply(ctx, plan)
}

func (a *App) refToEnable(s *tasksync.State, name, bundle string) (string, error) {
	asset, err := a.locateScheduled(s.Resolver, name, bundle)
	if err != nil {
		return "", err
	}
	bindings, err := resolver.Bindings(asset)
	switch {
	case err != nil:
		return "", err
	case !slices.Contains(s.Resolver.Library().Bundles, asset.Bundle):
		return "", diag.Errorf(diag.InvalidFlagValue, "%s is in no bundle, so a scheduler could not find it.", asset.Path()).
			WithHint("Run `akm bundle add %s` first.", asset.Bundle.Root)
	case len(bindings) == 0:
		return "", diag.Errorf(diag.InvalidFlagValue, "%s has no schedule.", asset.Ref()).WithHint("Add one to %s.", asset.Path())
	}
	return asset.Ref(), nil
}

// refToDisable looks among the enabled refs first, since their files may be gone.
func (a *App) refToDisable(s *tasksync.State, name, bundle string) (string, error) {
	var matches []string
	for _, ref := range s.Enabled() {
		if name != "" && namesRef(name, bundle, ref) {
			matches = append(matches, ref)
		}
	}
	if len(matches) > 1 {
		return "", diag.Errorf(diag.InvalidFlagValue, "%q could be %s.", name, strings.Join(matches, " or ")).WithHint("Name one of them in full.")
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	asset, err := a.locateScheduled(s.Resolver, name, bundle)
	if err != nil {
		return "", err
	}
	return asset.Ref(), nil
}
