package machine

import (
	"fmt"

	"akm/ir"
)

// Spending is the run's usage, with what its attempts in flight have reported so far.
func (s *State) Spending() ir.Usage {
	usage := s.Usage
	if s.streaming > 0 {
		// In order, since a sum of costs depends on it.
		for _, a := range s.OpenAttempts() {
			usage = usage.Add(a.Usage)
		}
	}
	return usage
}

// Exhausted returns, for each cap that lets no attempt start, how much of it the
// run has used. Its other fields are zero.
func (s *State) Exhausted() (used ir.Budget) {
	if s.Budget == (ir.Budget{}) {
		return used
	}
	if s.Budget.MaxUnits > 0 && s.spent >= s.Budget.MaxUnits {
		used.MaxUnits = s.spent
	}
	spending := amountOf(s.Spending())
	if s.Budget.MaxTokens > 0 && spending.tokens >= s.Budget.MaxTokens {
		used.MaxTokens = spending.tokens
	}
	if s.Budget.MaxCostUSD > 0 && spending.cost >= s.Budget.MaxCostUSD {
		used.MaxCostUSD = spending.cost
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

// haltSpenders stops the attempts that are spending past a cap, and reports whether there were any.
func (d *decider) haltSpenders() (decided bool) {
	if d.streaming == 0 || !d.metered() {
		return false
	}
	if used := d.Exhausted(); used.MaxTokens <= d.Budget.MaxTokens && used.MaxCostUSD <= d.Budget.MaxCostUSD {
		return false
	}
	for _, a := range d.OpenAttempts() {
		if a.streamed && !a.Stopped {
			decided = true
			d.emit(&AttemptHalted{Attempt: a.Number})
		}
	}
	return decided
}

func (s *State) metered() bool { return s.Budget.MaxTokens > 0 || s.Budget.MaxCostUSD > 0 }

// affords reports whether a model's attempt may start beside those in flight,
// each of which is expected to cost as much as the dearest like it so far. Where
// there is none like it, the first is waited for.
func (d *decider) affords(spec *ir.Unit) bool {
	if spec.Request.Engine == nil || !d.metered() || !d.Rules.allowsForAttemptsInFlight() {
		return true
	}
	committed := amountOf(d.Usage)
	for _, a := range d.OpenAttempts() {
		other := a.Spec()
		if other.Request.Engine == nil {
			continue
		}
		expected, known := d.dearest[other]
		if !known && (other == spec || len(d.dearest) == 0) {
			return false
		} else if !known {
			expected = d.dearest[nil]
		}
		expected = expected.atLeast(amountOf(a.Usage))
		committed = amount{committed.tokens + expected.tokens, committed.cost + expected.cost}
	}
	return (d.Budget.MaxTokens == 0 || committed.tokens < d.Budget.MaxTokens) && (d.Budget.MaxCostUSD == 0 || committed.cost < d.Budget.MaxCostUSD)
}

// measure notes what a model's attempt cost, if it succeeded.
func (s *State) measure(a *Attempt) {
	if spec := a.Spec(); spec.Request.Engine != nil && (a.Ended.Failure == "" || a.Ended.Mismatch) {
		for _, key := range []*ir.Unit{spec, nil} {
			s.dearest[key] = s.dearest[key].atLeast(amountOf(a.Usage))
		}
	}
}

// amount is a usage in which what is unknown counts as nothing.
type amount struct {
	tokens int64
	cost   float64
}

func amountOf(usage ir.Usage) (a amount) {
	if tokens := usage.Tokens(); tokens != nil {
		a.tokens = *tokens
	}
	if usage.CostUSD != nil {
		a.cost = *usage.CostUSD
	}
	return a
}

func (a amount) atLeast(b amount) amount { return amount{max(a.tokens, b.tokens), max(a.cost, b.cost)} }
