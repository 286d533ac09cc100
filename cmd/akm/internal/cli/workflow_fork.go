package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
)

func (a *akm) workflowForkCommand() *cobra.Command {
	var (
		r      app.ForkRequest
		flags  driveFlags
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:   "fork <run> [param flags]",
		Short: "Start a new run that reuses an earlier run's results",
		Long: `Start a new run that reuses an earlier run's results, and does only the rest.

A unit is reused if its request, item, inputs and params are as they were, and no
step before it ran again. Params are the parent's, unless given as flags.

If steps that run again have changed your files, the fork stops and names them,
until it is given --files or --worktree.`,
		Example: `  akm workflow fork 01JFY3Q8 --from review
  akm workflow fork 01JFY3Q8 --refreeze --dry-run
  akm workflow fork 01JFY3Q8 --paths '["a.go","b.go","new.go"]'
  akm workflow fork 01JFY3Q8 --from fix --files rewind`,
	}
	flags.declare(cmd)
	cmd.Flags().StringVar(&r.From, "from", "", "run this `step` again, and all after it")
	cmd.Flags().StringVar(&r.Refreeze, "refreeze", "", "read today's sources and config; --refreeze=`file` if the source has moved")
	cmd.Flags().Lookup("refreeze").NoOptDefVal = app.SameSource
	cmd.Flags().StringVar(&r.Files, "files", "", "what to do with the changes of the steps that run again: the `choice` is rewind or keep")
	cmd.Flags().Lookup("files").Annotations = map[string][]string{onlyWith: {string(engine.RewindFiles), string(engine.KeepFiles)}}
	cmd.Flags().BoolVar(&r.Worktree, "worktree", false, "work in a git checkout of the fork's own, without those changes")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list what would run again, why, and what that cost last time")
	a.acceptOpenFlags(cmd, func(cmd *cobra.Command, args []string, open []app.Flag) error {
		r.Parent, r.Params = args[0], app.Params{Flags: open, Ambiguous: a.lateFlags}
		if err := flags.check(cmd); err != nil {
			return err
		} else if dryRun {
			preview, err := a.app().PreviewFork(cmd.Context(), r)
			return a.finish(withText(preview, writeForkPreview), false, err)
		}
		return a.drive(cmd.Context(), flags, func(ctx context.Context, d app.Driving) (app.Outcome, error) {
			return a.app().Fork(ctx, r, d)
		})
	})
	return cmd
}

// maxForecasts is how long a list may be before the inner steps that are reused are only counted.
const maxForecasts = 50

func writeForkPreview(w io.Writer, p app.ForkPreview) {
	rows := [][]string{{"STEP", "ACTION", "LAST TIME", "WHY"}}
	leftOut := 0
	for _, step := range p.Steps {
		if len(p.Steps) > maxForecasts && step.Action == "reuse" && strings.Contains(step.StepID, "/") {
			leftOut++
			continue
		}
		last := cmp.Or(wording.Spending(step.LastUsage), wording.Duration(time.Duration(step.LastDurationMs)*time.Millisecond))
		rows = append(rows, []string{step.StepID, step.Action, last, step.Why})
	}
	if leftOut > 0 {
		rows = append(rows, []string{wording.Count(leftOut, "inner step"), "reuse", "", ""})
	}
	writeTable(w, rows)
	fmt.Fprintf(w, "\n%d of %s would run again", len(p.Rerun), wording.Count(len(p.Steps), "step"))
	if cost := wording.Spending(p.LastUsage); cost != "" {
		fmt.Fprintf(w, "; last time that took %s", cost)
	}
	fmt.Fprintln(w, ".")
}
