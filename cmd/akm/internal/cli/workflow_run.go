package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"akm/engine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
	"akm/journal"
	"akm/resolver"
)

type workflowRun struct {
	spell
	cmd    *cobra.Command
	target string
	params []resolver.Flag
	freeze freezeFlags
	fresh  bool

	detach bool
	queue  string
}

func (a *akm) workflowRunCommand() *cobra.Command {
	r := workflowRun{spell: spell{akm: a}}
	cmd := &cobra.Command{
		Use:   "run <workflow-or-run> [param flags]",
		Short: "Freeze a workflow and run it, or go on with its active run",
		Long: `Freeze a workflow and run it. Name it by ref or by path, and give its params
as flags after that.

If the workflow has an active run in this project, that run goes on instead,
from its frozen plan, provided that the params, flags and directory are the same.
--new starts another. The exit status is 3 while the run waits for an approval.`,
		Example: `  akm workflow run examples/workflows/repo-report.md
  akm workflow run workflows/review --base main --engine claude
  akm workflow run ./release.yml --new --timeout 2h
  akm workflow run workflows/review --detach`,
	}
	r.flags.declare(cmd)
	r.freeze.declare(cmd)
	cmd.Flags().BoolVar(&r.fresh, "new", false, "start a run even if the workflow has an active one")
	cmd.Flags().BoolVar(&r.detach, "detach", false, "start a new run, and leave it for \"akm serve\" to drive")
	cmd.Flags().StringVar(&r.queue, "queue", "", "with --detach, the worker `queue` for the units that name none")
	cmd.Flags().BoolVar(&r.scheduled, "scheduled", false, scheduledUsage)
	a.acceptOpenFlags(cmd, func(cmd *cobra.Command, args []string, open []resolver.Flag) error {
		if err := r.flags.check(cmd); err != nil {
			return err
		}
		r.cmd, r.target, r.params = cmd, args[0], open
		a.driving = !r.detach && !r.scheduled
		switch err := r.checkStart(); {
		case err != nil:
			return err
		case r.detach:
			return r.leaveToServe(cmd.Context())
		case r.scheduled:
			return r.fireScheduled(cmd.Context())
		case engine.IsID(r.target):
			return r.byID(cmd.Context())
		}
		return r.byRef(cmd.Context())
	})
	return cmd
}

func (r *workflowRun) byID(ctx context.Context) error {
	if r.fresh || len(r.params) > 0 || r.freezeFlag() != "" {
		return usageError(r.cmd, diag.InvalidFlagValue, "Params, --new, --engine, --model and --cwd are for a new run, and %s is a run's id.", r.target)
	}
	return r.akm.withRun(ctx, r.target, func(e *engine.Engine, id string) error { return r.onward(ctx, e, id) })
}

func (r *workflowRun) onward(ctx context.Context, e *engine.Engine, id string) error {
	r.engine = e
	return r.run(ctx, func(ctx context.Context, drive engine.Drive) (*view.Report, error) {
		return e.Continue(ctx, id, drive)
	})
}

// freezeFlag returns the name of a flag that was given and shapes the plan, if any.
func (r *workflowRun) freezeFlag() string {
	names := []string{"engine", "model", "cwd"}
	if i := slices.IndexFunc(names, r.cmd.Flags().Changed); i >= 0 {
		return names[i]
	}
	return ""
}

func (r *workflowRun) byRef(ctx context.Context) error {
	scope, err := r.akm.app().Scope()
	if err != nil {
		return err
	}
	options, err := r.akm.app().JournalOptions()
	if err != nil {
		return err
	}
	if r.fresh || !journal.Exists(options) {
		// A workflow that does not freeze leaves no store behind.
		start, err := r.newStart(scope)
		if err != nil {
			return err
		}
		return r.akm.withEngine(ctx, func(e *engine.Engine) error { return r.start(ctx, e, start) })
	}
	ref, err := r.akm.workflowRef(r.target)
	if err != nil {
		return err
	}
	return r.akm.withEngine(ctx, func(e *engine.Engine) error {
		// The active run is looked for first, since its source may no longer parse.
		report, err := e.Unfinished(ctx, scope, ref)
		var last view.Run
		if report != nil && err == nil {
			last, err = report.Run(ctx)
		}
		if err != nil {
			return err
		}
		if report != nil && engine.Joinable(report) {
			return r.rejoin(ctx, e, report, last)
		}
		start, err := r.newStart(scope)
		if err != nil {
			return err
		}
		if len(last.Next) > 0 && last.StoppedBy != view.ByAbandon {
			r.warn(fmt.Sprintf("starting a new run; the last one is %s, and `%s` would keep its finished steps", last.Status, last.Next[len(last.Next)-1].Commands[0]))
		}
		return r.start(ctx, e, start)
	})
}

func (r *workflowRun) newStart(scope string) (engine.Start, error) {
	plan, params, err := r.freezeNew()
	return engine.Start{Plan: plan, Params: params, Scope: scope, Join: !r.fresh}, err
}

func (r *workflowRun) start(ctx context.Context, e *engine.Engine, start engine.Start) error {
	r.engine = e
	return r.run(ctx, func(ctx context.Context, drive engine.Drive) (*view.Report, error) {
		return e.Start(ctx, start, drive)
	})
}

// rejoin continues the open run, if the command asks for just what that run does.
// So the command that started it can be typed again.
func (r *workflowRun) rejoin(ctx context.Context, e *engine.Engine, report *view.Report, run view.Run) (err error) {
	flags := ir.Flags{Cwd: r.freeze.Dir, Engine: r.freeze.Engine, Model: r.freeze.Model}
	if flags.Dir, err = os.Getwd(); err != nil {
		return err
	}
	params, _, err := r.akm.bindParams(report.Plan().Params, r.params)
	if err != nil {
		return diag.Errorf(diag.InvalidFlagValue, "%s has an unfinished run, %s, which takes other params: %w", run.Ref, run.ID, err).
			WithHint("Go on with that run as it is by `akm workflow resume %s`, or add --new to start another.", run.ID)
	}
	if err := engine.CheckJoin(ctx, report, params, flags); err != nil {
		return err
	}
	if changed := changedSources(report.Plan()); len(changed) > 0 && run.Activity != view.Working {
		r.warn(fmt.Sprintf("%s changed after run %s was frozen; it continues with its frozen plan. Add --new to start afresh.",
			strings.Join(changed, ", "), run.ID))
	}
	r.engine = e
	return r.run(ctx, func(ctx context.Context, drive engine.Drive) (*view.Report, error) {
		return e.Rejoin(ctx, report, drive)
	})
}

func changedSources(plan *ir.Plan) (files []string) {
	for _, source := range plan.Sources {
		if data, err := os.ReadFile(source.Path); err != nil || ir.Hash(data) != source.Hash {
			files = append(files, source.File)
		}
	}
	return files
}
