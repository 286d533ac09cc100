package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/assets/task"
	"akm/cmd/akm/internal/app/tasksync"
	"akm/internal/atomicfile"
	"akm/internal/cron"
	"akm/internal/diag"
	"akm/resolver"
)

type addOptions struct {
	task.Draft
	bundle, params          string
	timeoutMs               int64
	disabled, force, rebind bool
}

type addedTask struct {
	ID        string      `json:"id"`
	Ref       string      `json:"ref"`
	Path      string      `json:"path"`
	BundleDir string      `json:"bundleDir"`
	Schedule  string      `json:"schedule"`
	Enabled   bool        `json:"enabled"`
	Backend   string      `json:"backend"`
	Target    addedTarget `json:"target"`
	Sync      syncResult  `json:"sync"`
}

type addedTarget struct {
	Kind   task.TargetKind `json:"kind"`
	Ref    string          `json:"ref,omitempty"`
	Engine string          `json:"engine,omitempty"`
	Cmd    []string        `json:"cmd,omitempty"`
}

func (a *akm) taskAddCommand() *cobra.Command {
	var o addOptions
	cmd := &cobra.Command{
		Use:   "add <id>",
		Short: "Write a scheduled task, enable it and install its row",
		Example: `  akm task add backup --schedule @daily --command 'tar czf ~/notes.tgz ~/notes'
  akm task add digest --schedule '30 7 * * mon' --workflow digest --params '{"feed": "security"}'
  akm task add triage --schedule @hourly --prompt 'Label the new issues.' --engine claude`,
		RunE: func(cmd *cobra.Command, args []string) error {
			id := strings.TrimPrefix(args[0], "tasks/")
			if bundle, rest, qualified := strings.Cut(id, "//"); qualified && cmp.Or(o.bundle, bundle) == bundle {
				o.bundle, id = bundle, strings.TrimPrefix(rest, "tasks/")
			}
			if cmd.Flags().Changed("timeout-ms") {
				o.TimeoutMs = &o.timeoutMs
			}
			if err := o.check(id); err != nil {
				return err
			}
			return a.withRows(cmd.Context(), true, func(s *tasksync.State) error {
				r, err := addTask(s, id, o)
				if err != nil {
					return err
				}
				if r.Sync, err = switchSchedule(cmd.Context(), s, r.Ref, r.Enabled, tasksync.Options{Rebind: o.rebind}); err != nil {
					return diag.Errorf(diag.SchedulerFailed, "%s was written, but is not scheduled: %w", r.Path, err).
						WithHint("Correct that, then run `akm task enable %s`.", r.Ref)
				}
				return a.printAndExit(r, r.Sync.exitFor(r.Ref))
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Schedule, "schedule", "", "when it fires: five `cron` fields, or an alias such as @daily")
	flags.StringVar(&o.Uses, "workflow", "", "run the workflow with this `ref` or path")
	flags.StringVar(&o.params, "params", "", "the workflow's params, as a `JSON` object")
	flags.StringVar(&o.Prompt, "prompt", "", "send this `text` to an engine")
	flags.StringVar(&o.Engine, "engine", "", "the prompt's `engine`")
	flags.StringVar(&o.Model, "model", "", "the prompt's `model`")
	flags.StringVar(&o.Run, "command", "", "run this shell `text`")
	flags.Int64Var(&o.timeoutMs, "timeout-ms", 0, "stop it after this many `milliseconds`")
	flags.StringVar(&o.Name, "name", "", "a `title` for it")
	flags.StringVar(&o.Description, "description", "", "`text` that says what it does")
	flags.StringVar(&o.WhenToUse, "when-to-use", "", "`text` that says when to run it")
	flags.StringSliceVar(&o.Tags, "tags", nil, "its `tags`, separated by commas")
	flags.StringVar(&o.bundle, "bundle", "", "write it to this `bundle`, not the working one")
	flags.BoolVar(&o.disabled, "disabled", false, "write it, and leave it disabled")
	flags.BoolVar(&o.force, "force", false, "replace a task with this id")
	flags.BoolVar(&o.rebind, "rebind", false, rebindUsage)
	return cmd
}

func (o addOptions) check(id string) error {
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
	case o.params != "" && o.Uses == "":
		return diag.Errorf(diag.InvalidFlagValue, "--params is only for --workflow.")
	case o.Engine+o.Model != "" && o.Prompt == "":
		return diag.Errorf(diag.InvalidFlagValue, "--engine and --model are only for --prompt.")
	}
	return nil
}

// addTask writes the task's file, once it is known to be sound.
func addTask(s *tasksync.State, id string, o addOptions) (r addedTask, err error) {
	if s.Unreadable != nil && !s.NoScheduler() {
		return r, s.Unreadable
	}
	bundle, err := bundleForNewTask(s, o.bundle)
	if err != nil {
		return r, err
	}
	if o.Uses != "" {
		workflow, err := workflowForTask(s.Resolver.Library(), o.Uses, bundle)
		if err != nil {
			return r, err
		}
		o.Uses = strings.TrimPrefix(workflow.Ref(), bundle.Name+"//")
	}
	asset := assets.Asset{Bundle: bundle, Kind: assets.Tasks, ID: "tasks/" + id, File: "tasks/" + id + ".yml"}
	if existing, err := s.Resolver.LocateTask(asset.Ref(), "", ""); err == nil {
		asset = existing
	}
	o.Params = []byte(o.params)
	data, err := o.Encode()
	if err != nil {
		return r, diag.Errorf(diag.InvalidFlagValue, "--params: %w", err).WithHint(`Write it like this: --params '{"limit": 20}'`)
	}
	parsed, err := task.Parse(asset.Path(), data)
	if err != nil {
		return r, err
	}
	r = addedTask{
		ID: id, Ref: asset.Ref(), Path: asset.Path(), BundleDir: bundle.Root, Schedule: o.Schedule, Enabled: !o.disabled,
		Backend: s.Backend.Name(), Target: addedTarget{parsed.Target.Kind, o.Uses, o.Engine, parsed.Target.Exec.Argv},
	}
	return r, writeTask(asset, data, o.force)
}

// workflowForTask finds a workflow by ref or path. A task can name only one in a registered bundle.
func workflowForTask(library *assets.Library, target string, home *assets.Bundle) (assets.Asset, error) {
	if !assets.IsPath(target) {
		return library.Find(assets.Workflows, target, assets.Scope{Home: home})
	}
	workflow, err := library.Locate(assets.Workflows, target, ".")
	if err == nil && !slices.Contains(library.Bundles, workflow.Bundle) {
		err = diag.Errorf(diag.InvalidFlagValue, "%s is in no registered bundle, so a task cannot refer to it.", target).
			WithHint("Run `akm bundle add` on %s, then add the task again.", workflow.Bundle.Root)
	}
	return workflow, err
}

// bundleForNewTask makes ~/akm if there is no working bundle: a scheduler finds only registered tasks.
func bundleForNewTask(s *tasksync.State, name string) (*assets.Bundle, error) {
	name = cmp.Or(name, s.Config.DefaultWriteTarget)
	library := s.Resolver.Library()
	if name == "" && library.Working == nil && library.WorkingErr == nil && s.Config.Dirs.Home != "" {
		if err := os.MkdirAll(filepath.Join(s.Config.Dirs.Home, "akm"), 0o777); err != nil {
			return nil, diag.Errorf(diag.BundleNotFound, "making the working bundle: %w", err)
		}
		s.Resolver = resolver.New(s.Config)
		library = s.Resolver.Library()
	}
	bundle, err := bundleForNewWorkflow(library, name)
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

func (r addedTask) writeText(w io.Writer) {
	fmt.Fprintf(w, "Created %s\n", r.Path)
	enableResult{Ref: r.Ref, Enabled: r.Enabled, Changed: true, Sync: r.Sync}.writeText(w)
}
