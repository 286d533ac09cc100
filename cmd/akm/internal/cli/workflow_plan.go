package cli

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/spf13/cobra"

	"akm/internal/secret"
	"akm/ir"
)

func (a *akm) workflowPlanCommand() *cobra.Command {
	var (
		options            freezeFlags
		graph, showRequest bool
	)
	cmd := &cobra.Command{
		Use:   "plan <workflow>",
		Short: "Check a workflow and show its frozen plan, without running or storing it",
		Example: `  akm workflow plan ./review.md
  akm workflow plan workflows/release --graph > release.mmd`,
		RunE: func(_ *cobra.Command, args []string) error {
			plan, err := a.freezeWorkflow(args[0], options)
			if err != nil {
				return err
			}
			result, err := describePlan(plan, showRequest, a.detail() == "full")
			if err != nil {
				return err
			}
			if graph {
				result.Graph = mermaid(result.Steps)
			}
			if graph && cmp.Or(a.flags.format.value, "text") == "text" {
				for _, warning := range plan.Warnings {
					a.warnf("%s", warning)
				}
				return a.emit([]byte(result.Graph))
			}
			return a.print(result)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&graph, "graph", false, "print the steps as a Mermaid flowchart")
	flags.BoolVar(&showRequest, "show-request", false, "add each step's resolved request, with its prompt")
	options.declare(cmd)
	return cmd
}

type planResult struct {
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
	Params        map[string]ir.JSON   `json:"params,omitempty"`
	Outputs       map[string]ir.Output `json:"outputs,omitempty"`
	Steps         []plannedStep        `json:"steps"`
	SourceReadSet []ir.SourceFile      `json:"sourceReadSet"`
	Notices       []ir.Notice          `json:"notices"`
	Warnings      []string             `json:"warnings"`
	Graph         string               `json:"graph,omitempty"`
}

// plannedStep has no prompt, script or argument outside Request.
type plannedStep struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Job   string `json:"job"`
	// Kind is "unit", "map", "route" or "approval".
	Kind   string          `json:"kind"`
	Needs  []string        `json:"needs"`
	Inputs []ir.Expression `json:"inputs,omitempty"`
	Map    *ir.Map         `json:"map,omitempty"`
	Route  *ir.Route       `json:"route,omitempty"`
	*plannedUnit
	Output ir.JSON      `json:"output,omitempty"`
	Gate   *plannedGate `json:"gate,omitempty"`
}

type plannedUnit struct {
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
	Isolation   string          `json:"isolation,omitempty"`
	Queue       string          `json:"queue,omitempty"`
	Provenance  []ir.Provenance `json:"provenance,omitempty"`
	Request     *ir.Request     `json:"request,omitempty"`
}

type plannedGate struct {
	MaxLoops int          `json:"maxLoops"`
	Judge    *plannedUnit `json:"judge,omitempty"`
}

func describePlan(plan *ir.Plan, requests, provenance bool) (*planResult, error) {
	hash, err := plan.Hash()
	if err != nil {
		return nil, err
	}
	result := &planResult{
		Ref: plan.Ref, Title: plan.Title, SourceFormat: plan.Format, SourcePath: plan.Path, IRVersion: plan.Version, PlanHash: hash,
		Budget: plan.Budget, Params: withoutSecretDefaults(plan.Params), Outputs: plan.Outputs, SourceReadSet: plan.Sources,
		Notices: []ir.Notice{}, Warnings: append([]string{}, plan.Warnings...),
	}
	result.Execution.MaxConcurrency = plan.MaxConcurrency
	noticed := map[ir.Notice]bool{}
	describe := func(unit *ir.Unit) *plannedUnit {
		if unit == nil {
			return nil
		}
		for _, notice := range unit.Notices {
			if !noticed[notice] {
				noticed[notice], result.Notices = true, append(result.Notices, notice)
			}
		}
		planned := describePlannedUnit(unit)
		if provenance {
			planned.Provenance = unit.Provenance
		}
		if requests {
			planned.Request = withoutSecretEnv(unit.Request.Normalized())
		}
		return planned
	}
	for _, job := range plan.Jobs {
		for _, s := range job.Steps {
			step := plannedStep{
				ID: s.ID, Title: s.Title, Job: job.ID, Kind: "unit", Needs: append([]string{}, s.Needs...), Inputs: s.Inputs,
				Map: s.Map, Route: s.Route, plannedUnit: describe(s.Unit), Output: s.Output,
			}
			switch {
			case s.Map != nil:
				step.Kind = "map"
			case s.Route != nil:
				step.Kind = "route"
			case s.Approval != nil:
				step.Kind = "approval"
			}
			if s.Gate != nil {
				step.Gate = &plannedGate{MaxLoops: s.Gate.MaxLoops, Judge: describe(s.Gate.Judge)}
			}
			result.Steps = append(result.Steps, step)
		}
	}
	return result, nil
}

func describePlannedUnit(unit *ir.Unit) *plannedUnit {
	request := unit.Request
	planned := &plannedUnit{Model: request.Model, Agent: request.Agent, Retry: unit.Retry, Queue: unit.Queue}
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
	}
	if request.Worktree {
		planned.Isolation = "worktree"
	}
	return planned
}

const redactedValue = "<redacted>"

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
		var value string
		if json.Unmarshal(schema, &keywords) != nil || json.Unmarshal(keywords["default"], &value) != nil {
			continue
		}
		if secret.LooksSecret(name, value) {
			keywords["default"], _ = ir.Encode(redactedValue) // A string always encodes.
			shown[name], _ = ir.Encode(keywords)              // It has just been decoded.
		}
	}
	return shown
}
