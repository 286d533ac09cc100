package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/spf13/cobra"

	"akm/assets"
	"akm/assets/task/migrate"
	"akm/cmd/akm/internal/app/tasksync"
	"akm/internal/diag"
)

type migrationReport struct {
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
	// After is the new text, at --detail full.
	After string `json:"after,omitempty"`

	faults []diag.Diagnostic
}

func (a *akm) migrateCommand() *cobra.Command {
	group := &cobra.Command{
		Use:   "migrate",
		Short: "Convert tasks of versions 2 and 3 to version 4",
		Example: `  akm migrate status
  akm migrate apply`,
	}
	var dryRun bool
	apply := &cobra.Command{
		Use:   "apply [file...]",
		Short: "Back up and convert the tasks of every bundle, or the given files",
		Example: `  akm migrate apply --dry-run --detail full
  akm migrate apply`,
		RunE: func(cmd *cobra.Command, files []string) error { return a.migrate(cmd, files, !dryRun) },
	}
	apply.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change, and write nothing")
	group.AddCommand(apply, &cobra.Command{
		Use:     "status [file...]",
		Short:   "Show what `apply` would do with each task; --detail full adds the new text",
		Example: "  akm migrate status",
		RunE:    func(cmd *cobra.Command, files []string) error { return a.migrate(cmd, files, false) },
	})
	return group
}

func (a *akm) migrate(cmd *cobra.Command, paths []string, apply bool) error {
	return a.withRows(cmd.Context(), apply, func(s *tasksync.State) error {
		r := migrationReport{SchemaVersion: 1, Blockers: []string{}, Enables: []string{}}
		sources, err := r.findSources(s.Resolver.Library(), paths)
		if err != nil {
			return err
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
				if err := s.SetEnabled(cmd.Context(), r.Enables, nil); err != nil {
					return err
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
		r.summarize(files, a.detail() == "full")
		return a.printAndExit(r, min(1, r.TaskFiles.Blocked))
	})
}

func (r *migrationReport) findSources(library *assets.Library, paths []string) (sources []assets.Asset, err error) {
	cwd, _ := os.Getwd() // Only a relative path needs it.
	for _, path := range paths {
		asset, err := library.Locate(assets.Tasks, path, cwd)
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

func (r *migrationReport) keepEnabledState(f *migrate.File, listed, registered bool) {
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

func (r *migrationReport) summarize(files []migrate.File, withText bool) {
	counts := &r.TaskFiles
	counts.Files = make([]migratedFile, len(files))
	for i, f := range files {
		counts.Files[i] = migratedFile{
			FilePath: f.Asset.Path(), Status: f.Status, Reason: f.Reason, BeforeHash: f.BeforeHash, AfterHash: f.AfterHash,
			Detail: f.Detail, Notice: strings.Join(f.Notices, " "), Steps: f.Steps, faults: f.Faults,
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

func (r migrationReport) writeText(w io.Writer) {
	for _, f := range r.TaskFiles.Files {
		fmt.Fprintf(w, "%-7s  %s (%s)\n", f.Status, f.FilePath, f.Reason)
		more := []string{f.Notice, f.After}
		for _, fault := range f.faults {
			more = append(more, fault.String())
		}
		if len(f.faults) == 0 {
			more = append(more, f.Detail)
		}
		for _, text := range more {
			for line := range strings.Lines(text) {
				fmt.Fprintln(w, "        ", strings.TrimRight(line, "\r\n"))
			}
		}
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
	fmt.Fprintf(w, "%d changed, %d skipped, %d blocked.\n", r.TaskFiles.Changed, r.TaskFiles.Skipped, r.TaskFiles.Blocked)
	switch {
	case r.BackupPath != "":
		fmt.Fprintf(w, "The originals are in %s\nRun `akm task sync` to install the schedules.\n", r.BackupPath)
	case r.TaskFiles.Changed > 0:
		fmt.Fprintln(w, "Nothing was written. Run `akm migrate apply` to convert them.")
	}
}
