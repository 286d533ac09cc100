package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/cmd/akm/internal/app/tasksync"
	"akm/internal/diag"
	"akm/resolver"
)

type enableResult struct {
	Ref     string     `json:"ref"`
	Enabled bool       `json:"enabled"`
	Changed bool       `json:"changed"`
	Sync    syncResult `json:"sync"`
}

func (a *akm) taskEnableCommand() *cobra.Command {
	return a.switchCommand(true, &cobra.Command{
		Use:   "enable <task>",
		Short: "Let a task's or a YAML workflow's schedule fire on this machine",
		Example: `  akm task enable backup
  akm task enable workflows/nightly`,
	})
}

func (a *akm) taskDisableCommand() *cobra.Command {
	return a.switchCommand(false, &cobra.Command{
		Use:     "disable <task>",
		Short:   "Stop a schedule from firing; the task can still be run by hand",
		Example: "  akm task disable backup",
	})
}

func (a *akm) switchCommand(enable bool, cmd *cobra.Command) *cobra.Command {
	var bundle string
	declareTaskBundle(cmd, &bundle)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withRows(cmd.Context(), true, func(s *tasksync.State) error {
			find := refToDisable
			if enable {
				find = refToEnable
			}
			ref, err := find(s, args[0], bundle)
			if err != nil {
				return err
			}
			r := enableResult{Ref: ref, Enabled: enable, Changed: slices.Contains(s.Enabled(), ref) != enable}
			if r.Sync, err = switchSchedule(cmd.Context(), s, ref, enable, tasksync.Options{}); err != nil {
				return err
			}
			if !enable {
				return a.print(r)
			}
			return a.printAndExit(r, r.Sync.exitFor(ref))
		})
	}
	return cmd
}

// locateScheduled finds a task, or else a workflow, whose file may be in tasks/.
func locateScheduled(r *resolver.Resolver, name, bundle string) (assets.Asset, error) {
	cwd, _ := os.Getwd() // Only a relative path needs it.
	asset, err := r.LocateTask(name, bundle, cwd)
	if err == nil && r.Library().KindOf(asset.Path()) != assets.Workflows {
		return asset, nil
	} else if err == nil {
		name = asset.Ref()
	}
	name = strings.Replace(name, "//tasks/", "//", 1)
	if name = strings.TrimPrefix(name, "tasks/"); bundle != "" && !strings.Contains(name, "//") {
		name = bundle + "//" + name
	}
	if workflow, missing := r.LocateWorkflow(name, cwd); missing == nil && (bundle == "" || workflow.Bundle.Name == bundle) {
		return workflow, nil
	}
	return asset, err
}

func refToEnable(s *tasksync.State, name, bundle string) (string, error) {
	asset, err := locateScheduled(s.Resolver, name, bundle)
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

// namesRef reports whether a name and a --bundle, either of which may be empty, fit a qualified ref.
func namesRef(name, bundle, ref string) bool {
	home, id, _ := strings.Cut(ref, "//")
	_, short, _ := strings.Cut(id, "/")
	return (bundle == "" || bundle == home) && slices.Contains([]string{"", ref, id, short, home + "//" + short}, name)
}

// refToDisable looks among the enabled refs first, since their files may be gone.
func refToDisable(s *tasksync.State, name, bundle string) (string, error) {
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
	asset, err := locateScheduled(s.Resolver, name, bundle)
	if err != nil {
		return "", err
	}
	return asset.Ref(), nil
}

func (r enableResult) writeText(w io.Writer) {
	state := "disabled"
	if r.Enabled {
		state = "enabled"
	}
	if !r.Changed {
		state = "already " + state
	}
	fmt.Fprintf(w, "%s is %s.\n", r.Ref, state)
	r.Sync.Skipped = nil
	r.Sync.writeText(w)
}
