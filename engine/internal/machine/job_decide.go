package machine

import (
	"fmt"
	"slices"

	"akm/ir"
)

// passOver gives its turn to the next step of a job that comes after a failure, and
// reports whether there was one. A handler is called, and any other step is skipped.
// Neither releases the step after it, so each is passed over in turn, at once and
// whatever other jobs are doing. All of them start afresh when the run is reopened.
func (d *decider) passOver() bool {
	for len(d.agenda.behind) > 0 && !d.aborting {
		st := d.agenda.behind[0]
		if d.agenda.behind.put(st, false); !st.isBehind() {
			continue
		}
		switch j := st.inJob; {
		case j.handler || st.handler && st.jobPlace > 0 && !j.passedOver():
			d.emit(&HandlerCalled{Step: st.Path, On: OnFailure})
		case st.jobPlace == 0 || j.passedOver():
			d.finish(st, StepFinished{Status: Skipped, Reason: ReasonNeedsFailed, Detail: d.unmetNeed(j)})
		default:
			d.finish(st, StepFinished{Status: Skipped, Reason: ReasonEarlierFailed, Detail: "an earlier step did not succeed"})
		}
		return true
	}
	return false
}

// fileBehind follows the end of a step that releases nothing.
func (s *State) fileBehind(st *Step) {
	if st.inJob == nil {
		return
	}
	st.Frame.troubled = true
	for _, i := range st.dependents {
		s.file(st.Frame.Steps[i])
	}
}

// isBehind reports whether all that the step needs has ended, and not all of it has released the step.
func (st *Step) isBehind() bool {
	f := st.Frame
	return st.Status == Pending && st.Start == nil && st.Called == "" && st.unmet > 0 && !st.dropped &&
		(f.Unit == nil || f.Unit.Status == Running) &&
		!slices.ContainsFunc(st.Spec.Needs, func(id string) bool {
			need := f.Steps[f.layout.holder[id]]
			return need.Status == Pending || need.Status == Blocked || need.Called == OnStop
		})
}

// unmetNeed says why a job with no status function in its condition does not run.
func (d *decider) unmetNeed(j *job) string {
	need := d.lineageOf(j).unmet
	if need == nil {
		return "a step that it waits for did not succeed"
	}
	return fmt.Sprintf("job %s %s", need.ID, map[jobResult]string{jobFailure: "failed", jobSkipped: "was skipped", jobCancelled: "did not finish"}[d.resultOf(need)])
}

// skipInJob is skip for the conditions of a step of a job: that of the job, and then its own.
func (d *decider) skipInJob(st *Step) (StepFinished, bool) {
	j, first := st.inJob, st.inJob.steps[0]
	switch {
	case j.whole != nil:
	case st != first && j.passedOver():
		return StepFinished{Status: Skipped, Reason: first.Result.Reason, Detail: first.Result.Detail}, true
	case st == first || first.Start == nil && first.Status != Skipped:
		why, err := d.beforeJob(j).refuses(j.If)
		if why == "" && err == nil && !j.always {
			err = d.faultOfNeeds(j)
		}
		switch {
		case err != nil && st == first:
			return failure(ReasonReference, fmt.Errorf("job %s: %w", j.ID, err)), true
		case err != nil:
			return StepFinished{Status: Skipped, Reason: ReasonEarlierFailed, Detail: "its job could not begin"}, true
		case why != "":
			return StepFinished{Status: Skipped, Reason: ReasonJobSkipped, Detail: why}, true
		}
	}
	why, err := d.atStep(st).refuses(st.Spec.If)
	if err != nil {
		return failure(ReasonReference, err), true
	}
	return StepFinished{Status: Skipped, Reason: ReasonCondition, Detail: why}, why != ""
}

// stopped reports whether a stop of the run cancels a job that has begun. As on
// GitHub, it does not if the job's own condition holds all the same.
func (s *State) stopped(j *job) bool {
	return s.stopsFrame(j.frame()) && !j.always && (!j.handler || !j.steps[0].calledInStop)
}

func (s *State) stopsFrame(f *Frame) bool {
	return s.Stopping != "" && (f.Unit == nil || !s.spared(f.Unit.Step))
}

// failsFast reports whether the step is a matrix with a failed leg, which cancels the others.
func (st *Step) failsFast() bool {
	return len(st.fatal) > 0 && st.IsMatrix() && !st.finishesAll() &&
		slices.ContainsFunc(st.fatal, func(u *Unit) bool { return u.Status == Failed })
}

// inCancelledLeg reports whether the step is in such a leg, and not inside a handler there.
func (st *Step) inCancelledLeg() bool {
	for at := st.Owner(); at != nil; at = at.Owner() {
		if at.failsFast() || at.handler {
			return at.failsFast()
		}
	}
	return false
}

// cancelled is the result of a step that its leg was cancelled at. It is a failure, so
// that the leg's handlers have their turns, and a resume goes on from this step.
var cancelled = StepFinished{Status: Failed, Reason: ReasonCancelled, Detail: "another leg of the matrix failed"}

// haltCancelledLegs stops the attempts of cancelled legs, and reports whether there were any.
func (d *decider) haltCancelledLegs() (decided bool) {
	if !d.hasFailedLeg {
		return false
	}
	for _, a := range d.OpenAttempts() {
		switch st := a.Unit.Step; {
		case st.handler || !st.inCancelledLeg():
			continue
		case a.Worker == nil:
			d.emit(&UnitWithdrawn{Attempt: a.Number})
		case a.Stopped:
			continue
		default:
			d.emit(&AttemptHalted{Attempt: a.Number, For: ReasonCancelled})
		}
		decided = true
	}
	return decided
}

// toleratedInJob reports whether a failed unit's job, or what was computed for its step, lets it fail.
func (u *Unit) toleratedInJob() bool {
	computed := u.Step.computed()
	return computed.JobContinueOnError || computed.ContinueOnError && !u.outOfTime()
}

// outOfTime reports whether the unit failed because the time of its job had run out.
func (u *Unit) outOfTime() bool {
	return u.Reason == ir.ReasonTimeout && u.Step.inJob != nil && u.Step.leftMs() <= 0
}
