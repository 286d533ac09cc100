package machine

import (
	"fmt"

	"akm/ir"
)

// Event is one entry of a run's history. Exactly one field is set.
//
// A record holds facts, then the decisions that followed from them, then any
// claims of the units just scheduled. Times are Unix milliseconds.
type Event struct {
	// Facts come from outside.
	RunStarted       *RunStarted       `json:"runStarted,omitempty"`
	DriverStarted    *DriverStarted    `json:"driverStarted,omitempty"`
	RunRestored      *RunRestored      `json:"runRestored,omitempty"`
	RunAmended       *RunAmended       `json:"runAmended,omitempty"`
	RunReopened      *RunReopened      `json:"runReopened,omitempty"`
	StopRequested    *StopRequested    `json:"stopRequested,omitempty"`
	AttemptClaimed   *AttemptClaimed   `json:"attemptClaimed,omitempty"`
	AttemptSent      *AttemptSent      `json:"attemptSent,omitempty"`
	AttemptSpent     *AttemptSpent     `json:"attemptSpent,omitempty"`
	AttemptEnded     *AttemptEnded     `json:"attemptEnded,omitempty"`
	AttemptLost      *AttemptLost      `json:"attemptLost,omitempty"`
	ApprovalAnswered *ApprovalAnswered `json:"approvalAnswered,omitempty"`

	// Decisions come from Decide.
	StepStarted   *StepStarted   `json:"stepStarted,omitempty"`
	UnitScheduled *UnitScheduled `json:"unitScheduled,omitempty"`
	UnitReused    *UnitReused    `json:"unitReused,omitempty"`
	UnitWithdrawn *UnitWithdrawn `json:"unitWithdrawn,omitempty"`
	AttemptHalted *AttemptHalted `json:"attemptHalted,omitempty"`
	UnitDeferred  *UnitDeferred  `json:"unitDeferred,omitempty"`
	UnitFinished  *UnitFinished  `json:"unitFinished,omitempty"`
	GateReached   *GateReached   `json:"gateReached,omitempty"`
	StepFinished  *StepFinished  `json:"stepFinished,omitempty"`
	StepReopened  *StepReopened  `json:"stepReopened,omitempty"`
	RunStopped    *RunStopped    `json:"runStopped,omitempty"`
}

// Process identifies a driver or a worker.
type Process struct {
	ID      string `json:"id"`
	Machine string `json:"machine"`
	Boot    string `json:"boot"`
	PID     int    `json:"pid"`
	Site    string `json:"site,omitempty"`
}

// String names the machine only on a cluster.
func (p Process) String() string {
	if p.Site == "" {
		return fmt.Sprintf("process %d", p.PID)
	}
	return fmt.Sprintf("process %d on %s", p.PID, p.Machine)
}

// RunStarted is a run's first event.
type RunStarted struct {
	ID    string  `json:"id"`
	Rules RuleSet `json:"rules"`
	// Requires repeats Rules from version 2 on. The first release does not check
	// Rules, but it refuses a field that it does not know.
	Requires RuleSet  `json:"requires,omitempty"`
	Scope    string   `json:"scope"`
	Params   Value    `json:"params"`
	PlanHash string   `json:"planHash"`
	Plan     *ir.Plan `json:"plan"`
	// Parent is set in a fork.
	Parent *Parent `json:"parent,omitempty"`
	Origin Origin  `json:"origin,omitzero"`
}

// Origin says how a run came about, unless a person started it in the foreground.
type Origin struct {
	// Trigger is what started it, such as "schedule".
	Trigger string `json:"trigger,omitempty"`
	// Queue serves the units that name none.
	Queue string `json:"queue,omitempty"`
	// Unattended is set if supervisors drive the run, and bounds their driving.
	Unattended *Limits `json:"unattended,omitempty"`
}

// Limits are those of a first epoch. Zero is no limit.
type Limits struct {
	MaxSteps   int   `json:"maxSteps,omitempty"`
	MaxRetries int   `json:"maxRetries,omitempty"`
	TimeoutNs  int64 `json:"timeoutNs,omitempty"`
}

