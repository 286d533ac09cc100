package machine

import (
	"fmt"

	"akm/ir"
)

// unitKind runs one unit. The other kinds embed it for what they do not change.
type unitKind struct{}

func (unitKind) begin(d *decider, st *Step) {
	d.start(st, func(start *StepStarted) error {
		start.Units = 1
		return nil
	})
}

func (unitKind) width(*Step) int { return 1 }

func (unitKind) unit(*Step, int, Blobs) (ir.JSON, string, error) { return nil, ":solo", nil }

func (unitKind) label(int) string { return "" }

func (unitKind) pathPart(int) string { return "" }

func (unitKind) result(_ *decider, st *Step) StepFinished { return completed(st.Units[0].Output()) }

func (unitKind) opening(*Step, *StepStarted) string { return "started" }

func (unitKind) summary(st *Step) string {
	switch {
	case st.Status == Pending:
		return ""
	case st.Tolerated != nil:
		return fmt.Sprint("went on after ", st.Tolerated.Reason)
	case st.Gate != nil:
		return fmt.Sprint("passed its gate in loop ", st.Loop)
	default:
		return "completed"
	}
}
