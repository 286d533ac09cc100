package simulation

import (
	"akm/engine/internal/machine"
	"akm/ir"
)

// Waiting is the status of a run that has stopped for a person or a signal.
const Waiting = "waiting"

// Outcome is how a run ended.
type Outcome struct {
	// Status is the run's, or Waiting.
	Status string
	// Step is the path of the innermost step that the run stands at. Reason and
	// Detail say why it failed or is blocked.
	Step   string
	Reason ir.Reason
	Detail string
	// Outputs is an object, or nil.
	Outputs ir.JSON

	// Ran names the units in the order in which they began. A retry is no new unit.
	Ran []string
	// Skipped has paths, and Reached the places of the steps that began.
	Skipped []string
	Reached map[string]bool
}

// conclude reads the end of a run that has stopped.
func (o *Outcome) conclude(s *machine.State, blobs machine.Blobs) (err error) {
	if o.Status, o.Detail = string(s.Status), s.Stopped.Detail; s.Stopped.Cause.IsWait() {
		o.Status = Waiting
	}
	if st := s.Current(); st != nil {
		if o.Step = st.Path; st.Status == machine.Failed || st.Status == machine.Blocked {
			o.Reason, o.Detail = st.Result.Reason, st.Result.Detail
		}
	}
	o.Outputs, err = s.Stopped.Outputs.Load(blobs)
	return err
}
