package resolver

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/workflow"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver/config"
)

// LocateWorkflow finds a workflow by its ref, or by a path from dir. It does
// not parse the file, so a run can be found by Asset.Ref after its source broke.
func (r *Resolver) LocateWorkflow(refOrPath, dir string) (assets.Asset, error) {
	return r.library.Locate(assets.Workflows, refOrPath, dir)
}

// WorkflowOptions is what the start of a run adds to a workflow's file.
type WorkflowOptions struct {
	// Dir is where units run. If it is empty they run in their engine's
	// workspace, if it has one, and else in the current directory.
	Dir string
	// Engine and Model stand just beneath the workflow's defaults. Empty is omitted.
	Engine, Model string
	// Worktree gives the run a workspace, if its file does not.
	Worktree bool
}

// FreezeWorkflow reads a workflow and all that it refers to into a plan. The
// error has every fault of the file or, if it has none, of what its steps name.
func (r *Resolver) FreezeWorkflow(asset assets.Asset, options WorkflowOptions) (*ir.Plan, error) {
	dir, err := filepath.Abs(options.Dir)
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return nil, diag.Errorf(diag.InvalidFlagValue, "the working directory %s is not a directory", cmp.Or(dir, options.Dir))
	}
	flags := assets.Settings{Engine: configured(options.Engine, config.Position{}), Model: configured(options.Model, config.Position{})}
	if options.Dir != "" {
		flags.Workspace = configured(dir, config.Position{})
	}
	source, err := r.workflows.get(asset, readWorkflow)
	if err != nil {
		return nil, err
	}
	r.unauthorized = nil
	f := &freeze{source: source, draft: &draft{
		resolver: r,
		dir:      dir,
		flags:    flags,
		flagUses: newFlagUses(),
		seen:     map[string]bool{},
		plan: &ir.Plan{
			Version:        ir.Version,
			Kind:           ir.KindWorkflow,
			Ref:            asset.Ref(),
			Title:          cmp.Or(source.Title, path.Base(asset.ID)),
			Format:         source.Format,
			Path:           source.file.Path,
			Params:         source.Params,
			Outputs:        source.Outputs,
			Budget:         source.Budget,
			MaxConcurrency: r.config.Workflow.MaxConcurrency,
		},
	}}
	f.workspace(options.Worktree)
	if err := f.build(); err != nil {
		return nil, err
	}
	return f.plan, nil
}

// draft is a plan that is being frozen, from one workflow and those that it calls.
type draft struct {
	resolver *Resolver
	dir      string
	flags    assets.Settings
	flagUses []flagUse
	plan     *ir.Plan
	// repo is the top of the repository that the workspace is a checkout of, if there is one.
	repo string

	// A short file can name one large script or workflow many times, so the plan
	// is measured as it grows. Once excess is set, no more is frozen.
	steps, bytes int
	excess       error
	// seen holds the sources, warnings and errors that are already recorded.
	seen map[string]bool
	// faults come from the steps that did not resolve, and code from the first of them.
	faults []diag.Diagnostic
	code   diag.Code
}

// freeze is one workflow on its way into a draft: the run's own, or one call of another.
type freeze struct {
	*draft
	source *workflowSource
	// caller is nil for the run's own workflow.
	caller *freeze
	// depth counts the steps around the one that is being frozen, those of callers included.
	depth int
	// redact is what the tasks that led to this workflow ask to have scrubbed.
	redact []string
	// passed is set if a job calls the workflow, which then has only the secrets that it is given.
	passed *workflow.PassedSecrets
	// frozen has the file's steps by their ids.
	frozen map[string]*ir.Step
}