// DriverStarted begins an epoch. Attempts in flight stay in flight.
type DriverStarted struct {
	Driver Process `json:"driver"`
	// MaxSteps bounds the steps that this epoch finishes. Zero is no bound.
	MaxSteps int `json:"maxSteps,omitempty"`
	// MaxRetries is how often this epoch reruns each failed step.
	MaxRetries int `json:"maxRetries,omitempty"`
	// Deadline is when the epoch times out. Zero is never.
	Deadline int64 `json:"deadline,omitempty"`
	// Continues marks an epoch that stands in for a lost one. What that one used
	// of its limits stays used, and a stop that it had begun goes on.
	Continues bool `json:"continues,omitempty"`
	// Passive marks an epoch that starts no work. It ends once it has collected what is in flight.
	Passive bool `json:"passive,omitempty"`
}

// RunRestored says that the records before it came from a backup, or from a copy of a store.
type RunRestored struct{}

// RunAmended changes what a frozen run may spend, or where it works.
type RunAmended struct {
	// Budget replaces the caps for which it is not zero.
	Budget ir.Budget `json:"budget,omitzero"`
	// The plan's paths in the directory MovedFrom are now in MovedTo.
	MovedFrom string `json:"movedFrom,omitempty"`
	MovedTo   string `json:"movedTo,omitempty"`
}

// RunReopened gives a failed or blocked run, and its steps, another chance.
type RunReopened struct{}

// StopRequested asks that no more work starts and that live attempts stop.
type StopRequested struct {
	Cause Cause `json:"cause"`
}

// AttemptClaimed binds an attempt to a worker, before it has any effect.
type AttemptClaimed struct {
	Attempt int     `json:"attempt"`
	Worker  Process `json:"worker"`
}

// AttemptSent records a model request exactly as it went out. A second one, with a
// setting that was refused given another way, takes the place of the first.
type AttemptSent struct {
	Attempt int   `json:"attempt"`
	Sent    Value `json:"sent"`
}

// AttemptSpent is all that a running attempt has used so far.
type AttemptSpent struct {
	Attempt int      `json:"attempt"`
	Usage   ir.Usage `json:"usage"`
}

