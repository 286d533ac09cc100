package tasksync

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"akm/internal/diag"
	"akm/resolver"
	"akm/resolver/config"
	"akm/scheduler/backend"
)

const lockTimeout = 5 * time.Second

// lock is held by every command that changes rows or enables tasks, from before it reads them.
func lock(ctx context.Context, dirs config.Dirs) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	file := flock.New(filepath.Join(dirs.State, "scheduler.lock"))
	err := os.MkdirAll(dirs.State, 0o700)
	if err == nil {
		_, err = file.TryLockContext(ctx, 10*time.Millisecond)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, diag.Errorf(diag.Contended, "Another process is changing the schedules.").WithHint("Try again when it has ended.")
	case err != nil:
		return nil, diag.Errorf(diag.SchedulerFailed, "locking the schedules: %w", err)
	}
	return file, nil
}

// State is the config, the bundles and the installed rows, as they were read.
type State struct {
	Config   *config.Config
	Resolver *resolver.Resolver
	Backend  backend.Backend
	Table    backend.Table
	// Unreadable is the error from reading the rows. If it is set, Table is empty and nothing is written.
	Unreadable error
}

// With reads the config and the installed rows, and calls use. It holds the schedules' lock if use writes.
func With[T any](ctx context.Context, load func() (*config.Config, error), writes bool, use func(*State) (T, error)) (none T, _ error) {
	cfg, err := load()
	if err != nil {
		return none, err
	}
	dirs := cfg.Dirs
	if writes {
		held, err := lock(ctx, dirs)
		if err != nil {
			return none, err
		}
		defer held.Close()
	}
	// Another process may have edited it since it was loaded.
	if cfg, err = config.Load(dirs); err != nil {
		return none, err
	}
	s := &State{Config: cfg, Resolver: resolver.New(cfg), Backend: backend.ForSystem(dirs.Home, dirs.State)}
	if s.Table, err = s.Backend.Read(ctx); errors.Is(err, backend.ErrNoScheduler) {
		s.Unreadable = diag.Errorf(diag.SchedulerFailed, "%w", err).WithHint("Install cron, or run the schedules with `akm serve`.")
	} else if err != nil {
		s.Unreadable = diag.Errorf(diag.SchedulerFailed, "cannot read the installed rows: %w", err).
			WithHint("Nothing was changed. `akm serve` runs the schedules without %s.", s.Backend.Name())
	}
	return use(s)
}

// NoScheduler reports whether the machine has no scheduler, and so no rows.
func (s *State) NoScheduler() bool { return errors.Is(s.Unreadable, backend.ErrNoScheduler) }

// ours reports whether an entry was installed with this config.
func (s *State) ours(e backend.Entry) bool { return e.ConfigDir == s.Config.Dirs.Config }

// Enabled returns scheduler.enabled. If that is absent, it returns the refs of
// the rows that are installed, AKM's too.
func (s *State) Enabled() []string {
	if s.Config.Scheduler.Enabled != nil {
		return s.Config.Scheduler.Enabled
	}
	var refs []string
	for _, e := range s.Table.Entries {
		if s.ours(e) {
			refs = append(refs, e.Ref)
		}
	}
	for _, foreign := range s.Table.Foreign {
		if ref := s.refOf(foreign); ref != "" && foreign.Active && foreign.Marked {
			refs = append(refs, ref)
		}
	}
	slices.Sort(refs)
	return slices.Compact(refs)
}

// refOf returns the task that another program's row runs, or "".
func (s *State) refOf(foreign backend.ForeignRow) string {
	asset, err := s.Resolver.LocateTask("tasks/"+foreign.ID, foreign.Bundle, "")
	if err != nil {
		return ""
	}
	return asset.Ref()
}

// SetEnabled changes scheduler.enabled, after filling it in if it is absent.
func (s *State) SetEnabled(ctx context.Context, add, remove []string) error {
	if s.Config.Scheduler.Enabled == nil {
		if s.Unreadable != nil && !s.NoScheduler() {
			// A list without the installed rows would have the next sync remove them.
			return s.Unreadable
		}
		add = slices.Concat(s.Enabled(), add)
	}
	cfg, err := config.Edit(ctx, s.Config.Dirs, func(d *config.Draft) error { return d.SetEnabled(add, remove) })
	if err == nil {
		s.Config = cfg
	}
	return err
}

// Apply makes the changes of a plan.
func (s *State) Apply(ctx context.Context, p *Plan) error {
	if s.Config.Scheduler.Enabled == nil {
		if err := s.SetEnabled(ctx, nil, nil); err != nil {
			return err
		}
	}
	if len(p.Unchanged) > 0 {
		// A row whose log cannot be opened does not run.
		if err := os.MkdirAll(LogDir(s.Config.Dirs), 0o700); err != nil {
			return diag.Errorf(diag.SchedulerFailed, "%w", err)
		}
	}
	return s.Write(ctx, slices.Concat(p.Adds, p.Updates), p.Removes)
}

// Write installs some entries and removes others.
func (s *State) Write(ctx context.Context, put, remove []backend.Entry) error {
	if s.Unreadable != nil || len(put)+len(remove) == 0 {
		return s.Unreadable
	}
	if err := s.Backend.Write(ctx, put, IDs(remove)); err != nil {
		return diag.Errorf(diag.SchedulerFailed, "cannot install the rows: %w", err).WithHint("Correct that, then run `akm task sync`.")
	}
	return nil
}

// IDs returns the entries' ids. It is never nil.
func IDs(entries []backend.Entry) []string {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids
}
