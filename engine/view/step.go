package view

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/ir"
)

// Step is where one step stands.
type Step struct {
	// ID is its path, which at the top level is the id that it has in the file.
	ID   string      `json:"id"`
	Kind ir.StepKind `json:"kind"`
	// Parent is the path of the step that has it inside.
	Parent   string   `json:"parentStepId,omitempty"`
	Title    string   `json:"title"`
	Status   Status   `json:"status"`
	Activity Activity `json:"activity,omitempty"`
	// WaitingUntil is when a back-off, a rate limit or a wait ends.
	WaitingUntil *time.Time `json:"waitingUntil,omitempty"`
	// WaitingForQueue names a queue that has units of the step and no worker.
	WaitingForQueue  string `json:"waitingForQueue,omitempty"`
	WaitingForSignal string `json:"waitingForSignal,omitempty"`
	// Question is set while the step waits for a person's answer.
	Question string `json:"question,omitempty"`
	// Asking tells that question from the step's others.
	Asking int `json:"asking,omitempty"`
	// Item is the item of the map around a step that asks. Report.StepsWithInputs fills it in.
	Item ir.JSON `json:"item,omitempty"`
	// Inputs are what that person is shown, keyed by expression. Report.StepsWithInputs fills them in.
	Inputs map[string]ir.JSON `json:"inputs,omitempty"`
	// Summary is one line. Notes is the whole cause of a failure.
	Summary       string     `json:"summary,omitempty"`
	Notes         string     `json:"notes,omitempty"`
	FailureReason ir.Reason  `json:"failureReason,omitempty"`
	Rejection     *Rejection `json:"gateRejection,omitempty"`
	// Fault marks a step that has failed or is blocked by its own doing, and not by that of
	// a step inside it, where no step around it has gone on regardless. Report.Steps sets it.
	Fault       bool `json:"-"`
	UnitCount   int  `json:"unitCount"`
	FailedUnits int  `json:"failedUnits"`
	// DoneUnits counts those with a result, or a tolerated failure.
	DoneUnits   int        `json:"doneUnits"`
	Reused      int        `json:"reusedUnits,omitempty"`
	Usage       ir.Usage   `json:"usage,omitzero"`
	StartedAt   *time.Time `json:"startedAt,omitempty"`
	CompletedAt *time.Time `json:"completedAt,omitempty"`
	// Paused is how much of the time since StartedAt it lay stopped.
	Paused time.Duration `json:"-"`
	// Tolerant marks a step that completed although some of its work failed.
	Tolerant bool `json:"-"`
	// Rejected marks one that a person's answer has failed or blocked.
	Rejected bool `json:"-"`
	// Chosen is the id of the step that a route took.
	Chosen string `json:"-"`
	// Evidence is filled in by Report.Evidence, since it may be large.
	Evidence *Evidence `json:"evidence,omitempty"`
}

// Evidence holds a step's artifact.
type Evidence struct {
	Output ir.JSON `json:"output"`
}

// Rejection is a judge's verdict on a step's last loop.
type Rejection struct {
	StepID   string   `json:"stepId"`
	Missing  []string `json:"missing"`
	Feedback string   `json:"feedback"`
}

// Steps returns every step in the plan's order, each before the steps of those
// of its rounds and items that have begun.
func (r *Report) Steps() []Step {
	faults, all := r.faults(), slices.Collect(r.State.All())
	steps := r.standing().steps(all)
	for i, st := range all {
		steps[i].Fault = faults[st]
	}
	return steps
}

func (r *Report) faults() map[*machine.Step]bool {
	faults := map[*machine.Step]bool{}
	for st := range r.State.Unsettled() {
		if inTrouble(st) {
			faults[st] = true
			delete(faults, st.Owner())
		}
	}
	return faults
}

func inTrouble(st *machine.Step) bool {
	return st.Status == machine.Failed || st.Status == machine.Blocked
}

// StepsWithInputs is Steps, with what each approval step shows to the person it asks.
func (r *Report) StepsWithInputs(ctx context.Context) ([]Step, error) {
	steps, blobs := r.Steps(), history.ReadOnly(ctx, r.Source)
	for i, st := range slices.Collect(r.State.All()) {
		if err := steps[i].addInputs(st, blobs); err != nil {
			return nil, err
		}
	}
	return steps, nil
}

