package ir

import "strings"

// Step is a node of the graph. It has exactly one of Unit, Block, Route,
// Approval and Wait.
type Step struct {
	// ID is unique in the file that the step came from.
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	// Needs lists, sorted, the steps of the same list that must be completed or
	// skipped first. Every step that this one or one inside it refers to, and every
	// route that targets it, is among them or among theirs, or inside one of those,
	// or is needed in that way by a step around this one.
	Needs []string `json:"needs,omitempty"`
	// If skips the step unless it holds. If it calls failure(), cancelled() or
	// always(), the step is a handler, which also gets a turn after a failure or a stop.
	If Expression `json:"if,omitempty"`
	// SkipWith lists the steps that the author named as its needs or as the
	// sources of its data. If all of them were skipped, so is this one.
	SkipWith []string `json:"skipWith,omitempty"`
	// Inputs of a block are also given to every step inside it, short of a call.
	Inputs []Expression `json:"inputs,omitempty"`
	// TaskInputs is set if the step uses a task that declares inputs. In a plan
	// of KindTask, the run's params are the inputs instead.
	TaskInputs *TaskInputs `json:"taskInputs,omitempty"`
	// InJob is set if the step comes from a GitHub-shaped file.
	InJob *JobStep `json:"inJob,omitempty"`

	Unit  *Unit  `json:"unit,omitempty"`
	Block *Block `json:"block,omitempty"`
	// Loop repeats Block.
	Loop *Loop `json:"loop,omitempty"`
	// Map runs Unit or Block once per item.
	Map      *Map      `json:"map,omitempty"`
	Route    *Route    `json:"route,omitempty"`
	Approval *Approval `json:"approval,omitempty"`
	Wait     *Wait     `json:"wait,omitempty"`

	// Output is a schema for the step's artifact.
	Output JSON  `json:"output,omitempty"`
	Gate   *Gate `json:"gate,omitempty"`
}

// TaskInputs binds a task's inputs, or a called workflow's params, by name.
type TaskInputs struct {
	// Values holds the literals and the defaults, which have been checked.
	Values map[string]JSON `json:"values,omitempty"`
	// From holds those that are read, and checked, when the step starts.
	From map[string]Output `json:"from,omitempty"`
}

// Unit is a request and the rules for attempting it.
type Unit struct {
	Request Request `json:"request"`
	Retry   *Retry  `json:"retry,omitempty"`
	// ContinueOnError makes a failed unit's result null instead of failing the step.
	ContinueOnError bool `json:"continueOnError,omitempty"`
	// BlockOnInterrupt blocks the run, instead of trying again, when an
	// attempt's outcome is unknown.
	BlockOnInterrupt bool `json:"blockOnInterrupt,omitempty"`
	// RestartOnInterrupt has an agent whose attempt was cut short start over, and not
	// go on in its conversation.
	RestartOnInterrupt bool `json:"restartOnInterrupt,omitempty"`
	// Session is the id of the step whose conversation the unit branches. The
	// step's own id stands for its previous round.
	Session string `json:"session,omitempty"`
	// Fallback has the same work on other engines or models, for when this one is
	// over its limit or down. They have no Fallback of their own.
	Fallback []*Unit `json:"fallback,omitempty"`
	// MaxWaitMs bounds the time spent parked on rate limits. Zero never parks.
	MaxWaitMs int64 `json:"maxWaitMs,omitempty"`
	// Queue names the worker queue. Empty is the driver's own worker.
	Queue string `json:"queue,omitempty"`

	Provenance []Provenance `json:"provenance,omitempty"`
	Notices    []Notice     `json:"notices,omitempty"`
}

// IsAgent reports whether a harness does the work.
func (u *Unit) IsAgent() bool {
	return u.Request.Engine != nil && u.Request.Engine.Platform != PlatformLLM
}

// Server names the engine of a model's unit, with the model if one is set.
func (u *Unit) Server() string {
	return strings.TrimSuffix(u.Request.Engine.Name+" ("+u.Request.Model+")", " ()")
}

