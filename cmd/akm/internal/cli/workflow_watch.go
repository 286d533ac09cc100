package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
)

func (a *akm) workflowWatchCommand() *cobra.Command {
	var allScopes bool
	cmd := &cobra.Command{
		Use:   "watch <workflow-or-run>",
		Short: "Follow a run that another process drives",
		Long: `Follow a run until no process works on it: as a live tree on a terminal, else in
plain lines on stderr. A workflow's ref or path means its latest run in this scope.

Ctrl-C ends the watching, and leaves the run alone. The result is that of
"status". The exit status is 1 if the run is left failed, blocked or interrupted,
and 3 if it waits.`,
		Example: `  akm workflow watch 01JFY3Q8
  akm workflow watch workflows/review`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withTarget(cmd.Context(), args[0], allScopes, func(e *engine.Engine, id string) error {
				return a.watch(cmd.Context(), e, id)
			})
		},
	}
	cmd.Flags().BoolVar(&allScopes, "all-scopes", false, "look for the workflow's runs in every scope")
	return cmd
}

func (a *akm) watch(ctx context.Context, e *engine.Engine, id string) error {
	run, err := e.Outline(ctx, id)
	if err != nil {
		return err
	}
	_, status, err := interruptible(ctx, func(ctx context.Context) (*view.Report, error) {
		watcher, done := a.watcher()
		defer done()
		if watcher.Progress != nil {
			watcher.Progress(view.Update{Run: id, News: "of " + run.Ref + ": " + wording.Standing(run)})
		}
		return nil, e.Watch(ctx, id, watcher)
	})
	if err != nil && status == 0 {
		return err
	}
	report, err := e.Inspect(ctx, id)
	if err != nil {
		return err
	}
	result := watchResult{busy: report.Busy()}
	if result.statusResult, err = a.describeStatus(ctx, report, false); err != nil {
		return err
	}
	if run = result.Run; run.Status == view.Completed {
		if result.last, err = lastEvidence(ctx, report, result.Workflow.Steps); err != nil {
			return err
		}
	}
	if run.Unattended && run.Activity == view.Waiting && run.StoppedBy == "" && !result.busy && !e.Supervised(ctx) {
		a.warnf("no `akm serve` is running, so the run waits until one is")
	}
	halted := run.Activity == view.Interrupted && run.StoppedBy != view.ByMaxSteps
	if status == 0 && (halted || run.Status == view.Failed || run.Status == view.Blocked) {
		status = 1
	} else if status == 0 && run.Activity == view.Waiting {
		status = waitingStatus
	}
	return a.printAndExit(result, status)
}

// watchResult is that of "status", and reads like that of "run".
type watchResult struct {
	statusResult
	last *view.Evidence
	busy bool
}

func (r watchResult) writeText(w io.Writer) {
	switch {
	case r.busy:
		fmt.Fprintf(w, "\nRun %[1]s goes on. Come back to it, or stop it, with:\n  akm workflow watch %[1]s\n  akm workflow cancel %[1]s\n", r.Run.ID)
	case r.Run.Imported:
		runResult{Run: r.Run, last: r.last}.writeOutcome(w)
	default:
		runResult{Run: r.Run, steps: r.Workflow.Steps, last: r.last}.writeText(w)
	}
}
