package view

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"akm/engine/internal/machine"
	"akm/internal/diag"
	"akm/ir"
)

// Step is where one step stands.
type Step struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Status   Status   `json:"status"`
	Activity Activity `json:"activity,omitempty"`
	// WaitingUntil is when a back-off or a rate limit ends.
	WaitingUntil *time.Time `json:"waitingUntil,omitempty"`
	// WaitingForQueue names a queue that has units of the step and no worker.
	WaitingForQueue string `json:"waitingForQueue,omitempty"`
	// Question is set while an approval step waits for its answer.
	Question string `json:"question,omitempty"`
	// Inputs are an approval step's, keyed by reference. Report.StepsWithInputs fills them in.
	Inputs map[string]ir.JSON `json:"inputs,omitempty"`
	// Summary is one line. Notes is the whole cause of a failure.
	Summary       string     `json:"summary,omitempty"`
	Notes         string     `json:"notes,omitempty"`
	FailureReason ir.Reason  `json:"failureReason,omitempty"`
	Rejection     *Rejection `json:"gateRejection,omitempty"`
	UnitCount     int        `json:"unitCount"`
	FailedUnits   int        `json:"failedUnits"`
	// DoneUnits counts those with a result, or a tolerated failure.
	DoneUnits   int        `json:"doneUnits"`
	Reused      int        `json:"reusedUnits,omitempty"`
	Usage       ir.Usage   `json:"usage,omitzero"`
	StartedAt   *time.Time `json:"startedAt,omitempty"`
	CompletedAt *time.Time `json:"completedAt,omitempty"`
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

// Steps returns every step, in the plan's order.
func (r *Report) Steps() []Step { return r.steps(r.State.Steps) }

// StepsWithInputs is Steps, with what each approval step shows to the person it asks.
func (r *Report) StepsWithInputs(ctx context.Context) ([]Step, error) {
	steps := r.Steps()
	for i, st := range r.State.Steps {
		if st.Spec.Kind() != ir.ApprovalStep || len(st.Spec.Inputs) == 0 || st.Start == nil {
			continue
		}
		inputs, err := r.Load(ctx, st.Start.Inputs)
		if err == nil {
			err = json.Unmarshal(inputs, &steps[i].Inputs)
		}
		if err != nil {
			return nil, err
		}
	}
	return steps, nil
}

// Executed returns the steps that were finished by the call that gave this
// report, in that order. Skipped steps are not among them.
func (r *Report) Executed() []Step {
	if !r.Drove {
		return nil
	}
	return r.steps(r.State.Executed)
}

// Evidence returns a step's artifact, or nil if it has none.
func (r *Report) Evidence(ctx context.Context, step string) (*Evidence, error) {
	st := r.State.Step(step)
	if st == nil || st.Status == machine.Pending || st.Result.Output.IsZero() {
		return nil, nil
	}
	output, err := r.Load(ctx, st.Result.Output)
	return &Evidence{Output: output}, err
}

// Step returns one step, or an error that says that the run has no such step.
func (r *Report) Step(id string) (Step, error) {
	st, err := r.find(id)
	if err != nil {
		return Step{}, err
	}
	return r.steps([]*machine.Step{st})[0], nil
}

// Inputs returns what a step was given, as an object keyed by reference, or nil.
func (r *Report) Inputs(ctx context.Context, step string) (ir.JSON, error) {
	st := r.State.Step(step)
	if st == nil || st.Start == nil {
		return nil, nil
	}
	return r.Load(ctx, st.Start.Inputs)
}

func (r *Report) steps(list []*machine.Step) []Step {
	driven := r.State.Driver != nil && r.Source.Alive(r.State.Driver.Driver)
	steps := make([]Step, len(list))
	for i, st := range list {
		steps[i] = describeStep(st)
		if queue := r.Unserved[st.Path]; queue != "" && driven {
			steps[i].Activity, steps[i].WaitingForQueue, steps[i].Summary = Waiting, queue, NoWorker(queue)
		}
		if !driven && steps[i].Activity != "" && (!st.Asking() || r.State.Status == machine.Failed) {
			steps[i].Activity = Interrupted
		}
	}
	return steps
}

func describeStep(st *machine.Step) Step {
	step := Step{
		ID: st.Path, Title: cmp.Or(st.Spec.Title, st.Spec.ID), Status: Status(st.Status), Summary: st.Summary(),
		FailedUnits: st.FailedUnits(), Reused: st.Reused, Usage: st.Usage, StartedAt: moment(st.StartedAt),
	}
	if st.Start != nil {
		step.UnitCount, step.DoneUnits = st.Start.Units, st.Done
	}
	switch {
	case st.Status != machine.Pending:
		step.describeResult(st)
	case st.Asking():
		step.Activity, step.Question = Waiting, st.Question()
	case st.Start != nil && st.Asleep() != nil:
		step.Activity, step.WaitingUntil = Waiting, moment(st.Asleep().Deferred.Until)
	case st.Start != nil:
		step.Activity = Working
	}
	return step
}

func (step *Step) describeResult(st *machine.Step) {
	result := st.Result
	step.CompletedAt = moment(st.FinishedAt)
	if verdict := result.Rejection; verdict != nil {
		step.Rejection = &Rejection{StepID: step.ID, Missing: verdict.Missing, Feedback: verdict.Feedback}
	}
	if st.Status == machine.Failed || st.Status == machine.Blocked {
		step.FailureReason, step.Notes = result.Reason, result.Detail
	} else if u := st.Tolerated; u != nil && u.Label() == "" {
		step.Notes = u.Diagnostic()
	}
}

// Select returns a test for the attempts of one step.
// With no step named, it accepts all.
func (r *Report) Select(step string) (func(*machine.Attempt) bool, error) {
	if step == "" {
		return func(*machine.Attempt) bool { return true }, nil
	}
	st, err := r.find(step)
	return func(a *machine.Attempt) bool { return a.Unit.Step == st }, err
}

func (r *Report) find(step string) (*machine.Step, error) {
	if st := r.State.Step(step); st != nil {
		return st, nil
	}
	return nil, diag.Errorf(diag.InvalidFlagValue, "run %s has no step %q", r.State.ID, step).
		WithHint("`akm workflow status %s` lists its steps.", r.State.ID)
}
