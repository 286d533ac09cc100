package app

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/task"
	"akm/cmd/akm/internal/app/tasksync"
	"akm/internal/atomicfile"
	"akm/internal/cron"
	"akm/internal/diag"
	"akm/resolver"
)

// NewTask is a task to write and schedule. The draft's Uses may be a path.
type NewTask struct {
	task.Draft
	// Bundle is empty for the working one.
	Bundle                  string
	Disabled, Force, Rebind bool
}

// AddedTask is a task that was written, and the sync that followed.
type AddedTask struct {
	ID        string     `json:"id"`
	Ref       string     `json:"ref"`
	Path      string     `json:"path"`
	BundleDir string     `json:"bundleDir"`
	Schedule  string     `json:"schedule"`
	Enabled   bool       `json:"enabled"`
	Backend   string     `json:"backend"`
	Target    ranTarget  `json:"target"`
	Sync      SyncResult `json:"sync"`
}

// AddTask writes a task, enables it and installs its row.
func (a *App) AddTask(ctx context.Context, id string, o NewTask) (r AddedTask, err error) {
	id = strings.TrimPrefix(id, "tasks/")
	if bundle, rest, qualified := strings.Cut(id, "//"); qualified && cmp.Or(o.Bundle, bundle) == bundle {
		o.Bundle, id = bundle, strings.TrimPrefix(rest, "tasks/")
	}
	if err := o.check(id); err != nil {
		return r, err
	}
	return tasksync.With(ctx, a.Config, true, func(s *tasksync.State) (r AddedTask, err error) {
		if r, err = a.addTask(s, id, o); err != nil {
			return r, err
		}
		if r.Sync, err = switchSchedule(ctx, s, r.Ref, r.Enabled, tasksync.Options{Rebind: o.Rebind}); err != nil {
			return r, diag.Errorf(diag.SchedulerFailed, "%s was written, but is not scheduled: %w", r.Path, err).
				WithHint("Correct that, then run `akm task enable %s`.", r.Ref)
		}
		return r, nil
	})
}

func (o NewTask) check(id string) error {
	targets := min(1, len(o.Uses)) + min(1, len(o.Prompt)) + min(1, len(o.Run))
	_, badSchedule := cron.Parse(o.Schedule)
	switch badID := task.CheckID(id); {
	case badID != nil:
		return diag.Errorf(diag.InvalidFlagValue, "The task id %q %w.", id, badID)
	case o.Schedule == "":
		return diag.Errorf(diag.MissingArgument, "--schedule is required.").WithHint("For example: --schedule '30 7 * * mon-fri'")
	case badSchedule != nil:
		return diag.Errorf(diag.InvalidFlagValue, "--schedule: %w", badSchedule)
	case targets == 0:
		return diag.Errorf(diag.MissingArgument, "The task has nothing to run.").WithHint("Give --workflow, --prompt or --command.")
	case targets > 1:
		return diag.Errorf(diag.InvalidFlagValue, "--workflow, --prompt and --command exclude each other.")
	case len(o.Params) > 0 && o.Uses == "":
		return diag.Errorf(diag.InvalidFlagValue, "--params is only for --workflow.")
	case o.Engine+o.Model != "" && o.Prompt == "":
		return diag.Errorf(diag.InvalidFlagValue, "--engine and --model are only for --prompt.")
	}
	return nil
}

// addTask writes the task's file, once it is known to be valid.
func (a *App) addTask(s *tasksync.State, id string, o NewTask) (r AddedTask, err error) {
	if s.Unreadable != nil && !s.NoScheduler() {
		return r, s.Unreadable
	}
	bundle, err := a.bundleForNewTask(s, o.Bundle)
	if err != nil {
		return r, err
	}
	if o.Uses != "" {
		workflow, err := a.workflowForTask(s.Resolver.Library(), o.Uses, bundle)
		if err != nil {
			return r, err
		}
		o.Uses = strings.TrimPrefix(workflow.Ref(), bundle.Name+"//")
	}
	asset := assets.Asset{Bundle: bundle, Kind: assets.Tasks, ID: "tasks/" + id, File: "tasks/" + id + ".yml"}
	if existing, err := s.Resolver.LocateTask(asset.Ref(), "", ""); err == nil {
		asset = existing
	}
	data, err := o.Encode()
	if err != nil {
		return r, diag.Errorf(diag.InvalidFlagValue, "--params: %w", err).WithHint(`Write it like this: --params '{"limit": 20}'`)
	}
	parsed, err := task.Parse(asset.Path(), data)
	if err != nil {
		return r, err
	}
	r = AddedTask{
		ID: id, Ref: asset.Ref(), Path: asset.Path(), BundleDir: bundle.Root, Schedule: o.Schedule, Enabled: !o.Disabled,
		Backend: s.Backend.Name(), Target: ranTarget{parsed.Target.Kind, o.Uses, o.Engine, parsed.Target.Exec.Argv},
	}
	return r, writeTask(asset, data, o.Force)
}

// workflowForTask finds a workflow by ref or path. A task can name only one in a registered bundle.
func (a *App) workflowForTask(library *assets.Library, target string, home *assets.Bundle) (assets.Asset, error) {
	if !assets.IsPath(target) {
		return library.Find(assets.Workflows, target, assets.Scope{Home: home})
	}
	workflow, err := library.Locate(assets.Workflows, target, a.Dir)
	if err == nil && !slices.Contains(library.Bundles, workflow.Bundle) {
		err = diag.Errorf(diag.InvalidFlagValue, "%s is in no registered bundle, so a task cannot refer to it.", target).
			WithHint("Run `akm bundle add` on %s, then add the task again.", workflow.Bundle.Root)
	}
	return workflow, err
}

// bundleForNewTask makes ~/akm if there is no working bundle: a scheduler finds only registered tasks.
func (a *App) bundleForNewTask(s *tasksync.State, name string) (*assets.Bundle, error) {
	name = cmp.Or(name, s.Config.DefaultWriteTarget)
	library := s.Resolver.Library()
	if name == "" && library.Working == nil && library.WorkingErr == nil && s.Config.Dirs.Home != "" {
		if err := os.MkdirAll(filepath.Join(s.Config.Dirs.Home, "akm"), 0o777); err != nil {
			return nil, diag.Errorf(diag.BundleNotFound, "making the working bundle: %w", err)
		}
		s.Resolver = resolver.New(s.Config)
		library = s.Resolver.Library()
	}
	bundle, err := a.writableBundle(library, name)
	if err == nil && bundle != library.Working && bundle.Name != name {
		return nil, diag.Errorf(diag.InvalidFlagValue, "There is no bundle %q to write to.", cmp.Or(name, s.Config.DefaultBundle)).
			WithHint("Name one with --bundle. `akm bundle list` shows them.")
	}
	return bundle, err
}

func writeTask(asset assets.Asset, data []byte, replace bool) error {
	root, err := os.OpenRoot(asset.Bundle.Root)
	if err == nil {
		defer root.Close()
		// This fails if the directory is a symlink out of the bundle.
		err = root.MkdirAll(filepath.Dir(asset.File), 0o777)
	}
	write := atomicfile.Create
	if replace {
		write = atomicfile.Replace
	}
	if err == nil {
		err = write(asset.Path(), data, 0o644)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return diag.Errorf(diag.AlreadyExists, "%s exists.", asset.Path()).WithHint("Choose another id, or replace it with --force.")
	case err != nil:
		return diag.Errorf(diag.InvalidFlagValue, "cannot write %s: %w", asset.Path(), err)
	}
	return nil
}
