package machine

import "cmp"

// amend takes in what a person changed of a frozen run.
func (s *State) amend(e *RunAmended) {
	s.Budget.MaxUnits = cmp.Or(e.Budget.MaxUnits, s.Budget.MaxUnits)
	s.Budget.MaxTokens = cmp.Or(e.Budget.MaxTokens, s.Budget.MaxTokens)
	s.Budget.MaxCostUSD = cmp.Or(e.Budget.MaxCostUSD, s.Budget.MaxCostUSD)
	if e.MovedTo != "" {
		s.Plan.Move(e.MovedFrom, e.MovedTo)
	}
}