func (f *freeze) build() error {
	for i, steps := range f.jobs() {
		job := f.source.Jobs[i]
		f.plan.Jobs = append(f.plan.Jobs, ir.Job{ID: job.ID, Title: job.Title, Needs: job.Needs, Steps: steps})
	}
	if f.excess != nil {
		return f.excess
	}
	for i, fault := range f.faults {
		if fault.Code == faultCode(diag.NotAuthorized) && strings.Contains(fault.Remedy, "execution.allowedTools") {
			f.faults[i].Remedy = f.resolver.allowingHint()
		}
	}
	if len(f.faults) > 0 {
		return diag.FromDiagnostics(f.code, f.faults)
	}
	f.checkFlags()
	f.checkBudget()
	rest := *f.plan
	rest.Jobs = slices.Clone(rest.Jobs)
	for i := range rest.Jobs {
		rest.Jobs[i].Steps = nil
	}
	f.grow(&rest, workflow.Position{Line: 1, Column: 1})
	return f.excess
}

// jobs freezes the steps of each of the workflow's jobs.
func (f *freeze) jobs() [][]ir.Step {
	f.addSource(f.source.file)
	for _, warning := range f.source.Warnings {
		f.warn(warning)
	}
	if f.frozen = map[string]*ir.Step{}; f.source.Format == workflow.YAML && f.plan.Runner == nil {
		f.plan.Runner = runnerIn(f.dir)
	}
	jobs := make([][]ir.Step, len(f.source.Jobs))
	for i, job := range f.source.Jobs {
		jobs[i] = f.list(job.Steps)
	}
	for _, selection := range f.source.Selections {
		if step := f.frozen[selection.Step]; step != nil {
			if fault, found := f.source.CheckSelection(selection, step); found {
				f.fail(selection.Position, diag.FromDiagnostics(diag.WorkflowSourceInvalid, []diag.Diagnostic{fault}))
			}
		}
	}
	return jobs
}

// grow counts a part of the plan towards its size.
func (f *freeze) grow(part any, at workflow.Position) {
	encoded, err := ir.Encode(part)
	f.excess = cmp.Or(f.excess, err)
	if f.bytes += len(encoded) + len(","); f.bytes > ir.MaxPlanBytes {
		f.exceed(at, "plan-size-limit", "the frozen plan is larger than 64 MiB",
			"Each step holds its own copy of its prompt, script and env. Use one map step for many that are alike.")
	}
}

func (f *freeze) exceed(at workflow.Position, code, message, remedy string) {
	if f.excess == nil {
		f.excess = diag.FromDiagnostics(diag.WorkflowSourceInvalid, []diag.Diagnostic{f.source.Fault(at, code, message, remedy)})
	}
}

func (f *freeze) addSource(file ir.SourceFile) {
	if f.first(file.Path) {
		f.plan.Sources = append(f.plan.Sources, file)
	}
}

// first reports whether this is the first time that it is given the text.
func (f *freeze) first(text string) bool {
	seen := f.seen[text]
	f.seen[text] = true
	return !seen
}

func (f *freeze) warn(warning string) {
	if f.first(warning) {
		f.plan.Warnings = append(f.plan.Warnings, warning)
	}
}

func (f *freeze) warnAt(at workflow.Position, format string, args ...any) {
	f.warn(f.source.Warning(at, format, args...))
}

// refuse records a fault of the workflow's file.
func (f *freeze) refuse(exit diag.Code, at workflow.Position, code, message, remedy string) {
	f.fail(at, diag.FromDiagnostics(exit, []diag.Diagnostic{f.source.Fault(at, code, message, remedy)}))
}

// fail records an error at the first step that meets it.
func (f *freeze) fail(at workflow.Position, err error) {
	if !f.first(err.Error()) {
		return
	}
	coded, ok := errors.AsType[*diag.Error](err)
	if !ok {
		coded = diag.Errorf(diag.WorkflowSourceInvalid, "%w", err)
	}
	f.code = cmp.Or(f.code, coded.Code)
	if len(coded.Diagnostics) > 0 {
		f.faults = append(f.faults, coded.Diagnostics...)
		return
	}
	f.faults = append(f.faults, f.source.Fault(at, faultCode(coded.Code), coded.Message, coded.Hint))
}

func faultCode(code diag.Code) string {
	return strings.ToLower(strings.ReplaceAll(string(code), "_", "-"))
}
