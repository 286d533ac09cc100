package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/cmd/akm/internal/app"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
)

// driveFlags limit how far a command drives its run.
type driveFlags struct {
	engine.Drive
	timeout      string
	skipIfLocked bool
	// scheduled marks a firing, which exits 0 if its run waits.
	scheduled bool
	// withStatus adds the result of "status" to a structured result.
	withStatus bool
	// rejects marks a rejection, which does not exit 0 if it has failed an inner step
	// of a run that another process drives on.
	rejects bool
}

const maxStepRetries = 100

// waitingStatus is the exit status of a command that leaves its run waiting.
const waitingStatus = 3

func (f *driveFlags) declare(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.MaxSteps, "max-steps", 0, "stop after `n` steps have finished")
	cmd.Flags().IntVar(&f.MaxRetries, "max-retries", 0, "rerun a failed step up to `n` times")
	cmd.Flags().StringVar(&f.timeout, "timeout", "", "stop after this `duration`, such as 90s or 2h; the run stays resumable")
	cmd.Flags().BoolVar(&f.skipIfLocked, "skip-if-locked", false, "exit 0, not 75, if another process drives the run")
	cmd.Flags().BoolVar(&f.Force, "force", false, "take the run from a process that still drives it")
}

func (f *driveFlags) check(cmd *cobra.Command) error {
	switch {
	case cmd.Flags().Changed("max-steps") && f.MaxSteps < 1:
		return usageError(cmd, diag.InvalidFlagValue, "--max-steps must be 1 or more.")
	case f.MaxRetries < 0 || f.MaxRetries > maxStepRetries:
		return usageError(cmd, diag.InvalidFlagValue, "--max-retries must be between 0 and %d.", maxStepRetries)
	case !cmd.Flags().Changed("timeout"):
		return nil
	}
	ms, err := assets.ParseTimeout(f.timeout)
	if err != nil || ms == 0 {
		return usageError(cmd, diag.InvalidFlagValue, "--timeout takes a positive duration of at most 24 days, such as 500ms, 90s, 10m or 2h.")
	}
	f.Timeout = time.Duration(ms) * time.Millisecond
	return nil
}

// drivingOperation is an operation of app that drives a run.
type drivingOperation func(context.Context, app.Driving) (app.Outcome, error)

// drive calls an operation with the progress on stderr, asks at a terminal for the
// approvals that the run then waits for, and prints the result.
func (a *akm) drive(ctx context.Context, f driveFlags, operation drivingOperation) error {
	d := app.Driving{Drive: f.Drive, Outputs: app.Streamed}
	if f.withStatus || a.format() == "text" {
		d.Outputs = a.outputs(app.LastOutput)
	}
	var earlier app.Outcome
	asking := prompt{akm: a, later: map[string]bool{}}
	for {
		outcome, status, err := abortable(ctx, func(ctx context.Context, aborting engine.Aborting) (app.Outcome, error) {
			defer a.closeTree()
			d.Aborting = aborting
			d.Watcher = a.watcher()
			return operation(ctx, d)
		})
		if f.skipIfLocked && diag.CodeOf(err) == diag.RunLeaseHeld {
			return a.print(skippedRun("lock-held", err.Error()))
		} else if err != nil {
			return err
		}
		outcome = outcome.After(earlier)
		waits := outcome.Run.StoppedBy.IsWait()
		if waits && status == 0 && f.MaxSteps == 0 {
			if answer, given := asking.next(outcome.Status); given {
				earlier, operation = outcome, func(ctx context.Context, d app.Driving) (app.Outcome, error) {
					return a.app().Answer(ctx, outcome.Run.ID, answer, d)
				}
				continue
			}
		}
		switch {
		case outcome.Run.StoppedBy == view.ByInterrupt && status != 0:
		case outcome.Failed():
			status = 1
		case waits && !f.scheduled:
			status = waitingStatus
		case f.rejects && slices.ContainsFunc(outcome.Status.Workflow.Steps, func(s view.Step) bool { return s.Fault && s.Parent != "" }):
			if status = 1; outcome.Run.Activity == view.Waiting {
				status = waitingStatus
			}
		default:
			status = 0
		}
		return a.printAndExit(withText(outcome, writeDriven), status)
	}
}

// skippedRun is the result of a command that had a reason not to drive its run.
func skippedRun(reason, message string) readable {
	type skipped struct {
		Reason  string `json:"reason"`
		Message string `json:"message"`
	}
	return withLine(map[string]skipped{"skipped": {reason, message}}, "Skipped: %s.", message)
}
