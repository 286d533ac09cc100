package testcase

import (
	"akm/internal/diag"
	"akm/ir"
)

// Case is one run of a workflow with all its answers given, and what should come of it.
type Case struct {
	Description string
	// Workflow is a ref, or a path from the case's folder.
	Workflow Text
	// Worktree is as --worktree.
	Worktree bool
	// Scheduled makes "schedule" the github.event_name of a YAML workflow.
	Scheduled bool
	Params    []Value
	// Budget replaces the workflow's caps where it is not zero.
	Budget ir.Budget
	// Resumes is how often a run that fails or blocks is resumed.
	Resumes   int
	ResumesAt Position
	// StubsAt is where a missing stub belongs.
	StubsAt Position
	Stubs   []Stubs
	Expect  Expect

	file *diag.File
}

// Position is a place in the file, counting from 1.
type Position struct{ Line, Column int }

// Text is a string, and where it was written.
type Text struct {
	Text string
	Position
}

// Step is a name, and where it was written.
type Step struct {
	Name
	Position
}

// Value is a param or an output.
type Value struct {
	Name string
	JSON ir.JSON
	Position
}

// Stubs are the answers of the steps that a name stands for.
type Stubs struct {
	Step
	// Always says that the one answer is given every time. Otherwise each is given once.
	Always  bool
	Answers []Answer
}

// Answer is a stub, and where it was written.
type Answer struct {
	ir.Stub
	Position
}

// Expect is what a run must come to. A nil list, and an empty Reason, is not checked.
type Expect struct {
	Status, Reason Text
	Ran, Skipped   *Steps
	Outputs        []Value
	Prompts        []Prompt
}

// Steps is a list of names.
type Steps struct {
	Position
	Steps []Step
}

// Prompt has texts that one of a step's prompts must contain, all at once.
type Prompt struct {
	Step
	Contains []Text
}

// Fault describes something wrong at a position of a case that Parse returned.
func (c *Case) Fault(at Position, code, message, remedy string) diag.Diagnostic {
	c.file.Add(at.Line, at.Column, code, message, remedy)
	return c.file.Faults[len(c.file.Faults)-1]
}