// Fallbacks returns the Server of each fallback.
func (u *Unit) Fallbacks() (names []string) {
	for _, fallback := range u.Fallback {
		names = append(names, fallback.Server())
	}
	return names
}

// Retry allows Max extra attempts after failures for the reasons in On.
type Retry struct {
	Max int      `json:"max"`
	On  []Reason `json:"on"`
	// BackoffMs is the first delay.
	BackoffMs int64 `json:"backoffMs"`
}

// Map fans a unit out over a list.
type Map struct {
	Over Expression `json:"over"`
	// Concurrency is the width, with every cap already applied.
	Concurrency int `json:"concurrency"`
	// Vote reduces to the most frequent result instead of the list of all.
	Vote bool `json:"vote,omitempty"`
	// FinishAll goes on with the other items after one has failed, and fails at the end.
	FinishAll bool `json:"finishAll,omitempty"`
}

// Block is a list of steps that runs as one piece of a step's work.
type Block struct {
	Steps []Step `json:"steps"`
	// Result is its output. If it is empty, that of the last step that ran is.
	Result Expression `json:"result,omitempty"`
	// Call is set if the steps are those of another workflow.
	Call *Call `json:"call,omitempty"`
	// Worktree gives the steps a checkout of their own. In a map, each item has one.
	Worktree bool `json:"worktree,omitempty"`
	// ContinueOnError makes a failed block's result null instead of failing the step.
	ContinueOnError bool `json:"continueOnError,omitempty"`
}

// Call is the boundary of an inlined workflow. Its steps see its own params and
// each other, and nothing of the caller.
type Call struct {
	Ref string `json:"ref"`
	// Path is its file, as in the plan's Sources.
	Path string `json:"path,omitempty"`
	// Params maps each name that the workflow declares to its schema.
	Params map[string]JSON `json:"params,omitempty"`
	// With gives the params. In a map it is read for each item.
	With TaskInputs `json:"with,omitzero"`
	// Outputs, if there are any, make up the block's output.
	Outputs map[string]Output `json:"outputs,omitempty"`
}

// Loop repeats a block until a condition holds after a round.
type Loop struct {
	// Max is how many rounds run before the step blocks. Each resume grants as many more.
	Max   int        `json:"max"`
	Until Expression `json:"until"`
}

// Wait has exactly one of ForMs, Until and Signal.
type Wait struct {
	ForMs int64 `json:"forMs,omitempty"`
	// Until gives a time in the form of RFC 3339.
	Until Expression `json:"until,omitempty"`
	// Signal names a signal, whose data is the step's output.
	Signal string `json:"signal,omitempty"`
	// TimeoutMs bounds the wait for Signal. Zero is no bound.
	TimeoutMs int64 `json:"timeoutMs,omitempty"`
	// ContinueOnError makes the result null after that timeout, instead of failing the step.
	ContinueOnError bool `json:"continueOnError,omitempty"`
}

// Route chooses one of several later steps, and skips the others.
type Route struct {
	Input   Expression `json:"input"`
	When    []Branch   `json:"when"`
	Default string     `json:"default,omitempty"`
}

// Branch is taken when the route's input, as a string, equals Match.
type Branch struct {
	Match string `json:"match"`
	Step  string `json:"step"`
}

// Approval waits for a person.
type Approval struct {
	Question string `json:"question"`
}

// Gate reruns a step whose artifact is rejected, up to MaxLoops runs in all.
// The step's Output schema judges first, and then each of Check, Judge and
// Approval that is set.
type Gate struct {
	MaxLoops int `json:"maxLoops"`
	// Check is a program that accepts the artifact by exiting with status 0.
	Check *Unit `json:"check,omitempty"`
	// Judge has the rubric as its prompt.
	Judge *Unit `json:"judge,omitempty"`
	// Approval asks a person.
	Approval bool `json:"approval,omitempty"`
}
