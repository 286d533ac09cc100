package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"akm/ir"
)

// A job is the steps of one GitHub-shaped job, in one frame. They are steps like
// any other, and a job has no events of its own: all that GitHub says of it, such
// as its result, its outputs and its variables, follows from how its steps ended.
//
// A job with a matrix is one step, and each frame of that step is a job too: a leg.
type job struct {
	*ir.JobSettings
	steps []*Step
	// named are those of its steps that have an id in the file, and names those ids.
	named []*Step
	names []string
	// whole is the job that this one is a leg of, or nil.
	whole *job
	// handler and always say of its condition what they say of a step's.
	handler, always bool
	// usedMs is how long its attempts have run since it was last reopened, up to the time usedUntil.
	usedMs, usedUntil int64
	// memo is no part of the state.
	memo *jobMemo
}

// A jobResult is how a job or a step ended, in GitHub's words.
type jobResult string

const (
	jobSuccess   jobResult = "success"
	jobFailure   jobResult = "failure"
	jobCancelled jobResult = "cancelled"
	jobSkipped   jobResult = "skipped"
)

// jobMemo has what has been worked out about a job. It holds until a step is reset or
// reopened, so a long job, or a long chain of jobs, is gone through only once.
type jobMemo struct {
	at       moment
	progress progress
	exports  map[*Step]exports
	env      variables
	outputs  *branch
	lineage  *lineage
}

// A moment changes whenever what a memo has could.
type moment struct {
	revision int
	epoch    uint64
	stopping Cause
}

func (s *State) memoOf(j *job) *jobMemo {
	if now := (moment{s.revision, s.Epoch, s.Stopping}); j.memo == nil || j.memo.at != now {
		j.memo = &jobMemo{at: now}
	}
	return j.memo
}

// markJobHandlers says which of a list's steps get a turn after a failure: those whose
// own condition asks how things stand, and all steps of a job whose condition does.
func (s *State) markJobHandlers(nodes []node) error {
	var handler, always bool
	for i := range nodes {
		n := &nodes[i]
		if n.spec.InJob == nil {
			continue
		}
		if settings := n.spec.InJob.Job; settings != nil && settings.If != "" {
			condition, err := s.parse(settings.If)
			if err != nil {
				return fmt.Errorf("the condition of job %q is malformed: %w", settings.ID, err)
			}
			handler, always = condition.AsksStatus(), condition.Calls("always")
		} else if settings != nil {
			handler, always = false, false
		}
		if n.spec.If != "" {
			condition, _ := s.parse(n.spec.If) // newLayout has parsed it.
			n.handler = condition.AsksStatus()
		}
		n.jobHandler, n.jobAlways = handler, always
		n.handler, n.always = n.handler || handler, n.always || always
		s.hasHandlers = s.hasHandlers || n.handler
	}
	return nil
}

// groupJobs makes the jobs of a new frame.
func (f *Frame) groupJobs() {
	var j *job
	for i, st := range f.Steps {
		switch spec := st.Spec.InJob; {
		case spec == nil:
			continue
		case spec.Job != nil:
			if j = (&job{JobSettings: spec.Job, handler: st.jobHandler, always: st.jobAlways}); f.jobs == nil {
				f.jobs = map[string]*job{}
			}
			f.jobs[j.ID] = j
		case i == 0 && st.Owner() != nil && st.Owner().inJob != nil:
			j = &job{JobSettings: st.Owner().inJob.JobSettings, whole: st.Owner().inJob}
		case j == nil:
			continue
		}
		st.inJob, st.jobPlace, j.steps = j, len(j.steps), append(j.steps, st)
		if st.Spec.InJob.Name != "" {
			j.named, j.names = append(j.named, st), append(j.names, st.Spec.InJob.Name)
		}
	}
}

func (j *job) frame() *Frame { return j.steps[0].Frame }

// hasLegs reports whether the job's only step is the map over its matrix.
func (j *job) hasLegs() bool { return j.Strategy != nil && j.whole == nil }

// IsMatrix reports whether the step's items are the legs of a job.
func (st *Step) IsMatrix() bool { return st.inJob != nil && st.inJob.hasLegs() }

// passedOver reports whether the job was skipped as a whole.
func (j *job) passedOver() bool {
	first := j.steps[0]
	return first.Status == Skipped && (first.Result.Reason == ReasonJobSkipped || first.Result.Reason == ReasonNeedsFailed)
}

