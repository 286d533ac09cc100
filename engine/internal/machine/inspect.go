package machine

// IsDecision tells what Decide returns from a fact.
func (e Event) IsDecision() bool {
	return e.StepStarted != nil || e.UnitScheduled != nil || e.UnitReused != nil || e.UnitWithdrawn != nil ||
		e.UnitDeferred != nil || e.UnitFinished != nil || e.GateReached != nil || e.StepFinished != nil ||
		e.AttemptHalted != nil || e.StepReopened != nil || e.RunStopped != nil
}

// VisitBlobs calls visit with the hash of each blob that the event names.
func (e Event) VisitBlobs(visit func(hash string)) {
	each := func(values ...Value) {
		for _, v := range values {
			if v.Blob != "" {
				visit(v.Blob)
			}
		}
	}
	switch {
	case e.RunStarted != nil:
		each(e.RunStarted.Params)
		if parent := e.RunStarted.Parent; parent != nil {
			for _, legacy := range parent.Steps {
				if legacy == nil {
					continue
				}
				each(legacy.Passed)
				for _, output := range legacy.Units {
					each(output)
				}
			}
		}
	case e.AttemptSent != nil:
		each(e.AttemptSent.Sent)
	case e.AttemptEnded != nil:
		each(e.AttemptEnded.Output)
	case e.StepStarted != nil:
		each(e.StepStarted.Inputs, e.StepStarted.Items, e.StepStarted.TaskInputs)
	case e.GateReached != nil:
		each(e.GateReached.Artifact)
	case e.StepFinished != nil:
		each(e.StepFinished.Output)
	case e.RunStopped != nil:
		each(e.RunStopped.Outputs)
	}
}
