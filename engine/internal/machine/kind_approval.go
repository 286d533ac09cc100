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

// Asking reports whether the step waits for a person's answer.
func (st *Step) Asking() bool {
	return st.Spec.Kind() == ir.ApprovalStep && st.underway() && st.Answer == nil
}

// CheckAnswer says why the step cannot take an answer now, if it cannot.
func (s *State) CheckAnswer(step string) error {
	switch st := s.Step(step); {
	case st == nil:
		return fmt.Errorf("run %s has no step %q", s.ID, step)
	case st.Spec.Kind() != ir.ApprovalStep:
		return fmt.Errorf("step %s is not an approval step", step)
	case st.Answer != nil && st.Status != Pending:
		return fmt.Errorf("step %s has already been answered, by %s", step, st.Answer.By)
	case s.Status != Active && s.Status != Blocked:
		return fmt.Errorf("run %s is %s, and takes no answer until it is resumed", s.ID, s.Status)
	case !st.Asking():
		return fmt.Errorf("step %s is not waiting for an answer", step)
	}
	return nil
}

// ApprovalAnswered is a person's answer to an approval step.
type ApprovalAnswered struct {
	Step     string `json:"step"`
	Approved bool   `json:"approved"`
	By       string `json:"by"`
	Comment  string `json:"comment,omitempty"`
}

// apply lets a blocked run go on as far as it can. Its blocked steps stay so.
func (e *ApprovalAnswered) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if !st.Asking() {
			return false
		}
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
