package machine

import (
	"math/rand/v2"
	"slices"

	"akm/ir"
)

const (
	// maxLosses lost attempts in a row block a unit: it may be what kills its worker.
	maxLosses    = 3
	maxBackoffMs = 5 * 60 * 1000
	// parkMs is the first wait on a rate limit that names no reset time.
	parkMs = 1000
	// transientRetries is for a unit that has no retry of its own for the failure.
	transientRetries = 2
)

// schedule schedules the step's next unit, or fails the step if the budget is
// spent. It reports whether it did either.
func (d *decider) schedule(st *Step) bool {
	if !st.handler && st.inCancelledLeg() {
		return d.refuse(st, cancelled)
	}
	if d.prepare(st) {
		return true
	}
	if st.inner != nil && st.Gate == nil {
		return d.startBlock(st)
	}
	if d.reuse(st) {
		return true
	}
	if d.inDoubt(st) && st.Judge == nil {
		return d.refuse(st, StepFinished{
			Status: Blocked, Reason: ReasonInterrupted,
			Detail: "this store is a backup or a copy, and the step may have run since in the original; check its effects, then resume to run it",
		})
	}
	// A spent budget is a failure like any other, after which a program may clean up.
	if err := d.overBudget(); err != nil && (!st.handling() || !st.Spec.IsProgram()) {
		return d.refuse(st, failure(ReasonBudget, err))
	}
	next := UnitScheduled{Attempt: len(d.Attempts) + 1, Step: st.Path, Index: len(st.Units)}
	spec := (&Unit{Step: st}).spec(st.firstChoice(next.Index))
	if i := slices.IndexFunc(st.deferred, func(u *Unit) bool { return u.Deferred.Until <= d.tick.Now }); i >= 0 {
		u := st.deferred[i]
		next.Index, next.Unit, spec = u.Index, u.ID, u.Spec()
	} else if !st.hasRoom() {
		return false
	}
	if engine := spec.Request.Engine; engine != nil && engine.Concurrency > 0 && d.perEngine[engine.Name] >= engine.Concurrency {
		return false
	}
	if !d.affords(spec) {
		return false
	}
	if next.Unit == "" {
		_, id, err := st.kind.unit(st, next.Index, d.blobs)
		d.note(err)
		next.Unit = st.Path + id + st.loopSuffix()
	}
	d.emit(&next)
	return true
}

// settle gives the verdict on a unit whose attempt has closed.
func (d *decider) settle(u *Unit) {
	a, spec := u.Last(), u.Spec()
	again := func(why Deferral, until int64) {
		d.emit(&UnitDeferred{Attempt: a.Number, For: why, Until: until})
	}
	finish := func(status Status, reason ir.Reason) {
		d.emit(&UnitFinished{Attempt: a.Number, Status: status, Reason: reason})
	}
	report := a.Ended
	retry := d.retryOf(a)
	retries := u.retries < retry.Max
	aborted := report != nil && report.Failure == ir.ReasonAborted
	// A provider's passing failure is first given its retries.
	fallsBack := report != nil && u.hasFallback() && report.unavailable() && (!retries || !report.Transient)

	switch {
	case aborted && a.Stopped && d.Rules.blocks(u) && d.Rules.blocksOnStop():
		finish(Blocked, ReasonInterrupted)
	case aborted && a.Stopped:
		again(ForStop, 0)
	case report == nil || (aborted && !retries):
		// An attempt that its worker's shutdown cut short is as good as lost.
		if d.Rules.blocks(u) || u.losses+1 >= maxLosses {
			finish(Blocked, ReasonInterrupted)
		} else {
			again(ForLoss, 0)
		}
	case report.Failure == "":
		finish(Completed, "")
	case (report.Failure == ir.ReasonRateLimit || fallsBack) && d.Rules.blocksAtALimit(a):
		finish(Blocked, ReasonInterrupted)
	case fallsBack && d.fallBack(a):
	case report.Failure == ir.ReasonRateLimit && !fallsBack && u.parkedMs+d.parkFor(a) <= spec.MaxWaitMs:
		again(ForRateLimit, report.EndedAt+d.parkFor(a))
	case report.Mismatch && spec.Request.Engine != nil && !u.IsJudge() && u.corrected == nil:
		again(ForCorrection, 0)
	case retries && report.Transient:
		again(ForRetry, max(report.ResetAt, d.tick.Now+d.backoff(a, retry.BackoffMs, u.retries)))
	case retries:
		again(ForRetry, d.tick.Now+d.backoff(a, retry.BackoffMs, u.retries))
	default:
		finish(Failed, report.Failure)
	}
}

// retryOf returns the retries that the attempt's failure is allowed, which may be none.
func (d *decider) retryOf(a *Attempt) ir.Retry {
	switch report, spec := a.Ended, a.Unit.Spec(); {
	case report == nil, report.Transient && report.ResetAt-report.EndedAt > max(spec.MaxWaitMs, maxBackoffMs):
		return ir.Retry{}
	case spec.Retry != nil && slices.Contains(spec.Retry.On, report.Failure):
		return *spec.Retry
	case report.Transient:
		return ir.Retry{Max: transientRetries, BackoffMs: parkMs}
	default:
		return ir.Retry{}
	}
}

// parkFor returns how long a rate limit lasts, from the end of the attempt.
func (d *decider) parkFor(a *Attempt) int64 {
	if a.Ended.ResetAt > a.Ended.EndedAt {
		return a.Ended.ResetAt - a.Ended.EndedAt
	}
	return d.backoff(a, parkMs, a.Unit.parks)
}

// backoff doubles first for each earlier wait, and adds up to a quarter, so
// that units which failed together do not return together.
func (d *decider) backoff(a *Attempt, first int64, earlier int) int64 {
	delay := first << min(earlier, 20)
	jitter := rand.NewPCG(d.tick.Seed, uint64(a.Number)).Uint64() % uint64(delay/4+1)
	return max(first, min(delay+int64(jitter), maxBackoffMs))
}
