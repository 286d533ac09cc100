package machine

import "akm/ir"

// RunRestored says that the records before it came from a backup, or from a copy of a store.
// In the original, any step that has no result here may have run since.
type RunRestored struct{}

func (*RunRestored) apply(s *State) error {
	s.copied = len(s.Attempts)
	s.doubted = map[*ir.Step]bool{}
	for step := range s.Plan.Steps() {
		if step.Unit != nil && step.Unit.BlockOnInterrupt {
			s.doubted[step] = false
		}
	}
	for _, a := range s.OpenAttempts() {
		if st := a.Unit.Step; s.inDoubt(st) && a.Worker == nil {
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

// inDoubt reports whether the step must not be repeated unasked and may have run
// in the original store. It then blocks in place of its next unit. All instances
// of a step of the plan are cleared together, by the resume that follows.
func (s *State) inDoubt(st *Step) bool {
	_, doubted := s.doubted[st.Spec]
	return doubted
}
