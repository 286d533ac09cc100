package ir

// StepKind says what a step does.
type StepKind string

// The kinds of step.
const (
	UnitStep     StepKind = "unit"
	MapStep      StepKind = "map"
	RouteStep    StepKind = "route"
	ApprovalStep StepKind = "approval"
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
	default:
		return UnitStep
	}
}

// WellFormed reports whether the step has the fields of exactly one kind.
func (s *Step) WellFormed() bool {
	if s.Unit == nil {
		return (s.Route == nil) != (s.Approval == nil) && s.Map == nil && s.Gate == nil
	}
	return s.Route == nil && s.Approval == nil && (s.Map == nil || s.Map.Concurrency > 0)
}

// IsProgram reports whether the step's own work is done by a program, and not by a model.
func (s *Step) IsProgram() bool { return s.Unit != nil && s.Unit.Request.Exec != nil }

// Judge returns the unit that applies the gate's rubric, or nil.
func (s *Step) Judge() *Unit {
	if s.Gate == nil {
		return nil
	}
	return s.Gate.Judge
}

// Units returns the step's unit and its judge, as far as it has them.
func (s *Step) Units() (units []*Unit) {
	for _, u := range []*Unit{s.Unit, s.Judge()} {
		if u != nil {
			units = append(units, u)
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
