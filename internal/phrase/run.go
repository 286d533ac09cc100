package phrase

import (
	"fmt"
	"strings"

	"akm/engine"
)

// RunState is a run's status, or its activity while it is active.
func RunState(run engine.Run) string {
	switch {
	case run.StoppedBy == engine.ByCancel:
		return "cancelled"
	case run.StoppedBy == engine.ByAbandon:
		return "abandoned"
	case run.Activity != "":
		return string(run.Activity)
	default:
		return string(run.Status)
	}
}

// Standing sums a run up in a line.
func Standing(run engine.Run) string {
	line := RunState(run)
	switch {
	case run.CompletedAt != nil:
		line += " in " + Duration(run.CompletedAt.Sub(run.CreatedAt))
	case run.Status == engine.Blocked:
	case run.StoppedBy == engine.ByTimeout:
		line = "timed out"
	case run.StoppedBy == engine.ByMaxSteps:
		line = "paused by --max-steps"
	}
	if run.CurrentStepID != nil {
		line += " at step " + *run.CurrentStepID
	}
	if run.WaitingUntil != nil {
		line += ", next attempt at " + run.WaitingUntil.Local().Format("2006-01-02 15:04:05 MST")
	}
	if usage := Spending(run.Usage); usage != "" {
		line += ", " + usage
	}
	return line
}

// Resumable reports whether `workflow resume` would take the run up. Whether
// that helps is for the run's Next to say.
func Resumable(run engine.Run) bool {
	return run.Status == engine.Failed || run.Status == engine.Blocked ||
		(run.Activity == engine.Interrupted && run.StoppedBy != engine.ByOutputs)
}

// Advice gives each piece of advice, and under it its commands, on lines of their own.
func Advice(all ...engine.Advice) (text string) {
	for _, advice := range all {
		text += advice.Text + "\n  " + strings.Join(advice.Commands, "\n  ") + "\n"
	}
	return text
}

// StepState is a step's status, or its activity while it has one.
func StepState(step engine.Step) string {
	if step.Activity != "" {
		return string(step.Activity)
	}
	return string(step.Status)
}

// Took is empty for a step that has not run to an end.
func Took(step engine.Step) string {
	if step.CompletedAt == nil || step.Status == engine.Skipped {
		return ""
	}
	return Duration(step.CompletedAt.Sub(*step.StartedAt))
}

// Outcome is an attempt's outcome, with the reason of a failure.
func Outcome(a engine.Attempt) string {
	return strings.TrimSuffix(a.Outcome+": "+string(a.FailureReason), ": ")
}

// AttemptTime is empty for an attempt that has not reported.
func AttemptTime(a engine.Attempt) string {
	if a.StartedAt == nil || a.FinishedAt == nil || a.Outcome == "lost" {
		return ""
	}
	return Duration(a.FinishedAt.Sub(*a.StartedAt))
}

// Model names the model that was asked for, and the one that served if that is another.
func Model(a engine.Attempt) string {
	switch {
	case a.ServedModel == "" || a.ServedModel == a.RequestedModel:
		return a.RequestedModel
	case a.RequestedModel == "":
		return a.ServedModel
	default:
		return fmt.Sprintf("%s, served as %s", a.RequestedModel, a.ServedModel)
	}
}
