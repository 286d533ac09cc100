package machine

import (
	"fmt"
	"maps"
	"slices"

	"akm/ir"
	"akm/schemas"
)

// windDown ends a run that was asked to stop, once nothing is in flight.
func (d *decider) windDown() {
	d.withdrawUnclaimed()
	switch {
	case len(d.open) > 0:
	case d.allDone() && d.Status == Active && d.Stopping != Abandon:
		d.complete()
	case d.Stopping == Cancel || d.Stopping == Abandon:
		d.stop(RunStopped{Status: Failed, Cause: d.Stopping})
	case d.Rules.blocksOnStop() && d.Interrupted():
		d.stop(RunStopped{Status: Blocked, Cause: d.Stopping})
	default:
		d.stop(RunStopped{Status: Active, Cause: d.Stopping})
	}
}

func (d *decider) withdrawUnclaimed() {
	for _, a := range d.OpenAttempts() {
		if a.Worker == nil {
			d.emit(&UnitWithdrawn{Attempt: a.Number})
		}
	}
}

// conclude ends a run in which nothing more can happen.
func (d *decider) conclude() {
	has := func(status Status) bool {
		return slices.ContainsFunc(d.Steps, func(st *Step) bool { return st.Status == status })
	}
	switch {
	case has(Failed):
		d.skipDependentJobs()
		d.stop(RunStopped{Status: Failed})
	case has(Blocked):
		d.stop(RunStopped{Status: Blocked})
	case len(d.agenda.ready) > 0:
		d.stop(RunStopped{Status: Active, Cause: MaxSteps})
	case slices.ContainsFunc(d.Steps, (*Step).Asking):
		d.stop(RunStopped{Status: Active, Cause: AwaitsApproval})
	case d.allDone():
		d.complete()
	default:
		d.stop(RunStopped{Status: Failed, Detail: "the plan's remaining steps need each other"})
	}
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
		if failed := cause[st.Job.ID]; failed != "" && st.Status == Pending {
			d.finish(st, StepFinished{Status: Skipped, Reason: ReasonNeedsFailed, Detail: fmt.Sprintf("job %s failed", failed)})
		}
	}
}

// complete resolves the run's outputs. If one fails, the run stays active.
func (d *decider) complete() {
	outputs := map[string]ir.JSON{}
	for _, name := range slices.Sorted(maps.Keys(d.Plan.Outputs)) {
		output := d.Plan.Outputs[name]
		value, _, err := d.resolve(output.From)
		if err == nil && output.Schema != nil {
			err = schemas.Validate(output.Schema, value)
		}
		if err != nil {
			d.stop(RunStopped{Status: Active, Cause: BadOutputs, Detail: fmt.Sprintf("output %s: %v", name, err)})
			return
		}
		outputs[name] = value
	}
	stopped := RunStopped{Status: Completed}
	if len(outputs) > 0 {
		stopped.Outputs = d.value(d.encode(outputs))
	}
	d.stop(stopped)
}
