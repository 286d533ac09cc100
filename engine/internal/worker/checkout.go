package worker

import (
	"context"

	"akm/engine/internal/execute"
	"akm/engine/internal/files"
	"akm/engine/internal/machine"
	"akm/ir"
)

// runInCheckout runs a job between two checkpoints, if it is to have any.
func (w *worker) runInCheckout(ctx context.Context, job execute.Job, plan *files.Attempt) (execute.Result, *machine.AttemptFiles) {
	if plan == nil {
		return runJob(w.executor, ctx, job), nil
	}
	// Nothing of a lost attempt may still write while its changes are undone.
	err := execute.KillLeftovers(ctx, job.Supersedes...)
	var visit *files.Visit
	if err == nil {
		visit, err = plan.Begin(ctx, w.Checkouts, job.Request.Context.Dir)
	}
	if err != nil && ctx.Err() != nil {
		return execute.Result{Failure: ir.ReasonAborted, Detail: "stopped before it began", Output: ir.JSON("null")}, nil
	} else if err != nil {
		return execute.Result{Failure: ir.ReasonCheckout, Detail: err.Error(), Output: ir.JSON("null")}, nil
	}
	job.Request.Context.Dir, job.Supersedes, job.Files = visit.Dir, nil, visit
	result := runJob(w.executor, ctx, job)
	checkpoints, notices := visit.End(context.WithoutCancel(ctx))
	result.Notices = append(result.Notices, notices...)
	return result, checkpoints
}
