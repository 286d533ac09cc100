package ir

// StepKind says what a step does.
type StepKind string

// The kinds of step.
const (
	UnitStep     StepKind = "unit"
	MapStep      StepKind = "map"
	RouteStep    StepKind = "route"
	ApprovalStep StepKind = "approval"
	// BlockStep runs its Block once. A call of another workflow is one too.
	BlockStep StepKind = "block"
	LoopStep  StepKind = "loop"
	WaitStep  StepKind = "wait"
)

// Kind returns the step's kind, which follows from the fields that are set.
func (s *Step) Kind() StepKind {
	switch {
	case s.Route != nil:
		return RouteStep
	case s.Approval != nil:
		return ApprovalStep
	case s.Map != nil:
		return MapStep
	case s.Loop != nil:
		return LoopStep
	case s.Block != nil:
		return BlockStep
	case s.Wait != nil:
		return WaitStep
	default:
		return UnitStep
	}
}

// WellFormed reports whether the step has the fields of exactly one kind.
func (s *Step) WellFormed() bool {
	bodies := 0
	for _, set := range []bool{s.Unit != nil, s.Block != nil, s.Route != nil, s.Approval != nil, s.Wait != nil} {
		if set {
			bodies++
		}
	}
	works := s.Unit != nil || s.Block != nil
	return bodies == 1 && (s.Gate == nil || works) &&
		(s.Map == nil || works && s.Map.Concurrency > 0) &&
		(s.Loop == nil || s.Block != nil && s.Map == nil && s.Loop.Max > 0)
}

// IsProgram reports whether the step's own work is done by a program, and not by a model.
func (s *Step) IsProgram() bool { return s.Unit != nil && s.Unit.Request.Exec != nil }

// Isolated reports whether the step, or each item of it, has a checkout of its own.
func (s *Step) Isolated() bool {
	return s.Unit != nil && s.Unit.Request.Worktree || s.Block != nil && s.Block.Worktree
}

// Judge returns the unit that applies the gate's rubric, or nil.
func (s *Step) Judge() *Unit {
	if s.Gate == nil {
		return nil
	}
	return s.Gate.Judge
}

// Check returns the gate's program, or nil.
func (s *Step) Check() *Unit {
	if s.Gate == nil {
		return nil
	}
	return s.Gate.Check
}

// Callee returns the workflow that the step calls, or nil.
func (s *Step) Callee() *Call {
	if s.Block == nil {
		return nil
	}
	return s.Block.Call
}

// OutputSchema returns the schema that the step's artifact is known to fit, or nil.
func (s *Step) OutputSchema() JSON {
	switch {
	case s.Output != nil || s.Unit == nil || s.Unit.Request.OutputSchema == nil:
		return s.Output
	case s.Map != nil && !s.Map.Vote:
		return JSON(`{"items":` + string(s.Unit.Request.OutputSchema) + `,"type":"array"}`)
	default:
		return s.Unit.Request.OutputSchema
	}
}

// Units returns the step's unit with its fallbacks, its check and its judge, as far as it has them.
func (s *Step) Units() (units []*Unit) {
	for _, u := range []*Unit{s.Unit, s.Check(), s.Judge()} {
		if u != nil {
			units = append(append(units, u), u.Fallback...)
		}
	}
	return units
}

// Targets returns the steps that a route chooses among. Other kinds have none.
func (s *Step) Targets() (ids []string) {
	if s.Route == nil {
		return nil
	}
	for _, branch := range s.Route.When {
		ids = append(ids, branch.Step)
	}
	if s.Route.Default != "" {
		ids = append(ids, s.Route.Default)
	}
	return ids
}
