package view

import (
	"akm/engine/internal/machine"
)

// Update is one piece of news about a run that is being driven.
type Update struct {
	Run string
	// Step is zero for news of the whole run.
	Step Step
	// News is a short phrase. It is empty when the step has just finished.
	News string
	// Routine marks the count of a map's finished items, which comes often.
	Routine bool
}

// Narrate tells of one record's events, which s already reflects.
func Narrate(s *machine.State, events []machine.Event, tell func(Update)) {
	for _, e := range events {
		switch d := s.Describe(e); {
		case d.News && d.Step == nil:
			tell(Update{Run: s.ID, News: d.Text})
		case d.News && d.Status != "":
			tell(Update{Run: s.ID, Step: describeStep(d.Step)})
		case d.News:
			tell(Update{Run: s.ID, Step: Step{ID: d.Step.Path, Status: Pending}, News: d.Text})
		case d.Counts && d.Step.Status == machine.Pending && d.Step.Start != nil:
			tell(Update{Run: s.ID, Step: Step{ID: d.Step.Path, Status: Pending}, News: d.Step.Summary(), Routine: true})
		}
	}
}
