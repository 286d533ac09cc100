package app

import (
	"encoding/json"
	"maps"

	"akm/internal/secret"
	"akm/ir"
)

// PlanDetail says what a PlanView adds to each unit.
type PlanDetail struct{ Requests, Provenance bool }

// Preview freezes a workflow, as Plan does but with no params, and describes the plan.
func (a *App) Preview(flags ir.Flags, detail PlanDetail) (PlanView, error) {
	plan, err := a.freeze(flags)
	if err != nil {
		return PlanView{}, err
	}
	return describePlan(plan, detail)
}

// PlanView is a frozen plan as it is shown.
type PlanView struct {
	// DryRun is set for the plan of a task.
	DryRun       bool   `json:"dryRun,omitempty"`
	Ref          string `json:"ref"`
	Title        string `json:"title"`
	SourceFormat string `json:"sourceFormat"`
	SourcePath   string `json:"sourcePath"`
	IRVersion    int    `json:"irVersion"`
	PlanHash     string `json:"planHash"`
	Published    bool   `json:"published"`
	Execution    struct {
		MaxConcurrency int `json:"maxConcurrency"`
	} `json:"execution"`
	Budget        ir.Budget            `json:"budget,omitzero"`
	Workspace     *ir.Workspace        `json:"workspace,omitempty"`
	Params        map[string]ir.JSON   `json:"params,omitempty"`
	Outputs       map[string]ir.Output `json:"outputs,omitempty"`
	Steps         []PlannedStep        `json:"steps"`
	SourceReadSet []ir.SourceFile      `json:"sourceReadSet"`
	Notices       []ir.Notice          `json:"notices"`
	Warnings      []string             `json:"warnings"`
	Graph         string               `json:"graph,omitempty"`
}

// PlannedStep has no prompt, script or argument outside Request.
type PlannedStep struct {
	ID    string        `json:"id"`
	Title string        `json:"title"`
	Job   string        `json:"job"`
	Kind  ir.StepKind   `json:"kind"`
	Needs []string      `json:"needs"`
	If    ir.Expression `json:"if,omitempty"`
	// These three are as written in the job that the step is the first of.
	JobIf              ir.Expression `json:"jobIf,omitempty"`
	JobTimeoutMinutes  ir.Template   `json:"jobTimeoutMinutes,omitempty"`
	JobContinueOnError ir.Template   `json:"jobContinueOnError,omitempty"`

	Inputs []ir.Expression `json:"inputs,omitempty"`
	Map    *ir.Map         `json:"map,omitempty"`
	Route  *ir.Route       `json:"route,omitempty"`
	Loop   *ir.Loop        `json:"loop,omitempty"`
	Wait   *ir.Wait        `json:"wait,omitempty"`
	Block  *PlannedBlock   `json:"block,omitempty"`
	*PlannedUnit
	Output ir.JSON      `json:"output,omitempty"`
	Gate   *PlannedGate `json:"gate,omitempty"`
}

// PlannedBlock has the steps inside a block, a loop, a call or a map.
type PlannedBlock struct {
	// Calls is the ref of the workflow that the steps come from.
	Calls     string        `json:"calls,omitempty"`
	Result    ir.Expression `json:"result,omitempty"`
	OnError   string        `json:"onError,omitempty"`
	Isolation string        `json:"isolation,omitempty"`
	Steps     []PlannedStep `json:"steps"`
}

// Inner returns the steps directly inside the step.
func (s PlannedStep) Inner() []PlannedStep {
	if s.Block == nil {
		return nil
	}
	return s.Block.Steps
}

// PlannedUnit is the work of a step or of its judge.
type PlannedUnit struct {
	Uses    string `json:"uses,omitempty"`
	Program string `json:"program,omitempty"`
	Engine  string `json:"engine,omitempty"`
	Model   string `json:"model,omitempty"`
	Agent   string `json:"agent,omitempty"`
	// TimeoutMs is null for no limit.
	TimeoutMs   *int64          `json:"timeoutMs"`
	Retry       *ir.Retry       `json:"retry,omitempty"`
	OnError     string          `json:"onError,omitempty"`
	OnInterrupt string          `json:"onInterrupt,omitempty"`
	Session     string          `json:"session,omitempty"`
	Fallback    []string        `json:"fallback,omitempty"`
	Isolation   string          `json:"isolation,omitempty"`
	Granted     []string        `json:"grantedTools,omitempty"`
	Queue       string          `json:"queue,omitempty"`
	Provenance  []ir.Provenance `json:"provenance,omitempty"`
	Request     *ir.Request     `json:"request,omitempty"`
}

// PlannedGate is the check of a step's result.
type PlannedGate struct {
	MaxLoops int          `json:"maxLoops"`
	Check    *PlannedUnit `json:"check,omitempty"`
	Judge    *PlannedUnit `json:"judge,omitempty"`
	Approval bool         `json:"approval,omitempty"`
}

