package ir

import (
	"maps"
	"slices"
	"strings"
)

// Template is text in which each "${{ }}" is an expression with the contexts of
// GitHub Actions. One that is a single expression gives a value of any type.
type Template string

// Computed reports whether the template has an expression in it.
func (t Template) Computed() bool { return strings.Contains(string(t), "${{") }

// DefaultJobMinutes is the time that a job has unless it says otherwise.
const DefaultJobMinutes = 360

// MaxLegs bounds the legs of a matrix.
const MaxLegs = 256

// OverMatrix stands for the list of a map whose items are the legs of a job.
const OverMatrix Expression = "matrix"

// Runner is the machine on which a plan with GitHub-shaped jobs was frozen.
type Runner struct {
	// OS and Arch are in GitHub's words, such as "Linux" and "X64".
	OS   string `json:"os"`
	Arch string `json:"arch"`
	// Dir is the run's directory, and RealDir the same with no symbolic link in it.
	Dir     string `json:"dir"`
	RealDir string `json:"realDir"`
}

// JobStep marks a step of a GitHub-shaped job. The step's If and Title then have
// GitHub's contexts, and the step keeps GitHub's rules for what runs after a failure.
//
// A job's steps stand one after another in the list of their workflow. A job with
// a matrix is one step, which maps a block over its legs, and so is a job that calls
// a workflow. What needs no expression is in the step's unit, as in any other plan.
type JobStep struct {
	// Job is set on the first step of a job. The steps of a leg have that of their map.
	Job *JobSettings `json:"job,omitempty"`
	// Name is the id by which later steps of the job read it, if it has one.
	Name string    `json:"name,omitempty"`
	Env  Variables `json:"env,omitzero"`
	// The rest is set only where it is computed.
	ContinueOnError Template `json:"continueOnError,omitempty"`
	TimeoutMinutes  Template `json:"timeoutMinutes,omitempty"`
	Run             *Run     `json:"run,omitempty"`
	// Prompt lists the expressions that stand in the request's prompt, as they are written there.
	Prompt []Template `json:"prompt,omitempty"`
}

// Run is a script, and how to run it.
type Run struct {
	Text      Template `json:"text"`
	Shell     Template `json:"shell,omitempty"`
	Directory Template `json:"directory,omitempty"`
}

// JobSettings are what the steps of a job have in common.
type JobSettings struct {
	ID    string     `json:"id"`
	Title Template   `json:"title,omitempty"`
	Needs []string   `json:"needs,omitempty"`
	If    Expression `json:"if,omitempty"`
	// Env has the variables of the workflow, and then those of the job.
	Env     []Variables         `json:"env,omitempty"`
	Outputs map[string]Template `json:"outputs,omitempty"`
	// RunsOn is set if a label is computed, and Queue if the labels that are written name one.
	RunsOn          []Template `json:"runsOn,omitempty"`
	Queue           string     `json:"queue,omitempty"`
	TimeoutMinutes  Template   `json:"timeoutMinutes,omitempty"`
	ContinueOnError Template   `json:"continueOnError,omitempty"`
	Strategy        *Strategy  `json:"strategy,omitempty"`
	// Calls marks a job whose only step calls a workflow, and gives the job its outputs.
	Calls bool `json:"calls,omitempty"`
}

// Variables are one "env". It has either Values and Secrets, or From.
type Variables struct {
	Values map[string]Template `json:"values,omitempty"`
	// Secrets names the variables that hold one. Only a worker knows their values.
	Secrets []string `json:"secrets,omitempty"`
	// From gives an object.
	From Template `json:"from,omitempty"`
}

// Strategy says which legs a job has. It has one of Matrix and From.
type Strategy struct {
	// Matrix is in the order of the file. Any string in it may be a Template.
	Matrix []Dimension `json:"matrix,omitempty"`
	From   Template    `json:"from,omitempty"`
	// These are set only where they are computed. Otherwise the step's Map has them.
	FailFast    Template `json:"failFast,omitempty"`
	MaxParallel Template `json:"maxParallel,omitempty"`
}

// Dimension is one key of a matrix, which may be "include" or "exclude", and its list.
type Dimension struct {
	Key    string `json:"key"`
	Values JSON   `json:"values"`
}

// Fixes reports whether every value that a leg can have under key is written in the file.
func (s *Strategy) Fixes(key string) bool {
	return s.From == "" && !slices.ContainsFunc(s.Matrix, func(d Dimension) bool {
		return (strings.EqualFold(d.Key, key) || d.Key == "include") && Template(d.Values).Computed()
	})
}

// Overlay is what is computed of a request when its step starts.
type Overlay struct {
	// Env is laid over all the request's variables, and Path goes before its PATH.
	Env  map[string]string `json:"env,omitempty"`
	Path []string          `json:"path,omitempty"`
	Exec *Exec             `json:"exec,omitempty"`
	// Prompt has the text for each expression in the request's prompt.
	Prompt    map[Template]string `json:"prompt,omitempty"`
	TimeoutMs int64               `json:"timeoutMs,omitempty"`
}

// Fill replaces the expressions in a prompt. What it puts in is not searched again.
func (o *Overlay) Fill(prompt string) string {
	var pairs []string
	for _, expression := range slices.Sorted(maps.Keys(o.Prompt)) {
		pairs = append(pairs, string(expression), o.Prompt[expression])
	}
	return strings.NewReplacer(pairs...).Replace(prompt)
}

// Exports are what a step wrote to $GITHUB_OUTPUT and the files beside it.
type Exports struct {
	Outputs map[string]string `json:"outputs,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Path is in the order written, so the last comes first in PATH.
	Path    []string `json:"path,omitempty"`
	Summary string   `json:"summary,omitempty"`
}

// JobContext is what an attempt is told of the job that it is part of.
type JobContext struct {
	// LeftMs is the time that the job has left, and Overdue says that it has run out.
	LeftMs  int64  `json:"leftMs"`
	Overdue string `json:"overdue"`
	// The rest is empty for a step of a Markdown workflow that the job calls.
	Job      string `json:"job,omitempty"`
	Workflow string `json:"workflow,omitempty"`
	Event    string `json:"event,omitempty"`
	// Workspace is empty if only the worker knows it.
	Workspace string `json:"workspace,omitempty"`
	// Temp is the job's own directory. If it is relative, the worker chooses where.
	Temp string `json:"temp,omitempty"`
}
