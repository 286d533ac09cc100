package wording

import (
	"cmp"
	"fmt"
	"strings"

	"akm/engine/view"
	"akm/ir"
)

// RunState is a run's status, or its activity while it is active.
func RunState(run view.Run) string {
	switch {
	case run.StoppedBy == view.ByCancel:
		return "cancelled"
	case run.StoppedBy == view.ByAbandon:
		return "abandoned"
	case run.Stopping != "":
		return "stopping"
	case run.Rejected:
		return "rejected"
	case run.Activity != "":
		return string(run.Activity)
	default:
		return string(run.Status)
	}
}

// Standing sums a run up in a line.
func Standing(run view.Run) string {
	line := RunState(run)
	switch {
	case run.CompletedAt != nil:
		line += " in " + Duration(run.CompletedAt.Sub(run.CreatedAt)-run.Paused)
	case run.Status == view.Blocked:
	case run.StoppedBy == view.ByTimeout:
		line = "timed out"
	case run.StoppedBy == view.ByMaxSteps:
		line = "paused by --max-steps"
	}
	if run.CurrentStepID != nil {
		line += " at step " + *run.CurrentStepID
	}
	if run.WaitingUntil != nil && run.Activity == view.Waiting {
		line += ", until " + run.WaitingUntil.Local().Format("2006-01-02 15:04:05 MST")
	}
	if usage := Spending(run.Usage); usage != "" {
		line += ", " + usage
	}
	return line
}

// Resumable reports whether `workflow resume` would take the run up. Whether
// that helps is for the run's Next to say.
func Resumable(run view.Run) bool {
	return run.Status == view.Failed || run.Status == view.Blocked ||
		(run.Activity == view.Interrupted && run.StoppedBy != view.ByOutputs)
}

// Advice gives each piece of advice, and under it its commands, on lines of their own.
func Advice(all ...view.Advice) (text string) {
	for _, advice := range all {
		text += advice.Text + "\n  " + strings.Join(advice.Commands, "\n  ") + "\n"
	}
	return text
}

// StepState is a step's status, or its activity while it has one.
func StepState(step view.Step) string {
	switch {
	case step.Activity != "":
		return string(step.Activity)
	case step.Rejected:
		return "rejected"
	case step.Tolerant:
		return Tolerant
	default:
		return string(step.Status)
	}
}

// Tolerant is the state of a step that went on after some of its work failed.
const Tolerant = "completed with failures"

// AttemptState is an attempt's outcome, but for one that failed because it was told to stop.
func AttemptState(outcome string, reason ir.Reason) string {
	if reason == ir.ReasonAborted {
		return "stopped"
	}
	return outcome
}

// Whereabouts says where an unfinished run stands, and what it waits for there.
func Whereabouts(run view.Run) string {
	if run.CurrentStepID == nil {
		return ""
	}
	at := "at " + cmp.Or(run.CurrentStepTitle, *run.CurrentStepID)
	switch {
	case run.WaitingForQueue != "":
		return at + ", for a worker on queue " + run.WaitingForQueue
	case run.StoppedBy == view.ByApproval:
		return at + ", for approval"
	case run.StoppedBy == view.BySignal:
		return at + ", for a signal"
	default:
		return at
	}
}

// Name is what a step's author called it, or else its own id.
func Name(step view.Step) string { return cmp.Or(step.Title, OwnID(step)) }

// FullName is Name, after the path of the round or the item that the step is in.
func FullName(step view.Step) string { return strings.TrimSuffix(step.ID, OwnID(step)) + Name(step) }

// Verdict is an answer without its comment.
func Verdict(a view.Answer) string {
	if a.Approved {
		return "approved by " + a.By
	}
	return "rejected by " + a.By
}

// OwnID is the id that a step has in its file.
func OwnID(step view.Step) string { return step.ID[strings.LastIndexByte(step.ID, '/')+1:] }

// Took leaves out the time that a step lay stopped. It is empty for one that has not run to an end.
func Took(step view.Step) string {
	if step.CompletedAt == nil || step.Status == view.Skipped {
		return ""
	}
	return Duration(step.CompletedAt.Sub(*step.StartedAt) - step.Paused)
}

// Outcome is an attempt's outcome, with the reason of a failure.
func Outcome(a view.Attempt) string {
	return strings.TrimSuffix(a.Outcome+": "+string(a.FailureReason), ": ")
}

// AttemptTime is empty for an attempt that has not reported.
func AttemptTime(a view.Attempt) string {
	if a.StartedAt == nil || a.FinishedAt == nil || a.Outcome == "lost" {
		return ""
	}
	return Duration(a.FinishedAt.Sub(*a.StartedAt))
}

// Model names the model that was asked for, and the one that served if that is another.
func Model(a view.Attempt) string {
	switch {
	case a.ServedModel == "" || a.ServedModel == a.RequestedModel:
		return a.RequestedModel
	case a.RequestedModel == "":
		return a.ServedModel
	default:
		return fmt.Sprintf("%s, served as %s", a.RequestedModel, a.ServedModel)
	}
}

// Conversation says which conversation an attempt was in, and where that came from.
func Conversation(a view.Attempt) string {
	var parts []string
	if a.Conversation != nil {
		parts = append(parts, a.Conversation.ID)
	}
	if a.Continues != 0 {
		parts = append(parts, fmt.Sprintf("goes on from attempt %d, for its %s", a.Continues, a.Why))
	} else if a.Branches != 0 {
		parts = append(parts, fmt.Sprint("a branch from attempt ", a.Branches))
	}
	return strings.Join(parts, ", ")
}

// Fallback says why an attempt's engine stood in for another, if it did.
func Fallback(a view.Attempt) string {
	f := a.Fallback
	if f == nil {
		return ""
	}
	said, _, _ := strings.Cut(f.Detail, "\n")
	return fmt.Sprintf("for %s, which failed attempt %d with %s: %s", f.Engine, f.Attempt, f.Reason, said)
}
