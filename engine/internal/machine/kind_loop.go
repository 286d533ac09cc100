package machine

import "fmt"

// loopKind repeats a block until its condition holds after a round.
type loopKind struct{ blockKind }

func (loopKind) begin(d *decider, st *Step) {
	d.start(st, func(start *StepStarted) error {
		start.Units = st.Spec.Loop.Max
		return nil
	})
}

func (loopKind) label(index int) string { return fmt.Sprint("round ", index+1) }

func (loopKind) pathPart(index int) string { return fmt.Sprint("#", index+1) }

func (loopKind) result(_ *decider, st *Step) StepFinished {
	last := st.Units[len(st.Units)-1]
	if last.Frame.Result.Last {
		return completed(last.Output())
	}
	detail := fmt.Sprintf("%s does not hold after round %d; a resume allows %d more", st.Spec.Loop.Until, len(st.Units), st.Spec.Loop.Max)
	return StepFinished{Status: Blocked, Reason: ReasonExhausted, Detail: detail, Output: last.Output()}
}

func (loopKind) summary(st *Step) string {
	if st.Status == Pending {
		return fmt.Sprintf("round %d of at most %d", max(len(st.Units), 1), st.Total)
	}
	return fmt.Sprint("done in round ", len(st.Units))
}