// AttemptEnded is a worker's report.
type AttemptEnded struct {
	Attempt   int   `json:"attempt"`
	StartedAt int64 `json:"startedAt"`
	EndedAt   int64 `json:"endedAt"`
	// Failure is empty on success.
	Failure ir.Reason `json:"failure,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	// Mismatch marks a reply that arrived but did not fit its schema.
	Mismatch bool `json:"mismatch,omitempty"`
	// Transient marks a failure of the provider that is likely to pass, and
	// Systemic one that other units would meet too, such as a missing program.
	Transient bool     `json:"transient,omitempty"`
	Systemic  bool     `json:"systemic,omitempty"`
	Output    Value    `json:"output,omitzero"`
	Stderr    string   `json:"stderr,omitempty"`
	ExitCode  *int     `json:"exitCode,omitempty"`
	Usage     ir.Usage `json:"usage,omitzero"`
	Model     string   `json:"model,omitempty"`
	// ResetAt is when a rate limit or a transient failure ends, if the engine said.
	ResetAt int64       `json:"resetAt,omitempty"`
	Notices []ir.Notice `json:"notices,omitempty"`
}

// AttemptLost says that no report will come and no process of it is left.
type AttemptLost struct {
	Attempt int `json:"attempt"`
	// Unstarted is set if the worker vouched that it never began.
	Unstarted bool `json:"unstarted,omitempty"`
}

// ApprovalAnswered is a person's answer to an approval step.
type ApprovalAnswered struct {
	Step     string `json:"step"`
	Approved bool   `json:"approved"`
	By       string `json:"by"`
	Comment  string `json:"comment,omitempty"`
}

// StepStarted begins a step, or another loop of it.
type StepStarted struct {
	Step string `json:"step"`
	// Inputs is an object keyed by reference. Items is a map's list.
	Inputs Value `json:"inputs,omitzero"`
	Items  Value `json:"items,omitzero"`
	// TaskInputs is an object keyed by name, if the step runs a task with inputs.
	TaskInputs Value `json:"taskInputs,omitzero"`
	// Units is how many units the loop has.
	Units int `json:"units"`
	// Feedback is why the loop before was rejected.
	Feedback string `json:"feedback,omitempty"`
	// Redo, if set, lists the items that run again. The others keep their results.
	Redo []int `json:"redo,omitempty"`
}

// JudgeIndex stands for a step's judge where a unit's index is expected.
const JudgeIndex = -1

// UnitScheduled creates an attempt. Attempts count from 1 over the whole run.
type UnitScheduled struct {
	Attempt int    `json:"attempt"`
	Step    string `json:"step"`
	Index   int    `json:"index"`
	Unit    string `json:"unit"`
}

// UnitReused completes a unit with the result that it had in the fork's parent.
type UnitReused struct {
	Step  string `json:"step"`
	Index int    `json:"index"`
	Unit  string `json:"unit"`
}

// UnitWithdrawn takes back an attempt that no worker has claimed.
type UnitWithdrawn struct {
	Attempt int `json:"attempt"`
}

// AttemptHalted has a running attempt stopped, because the run is past a cap.
type AttemptHalted struct {
	Attempt int `json:"attempt"`
}

// Deferral is why a unit gets another attempt.
type Deferral string

// The deferrals.
const (
	ForRetry      Deferral = "retry"
	ForCorrection Deferral = "correction"
	ForRateLimit  Deferral = "rate_limit"
	// ForLoss follows an attempt whose outcome is unknown.
	ForLoss Deferral = "lost"
	// ForStop follows an attempt that was stopped on purpose.
	ForStop Deferral = "stopped"
)

// UnitDeferred says that the attempt's unit will be tried again.
type UnitDeferred struct {
	Attempt int      `json:"attempt"`
	For     Deferral `json:"for"`
	Until   int64    `json:"until,omitempty"`
}

// UnitFinished says that the attempt was its unit's last.
type UnitFinished struct {
	Attempt int       `json:"attempt"`
	Status  Status    `json:"status"`
	Reason  ir.Reason `json:"reason,omitempty"`
}

// GateReached puts a step's artifact before its judge.
type GateReached struct {
	Step     string `json:"step"`
	Artifact Value  `json:"artifact"`
}

// StepFinished ends a step, until it is reopened.
type StepFinished struct {
	Step   string    `json:"step"`
	Status Status    `json:"status"`
	Output Value     `json:"output,omitzero"`
	Reason ir.Reason `json:"reason,omitempty"`
	Detail string    `json:"detail,omitempty"`
	// Chosen is a route's target.
	Chosen string `json:"chosen,omitempty"`
	// Rejection is the judge's last word.
	Rejection *Verdict `json:"rejection,omitempty"`
	// Restart makes a reopening run all units again, not only unfinished ones.
	Restart bool `json:"restart,omitempty"`
	// Redo, if set, limits the restart to these items.
	Redo []int `json:"redo,omitempty"`
}

// Verdict is a judge's answer.
type Verdict struct {
	Complete bool     `json:"complete"`
	Missing  []string `json:"missing"`
	Feedback string   `json:"feedback"`
	// Items are the indexes of a map's results that are at fault, if it names any.
	Items []int `json:"items,omitempty"`
}

// StepReopened spends one of the epoch's MaxRetries.
type StepReopened struct {
	Step string `json:"step"`
}

// RunStopped ends an epoch. No attempt is in flight.
type RunStopped struct {
	Status  Status `json:"status"`
	Cause   Cause  `json:"cause,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Outputs Value  `json:"outputs,omitzero"`
}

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
	MaxSteps       Cause = "max_steps"
	BadOutputs     Cause = "outputs"
)

// Reasons that the machine gives, beside those that attempts report.
const (
	ReasonInterrupted  ir.Reason = "interrupted"
	ReasonBudget       ir.Reason = "budget_exceeded"
	ReasonReference    ir.Reason = "unresolved_reference"
	ReasonTaskInput    ir.Reason = "input_binding_invalid"
	ReasonAltered      ir.Reason = "input_altered"
	ReasonNoRoute      ir.Reason = "no_route"
	ReasonNoMajority   ir.Reason = "no_majority"
	ReasonGateRejected ir.Reason = "gate_rejected"
	ReasonJudgeFailed  ir.Reason = "judge_failed"
	ReasonNotApproved  ir.Reason = "not_approved"
	ReasonNotChosen    ir.Reason = "not_chosen"
	ReasonNeedsFailed  ir.Reason = "needed_job_failed"
)
