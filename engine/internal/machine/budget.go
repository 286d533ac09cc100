package machine

import (
	"fmt"

	"akm/ir"
)

// Exhausted returns, for each cap that lets no attempt start, how much of it the
// run has used. Its other fields are zero.
func (s *State) Exhausted() (used ir.Budget) {
	if s.Budget.MaxUnits > 0 && s.spent >= s.Budget.MaxUnits {
		used.MaxUnits = s.spent
	}
	if tokens := s.Usage.Tokens(); s.Budget.MaxTokens > 0 && tokens != nil && *tokens >= s.Budget.MaxTokens {
		used.MaxTokens = *tokens
	}
	if cost := s.Usage.CostUSD; s.Budget.MaxCostUSD > 0 && cost != nil && *cost >= s.Budget.MaxCostUSD {
		used.MaxCostUSD = *cost
	}
	return used
}

func (d *decider) overBudget() error {
	switch used := d.Exhausted(); {
	case used.MaxUnits > 0:
		return fmt.Errorf("budget.max_units is %d, and the run has dispatched %d", d.Budget.MaxUnits, used.MaxUnits)
	case used.MaxTokens > 0:
		return fmt.Errorf("budget.max_tokens is %d, and the run has used %d", d.Budget.MaxTokens, used.MaxTokens)
	case used.MaxCostUSD > 0:
		return fmt.Errorf("budget.max_cost_usd is %g, and the run has cost %.6g", d.Budget.MaxCostUSD, used.MaxCostUSD)
	}
	return nil
}