// describePlan leaves out the values that look secret.
func describePlan(plan *ir.Plan, detail PlanDetail) (PlanView, error) {
	hash, err := plan.Hash()
	if err != nil {
		return PlanView{}, err
	}
	result := PlanView{
		Ref: plan.Ref, Title: plan.Title, SourceFormat: plan.Format, SourcePath: plan.Path, IRVersion: plan.Version, PlanHash: hash,
		Budget: plan.Budget, Params: withoutSecretDefaults(plan.Params), Outputs: plan.Outputs, SourceReadSet: plan.Sources,
		Workspace: plan.Workspace, Notices: []ir.Notice{}, Warnings: append([]string{}, plan.Warnings...),
	}
	result.Execution.MaxConcurrency = plan.MaxConcurrency
	noticed := map[ir.Notice]bool{}
	describe := func(unit *ir.Unit) *PlannedUnit {
		if unit == nil {
			return nil
		}
		for _, notice := range unit.Notices {
			if !noticed[notice] {
				noticed[notice], result.Notices = true, append(result.Notices, notice)
			}
		}
		planned := describePlannedUnit(unit)
		if detail.Provenance {
			planned.Provenance = unit.Provenance
		}
		if detail.Requests {
			planned.Request = withoutSecretEnv(unit.Request.Normalized())
		}
		return planned
	}
	for _, job := range plan.Jobs {
		result.Steps = append(result.Steps, describePlannedSteps(job.ID, job.Steps, describe)...)
	}
	return result, nil
}

func describePlannedSteps(job string, steps []ir.Step, describe func(*ir.Unit) *PlannedUnit) (planned []PlannedStep) {
	for _, s := range steps {
		step := PlannedStep{
			ID: s.ID, Title: s.Title, Job: job, Kind: s.Kind(), Needs: append([]string{}, s.Needs...), If: s.If, Inputs: s.Inputs,
			Map: s.Map, Route: s.Route, Loop: s.Loop, Wait: s.Wait, PlannedUnit: describe(s.Unit), Output: s.Output,
		}
		if s.InJob != nil && s.InJob.Job != nil {
			settings := s.InJob.Job
			step.JobIf, step.JobTimeoutMinutes, step.JobContinueOnError = settings.If, settings.TimeoutMinutes, settings.ContinueOnError
		}
		if s.Block != nil {
			step.Block = &PlannedBlock{Result: s.Block.Result, Steps: describePlannedSteps(job, s.Block.Steps, describe)}
			if call := s.Callee(); call != nil {
				step.Block.Calls = call.Ref
			}
			if s.Block.Worktree {
				step.Block.Isolation = "worktree"
			}
			if s.Block.ContinueOnError {
				step.Block.OnError = "continue"
			}
		}
		if s.Gate != nil {
			step.Gate = &PlannedGate{MaxLoops: s.Gate.MaxLoops, Check: describe(s.Gate.Check), Judge: describe(s.Gate.Judge), Approval: s.Gate.Approval}
		}
		planned = append(planned, step)
	}
	return planned
}

func describePlannedUnit(unit *ir.Unit) *PlannedUnit {
	request := unit.Request
	planned := &PlannedUnit{Model: request.Model, Agent: request.Agent, Retry: unit.Retry, Queue: unit.Queue, Session: unit.Session, Fallback: unit.Fallbacks()}
	if request.Exec != nil {
		planned.Program = request.Exec.Argv[0]
	} else {
		planned.Engine = request.Engine.Name
	}
	if request.Command != nil {
		planned.Uses = request.Command.Ref
	}
	if request.PersonaSource != nil {
		planned.Agent = request.PersonaSource.Ref
	}
	if limit, limited := request.Timeout(); limited {
		planned.TimeoutMs = new(limit.Milliseconds())
	}
	if unit.ContinueOnError {
		planned.OnError = "continue"
	}
	if unit.BlockOnInterrupt {
		planned.OnInterrupt = "block"
	} else if unit.RestartOnInterrupt {
		planned.OnInterrupt = "restart"
	}
	if request.Tools != nil {
		planned.Granted = request.Tools.Grant
	}
	if request.Worktree {
		planned.Isolation = "worktree"
	}
	return planned
}

const redactedValue = "<redacted>"

// withoutSecretEnv hides the values of the variables that look secret.
func withoutSecretEnv(request ir.Request) *ir.Request {
	request.Env = maps.Clone(request.Env)
	for name, value := range request.Env {
		if secret.LooksSecret(name, value) {
			request.Env[name] = redactedValue
		}
	}
	return &request
}

func withoutSecretDefaults(params map[string]ir.JSON) map[string]ir.JSON {
	shown := maps.Clone(params)
	for name, schema := range params {
		var keywords map[string]ir.JSON
		if json.Unmarshal(schema, &keywords) == nil && holdsSecret(name, keywords["default"]) {
			keywords["default"] = ir.JSON(redactedInput)
			shown[name], _ = ir.Encode(keywords) // It has just been decoded.
		}
	}
	return shown
}
