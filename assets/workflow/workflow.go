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
	"akm/ir/expr"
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
	// Workspace is nil if the steps work in the user's own files.
	Workspace *Workspace
	// Reusable is set if the file has the trigger workflow_call.
	Reusable *Reusable
	// Schedules are cron expressions.
	Schedules []string
	// Jobs, and the steps of each, come after all that they need.
	Jobs []*Job
	// Selections are the paths that expressions follow into the outputs of steps.
	Selections []Selection
	// Warnings start with the file and line.
	Warnings []string

	file *diag.File
}

// Reusable is what a workflow takes from a caller.
type Reusable struct {
	Params map[string]ir.JSON
	// Secrets says of each secret that it declares whether it is required.
	Secrets map[string]bool
}

// ParamsOfCall returns the params that a caller gives the workflow.
func (w *Workflow) ParamsOfCall() map[string]ir.JSON {
	if w.Reusable != nil {
		return w.Reusable.Params
	}
	return w.Params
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

// Step has exactly one of Unit, Block, Route, Approval and Wait.
type Step struct {
	ID    string
	Title string
	Position
	// Needs is sorted, and is the least set of steps of the same list that gives
	// the step its ancestors.
	Needs []string
	If    ir.Expression
	// SkipWith is sorted. See ir.Step.
	SkipWith []string
	Inputs   []ir.Expression
	Unit     *Unit
	Block    *Block
	Loop     *ir.Loop
	// Map has a Concurrency of zero if the file gives none.
	Map      *ir.Map
	Route    *ir.Route
	Approval *ir.Approval
	Wait     *ir.Wait
	Output   ir.JSON
	Gate     *Gate
	// InJob is set in a YAML workflow.
	InJob *ir.JobStep

	// site is where the expressions of a YAML step's `with` stand.
	site site
	// parent is the step that has this one in its block, or nil.
	parent *Step
	// named are the steps that its `needs` names, at any depth.
	named []Word
	// after is every reason for this step to wait for another of its list.
	after []edge
	// chained says that the step follows the one before it, or all before it if it is a handler.
	chained, handler bool
	targets          []Word
	// over is the list of a map, if that is a plain path.
	over expr.Path
}

// Block is the steps inside a step, each after all that it needs.
type Block struct {
	Steps           []*Step
	Result          ir.Expression
	ContinueOnError bool
	Worktree        bool
}

// Gate has an empty Rubric if no model is to judge.
type Gate struct {
	MaxLoops int
	Check    *Check
	Rubric   Word
	Approval bool
}

// Check is a program that judges a step's artifact.
type Check struct {
	Exec ir.Exec
	// HasCwd tells a "cwd" of "." from none, which means that of the step.
	HasCwd    bool
	TimeoutMs assets.Setting[int64]
	Position
}

// Unit has exactly one of Prose, Exec, Script, Command, Task and Workflow.
type Unit struct {
	Prose    string
	Exec     *ir.Exec
	Script   *Word
	Command  *Command
	Task     *Use
	Workflow *Use

	// Settings is the nearest layer of the cascade. Its output schema is the
	// step's, if the unit has none and is not mapped.
	Settings assets.Settings
	// DefaultTools is the `defaults.tools` of the unit's job or workflow.
	DefaultTools assets.Setting[ir.Tools]
	// Env has the literal variables of each level that sets any, the outermost
	// first. Steps share the outer maps.
	Env       []map[string]string
	EnvAssets []Word
	// Secrets has the secret that each of these variables holds. Steps may share the map.
	Secrets  map[string]Word
	Worktree bool

	Retry            *ir.Retry
	ContinueOnError  bool
	BlockOnInterrupt bool
	Queue            string

	RestartOnInterrupt bool
	// Session names the step whose conversation it branches.
	Session  Word
	Fallback []Fallback

	// own are the keys written on the unit that the call of a workflow cannot take.
	own []Word
}

// Command is a stored command, or an inline template if Ref is empty.
type Command struct {
	Ref     string
	Content string
	// Arguments is nil if omitted.
	Arguments *string
	Position
}

// Use is a task or a workflow that a step uses.
type Use struct {
	Ref Word
	// With is where the step's `with` is, and nil if it has none.
	With     *Position
	Bindings []Binding
	// Secrets is set if a job calls the workflow. Ref may then be a path that starts with "./".
	Secrets *PassedSecrets
}

// PassedSecrets are those that a job gives the workflow that it calls.
type PassedSecrets struct {
	// Inherit passes them all.
	Inherit bool
	// Named has the caller's secret for each of the called workflow's.
	Named map[string]Word
}

// Binding gives one of a task's inputs, or of a workflow's params, exactly one of Value, From and Template.
type Binding struct {
	Name     Word
	Value    ir.JSON
	From     ir.Expression
	Template ir.Template
	// ReadsItem says that From reads the item of the step's own map.
	ReadsItem bool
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

func (w *Workflow) warn(at Position, format string, args ...any) {
	w.Warnings = append(w.Warnings, w.Warning(at, format, args...))
}

// Warning words a warning about a position.
func (w *Workflow) Warning(at Position, format string, args ...any) string {
	return fmt.Sprintf("%s:%d: ", filepath.Base(w.file.Path), at.Line) + fmt.Sprintf(format, args...)
}

// reader holds what one Parse has learned so far.
type reader struct {
	source *yamldoc.Source
	w      *Workflow
	// listed is every step in the file's order, and steps indexes it by id.
	listed []*Step
	steps  map[string]int
	// count includes the steps that have no id of their own, and so are not listed.
	count int
	// ids are those of listed, sorted, once every step is known.
	ids         []string
	expressions []expression
	// bindings has the places of those expressions that are under a `with`.
	bindings map[Position]bool
	// jobs has those of a YAML workflow by their ids, and accesses what its expressions read.
	jobs     map[string]*jobScope
	accesses []access
	// owners has, for each id of a step, the job that has it, or nothing if several do.
	owners map[string]string
	// These are the defaults for a unit.
	continueOnError bool
	defaultTools    assets.Setting[ir.Tools]
	fallback        []Fallback
}

func (r *reader) fault(at Position, code, message, remedy string) {
	r.source.Add(at.Line, at.Column, code, message, remedy)
}

func position(n *yamldoc.Node) Position { return Position{n.Line, n.Column} }
