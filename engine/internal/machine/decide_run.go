package machine

import (
	"errors"
	"fmt"
	"slices"
)

// parkAfterMs is the shortest wait for which a supervisor lets go of a run.
const parkAfterMs = 10_000

var errDeadlock = errors.New("the plan's remaining steps need each other")

// windDown ends a run that was asked to stop, once nothing is in flight and its
// handlers have had their turns.
func (d *decider) windDown() {
	d.withdrawUnless(d.spared)
	finished := !d.busy() && d.allDone() && d.Status == Active && d.Stopping != Abandon
	switch {
	case finished:
		d.complete()
	case d.work(d.spared), slices.ContainsFunc(d.agenda.waiting, func(st *Step) bool { return st.sleeping() && d.spared(st) }):
	case !d.aborting && d.callStopHandler(d.root):
	case d.Stopping == Cancel || d.Stopping == Abandon:
		d.stop(RunStopped{Status: Failed, Cause: d.Stopping})
	case d.Rules.blocksOnStop() && d.Interrupted():
		d.stop(RunStopped{Status: Blocked, Cause: d.Stopping})
	default:
		d.stop(RunStopped{Status: Active, Cause: d.Stopping})
	}
}

// withdrawUnless takes back the unclaimed attempts of the steps that are not allowed.
func (d *decider) withdrawUnless(allowed func(*Step) bool) {
	for _, a := range d.OpenAttempts() {
		if a.Worker == nil && !allowed(a.Unit.Step) {
			d.emit(&UnitWithdrawn{Attempt: a.Number})
		}
	}
}

// conclude ends the epoch of a run that has no work in hand, unless it is to stay for a timed wait.
func (d *decider) conclude() {
	handling := d.root.handling()
	switch {
	case d.callFailureHandler(d.root):
	case !handling && d.root.first(Failed) != nil:
		d.skipDependentJobs()
		d.stop(RunStopped{Status: Failed})
	case !handling && d.root.first(Blocked) != nil:
		d.stop(RunStopped{Status: Blocked})
	case d.Driver.Passive && (len(d.agenda.ready)+len(d.agenda.schedulable) > 0 || !d.Driver.Parks && slices.ContainsFunc(d.agenda.waiting, (*Step).sleeping)):
		d.stop(RunStopped{Status: Active, Cause: Interrupt})
	case len(d.agenda.ready) > 0:
		d.stop(RunStopped{Status: Active, Cause: MaxSteps})
	case len(d.agenda.waiting) > 0:
		d.await()
	case d.allDone():
		d.complete()
	default:
		d.stop(RunStopped{Status: Failed, Detail: errDeadlock.Error()})
	}
}

// await ends the epoch of a run that only waits. A driver stays for a timed wait,
// unless it is one that will be started again in time.
func (d *decider) await() {
	waiting := d.agenda.waiting
	stopped := RunStopped{Status: Active, Cause: AwaitsTime, WakeAt: d.WakeAt(d.tick.Now)}
	if slices.ContainsFunc(waiting, (*Step).sleeping) && !d.Driver.Passive && (!d.Driver.Parks || stopped.WakeAt-d.tick.Now < parkAfterMs) {
		return
	}
	if slices.ContainsFunc(waiting, (*Step).Asking) {
		stopped.Cause = AwaitsApproval
	} else if slices.ContainsFunc(waiting, func(st *Step) bool { return st.Signal() != "" }) {
		stopped.Cause = AwaitsSignal
	}
	d.stop(stopped)
}

func (d *decider) stop(e RunStopped) { d.emit(&e) }

func (d *decider) allDone() bool {
	return !slices.ContainsFunc(d.Steps, func(st *Step) bool { return !d.done(st) })
}

// skipDependentJobs skips every job that needs a failed one, however indirectly.
func (d *decider) skipDependentJobs() {
	neededBy := map[string][]string{}
	for _, job := range d.Plan.Jobs {
		for _, need := range job.Needs {
			neededBy[need] = append(neededBy[need], job.ID)
		}
	}
	cause := map[string]string{}
	var doom func(job, failed string)
	doom = func(job, failed string) {
		for _, next := range neededBy[job] {
			if cause[next] == "" {
				cause[next] = failed
				doom(next, failed)
			}
		}
	}
	for _, st := range d.Steps {
		if st.Status == Failed {
			doom(st.Job.ID, st.Job.ID)
		}
	}
	for _, st := range d.Steps {
		if failed := cause[st.Job.ID]; failed != "" && st.Status == Pending && st.Start == nil {
			d.finish(st, StepFinished{Status: Skipped, Reason: ReasonNeedsFailed, Detail: fmt.Sprintf("job %s failed", failed)})
		}
	}
}

// complete resolves the run's outputs, and has its workspace committed. If an
// output fails, the run stays active.
func (d *decider) complete() {
	stopped := RunStopped{Status: Completed}
	if len(d.Plan.Outputs) > 0 {
		var err error
		if stopped.Outputs, err = (&scope{decider: d, frame: d.root}).outputs(d.Plan.Outputs); err != nil {
			d.stop(RunStopped{Status: Active, Cause: BadOutputs, Detail: err.Error()})
			return
		}
	}
	if d.Workspace != nil && d.Committed == nil {
		d.emit(&FilesRequested{For: Commit})
		return
	} else if d.Workspace != nil && d.Committed.Result.Failure != "" {
		stopped = RunStopped{Status: Failed, Detail: "the workspace could not be committed: " + d.Committed.Result.Failure}
	}
	d.stop(stopped)
}