// outcome returns how a step of a job ended, before and after its own continue-on-error.
func (st *Step) outcome() (outcome, conclusion jobResult) {
	switch {
	case st.Status == Skipped:
		return jobSkipped, jobSkipped
	case st.Status == Pending || st.Result.Reason == ReasonCancelled:
		return jobCancelled, jobCancelled
	case st.Status != Completed:
		return jobFailure, jobFailure
	case st.Tolerated == nil:
		return jobSuccess, jobSuccess
	case st.continuesOnError():
		return jobFailure, jobSuccess
	default:
		return jobFailure, jobFailure
	}
}

// continuesOnError reports whether the step itself, and not its job, is allowed to fail.
func (st *Step) continuesOnError() bool {
	spec := st.Spec
	return spec.Unit != nil && spec.Unit.ContinueOnError || spec.Block != nil && spec.Block.ContinueOnError || st.computed().ContinueOnError
}

// progress is what the first steps of a job have come to.
type progress struct {
	steps int
	// failed means that one has failed, and fatal that the job's continue-on-error does not cover that.
	failed, fatal, cancelled bool
	// env and path are what they have exported.
	env  map[string]string
	path []string
}

// progressOf returns what so many of a job's steps have come to. It is valid until the next call.
func (d *decider) progressOf(j *job, steps int) *progress {
	p := &d.memoOf(j).progress
	if p.steps > steps || p.env == nil {
		*p = progress{env: map[string]string{}}
	}
	for ; p.steps < steps; p.steps++ {
		st := j.steps[p.steps]
		switch _, conclusion := st.outcome(); {
		case conclusion == jobFailure, conclusion == jobSkipped && st.Result.Reason == ReasonEarlierFailed && !p.cancelled && !p.failed:
			p.failed, p.fatal = true, p.fatal || st.Status != Completed
		case conclusion == jobCancelled:
			p.cancelled = true
		}
		exported := d.exportsOf(st)
		maps.Copy(p.env, exported.Env)
		for _, dir := range exported.Path {
			p.path = append(slices.DeleteFunc(p.path, func(other string) bool { return other == dir }), dir)
		}
	}
	return p
}

// exports are a step's, with the marks of what akm had to change in them.
type exports struct {
	ir.Exports
	altered []ir.Alteration
}

// Exports returns what the unit wrote to its output files. As on GitHub, that counts after a failure too.
func (u *Unit) Exports() Value {
	if report := u.report(); report != nil {
		return report.Exports
	} else if u.Attempts == nil {
		return u.reusedExports
	}
	return Value{}
}

func (d *decider) exportsOf(st *Step) exports {
	if st.Status == Pending || st.Spec.Unit == nil || len(st.Units) == 0 || st.Units[0].Exports().IsZero() {
		return exports{}
	}
	memo := d.memoOf(st.inJob)
	found, known := memo.exports[st]
	if !known {
		value := st.Units[0].Exports()
		if d.decode(value, &found.Exports); memo.exports == nil {
			memo.exports = map[*Step]exports{}
		}
		found.altered = value.Altered
		memo.exports[st] = found
	}
	return found
}

// resultOf returns how a job ended. As on GitHub, a failure that it continues on is a success.
func (d *decider) resultOf(j *job) jobResult {
	if j.passedOver() {
		return jobSkipped
	}
	switch p := d.progressOf(j, len(j.steps)); {
	case p.fatal:
		return jobFailure
	case p.cancelled:
		return jobCancelled
	default:
		return jobSuccess
	}
}

// lineage is what has become of all the jobs that one needs, however indirectly.
type lineage struct {
	failed bool
	// unmet is the first of them that did not succeed, or nil.
	unmet *job
}

func (d *decider) lineageOf(j *job) lineage {
	if j.whole != nil {
		j = j.whole
	}
	memo := d.memoOf(j)
	if memo.lineage == nil {
		memo.lineage = &lineage{}
		for _, id := range j.Needs {
			need := j.frame().jobs[id]
			if need == nil {
				d.note(errors.New("a job of the plan needs one that it lacks"))
				break
			}
			theirs, result := d.lineageOf(need), d.resultOf(need)
			if theirs.unmet == nil && result != jobSuccess {
				theirs.unmet = need
			}
			if memo.lineage.unmet == nil || !memo.lineage.failed && (theirs.failed || result == jobFailure) {
				memo.lineage.unmet = theirs.unmet
			}
			memo.lineage.failed = memo.lineage.failed || theirs.failed || result == jobFailure
		}
	}
	return *memo.lineage
}
