package machine

import (
	"errors"
	"fmt"
	"strings"

	"akm/ir"
	"akm/schemas"
)

// advance moves a step that is due: see Step.due.
func (d *decider) advance(st *Step) {
	switch {
	case st.Answer != nil:
		d.finish(st, d.answered(st.Answer))
	case len(st.ended) > 0:
		d.settle(st.ended[0])
	case len(st.fatal) > 0:
		d.fail(st, st.fatal[0])
	case st.Judge != nil:
		d.weigh(st)
	default:
		d.present(st)
	}
}

func (d *decider) finish(st *Step, result StepFinished) {
	result.Step = st.Spec.ID
	d.emit(Event{StepFinished: &result})
	// Running it again cannot lift a budget, and must not overrule a person.
	final := result.Reason == ReasonBudget || result.Reason == ReasonNotApproved
	if result.Status == Failed && !final && d.Stopping == "" && st.reruns < d.Driver.MaxRetries {
		d.emit(Event{StepReopened: &StepReopened{Step: st.Spec.ID}})
	}
}

func (d *decider) answered(answer *ApprovalAnswered) StepFinished {
	output := d.value(d.encode(struct {
		Approved bool   `json:"approved"`
		By       string `json:"by"`
		Comment  string `json:"comment"`
	}{answer.Approved, answer.By, answer.Comment}))
	if answer.Approved {
		return StepFinished{Status: Completed, Output: output}
	}
	detail := strings.TrimSuffix("rejected by "+answer.By+": "+answer.Comment, ": ")
	return StepFinished{Status: Failed, Reason: ReasonNotApproved, Detail: detail, Output: output, Restart: true}
}

// fail ends a step because of u.
func (d *decider) fail(st *Step, u *Unit) {
	result := StepFinished{Status: u.Status, Reason: u.Reason, Detail: u.Diagnostic()}
	switch {
	case u == st.Judge:
		result.Status, result.Reason = Blocked, ReasonJudgeFailed
		result.Detail = fmt.Sprintf("the judge gave no verdict (%s): %s", u.Reason, result.Detail)
	case st.Spec.Map != nil:
		result.Detail = fmt.Sprintf("item %d: %s", u.Index, result.Detail)
	case u.Status == Failed && u.Last().Ended.Mismatch && st.Spec.Output != nil && d.loop(st, result.Detail, nil):
		return
	}
	d.finish(st, result)
}

// present reduces the units' results to the step's artifact, checks it, and
// hands it to the judge if there is one.
func (d *decider) present(st *Step) {
	artifact, err := d.reduce(st)
	if err != nil {
		result := unresolved(ReasonNoMajority, err)
		result.Restart = true
		d.finish(st, result)
		return
	}
	tolerated := st.Spec.Map == nil && st.Units[0].Status == Failed
	if st.Spec.Output != nil && !tolerated {
		if err := schemas.Validate(st.Spec.Output, d.load(artifact)); err != nil {
			result := failure(ir.ReasonValidation, fmt.Errorf("the step's output does not match its schema: %w", err))
			result.Output, result.Restart = artifact, true
			if mismatch, ok := errors.AsType[*schemas.Mismatch](err); ok {
				result.Redo = d.faulted(st, mismatch.Items)
			}
			if !d.loop(st, result.Detail, result.Redo) {
				d.finish(st, result)
			}
			return
		}
	}
	if gate := st.Spec.Gate; gate != nil && gate.Judge != nil && !d.passedBefore(st, artifact) {
		d.emit(Event{GateReached: &GateReached{Step: st.Spec.ID, Artifact: artifact}})
		return
	}
	d.finish(st, StepFinished{Status: Completed, Output: artifact})
}

func (d *decider) reduce(st *Step) (Value, error) {
	switch {
	case st.Spec.Map == nil:
		return st.Units[0].Output(), nil
	case st.Spec.Map.Vote:
		return d.vote(st.Units)
	}
	list := []byte{'['}
	for i, u := range st.Units {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, d.load(u.Output())...)
	}
	artifact := d.value(append(list, ']'))
	artifact.Altered = itemAlterations(st.Units)
	return artifact, nil
}

// weigh acts on the judge's verdict.
func (d *decider) weigh(st *Step) {
	var verdict Verdict
	d.decode(st.Judge.Output(), &verdict)
	switch redo := d.faulted(st, verdict.Items); {
	case verdict.Complete:
		d.finish(st, StepFinished{Status: Completed, Output: st.Artifact})
	case !d.loop(st, verdict.String(), redo):
		d.finish(st, StepFinished{
			Status: Blocked, Reason: ReasonGateRejected, Detail: verdict.String(),
			Output: st.Artifact, Rejection: &verdict, Restart: true, Redo: redo,
		})
	}
}

// loop runs the step again with feedback, and reports false if it may not. A
// command cannot read feedback, so an exec step never loops.
func (d *decider) loop(st *Step, feedback string, redo []int) bool {
	if st.Spec.Gate == nil || st.loopsUsed >= st.Spec.Gate.MaxLoops || st.Spec.Unit.Request.Exec != nil {
		return false
	}
	next := *st.Start
	next.Feedback, next.Redo = feedback, redo
	d.emit(Event{StepStarted: &next})
	return true
}

// String is the verdict as the next loop is told it.
func (v Verdict) String() string {
	text := v.Feedback
	if len(v.Missing) > 0 {
		text = strings.TrimSpace(text + "\nMissing:\n- " + strings.Join(v.Missing, "\n- "))
	}
	if text == "" {
		return "The judge found the result incomplete, and gave no reason."
	}
	return text
}
