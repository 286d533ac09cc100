package workflow

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/internal/diag"
	"akm/ir"
)

// The formats.
const (
	Markdown = "markdown"
	YAML     = "yaml"
)

// Workflow is a sound workflow file. What needs no other file and no config
// already has its frozen form.
type Workflow struct {
	Format string
	// Title is empty if the file gives none.
	Title string
	// Description is for listings, and no part of a plan.
	Description string
	// Params maps each name to its schema. A YAML input that must be given has
	// "required": true at the root, as a task's input does.
	Params   map[string]ir.JSON
	Defaults assets.Settings
	// MaxWaitMs bounds the time that a unit may be parked.
	MaxWaitMs int64
	Budget    ir.Budget
	Outputs   map[string]ir.Output
	// Schedules are cron expressions.
	Schedules []string
	// Jobs, and the steps of each, come after all that they need.
	Jobs []*Job
	// Warnings start with the file and line.
	Warnings []string

	file *diag.File
}

// Position is a place in the file, counting from 1.
type Position struct{ Line, Column int }

// Word is a name or a ref, and where it was written.
type Word struct {
	Text string
	Position
}

// Job is a run of steps. A Markdown workflow has one, "main".
type Job struct {
	ID    string
	Title string
	Needs []string
	Steps []*Step
}

// Step has exactly one of Unit, Route and Approval.
type Step struct {
	ID    string
	Title string
	Position
	// Needs is sorted, and is the least set that gives the step its ancestors.
	Needs  []string
	Inputs []ir.Reference
	Unit   *Unit
	// Map has a Concurrency of zero if the file gives none.
	Map      *ir.Map
	Route    *ir.Route
	Approval *ir.Approval
	Output   ir.JSON
	Gate     *Gate

	// after is every reason for this step to wait for another.
	after []edge
	// chained says that the step follows the one before it.
	chained bool
	targets []Word
}

// Gate has an empty Rubric if only the step's Output can reject.
type Gate struct {
	MaxLoops int
	Rubric   Word
}

// Unit has exactly one of Prose, Exec, Script, Command and Task.
type Unit struct {
	Prose   string
	Exec    *ir.Exec
	Script  *Word
	Command *Command
	Task    *Task

	// Settings is the nearest layer of the cascade. Its output schema is the
	// step's, if the unit has none and is not mapped.
	Settings assets.Settings
	// DefaultTools is the `defaults.tools` of the unit's job or workflow.
	DefaultTools assets.Setting[ir.Tools]
	// Env has the literal variables of each level that sets any, the outermost
	// first. Steps share the outer maps.
	Env       []map[string]string
	EnvAssets []Word
	Worktree  bool

	Retry            *ir.Retry
	ContinueOnError  bool
	BlockOnInterrupt bool
	Queue            string
}

// Command is a stored command, or an inline template if Ref is empty.
type Command struct {
	Ref     string
	Content string
	// Arguments is nil if omitted.
	Arguments *string
	Position
}

// Task is a task that a step uses.
type Task struct {
	Ref Word
	// With is where the step's `with` is, and nil if it has none.
	With     *Position
	Bindings []Binding

	with *yamldoc.Node
}

// Binding gives one of a task's inputs exactly one of Value and From.
type Binding struct {
	Name  Word
	Value ir.JSON
	From  ir.Reference
}

// Parse reads the file at path, whose extension picks the format. The error is
// a *diag.Error with every fault of the file.
func Parse(path string, data []byte) (*Workflow, error) {
	source, ok := yamldoc.NewSource(path, data)
	r := &reader{
		source:   source,
		w:        &Workflow{MaxWaitMs: defaultMaxWaitMs, file: source.File},
		steps:    map[string]int{},
		bindings: map[Position]bool{},
	}
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case !ok:
	case extension == ".yml" || extension == ".yaml":
		r.yaml()
	case extension == ".md":
		r.markdown()
	default:
		source.Add(0, 0, "unknown-format", "a workflow file's name ends in .md, .yml or .yaml", "Rename the file.")
	}
	r.link()
	code := diag.WorkflowSourceInvalid
	if slices.ContainsFunc(source.Faults, func(d diag.Diagnostic) bool { return r.bindings[Position{d.Line, d.Column}] }) {
		code = diag.InputBindingInvalid
	}
	if slices.ContainsFunc(source.Faults, func(d diag.Diagnostic) bool { return slices.Contains(compositionCodes, d.Code) }) {
		code = diag.CompositionInvalid
	}
	if err := source.Err(code); err != nil {
		return nil, err
	}
	return r.w, nil
}

// Fault describes a fault that was found later, while resolving what is at a position.
func (w *Workflow) Fault(at Position, code, message, remedy string) diag.Diagnostic {
	w.file.Add(at.Line, at.Column, code, message, remedy)
	return w.file.Faults[len(w.file.Faults)-1]
}

// Warn adds a warning about a position.
func (w *Workflow) Warn(at Position, format string, args ...any) {
	w.Warnings = append(w.Warnings, fmt.Sprintf("%s:%d: ", filepath.Base(w.file.Path), at.Line)+fmt.Sprintf(format, args...))
}

// reader holds what one Parse has learned so far.
type reader struct {
	source *yamldoc.Source
	w      *Workflow
	// listed is every step in the file's order, and steps indexes it by id.
	listed []*Step
	steps  map[string]int
	// references are checked once every step is known.
	references []reference
	// bindings has the places of those references that bind a task's input.
	bindings map[Position]bool
	// These are the defaults for a unit.
	continueOnError bool
	defaultTools    assets.Setting[ir.Tools]
}

func (r *reader) fault(at Position, code, message, remedy string) {
	r.source.Add(at.Line, at.Column, code, message, remedy)
}

func position(n *yamldoc.Node) Position { return Position{n.Line, n.Column} }
