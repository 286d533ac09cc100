package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"akm/assets"
	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
)

// driveFlags bound a spell of driving.
type driveFlags struct {
	engine.Drive
	timeout      string
	skipIfLocked bool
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

// spell is one command's turn at driving a run, and the telling of how it went.
type spell struct {
	akm      *akm
	engine   *engine.Engine
	flags    driveFlags
	warnings []string
	// withStatus adds the result of "status" to that of "run".
	withStatus bool
	// scheduled marks a firing, for which a wait is no cause for an exit status.
	scheduled bool
}

func (s *spell) warn(warnings ...string) {
	for _, warning := range warnings {
		s.warnings = append(s.warnings, warning)
		s.akm.warnf("%s", warning)
	}
}

// run drives by calling begin, asks at a terminal for the approvals that the
// run then waits for, and prints the result.
func (s *spell) run(ctx context.Context, begin func(context.Context, engine.Drive) (*view.Report, error)) error {
	drive := s.flags.Drive
	result := runResult{Executed: []executedStep{}}
	for first := true; ; first = false {
		report, signalStatus, err := interruptible(ctx, func(ctx context.Context) (*view.Report, error) {
			watcher, done := s.akm.watcher()
			defer done()
			drive.Watcher = watcher
			return begin(ctx, drive)
		})
		if s.flags.skipIfLocked && diag.CodeOf(err) == diag.RunLeaseHeld {
			return s.akm.print(skippedResult{skipped{"lock-held", err.Error()}})
		} else if err != nil {
			return err
		}
		if result.Run, err = report.Run(ctx); err != nil {
			return err
		}
		result.Resumed = result.Resumed || (first && report.Resumed())
		for _, step := range report.Executed() {
			result.Executed = append(result.Executed, executedStep{step.ID, step.Status == view.Completed, step.UnitCount, step.FailedUnits, step.Summary})
		}
		if result.Run.StoppedBy != view.ByApproval || signalStatus != 0 || drive.MaxSteps > 0 {
			return s.print(ctx, report, result, signalStatus)
		}
		steps, err := report.StepsWithInputs(ctx)
		if err != nil {
			return err
		}
		answer, answered := s.akm.askApproval(steps)
		if !answered {
			return s.print(ctx, report, result, 0)
		}
		begin = func(ctx context.Context, drive engine.Drive) (*view.Report, error) {
			return s.engine.Answer(ctx, result.Run.ID, answer, drive)
		}
	}
}

func (s *spell) print(ctx context.Context, report *view.Report, result runResult, signalStatus int) (err error) {
	run, text := result.Run, s.akm.format() == "text"
	for _, notice := range report.Notices() {
		s.warn(notice.Message)
	}
	result.StepsProcessed, result.Warnings = len(result.Executed), s.warnings
	if result.steps, err = report.StepsWithInputs(ctx); err != nil {
		return err
	}
	result.Done, result.TimedOut = run.Status == view.Completed, run.StoppedBy == view.ByTimeout
	result.Aborted = slices.Contains([]view.Cause{view.ByInterrupt, view.ByTimeout, view.ByCancel, view.ByAbandon}, run.StoppedBy)
	for _, step := range result.steps {
		if step.Rejection != nil && result.GateRejection == nil {
			result.GateRejection = step.Rejection
		}
	}
	if text && result.Done {
		result.last, err = lastEvidence(ctx, report, result.steps)
	} else if !text && s.withStatus {
		result.Workflow, err = describeWorkflow(ctx, report, true)
	}
	if err != nil {
		return err
	}
	status := 0
	switch {
	case run.StoppedBy == view.ByInterrupt && signalStatus != 0:
		status = signalStatus
	case result.Aborted, run.Status == view.Failed, run.Status == view.Blocked, run.StoppedBy == view.ByOutputs:
		status = 1
	case run.StoppedBy == view.ByApproval && !s.scheduled:
		status = waitingStatus
	}
	return s.akm.printAndExit(result, status)
}

// lastEvidence returns the artifact of the last step that completed, or nil.
func lastEvidence(ctx context.Context, report *view.Report, steps []view.Step) (*view.Evidence, error) {
	for _, step := range slices.Backward(steps) {
		if step.Status == view.Completed {
			return report.Evidence(ctx, step.ID)
		}
	}
	return nil, nil
}

type runResult struct {
	Run            view.Run        `json:"run"`
	Executed       []executedStep  `json:"executed"`
	StepsProcessed int             `json:"stepsProcessed"`
	Resumed        bool            `json:"resumed,omitempty"`
	Done           bool            `json:"done,omitempty"`
	GateRejection  *view.Rejection `json:"gateRejection,omitempty"`
	Aborted        bool            `json:"aborted,omitempty"`
	TimedOut       bool            `json:"timedOut,omitempty"`
	Workflow       *workflowStatus `json:"workflow,omitempty"`
	Warnings       []string        `json:"warnings,omitempty"`

	// steps and last, the artifact of the last step, serve the text form.
	steps []view.Step
	last  *view.Evidence
}

type executedStep struct {
	StepID      string `json:"stepId"`
	OK          bool   `json:"ok"`
	UnitCount   int    `json:"unitCount"`
	FailedUnits int    `json:"failedUnits"`
	Summary     string `json:"summary"`
}

// maxShown bounds the output that ends a run's text form, in characters.
const maxShown = 8000

func (r runResult) writeText(w io.Writer) {
	r.writeOutcome(w)
	writeNextMove(w, r.Run, r.steps)
	if r.Run.Status == view.Completed {
		fmt.Fprintf(w, "See what ran, and why, with:\n  akm workflow show %s\n", r.Run.ID)
	}
}

func (r runResult) writeOutcome(w io.Writer) {
	var outputs map[string]ir.JSON
	shown := r.Run.Outputs
	if json.Unmarshal(shown, &outputs) == nil && len(outputs) == 1 {
		for _, only := range outputs {
			shown = only
		}
	} else if shown == nil && r.last != nil {
		shown = r.last.Output
	}
	if text := strings.TrimRight(wording.Text(shown), "\n"); text != "" {
		if cut := fmt.Sprintf("%.*s", maxShown, text); cut != text {
			text = fmt.Sprintf("%s\n… `akm workflow status %s --format json` has all of it.", cut, r.Run.ID)
		}
		fmt.Fprintf(w, "\n%s\n", text)
	}
	fmt.Fprintf(w, "\nRun %s %s.\n", r.Run.ID, wording.Standing(r.Run))
}

type skippedResult struct {
	Skipped skipped `json:"skipped"`
}

type skipped struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func (r skippedResult) writeText(w io.Writer) { fmt.Fprintf(w, "Skipped: %s.\n", r.Skipped.Message) }
