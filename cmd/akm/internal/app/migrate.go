package app

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"akm/assets"
	"akm/assets/task/migrate"
	"akm/cmd/akm/internal/app/tasksync"
	"akm/internal/diag"
)

// Migration is what was, or would be, done with each task file.
type Migration struct {
	SchemaVersion int      `json:"schemaVersion"`
	Status        string   `json:"status"`
	Blockers      []string `json:"blockers"`
	TaskFiles     struct {
		Changed int            `json:"changed"`
		Skipped int            `json:"skipped"`
		Blocked int            `json:"blocked"`
		Files   []migratedFile `json:"files"`
	} `json:"taskFiles"`
	// Enables lists the refs that go into scheduler.enabled.
	Enables    []string `json:"enables"`
	Warnings   []string `json:"warnings,omitempty"`
	BackupPath string   `json:"backupPath,omitempty"`
	Applied    *int     `json:"applied,omitempty"`
}

type migratedFile struct {
	FilePath   string         `json:"filePath"`
	Status     migrate.Status `json:"status"`
	Reason     string         `json:"reason"`
	BeforeHash string         `json:"beforeHash"`
	AfterHash  string         `json:"afterHash,omitempty"`
	Detail     string         `json:"detail,omitempty"`
	Notice     string         `json:"notice,omitempty"`
	Steps      []migrate.Step `json:"steps,omitempty"`
	// After is the new text, if that was asked for.
	After string `json:"after,omitempty"`

	Faults []diag.Diagnostic `json:"-"`
}

// Migrate plans the conversion to version 4 of the given task files, or of those of every
// bundle. With apply it backs them up and converts them. withText adds each new text.
func (a *App) Migrate(ctx context.Context, paths []string, apply, withText bool) (Migration, error) {
	return tasksync.With(ctx, a.Config, apply, func(s *tasksync.State) (r Migration, err error) {
		r = Migration{SchemaVersion: 1, Blockers: []string{}, Enables: []string{}}
		sources, err := r.findSources(s.Resolver.Library(), paths, a.Dir)
		if err != nil {
			return r, err
		}
		files, enabled := make([]migrate.File, len(sources)), map[string]bool{}
		for _, ref := range s.Enabled() {
			enabled[ref] = true
		}
		for i, asset := range sources {
			files[i] = migrate.Plan(asset)
			r.keepEnabledState(&files[i], enabled[asset.Ref()], slices.Contains(s.Resolver.Library().Bundles, asset.Bundle))
		}
		if apply {
			// The config comes first: once a file is converted, nothing else says that it was enabled.
			if len(r.Enables) > 0 {
				if err := s.SetEnabled(ctx, r.Enables, nil); err != nil {
					return r, err
				}
			}
			backup := filepath.Join(s.Config.Dirs.Data, "backups", "tasks", fmt.Sprintf("%d-%s", time.Now().UnixMilli(), ulid.Make()))
			for i := range files {
				files[i] = migrate.Apply(files[i], backup)
			}
			if r.Applied = &r.TaskFiles.Changed; slices.ContainsFunc(files, func(f migrate.File) bool { return f.Status == migrate.Changed }) {
				r.BackupPath = backup
			}
		}
		r.summarize(files, withText)
		return r, nil
	})
}

func (r *Migration) findSources(library *assets.Library, paths []string, dir string) (sources []assets.Asset, err error) {
	for _, path := range paths {
		asset, err := library.Locate(assets.Tasks, path, dir)
		if err != nil {
			return nil, err
		}
		sources = append(sources, asset)
	}
	if len(paths) > 0 {
		return sources, nil
	}
	for _, bundle := range library.Bundles {
		found, faults := migrate.Sources(bundle)
		sources = append(sources, found...)
		for _, fault := range faults {
			r.Warnings = append(r.Warnings, strings.TrimSpace(fault.Headline()+" "+fault.Remedy))
		}
	}
	for name, err := range library.Unavailable {
		r.Warnings = append(r.Warnings, fmt.Sprintf("bundle %s was not read: %v", name, err))
	}
	slices.Sort(r.Warnings)
	return sources, library.WorkingErr
}

func (r *Migration) keepEnabledState(f *migrate.File, listed, registered bool) {
	switch ref := f.Asset.Ref(); {
	case f.Enabled && !registered:
		f.Notices = append(f.Notices, "It is in no bundle, so its schedule cannot be enabled.")
	case f.Enabled && !listed:
		r.Enables = append(r.Enables, ref)
		f.Notices = append(f.Notices, "It stays enabled: "+ref+" is added to scheduler.enabled.")
	case f.Disabled && listed:
		f.Notices = append(f.Notices, "The file disabled it, but scheduler.enabled has it, and decides. To stop it, run: akm task disable "+ref)
	case f.Disabled:
		f.Notices = append(f.Notices, "It stays disabled.")
	}
}

func (r *Migration) summarize(files []migrate.File, withText bool) {
	counts := &r.TaskFiles
	counts.Files = make([]migratedFile, len(files))
	for i, f := range files {
		counts.Files[i] = migratedFile{
			FilePath: f.Asset.Path(), Status: f.Status, Reason: f.Reason, BeforeHash: f.BeforeHash, AfterHash: f.AfterHash,
			Detail: f.Detail, Notice: strings.Join(f.Notices, " "), Steps: f.Steps, Faults: f.Faults,
		}
		if withText {
			counts.Files[i].After = f.After()
		}
		switch f.Status {
		case migrate.Changed:
			counts.Changed++
		case migrate.Skipped:
			counts.Skipped++
		case migrate.Blocked:
			counts.Blocked++
			r.Blockers = append(r.Blockers, f.Asset.Path()+": "+f.Reason)
		}
	}
	switch {
	case counts.Blocked > 0:
		r.Status = "blocked"
	case counts.Changed > 0 && r.Applied == nil:
		r.Status = "ready"
	default:
		r.Status = "current"
	}
}