func (step *Step) addInputs(st *machine.Step, blobs machine.Blobs) (err error) {
	if st.Asking() && st.Owner() != nil {
		if step.Item, err = st.Frame.Unit.Item(blobs); err != nil {
			return err
		}
	}
	if st.Gate != nil && st.Asking() {
		artifact, err := st.Gate.Artifact.Load(blobs)
		step.Inputs = map[string]ir.JSON{"steps." + st.Spec.ID + ".output": artifact}
		return err
	}
	if st.Spec.Kind() != ir.ApprovalStep || st.Start == nil || st.Start.Inputs.IsZero() {
		return nil
	}
	inputs, err := st.Start.Inputs.Load(blobs)
	if err != nil {
		return err
	}
	return json.Unmarshal(inputs, &step.Inputs)
}

// Executed returns the steps that were finished by the call that gave this
// report, in that order. Skipped steps are not among them.
func (r *Report) Executed() []Step {
	if !r.Drove {
		return nil
	}
	return r.standing().steps(r.State.Executed)
}

// Evidence returns a step's artifact, or nil if it has none.
func (r *Report) Evidence(ctx context.Context, step string) (*Evidence, error) {
	artifact := r.Artifact(step)
	if artifact.IsZero() {
		return nil, nil
	}
	output, err := artifact.Load(ctx, r)
	return &Evidence{Output: output}, err
}

// Step returns one step, or an error that says that the run has no such step.
func (r *Report) Step(id string) (Step, error) {
	st, err := r.find(id)
	if err != nil {
		return Step{}, err
	}
	return r.standing().step(st), nil
}

// Inputs returns what a step was given, as an object keyed by reference, or nil.
func (r *Report) Inputs(ctx context.Context, step string) (ir.JSON, error) {
	st := r.State.Step(step)
	if st == nil || st.Start == nil {
		return nil, nil
	}
	return r.Load(ctx, st.Start.Inputs)
}

func describeStep(st *machine.Step) Step {
	step := Step{
		ID: st.Path, Kind: st.Spec.Kind(), Title: st.Title(), Status: Status(st.Status), Summary: st.Summary(),
		FailedUnits: st.FailedUnits(), Reused: st.Reused, Usage: st.Usage, StartedAt: moment(st.StartedAt),
	}
	if owner := st.Owner(); owner != nil {
		step.Parent = owner.Path
	}
	if st.Start != nil {
		step.UnitCount, step.DoneUnits = st.Total, st.Done
	}
	switch {
	case st.Status != machine.Pending:
		step.describeResult(st)
	case st.Asking():
		step.Activity, step.Question, step.Asking = Waiting, st.Question(), st.Loop
	case st.Waiting():
		step.Activity, step.WaitingForSignal, step.WaitingUntil = Waiting, st.Signal(), moment(st.Start.Deadline)
	case st.Start != nil && st.Asleep() != nil:
		step.Activity, step.WaitingUntil = Waiting, moment(st.Asleep().Deferred.Until)
	case st.Start != nil:
		step.Activity = Working
	}
	return step
}

func (step *Step) describeResult(st *machine.Step) {
	result := st.Result
	step.CompletedAt, step.Chosen, step.Rejected = moment(st.FinishedAt), result.Chosen, st.Rejected()
	step.Tolerant = st.Status == machine.Completed && (step.FailedUnits > 0 || result.Reason != "")
	if verdict := result.Rejection; verdict != nil {
		step.Rejection = &Rejection{StepID: step.ID, Missing: verdict.Missing, Feedback: verdict.Feedback}
	}
	if inTrouble(st) {
		step.FailureReason, step.Notes = result.Reason, result.Detail
	} else if u := st.Tolerated; u != nil && step.Kind != ir.MapStep {
		step.Notes = u.Diagnostic()
	}
}

// Select returns a test for the attempts of one step, and of the steps inside it.
// With no step named, it accepts all.
func (r *Report) Select(step string) (func(*machine.Attempt) bool, error) {
	if step == "" {
		return func(*machine.Attempt) bool { return true }, nil
	}
	st, err := r.find(step)
	return func(a *machine.Attempt) bool { return a.Unit.Step.Within(st) }, err
}

func (r *Report) find(step string) (*machine.Step, error) {
	st, err := r.State.Find(step, nil)
	if err != nil {
		return nil, diag.Errorf(diag.InvalidFlagValue, "%w", err).WithHint("`akm workflow status %s` lists its steps.", r.State.ID)
	}
	return st, nil
}
