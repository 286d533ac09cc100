package machine

import (
	"fmt"

	"akm/ir"
)

// approvalKind waits for a person's answer.
type approvalKind struct{ unitKind }

func (approvalKind) begin(d *decider, st *Step) { d.start(st, func(*StepStarted) error { return nil }) }

func (approvalKind) width(*Step) int { return 0 }

func (approvalKind) result(d *decider, st *Step) StepFinished {
	answer := st.Answer
	output := d.value(d.encode(struct {
		Approved bool   `json:"approved"`
		By       string `json:"by"`
		Comment  string `json:"comment"`
	}{answer.Approved, answer.By, answer.Comment}))
	if answer.Approved {
		return completed(output)
	}
	return StepFinished{Status: Failed, Reason: ReasonNotApproved, Detail: joined(answer.outcome(), answer.Comment), Output: output, Restart: true}
}

func (approvalKind) opening(*Step, *StepStarted) string { return "waiting for approval" }

func (k approvalKind) summary(st *Step) string {
	if st.Answer == nil {
		return k.opening(st, st.Start)
	}
	return st.Answer.outcome()
}

// Asking reports whether the step waits for a person's answer, as an approval step or at its gate.
func (st *Step) Asking() bool {
	return st.underway() && st.Answer == nil && (st.Spec.Kind() == ir.ApprovalStep || st.Gate != nil && st.Gate.By == ByPerson)
}

// Question is what a person is asked of the step.
func (st *Step) Question() string {
	if st.Spec.Kind() == ir.ApprovalStep {
		return st.Spec.Approval.Question
	}
	return "Do you accept the result of " + st.Path + "?"
}

// RejectionIsFinal reports whether rejecting the step leads to no more work, handlers aside.
func (st *Step) RejectionIsFinal() bool {
	for at := range st.outward() {
		if at == st && st.mayLoop() || at != st && (at.finishesAll() || at.Spec.Block.ContinueOnError) {
			return false
		}
	}
	return true
}

// CheckAnswer returns the step that name stands for, or says why it cannot take an answer now.
func (s *State) CheckAnswer(name string) (*Step, error) {
	st, err := s.Find(name, (*Step).Asking)
	switch {
	case err != nil:
		return nil, err
	case st.Spec.Kind() != ir.ApprovalStep && (st.Spec.Gate == nil || !st.Spec.Gate.Approval):
		return nil, fmt.Errorf("step %s is not an approval step", st.Path)
	case st.Answer != nil && st.Status != Pending:
		return nil, fmt.Errorf("step %s has already been answered, by %s", st.Path, st.Answer.By)
	case s.Status != Active && s.Status != Blocked:
		return nil, fmt.Errorf("run %s is %s, and takes no answer until it is resumed", s.ID, s.Status)
	case !st.Asking():
		return nil, fmt.Errorf("step %s is not waiting for an answer", st.Path)
	}
	return st, nil
}

// ApprovalAnswered is a person's answer to an approval step, or to a gate.
type ApprovalAnswered struct {
	Step     string `json:"step"`
	Approved bool   `json:"approved"`
	By       string `json:"by"`
	Comment  string `json:"comment,omitempty"`
}

// GivenAnswer is an answer, with the loop of the step that asked for it.
type GivenAnswer struct {
	ApprovalAnswered
	Loop                int
	AskedAt, AnsweredAt int64
}

// Rejected reports whether a person's rejection is what has failed or blocked the step.
func (st *Step) Rejected() bool {
	return st.Status != Pending && st.Answer != nil && !st.Answer.Approved
}

// apply lets a blocked run go on as far as it can. Its blocked steps stay so.
func (e *ApprovalAnswered) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if !st.Asking() {
			return false
		}
		st.Answers = append(st.Answers, GivenAnswer{*e, st.Loop, st.AskedAt, s.UpdatedAt})
		if st.Answer = e; s.Status == Blocked {
			s.Status = Active
		}
		return true
	})
}

func (e *ApprovalAnswered) describe(s *State) Description {
	return Description{Step: s.byPath[e.Step], Text: e.outcome(), Aside: oneLine(e.Comment)}
}

func (e *ApprovalAnswered) outcome() string {
	if e.Approved {
		return "approved by " + e.By
	}
	return "rejected by " + e.By
}
