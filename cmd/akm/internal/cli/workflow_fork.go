package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/resolver"
)

type workflowFork struct {
	spell
	from, refreeze string
	dryRun         bool
}

func (a *akm) workflowForkCommand() *cobra.Command {
	f := workflowFork{spell: spell{akm: a}}
	cmd := &cobra.Command{
		Use:   "fork <run> [param flags]",
		Short: "Start a new run that reuses an earlier run's results",
		Long: `Start a new run that reuses an earlier run's results, and does only the rest.

A unit is reused if its request, item, inputs and params are as they were, and no
step before it ran again. Params are the parent's, unless given as flags.`,
		Example: `  akm workflow fork 01JFY3Q8 --from review
  akm workflow fork 01JFY3Q8 --refreeze --dry-run
  akm workflow fork 01JFY3Q8 --files '["a.go","b.go","new.go"]'`,
	}
	f.flags.declare(cmd)
	cmd.Flags().StringVar(&f.from, "from", "", "run this `step` again, and all after it")
	cmd.Flags().StringVar(&f.refreeze, "refreeze", "", "read today's sources and config; --refreeze=`file` if the source has moved")
	cmd.Flags().Lookup("refreeze").NoOptDefVal = sameSource
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "list what would run again, why, and what that cost last time")
	a.acceptOpenFlags(cmd, func(cmd *cobra.Command, args []string, open []resolver.Flag) error {
		if err := f.flags.check(cmd); err != nil {
			return err
		}
		return a.withRun(cmd.Context(), args[0], func(e *engine.Engine, id string) error {
			f.engine = e
			return f.fork(cmd.Context(), id, open)
		})
	})
	return cmd
}

func (f *workflowFork) fork(ctx context.Context, id string, flags []resolver.Flag) error {
	parent, err := f.engine.Inspect(ctx, id)
	if err != nil {
		return err
	}
	was, err := parent.Run(ctx)
	if err != nil {
		return err
	}
	start := engine.Start{Plan: parent.Plan(), Scope: was.Scope, Fork: &engine.Fork{Parent: parent, From: f.from}}
	if was.Imported {
		if start.Scope, err = f.akm.app().Scope(); err != nil {
			return err
		}
	}
	if f.refreeze != "" {
		if start.Plan, err = f.akm.refreeze(parent.Plan(), was, f.refreeze); err != nil {
			return err
		}
	} else if changed := changedSources(start.Plan); len(changed) > 0 && !was.Imported {
		f.warn(fmt.Sprintf("%s changed since the freeze; the fork keeps the frozen plan unless you add --refreeze", changed[0]))
	}
	declared, err := inheritParams(start.Plan.Params, parent.Plan().Params, was.Params)
	if err != nil {
		return err
	}
	var warnings []string
	if start.Params, warnings, err = f.akm.bindParams(declared, flags); err != nil {
		return err
	}
	f.warn(slices.Concat(start.Plan.Warnings, warnings)...)

	if !f.dryRun {
		return f.run(ctx, func(ctx context.Context, drive engine.Drive) (*view.Report, error) {
			return f.engine.Start(ctx, start, drive)
		})
	}
	result := forkPreview{DryRun: true, Parent: id, Warnings: f.warnings}
	if result.Steps, err = start.Forecast(ctx); err != nil {
		return err
	}
	for _, step := range result.Steps {
		if step.Action == "rerun" {
			result.Rerun, result.LastUsage = append(result.Rerun, step.StepID), result.LastUsage.Add(step.LastUsage)
		}
	}
	result.Rerun = append([]string{}, result.Rerun...)
	return f.akm.print(result)
}

// inheritParams makes the parent's values the defaults of a fork's params. One
// that was only the parent's default follows the new default instead.
func inheritParams(declared, wasDeclared map[string]ir.JSON, wasParams ir.JSON) (map[string]ir.JSON, error) {
	var values map[string]ir.JSON
	if err := json.Unmarshal(wasParams, &values); err != nil {
		return nil, fmt.Errorf("reading the parent's params: %w", err)
	}
	inherited := map[string]ir.JSON{}
	for name, schema := range declared {
		var was, is map[string]ir.JSON
		inherited[name] = schema
		if values[name] == nil || json.Unmarshal(wasDeclared[name], &was) != nil || json.Unmarshal(schema, &is) != nil {
			continue
		}
		if is["default"] != nil && string(was["default"]) == string(values[name]) {
			continue
		}
		if is["default"] = values[name]; string(is["required"]) == "true" {
			delete(is, "required")
		}
		var err error
		if inherited[name], err = ir.Canonical(is); err != nil {
			return nil, diag.Errorf(diag.InputBindingInvalid, "param %s: %w", name, err)
		}
	}
	return inherited, nil
}

type forkPreview struct {
	DryRun bool              `json:"dryRun"`
	Parent string            `json:"parentRunId"`
	Rerun  []string          `json:"rerun"`
	Steps  []engine.Forecast `json:"steps"`
	// LastUsage is what the steps in Rerun cost last time.
	LastUsage ir.Usage `json:"lastUsage"`
	Warnings  []string `json:"warnings,omitempty"`
}

func (p forkPreview) writeText(w io.Writer) {
	rows := [][]string{{"STEP", "ACTION", "LAST TIME", "WHY"}}
	for _, step := range p.Steps {
		last := cmp.Or(wording.Spending(step.LastUsage), wording.Duration(time.Duration(step.LastDurationMs)*time.Millisecond))
		rows = append(rows, []string{step.StepID, step.Action, last, step.Why})
	}
	writeTable(w, rows)
	fmt.Fprintf(w, "\n%d of %s would run again", len(p.Rerun), wording.Count(len(p.Steps), "step"))
	if cost := wording.Spending(p.LastUsage); cost != "" {
		fmt.Fprintf(w, "; last time that took %s", cost)
	}
	fmt.Fprintln(w, ".")
}
