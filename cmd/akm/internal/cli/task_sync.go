package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app/tasksync"
	"akm/scheduler/backend"
)

type syncResult struct {
	Installed []string           `json:"installed"`
	Updated   []string           `json:"updated"`
	Removed   []string           `json:"removed"`
	Unchanged []string           `json:"unchanged"`
	Skipped   []tasksync.Skip    `json:"skipped"`
	Failures  []tasksync.Failure `json:"failures"`
	Backend   string             `json:"backend"`
	Warnings  []string           `json:"warnings,omitempty"`
}

type syncPreview struct {
	Backend     string             `json:"backend"`
	DryRun      bool               `json:"dryRun"`
	Adds        []string           `json:"adds"`
	Updates     []string           `json:"updates"`
	Removes     []string           `json:"removes"`
	Unchanged   []string           `json:"unchanged"`
	HasRemovals bool               `json:"hasRemovals"`
	Failures    []tasksync.Failure `json:"failures"`
	Warnings    []string           `json:"warnings,omitempty"`

	result syncResult
}

func (a *akm) taskSyncCommand() *cobra.Command {
	var o tasksync.Options
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Bring crontab or launchd in line with the enabled schedules",
		Example: `  akm task sync --dry-run
  akm task sync`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withRows(cmd.Context(), !dryRun, func(s *tasksync.State) error {
				if s.Unreadable != nil {
					return s.Unreadable
				}
				plan, err := s.Plan(o)
				if err != nil {
					return err
				}
				r := newSyncResult(s, plan)
				if dryRun {
					preview := syncPreview{r.Backend, true, r.Installed, r.Updated, r.Removed, r.Unchanged, len(r.Removed) > 0, r.Failures, r.Warnings, r}
					return a.printAndExit(preview, min(1, len(r.Removed)+len(r.Failures)))
				}
				if err := s.Apply(cmd.Context(), plan); err != nil {
					return err
				}
				return a.printAndExit(r, min(1, len(r.Failures)))
			})
		},
	}
	cmd.Flags().StringVar(&o.Bundle, "bundle", "", "change only the rows of this `bundle`")
	cmd.Flags().BoolVar(&o.Rebind, "rebind", false, rebindUsage)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change; exit 1 if a row would be removed")
	return cmd
}

const rebindUsage = "give the installed rows this akm and this shell's environment"

// withRows reads the config and the installed rows, under the schedules' lock if use may write.
func (a *akm) withRows(ctx context.Context, writes bool, use func(*tasksync.State) error) error {
	cfg, err := a.app().Config()
	if err != nil {
		return err
	}
	if writes {
		lock, err := tasksync.Lock(ctx, cfg.Dirs)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	s, err := tasksync.Read(ctx, cfg.Dirs)
	if err != nil {
		return err
	}
	return use(s)
}

func newSyncResult(s *tasksync.State, p *tasksync.Plan) syncResult {
	return syncResult{
		Installed: tasksync.IDs(p.Adds), Updated: tasksync.IDs(p.Updates), Removed: tasksync.IDs(p.Removes), Unchanged: tasksync.IDs(p.Unchanged),
		Skipped: p.Skipped, Failures: p.Failures, Backend: s.Backend.Name(), Warnings: p.Warnings,
	}
}

// switchSchedule enables or disables a ref, and syncs. On a machine
// with no scheduler it only sets the config, which is all that `serve` needs.
func switchSchedule(ctx context.Context, s *tasksync.State, ref string, enable bool, o tasksync.Options) (syncResult, error) {
	add, remove := []string{ref}, []string(nil)
	if !enable {
		add, remove = remove, add
	}
	if s.Unreadable != nil && !s.NoScheduler() {
		return syncResult{}, s.Unreadable
	}
	if err := s.SetEnabled(ctx, add, remove); err != nil {
		return syncResult{}, err
	}
	plan, err := s.Plan(o)
	if err != nil {
		return syncResult{}, err
	}
	if s.NoScheduler() {
		plan.Adds, plan.Warnings = nil, []string{backend.ErrNoScheduler.Error() + ", so schedules fire only while `akm serve` runs"}
		return newSyncResult(s, plan), nil
	}
	return newSyncResult(s, plan), s.Apply(ctx, plan)
}

// exitFor is the status of a command about one ref: other files' failures are not its own.
func (r syncResult) exitFor(ref string) int {
	for _, f := range r.Failures {
		if f.Ref == ref && !f.NeedsServe {
			return 1
		}
	}
	return 0
}

func (r syncResult) writeText(w io.Writer) {
	fmt.Fprintf(w, "%s: %d installed, %d updated, %d removed, %d unchanged.\n", r.Backend, len(r.Installed), len(r.Updated), len(r.Removed), len(r.Unchanged))
	var rows [][]string
	for i, ids := range [][]string{r.Installed, r.Updated, r.Removed} {
		if len(ids) > 0 {
			rows = append(rows, []string{[]string{"installed", "updated", "removed"}[i], strings.Join(ids, ", ")})
		}
	}
	for _, skip := range r.Skipped {
		rows = append(rows, []string{"skipped", skip.Ref + ": " + skip.Reason})
	}
	for _, f := range r.Failures {
		label := "failed"
		if f.NeedsServe {
			label = "no row"
		}
		rows = append(rows, []string{label, f.Ref + ": " + f.Reason})
	}
	for _, warning := range r.Warnings {
		rows = append(rows, []string{"warning", warning})
	}
	writeTable(w, rows)
}

func (p syncPreview) writeText(w io.Writer) {
	fmt.Fprintln(w, "Dry run: nothing was changed.")
	p.result.writeText(w)
}
