package resolver

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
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
	file, err := asset.Read()
	if err != nil {
		return nil, err
	}
	source, err := workflow.Parse(file.Path, []byte(file.Text))
	if err != nil {
		return nil, err
	}
	f := &freeze{
		resolver: r,
		source:   source,
		bundle:   asset.Bundle,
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
			Path:           file.Path,
			Params:         source.Params,
			Outputs:        source.Outputs,
			Budget:         source.Budget,
			MaxConcurrency: r.config.Workflow.MaxConcurrency,
			Sources:        []ir.SourceFile{file.SourceFile},
		},
	}
	if err := f.build(); err != nil {
		return nil, err
	}
	return f.plan, nil
}

// freeze is one workflow on its way to a plan.
type freeze struct {
	resolver *Resolver
	source   *workflow.Workflow
	bundle   *assets.Bundle
	dir      string
	flags    assets.Settings
	flagUses []flagUse
	plan     *ir.Plan

	// seen holds the sources, warnings and errors that are already recorded.
	seen map[string]bool
	// faults come from the steps that did not resolve, and code from the first of them.
	faults []diag.Diagnostic
	code   diag.Code
}

func (f *freeze) build() error {
	// A short file can name one large script many times, so the size is checked
	// as the plan grows.
	size := 0
	grow := func(part any, at workflow.Position) error {
		encoded, err := ir.Encode(part)
		if size += len(encoded) + len(","); err == nil && size > ir.MaxPlanBytes {
			return diag.FromDiagnostics(diag.WorkflowSourceInvalid, []diag.Diagnostic{f.source.Fault(at, "plan-size-limit",
				"the frozen plan is larger than 64 MiB", "Each step holds its own copy of its prompt, script and env. Use one map step for many that are alike.")})
		}
		return err
	}
	steps := make([][]ir.Step, len(f.source.Jobs))
	for i, job := range f.source.Jobs {
		f.plan.Jobs = append(f.plan.Jobs, ir.Job{ID: job.ID, Title: job.Title, Needs: job.Needs})
		steps[i] = make([]ir.Step, len(job.Steps))
		for j, s := range job.Steps {
			steps[i][j] = f.step(s)
			if err := grow(&steps[i][j], s.Position); err != nil {
				return err
			}
		}
	}
	if len(f.faults) > 0 {
		return diag.FromDiagnostics(f.code, f.faults)
	}
	f.checkFlags()
	f.checkBudget(steps)
	f.plan.Warnings = f.source.Warnings
	if err := grow(f.plan, workflow.Position{Line: 1, Column: 1}); err != nil {
		return err
	}
	for i := range steps {
		f.plan.Jobs[i].Steps = steps[i]
	}
	return nil
}

// first reports whether this is the first time that it is given the text.
func (f *freeze) first(text string) bool {
	seen := f.seen[text]
	f.seen[text] = true
	return !seen
}

func (f *freeze) warn(warning string) {
	if f.first(warning) {
		f.source.Warnings = append(f.source.Warnings, warning)
	}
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
	code := strings.ToLower(strings.ReplaceAll(string(coded.Code), "_", "-"))
	f.faults = append(f.faults, f.source.Fault(at, code, coded.Message, coded.Hint))
}
