package worker

import (
	"cmp"
	"context"
	"time"

	"akm/engine/internal/execute"
	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/internal/wire"
	"akm/internal/crashpoint"
	"akm/ir"
)

// runJob is replaced only under the build tag noop.
var runJob = (*execute.Executor).Run

// performAll performs claimed attempts side by side, and then whatever the
// driver hands back for each. Successors reuse the goroutine, whose stack has grown.
func (w *worker) performAll(ctx context.Context, run string, work []wire.Assignment) {
	for len(work) > 0 {
		for i := 1; i < len(work); i++ {
			one := work[i : i+1]
			w.tasks.Go(func() { w.performAll(ctx, run, one) })
		}
		work = w.perform(ctx, run, work[0])
	}
}

// perform runs a claimed attempt, delivers its result, and returns what the driver hands back.
func (w *worker) perform(ctx context.Context, run string, work wire.Assignment) []wire.Assignment {
	crashpoint.At("worker.claimed")
	t := attemptKey{run, work.Attempt}
	h := w.hold(t)
	if h == nil {
		return nil
	}
	if w.Started != nil {
		w.Started(run, work)
	}
	report, ok := w.execute(ctx, h.ctx, run, work)
	if w.Ended != nil {
		w.Ended(run, work, report.Ended)
	}
	if !ok {
		return nil
	}
	crashpoint.At("worker.reporting")
	answer := w.deliver(ctx, run, report)
	if answer.err != nil && crashpoint.Off(crashpoint.Inbox) {
		return nil
	}
	late := answer.late
	if answer.err != nil && !w.retryWrite(func() error {
		crashpoint.At("worker.inbox-writing")
		settled, err := wire.Settle(ctx, w.journal, run, work.Attempt, report)
		late = settled.Lost != nil
		crashpoint.At("worker.inbox-written")
		return err
	}) {
		return nil
	}
	if late {
		w.Log.Warn("the result came too late, and is ignored", "run", run, "unit", work.Unit, "attempt", work.Attempt)
	} else {
		crashpoint.At("worker.delivered", run, work.Attempt)
	}
	w.release(t)
	return answer.work
}

// execute runs the attempt until it ends or running does. It reports false if the store has been
// deleted, so that the result cannot be kept.
func (w *worker) execute(ctx, running context.Context, run string, work wire.Assignment) (report wire.Report, ok bool) {
	ended := &machine.AttemptEnded{Attempt: work.Attempt, StartedAt: time.Now().UnixMilli()}
	report.Ended = ended
	blobs := history.Blobs(ctx, w.journal, run)
	job, err := w.job(run, work, blobs)
	if err != nil {
		ended.EndedAt, ended.Failure, ended.Detail = ended.StartedAt, ir.ReasonSpawnFailed, err.Error()
		return report, true
	}
	log := newLog(ctx, w.journal, run, work.Attempt)
	job.Log = log.write
	job.Sending = func(sent ir.JSON) {
		if w.retryWrite(func() (err error) {
			report.Sent, err = machine.NewValueSharing(sent, sharedTexts(job), blobs)
			return err
		}) {
			// An error is ignored, since the final report repeats this message.
			_ = wire.TellDriver(ctx, w.journal, w.carrier(run), run, wire.ToDriver{Sent: &machine.AttemptSent{Attempt: work.Attempt, Sent: report.Sent}})
		}
	}
	meter := newMeter(func(usage ir.Usage) {
		// An error is ignored, since the next message or the report has the total.
		_ = wire.TellDriver(ctx, w.journal, w.carrier(run), run, wire.ToDriver{Spent: &machine.AttemptSpent{Attempt: work.Attempt, Usage: usage}})
	})
	job.Spent = meter.set
	job.Saved = func(c ir.Conversation) {
		report.Conversation = &c
		_ = wire.TellDriver(ctx, w.journal, w.carrier(run), run, wire.ToDriver{Saved: &machine.ConversationSaved{Attempt: work.Attempt, Conversation: c}})
	}
	result, checkpoints := w.runInCheckout(running, job, work.Files)
	streamed := meter.close()
	ended.EndedAt = time.Now().UnixMilli()
	if err := log.close(); err != nil {
		result.Notices = append(result.Notices, ir.Notice{
			Code: "log-incomplete", Severity: ir.Warning, Adapter: "worker", Message: "part of the log was not stored: " + err.Error(),
		})
	}

	ended.Failure, ended.Detail, ended.Mismatch = result.Failure, result.Detail, result.Mismatch
	ended.Stderr, ended.ExitCode, ended.Notices = result.Stderr, result.ExitCode, result.Notices
	ended.Transient, ended.Systemic, ended.Down, ended.Files = result.Transient, result.Systemic, result.Down, checkpoints
	ended.Usage, ended.Model = cmp.Or(result.Usage, streamed), result.Model
	if !result.ResetAt.IsZero() {
		ended.ResetAt = result.ResetAt.UnixMilli()
	}
	ok = w.keep(&ended.Output, result.Output, blobs)
	ended.Output.Altered = result.Altered
	if ok && result.Exports != nil {
		ok = w.keep(&ended.Exports, result.Exports, blobs)
		ended.Exports.Altered = result.ExportsAltered
	}
	return report, ok
}

func (w *worker) job(run string, work wire.Assignment, blobs machine.Blobs) (job execute.Job, err error) {
	job = execute.Job{
		Token: work.Token, Supersedes: work.Supersedes, Request: work.Request, Credentials: work.Credentials, Kind: work.Kind,
		RunID: run, StepID: work.Step, Loop: work.Loop, UnitID: work.Unit, IdempotencyKey: work.Key,
		InputsAltered: work.Inputs.Altered, ArtifactAltered: work.Artifact.Altered, Itemized: work.Itemized,
		Item: work.Item, ItemIndex: work.Index, Feedback: work.Feedback, Correction: work.Correction, InJob: work.Job,
		Interruption: work.Interruption, SessionStep: work.SessionStep, Repeats: work.Repeats,
	}
	if w.Root != "" {
		job.Request.Context.Dir = w.Root
	}
	if job.Params, err = w.blobs.load(work.Params, blobs); err != nil {
		return job, err
	}
	if job.Inputs, err = w.blobs.load(work.Inputs, blobs); err != nil {
		return job, err
	}
	if job.TaskInputs, err = w.blobs.load(work.TaskInputs, blobs); err != nil {
		return job, err
	}
	if job.Overlay, err = work.Overlay.Load(blobs); err != nil {
		return job, err
	}
	if job.Misfit, err = work.Misfit.Load(blobs); err != nil {
		return job, err
	}
	if job.Follows, err = loadThread(work.Follows, blobs); err != nil {
		return job, err
	}
	if job.Session, err = loadThread(work.Session, blobs); err != nil {
		return job, err
	}
	job.Artifact, err = work.Artifact.Load(blobs)
	return job, err
}

// keep stores data in *v, through a blob if it is large.
func (w *worker) keep(v *machine.Value, data ir.JSON, blobs machine.Blobs) bool {
	return w.retryWrite(func() (err error) {
		*v, err = machine.NewValue(data, blobs)
		return err
	})
}

// retryWrite repeats a write for as long as there is a store, since the result it
// carries has been paid for and a full disk may yet be freed.
func (w *worker) retryWrite(write func() error) bool {
	for {
		err := write()
		if err == nil || !w.StoreExists() {
			return err == nil
		}
		w.Log.Warn("a result could not be stored; trying again", "error", err)
		time.Sleep(time.Second)
	}
}
