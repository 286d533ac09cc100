package ir

import "iter"

// MaxPlanBytes bounds a plan's encoding.
const MaxPlanBytes = 64 << 20

// MaxMapItems bounds the list that one step maps over.
const MaxMapItems = 100_000

// MaxNesting bounds how deep blocks, loops, maps of steps and calls stand inside one another.
const MaxNesting = 8

// MaxRounds bounds a loop's Max.
const MaxRounds = 10_000

// MaxInstances bounds the steps of one run, where a step counts once for each round and item.
const MaxInstances = 500_000

// Kind is the entry point that a plan was frozen from.
type Kind string

// The entry points.
const (
	KindWorkflow Kind = "workflow"
	KindTask     Kind = "task"
	KindCommand  Kind = "command"
	KindAgent    Kind = "agent"
)

// Plan is everything that a run needs, apart from its params and its secrets.
type Plan struct {
	Version int  `json:"version"`
	Kind    Kind `json:"kind"`
	// Ref is qualified: "bundle//workflows/name".
	Ref   string `json:"ref"`
	Title string `json:"title,omitempty"`
	// Format is "markdown" or "yaml", and Path is the entry file, if there is one.
	Format string `json:"format,omitempty"`
	Path   string `json:"path,omitempty"`

	// Params maps each declared name to its schema.
	Params  map[string]JSON   `json:"params,omitempty"`
	Jobs    []Job             `json:"jobs"`
	Outputs map[string]Output `json:"outputs,omitempty"`
	Budget  Budget            `json:"budget,omitzero"`
	// Workspace is set if the run works in a checkout of its own.
	Workspace *Workspace `json:"workspace,omitempty"`
	// Runner is set if any step is part of a GitHub-shaped job.
	Runner *Runner `json:"runner,omitempty"`
	// MaxConcurrency caps the attempts in flight over the whole run.
	MaxConcurrency int `json:"maxConcurrency"`

	Flags    Flags        `json:"flags,omitzero"`
	Sources  []SourceFile `json:"sources,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
}

// Workspace is a git checkout on a new branch, which a run has to itself.
type Workspace struct {
	// Base is the revision that it starts from. Empty is HEAD.
	Base string `json:"base,omitempty"`
	// Copy lists untracked files to bring, relative to the top of the repository.
	Copy []string `json:"copy,omitempty"`
}

// Flags are what the command line added to the sources, as it was typed. Their
// effect is already in the requests: they are kept so that a fork can freeze
// the same way again.
type Flags struct {
	// Dir is where the command was given, and Target the ref or path that it named.
	Dir    string `json:"dir,omitempty"`
	Target string `json:"target,omitempty"`
	// Task is the qualified ref of the task that Target is, if it is one. The
	// plan may still be that of a workflow, which the task uses.
	Task   string `json:"task,omitempty"`
	Cwd    string `json:"cwd,omitempty"`
	Engine string `json:"engine,omitempty"`
	Model  string `json:"model,omitempty"`
	// Agent is nil if omitted, and empty for no persona.
	Agent     *string `json:"agent,omitempty"`
	TimeoutMs *int64  `json:"timeoutMs,omitempty"`
	Literal   bool    `json:"literal,omitempty"`
	Worktree  bool    `json:"worktree,omitempty"`
}

// Steps yields every step at any depth, job by job, each after those that it
// needs and before those inside it.
func (p *Plan) Steps() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, step := range p.Places() {
			if !yield(step) {
				return
			}
		}
	}
}

// Places is Steps, with each step's place: the ids of the steps around it and
// its own, joined by slashes. A place is unique in the plan.
func (p *Plan) Places() iter.Seq2[string, *Step] {
	return func(yield func(string, *Step) bool) {
		for j := range p.Jobs {
			if !yieldPlaces("", p.Jobs[j].Steps, yield) {
				return
			}
		}
	}
}

func yieldPlaces(prefix string, steps []Step, yield func(string, *Step) bool) bool {
	for i := range steps {
		step := &steps[i]
		if !yield(prefix+step.ID, step) || step.Block != nil && !yieldPlaces(prefix+step.ID+"/", step.Block.Steps, yield) {
			return false
		}
	}
	return true
}

// Hash returns the SHA-256 of the plan's canonical encoding.
func (p *Plan) Hash() (string, error) {
	data, err := Canonical(p)
	if err != nil {
		return "", err
	}
	return Hash(data), nil
}

// Job groups steps. A Markdown workflow is one job.
type Job struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	// Needs names jobs. If one of them fails, this job's steps are skipped. The
	// order itself is spelled out in the steps' Needs.
	Needs []string `json:"needs,omitempty"`
	Steps []Step   `json:"steps"`
}

// Output is a value that is read by an expression and must fit a schema, such as a
// named result of the whole run. It has one of From and Template.
type Output struct {
	From     Expression `json:"from,omitempty"`
	Template Template   `json:"template,omitempty"`
	Schema   JSON       `json:"schema,omitempty"`
}

// Source returns the text that gives the value.
func (o Output) Source() string { return string(o.From) + string(o.Template) }

// Budget caps a run across all its resumes. Zero is no cap.
type Budget struct {
	MaxUnits   int     `json:"maxUnits,omitempty"`
	MaxTokens  int64   `json:"maxTokens,omitempty"`
	MaxCostUSD float64 `json:"maxCostUsd,omitempty"`
}
