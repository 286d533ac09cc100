package machine

import "akm/ir"

// kind is what differs between the kinds of step. All else is shared: a step
// starts, has its units scheduled, presents a result to its gate, and finishes.
type kind interface {
	// begin decides the first event of a step whose needs are done.
	begin(d *decider, st *Step)
	// width is how many units may be unfinished at once. It is zero if the kind has none.
	width(st *Step) int
	// unit returns what the unit at index works on, and the end of its id.
	unit(st *Step, index int, blobs Blobs) (item ir.JSON, id string, err error)
	// label names one of the step's units in a message, or is empty if it needs no name.
	label(index int) string
	// pathPart follows the step's path in the paths of the steps inside that unit.
	pathPart(index int) string
	// result is how the step ends once its units have, if its schema and its gate agree.
	result(d *decider, st *Step) StepFinished
	// opening words the step's start, and summary its progress or its success.
	opening(st *Step, start *StepStarted) string
	summary(st *Step) string
}

var kinds = map[ir.StepKind]kind{
	ir.UnitStep:     unitKind{},
	ir.MapStep:      mapKind{},
	ir.RouteStep:    routeKind{},
	ir.ApprovalStep: approvalKind{},
	ir.BlockStep:    blockKind{},
	ir.LoopStep:     loopKind{},
	ir.WaitStep:     waitKind{},
}
