package machine

import "akm/ir"

// Status is that of a run, a step or a unit.
type Status string

// The statuses. Only a run is Active, and only a unit Running.
const (
	Active    Status = "active"
	Pending   Status = "pending"
	Running   Status = "running"
	Completed Status = "completed"
	Blocked   Status = "blocked"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
)

// Cause is why a run stopped, where its steps do not say.
type Cause string

// Causes that are requested.
const (
	Interrupt Cause = "interrupt"
	Timeout   Cause = "timeout"
	Cancel    Cause = "cancel"
	Abandon   Cause = "abandon"
)

// Causes that are decided.
const (
	AwaitsApproval Cause = "approval"
	AwaitsSignal   Cause = "signal"
	// AwaitsTime is for a supervisor, which takes the run up again at WakeAt.
	AwaitsTime Cause = "wait"
	MaxSteps   Cause = "max_steps"
	BadOutputs Cause = "outputs"
)

// IsWait reports whether a run that stopped so goes on when what it waits for comes.
func (c Cause) IsWait() bool { return c == AwaitsApproval || c == AwaitsSignal || c == AwaitsTime }

// Reasons that the machine gives, beside those that attempts report.
const (
	ReasonInterrupted   ir.Reason = "interrupted"
	ReasonBudget        ir.Reason = "budget_exceeded"
	ReasonReference     ir.Reason = "unresolved_reference"
	ReasonTaskInput     ir.Reason = "input_binding_invalid"
	ReasonAltered       ir.Reason = "input_altered"
	ReasonNoRoute       ir.Reason = "no_route"
	ReasonNoMajority    ir.Reason = "no_majority"
	ReasonGateRejected  ir.Reason = "gate_rejected"
	ReasonJudgeFailed   ir.Reason = "judge_failed"
	ReasonNotApproved   ir.Reason = "not_approved"
	ReasonNotChosen     ir.Reason = "not_chosen"
	ReasonNeedsFailed   ir.Reason = "needed_job_failed"
	ReasonEarlierFailed ir.Reason = "earlier_step_failed"
	ReasonJobSkipped    ir.Reason = "job_skipped"
	ReasonCancelled     ir.Reason = "cancelled"
	ReasonUnsafePaste   ir.Reason = "unsafe_paste"
	ReasonCondition     ir.Reason = "condition_false"
	ReasonNeedsSkipped  ir.Reason = "needs_skipped"
	ReasonExhausted     ir.Reason = "loop_exhausted"
	ReasonTooManySteps  ir.Reason = "too_many_steps"
	ReasonConflict      ir.Reason = "merge_conflict"
)
