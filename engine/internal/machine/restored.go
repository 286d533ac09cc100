package machine

// RunRestored says that the records before it came from a backup, or from a copy of a store.
// In the original, any step that has no result here may have run since.
type RunRestored struct{}

func (*RunRestored) apply(s *State) error {
	s.copied = len(s.Attempts)
	for _, st := range s.Steps {
		st.inDoubt = !s.done(st) && st.Spec.Unit != nil && st.Spec.Unit.BlockOnInterrupt
	}
	for _, a := range s.OpenAttempts() {
		if st := a.Unit.Step; st.inDoubt && a.Worker == nil {
			s.close(a, true)
			s.file(st)
		}
	}
	return nil
}

func (*RunRestored) describe(*State) Description {
	return Description{Text: "taken up from a backup, or from a copy of the store"}
}

// Copied reports whether the attempt began in the store that this one is a copy
// of. Any processes that it has are not this run's to stop.
func (s *State) Copied(a *Attempt) bool { return a.Number <= s.copied }

// holdInDoubt blocks a step that must not be repeated unasked and may have run
// in the original store, in place of its next unit. It waits for the attempts in
// flight first, whose results may have come with the copy.
func (d *decider) holdInDoubt(st *Step) (decided bool) {
	if st.inFlight == 0 {
		d.finish(st, StepFinished{
			Status: Blocked, Reason: ReasonInterrupted,
			Detail: "this store is a backup or a copy, and the step may have run since in the original; check its effects, then resume to run it",
		})
	}
	return st.inFlight == 0
}
