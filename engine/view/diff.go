package view

import (
	"context"

	"akm/engine/internal/audit"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/ir"
)

// Difference is how a run B differs from a run A.
type Difference struct {
	// Summary names the first cause in a line.
	Summary string `json:"summary"`
	// Cause is the change that best explains the others, or nil.
	Cause *Change `json:"firstCause"`
	// Changes has causes before their effects.
	Changes []Change `json:"changes"`
	// Delta is B less A. A figure that either does not know is nil.
	Delta Spending `json:"delta"`
	A     Spending `json:"a"`
	B     Spending `json:"b"`
}

// Change is one thing that differs.
type Change = audit.Change

// Spending is what a run cost.
type Spending struct {
	RunID string `json:"runId,omitempty"`
	ir.Usage
	DurationMs int64 `json:"durationMs"`
}

// Diff compares two runs.
func Diff(ctx context.Context, a, b *Report) (*Difference, error) {
	side := func(r *Report) audit.Side { return audit.Side{State: r.State, Blobs: history.ReadOnly(ctx, r.Source)} }
	changes, err := audit.Compare(side(a), side(b))
	if err != nil {
		return nil, err
	}
	d := &Difference{Changes: changes, A: a.spending(), B: b.spending()}
	d.Cause, d.Summary = audit.Cause(changes, side(a), side(b))
	d.Delta = Spending{DurationMs: d.B.DurationMs - d.A.DurationMs, Usage: ir.Usage{
		InputTokens:  minus(d.B.InputTokens, d.A.InputTokens),
		OutputTokens: minus(d.B.OutputTokens, d.A.OutputTokens),
		CostUSD:      minus(d.B.CostUSD, d.A.CostUSD),
	}}
	return d, nil
}

func (r *Report) spending() Spending {
	s := r.State
	paused := machine.Paused(s.Pauses(), s.CreatedAt, s.UpdatedAt)
	return Spending{RunID: s.ID, Usage: s.Usage, DurationMs: s.UpdatedAt - s.CreatedAt - paused.Milliseconds()}
}

func minus[T int64 | float64](a, b *T) *T {
	if a == nil || b == nil {
		return nil
	}
	return new(*a - *b)
}
