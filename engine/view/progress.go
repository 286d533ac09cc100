package view

import (
	"akm/engine/internal/machine"
	"akm/ir"
)

// Update is one piece of news about a run that is being driven.
type Update struct {
	Run string
	// Step is zero for news of the whole run.
	Step Step
	// News is a short phrase. It is empty when the step has just finished.
	News string
	// Routine marks what comes often: the count of a map's finished items, and the
	// beginning and the good end of a step inside one.
	Routine bool
}

// Narrate tells of one record's events, which s already reflects.
func Narrate(s *machine.State, events []machine.Event, tell func(Update)) {
	for _, e := range events {
		switch d := s.Describe(e); {
		case d.News && d.Step == nil:
			tell(Update{Run: s.ID, News: d.Text})
		case d.News && d.Status != "":
			step := describeStep(d.Step)
			if d.Step.StartedAt < s.Epochs[len(s.Epochs)-1].StartedAt {
				step.Paused = paused(d.Step, s.Pauses(), s.UpdatedAt)
			}
			tell(Update{Run: s.ID, Step: step, Routine: inItem(d.Step) && !inTrouble(d.Step)})
		case d.News:
			routine := e.StepStarted != nil && inItem(d.Step) && !d.Step.Waiting()
			tell(Update{Run: s.ID, Step: Step{ID: d.Step.Path, Status: Pending}, News: d.Text, Routine: routine})
		case d.Counts && d.Step.Status == machine.Pending && d.Step.Start != nil:
			tell(Update{Run: s.ID, Step: Step{ID: d.Step.Path, Status: Pending}, News: d.Step.Summary(), Routine: true})
		}
	}
}

func inItem(st *machine.Step) bool {
	owner := st.Owner()
	return owner != nil && (owner.Spec.Kind() == ir.MapStep || inItem(owner))
}
