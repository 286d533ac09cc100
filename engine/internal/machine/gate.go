package machine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"akm/ir"
	"akm/schemas"
)

// These stand for a gate's judges where a unit's index is expected.
const (
	JudgeIndex = -1
	CheckIndex = -2
)

// Judge is one of those that a gate asks.
type Judge string

// The judges, in the order in which they are asked.
const (
	ByCheck  Judge = "check"
	ByRubric Judge = ""
	ByPerson Judge = "person"
)

// judgesLeft returns those of the step's judges that come after the one that it is at.
func (st *Step) judgesLeft() (left []Judge) {
	if st.Spec.Check() != nil {
		left = append(left, ByCheck)
	}
	if st.Spec.Judge() != nil {
		left = append(left, ByRubric)
	}
	if st.Spec.Gate != nil && st.Spec.Gate.Approval {
		left = append(left, ByPerson)
	}
	if st.Gate != nil {
		left = left[slices.Index(left, st.Gate.By)+1:]
	}
	return left
}

// present checks the result of a step whose units are done against its schema,
// and hands it to its gate.
func (d *decider) present(st *Step) {
	result := st.kind.result(d, st)
	if result.Status != Completed || result.Reason != "" {
		d.finish(st, result)
		return
	}
	// A map's judges see its items' work merged. Any other step is judged in its own checkout.
	if st.Spec.Kind() == ir.MapStep && d.merge(st, result.Output) {
		return
	}
	if tolerated := st.Spec.Kind() != ir.MapStep && len(st.Units) == 1 && st.Units[0].tolerated; st.Spec.Output != nil && !tolerated {
		if err := schemas.Validate(st.Spec.Output, d.load(result.Output)); err != nil {
			result.Status, result.Reason, result.Restart = Failed, ir.ReasonValidation, true
			result.Detail = "the step's output does not match its schema: " + err.Error()
			if mismatch, ok := errors.AsType[*schemas.Mismatch](err); ok {
				result.Redo = d.faulted(st, mismatch.Items)
			}
			if !d.loop(st, result.Detail, result.Redo) {
				d.finish(st, result)
			}
			return
		}
	}
	d.passOn(st, result)
}

// passOn puts an accepted result before the next judge, or finishes the step with it.
func (d *decider) passOn(st *Step, result StepFinished) {
	for _, by := range st.judgesLeft() {
		if by == ByPerson || !d.passedBefore(st, result.Output) {
			d.emit(&GateReached{Step: st.Path, Artifact: result.Output, By: by})
			return
		}
	}
	if !d.merge(st, result.Output) {
		d.finish(st, result)
	}
}

// weigh acts on the verdict of the judge that the step is at.
func (d *decider) weigh(st *Step) {
	verdict := d.verdict(st)
	switch redo := d.faulted(st, verdict.Items); {
	case verdict.Complete:
		d.passOn(st, completed(st.Gate.Artifact))
	case !d.loop(st, verdict.String(), redo):
		d.finish(st, StepFinished{
			Status: Blocked, Reason: ReasonGateRejected, Detail: verdict.String(),
			Output: st.Gate.Artifact, Rejection: &verdict, Restart: true, Redo: redo,
		})
	}
}

func (d *decider) verdict(st *Step) (verdict Verdict) {
	switch st.Gate.By {
	case ByCheck:
		report := st.Judge.Last().Ended
		if verdict = (Verdict{Complete: report.Failure == "", Missing: []string{}}); !verdict.Complete {
			end := "timed out"
			if report.ExitCode != nil {
				end = fmt.Sprint("exited with status ", *report.ExitCode)
			}
			verdict.Feedback = strings.TrimSpace(fmt.Sprintf("The check `%s` %s.\n\n%s", strings.Join(st.Spec.Check().Request.Exec.Argv, " "), end, d.tail(report)))
		}
	case ByPerson:
		verdict = Verdict{Complete: st.Answer.Approved, Missing: []string{}, Feedback: joined(st.Answer.outcome(), st.Answer.Comment)}
	case ByRubric:
		d.decode(st.Judge.Output(), &verdict)
	}
	return verdict
}

// rejects reports whether the unit is a check that ran and did not accept the result.
func (u *Unit) rejects() bool {
	return u.Index == CheckIndex && (u.Reason == ir.ReasonNonZeroExit || u.Reason == ir.ReasonTimeout)
}

// mayLoop is false for a program, which cannot read feedback.
func (st *Step) mayLoop() bool {
	return st.Spec.Gate != nil && st.loopsUsed < st.Spec.Gate.MaxLoops && !st.Spec.IsProgram()
}

// loop runs the step again with feedback, and reports false if it may not.
func (d *decider) loop(st *Step, feedback string, redo []int) bool {
	if !st.mayLoop() {
		return false
	}
	next := *st.Start
	next.Feedback, next.Redo = feedback, redo
	d.emit(&next)
	return true
}

// Feedback is why the last result of the step, and of each block around it, was rejected.
func (st *Step) Feedback() string {
	var parts []string
	for at := range st.outward() {
		if at.Start != nil && at.Start.Feedback != "" {
			parts = append(parts, at.Start.Feedback)
		}
	}
	return strings.Join(parts, "\n\n")
}

func (st *Step) loopSuffix() string {
	if st.Loop == 1 {
		return ""
	}
	return fmt.Sprintf("~l%d", st.Loop)
}

// GateReached puts a step's artifact before one of its judges.
type GateReached struct {
	Step     string `json:"step"`
	Artifact Value  `json:"artifact"`
	By       Judge  `json:"by,omitempty"`
}

func (e *GateReached) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if !st.underway() || !slices.Contains(st.judgesLeft(), e.By) {
			return false
		}
		st.Gate, st.Judge = e, nil
		switch e.By {
		case ByCheck:
			st.Judge = &Unit{ID: st.Path + ":check" + st.loopSuffix(), Step: st, Index: CheckIndex}
		case ByRubric:
			st.Judge = &Unit{ID: st.Path + ":gate" + st.loopSuffix(), Step: st, Index: JudgeIndex}
		case ByPerson:
			if st.AskedAt = s.UpdatedAt; s.passedBefore(st, e.Artifact) {
				st.Answer = s.ReusableBy(st).Answer
			}
			return true
		}
		st.Judge.wait(&UnitDeferred{})
		return true
	})
}

func (e *GateReached) describe(s *State) Description {
	return Description{Step: s.byPath[e.Step], Text: e.String(), News: true}
}

func (e *GateReached) String() string {
	return map[Judge]string{ByCheck: "at its check", ByRubric: "at its gate", ByPerson: "waiting for approval"}[e.By]
}

// Verdict is a judge's answer.
type Verdict struct {
	Complete bool     `json:"complete"`
	Missing  []string `json:"missing"`
	Feedback string   `json:"feedback"`
	// Items are the indexes of a map's results that are at fault, if it names any.
	Items []int `json:"items,omitempty"`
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
