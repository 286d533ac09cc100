package machine

import (
	"errors"
	"fmt"
	"strings"

	"akm/ir"
	"akm/schemas"
)

// JudgeIndex stands for a step's judge where a unit's index is expected.
const JudgeIndex = -1

// present checks the result of a step whose units are done against its schema,
// and hands it to the judge if there is one.
func (d *decider) present(st *Step) {
	result := st.kind.result(d, st)
	if result.Status != Completed {
		d.finish(st, result)
		return
	}
	artifact := result.Output
	if st.Spec.Output != nil && (st.Spec.Kind() == ir.MapStep || st.Tolerated() == nil) {
		if err := schemas.Validate(st.Spec.Output, d.load(artifact)); err != nil {
			result = failure(ir.ReasonValidation, fmt.Errorf("the step's output does not match its schema: %w", err))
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
	if st.Spec.Judge() != nil && !d.passedBefore(st, artifact) {
		d.emit(&GateReached{Step: st.Path, Artifact: artifact})
		return
	}
	d.finish(st, result)
}

// weigh acts on the judge's verdict.
func (d *decider) weigh(st *Step) {
	var verdict Verdict
	d.decode(st.Judge.Output(), &verdict)
	switch redo := d.faulted(st, verdict.Items); {
	case verdict.Complete:
		d.finish(st, completed(st.Artifact))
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
	if st.Spec.Gate == nil || st.loopsUsed >= st.Spec.Gate.MaxLoops || st.Spec.IsProgram() {
		return false
	}
	next := *st.Start
	next.Feedback, next.Redo = feedback, redo
	d.emit(&next)
	return true
}

func (st *Step) loopSuffix() string {
	if st.Loop == 1 {
		return ""
	}
	return fmt.Sprintf("~l%d", st.Loop)
}

// GateReached puts a step's artifact before its judge.
type GateReached struct {
	Step     string `json:"step"`
	Artifact Value  `json:"artifact"`
}

func (e *GateReached) apply(s *State) error {
	return s.onStep(e.Step, func(st *Step) bool {
		if !st.underway() || st.Judge != nil || st.Spec.Judge() == nil {
			return false
		}
		st.Artifact = e.Artifact
		st.Judge = &Unit{ID: st.Path + ":gate" + st.loopSuffix(), Step: st, Index: JudgeIndex}
		st.Judge.wait(&UnitDeferred{})
		return true
	})
}

func (e *GateReached) describe(s *State) Description {
	return Description{Step: s.byPath[e.Step], Text: "at its gate", News: true}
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
