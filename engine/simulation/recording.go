package simulation

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"akm/engine/internal/history"
	"akm/engine/internal/machine"
	"akm/engine/view"
	"akm/internal/diag"
	"akm/ir"
)

// Recording is all that the outside world told a real run.
type Recording struct {
	Start
	// Budget is the plan's, as a resume may have raised it.
	Budget ir.Budget
	// Answers are in the order in which they came.
	Answers []Recorded
	// Resumes counts the times that a failed or blocked step had another chance.
	Resumes int
	// Outcome has only how the run ended, and not the way there.
	Outcome Outcome
	// AsSimulated replaces the run's id and workspace by those of a simulated run.
	AsSimulated *strings.Replacer
}

// Recorded is the answer to the question of that name.
type Recorded struct {
	Name string
	ir.Stub
}

// Record reads a run that has ended, or that waits for a person or a signal. What
// a stop cut short, and what handlers did about that stop, is left out.
func Record(ctx context.Context, run *view.Report) (*Recording, error) {
	r := recorder{blobs: history.ReadOnly(ctx, run.Source), judged: map[*machine.Step]bool{}, merges: map[int]*machine.FilesJob{}}
	s, err := history.Walk(ctx, run.Source, func(_ history.Place, e machine.Event, s *machine.State) bool {
		r.take(e, s)
		return r.err == nil
	})
	if err = cmp.Or(err, r.err); err != nil {
		return nil, err
	}
	if s.Stopped == nil || !slices.Contains([]machine.Cause{"", machine.AwaitsApproval, machine.AwaitsSignal, machine.BadOutputs}, s.Stopped.Cause) {
		return nil, diag.Errorf(diag.RunStateInvalid, "run %s is under way or was stopped, so it has no end for a case to expect", s.ID).
			WithHint("Wait for it, or take it to its end with `akm workflow resume %s`.", s.ID)
	}
	names := []string{s.ID, RunID}
	if w := s.Workspace; w != nil {
		names = append([]string{w.Path, WorkspacePath, w.Branch, Branch}, names...)
	}
	// Only a job can tell what started its run.
	r.Start = Start{r.load(s.Params), s.Scheduled() && s.Plan.Runner != nil}
	r.Budget, r.AsSimulated = s.Budget, strings.NewReplacer(names...)
	return &r.Recording, cmp.Or(r.err, r.Outcome.conclude(s, r.blobs))
}

type recorder struct {
	Recording
	blobs machine.Blobs
	// judged has the steps whose current result has been before a check or a judge.
	judged map[*machine.Step]bool
	merges map[int]*machine.FilesJob
	err    error
}

func (r *recorder) load(v machine.Value) ir.JSON {
	data, err := v.Load(r.blobs)
	r.err = cmp.Or(r.err, err)
	return data
}

// output is nil for null, which a stub need not say.
func (r *recorder) output(v machine.Value) ir.JSON {
	if data := r.load(v); string(data) != "null" {
		return data
	}
	return nil
}

func (r *recorder) add(st *machine.Step, name string, stub ir.Stub) {
	for at := st; at != nil; at = at.Owner() {
		if at.Called == machine.OnStop {
			return
		}
	}
	r.Answers = append(r.Answers, Recorded{name, stub})
}

func (r *recorder) take(e machine.Event, s *machine.State) {
	switch {
	case e.RunReopened != nil, e.StepReopened != nil:
		r.Resumes++
	case e.AttemptEnded != nil:
		u := s.Attempts[e.AttemptEnded.Attempt-1].Unit
		if e.AttemptEnded.Failure != ir.ReasonAborted || s.Stopping == "" || u.Spec().BlockOnInterrupt {
			r.add(u.Step, unitName(u), r.stubOf(u, e.AttemptEnded))
		}
	case e.AttemptLost != nil && !e.AttemptLost.Unstarted:
		u := s.Attempts[e.AttemptLost.Attempt-1].Unit
		r.add(u.Step, unitName(u), ir.Stub{Reason: ir.ReasonAborted})
	case e.UnitReused != nil:
		st := s.Step(e.UnitReused.Step)
		u := st.Units[e.UnitReused.Index]
		r.add(st, unitName(u), r.stubOf(u, cmp.Or(s.ReusableBy(st).Failures[u.Key()], &machine.AttemptEnded{Output: u.Reused, Exports: u.Exports()})))
	case e.StepStarted != nil:
		delete(r.judged, s.Step(e.StepStarted.Step))
		r.answered(s.Step(e.StepStarted.Step))
	case e.GateReached != nil && e.GateReached.By != machine.ByPerson:
		r.judged[s.Step(e.GateReached.Step)] = true
	case e.GateReached != nil:
		r.passed(s.Step(e.GateReached.Step))
		r.answered(s.Step(e.GateReached.Step))
	case e.ApprovalAnswered != nil:
		r.answered(s.Step(e.ApprovalAnswered.Step))
	case e.StepFinished != nil:
		r.finished(s.Step(e.StepFinished.Step), e.StepFinished)
	case e.FilesRequested != nil && e.FilesRequested.For == machine.Merge:
		job := s.FilesJobs()[len(s.FilesJobs())-1]
		r.merges[job.Number] = job
	case e.FilesSettled != nil && r.merges[e.FilesSettled.Job] != nil:
		r.merged(r.merges[e.FilesSettled.Job])
	}
}

func (r *recorder) stubOf(u *machine.Unit, ended *machine.AttemptEnded) ir.Stub {
	stub := ir.Stub{Reason: ended.Failure, TakesMs: max(ended.EndedAt-ended.StartedAt, 0)}
	if !ended.Exports.IsZero() {
		var exports ir.Exports
		r.err = cmp.Or(r.err, json.Unmarshal(r.load(ended.Exports), &exports))
		stub.Outputs, stub.Env = exports.Outputs, exports.Env
	}
	if askedBy(u) != Program {
		stub.CostUSD, stub.Tokens = ended.Usage.CostUSD, ended.Usage.Tokens()
	}
	switch {
	case ended.Failure != "":
		stub.Down = ended.Down && !ended.Transient
		if stub.Message, stub.Transient, stub.Systemic = ended.Detail, ended.Transient, ended.Systemic; toldOnStderr(u, ended.Failure) {
			stub.Message = ended.Stderr
		}
		if ended.Failure == ir.ReasonNonZeroExit && ended.ExitCode != nil && *ended.ExitCode > 1 {
			stub.ExitCode = ended.ExitCode
		}
		if askedBy(u) != Judge {
			stub.Output = r.output(ended.Output)
		}
	case askedBy(u) == Judge:
		var verdict machine.Verdict
		r.err = cmp.Or(r.err, json.Unmarshal(r.load(ended.Output), &verdict))
		if stub.Approved, stub.Rejected = verdict.Complete, !verdict.Complete; stub.Rejected {
			stub.Comment, stub.Items = verdict.String(), verdict.Items
		}
	case !u.IsJudge():
		stub.Output = r.output(ended.Output)
	}
	return stub
}

// answered records a person's answer, which a fork may have taken from its parent.
func (r *recorder) answered(st *machine.Step) {
	if a := st.Answer; a != nil {
		stub := ir.Stub{Approved: a.Approved, Rejected: !a.Approved, Comment: a.Comment}
		if st.Spec.Kind() == ir.ApprovalStep {
			stub.By = a.By // It is part of the step's output.
		}
		r.add(st, personName(st), stub)
	}
}

// passed records the verdicts that a fork did not ask for again.
func (r *recorder) passed(st *machine.Step) {
	if r.judged[st] {
		return
	}
	if r.judged[st] = true; st.Spec.Check() != nil {
		r.add(st, nameOf(st, -1, ir.RoleCheck), ir.Stub{})
	}
	if st.Spec.Judge() != nil {
		r.add(st, nameOf(st, -1, ir.RoleJudge), ir.Stub{Approved: true})
	}
}

func (r *recorder) finished(st *machine.Step, e *machine.StepFinished) {
	switch awaits := st.Spec.Wait != nil && st.Spec.Wait.Signal != ""; {
	case awaits && e.Reason == ir.ReasonTimeout:
		r.add(st, nameOf(st, -1, ir.RoleStep), ir.Stub{Unanswered: true})
	case e.Status != machine.Completed:
	case awaits:
		r.add(st, nameOf(st, -1, ir.RoleStep), ir.Stub{Output: r.output(e.Output)})
	default:
		r.passed(st)
	}
}

func (r *recorder) merged(job *machine.FilesJob) {
	var stub ir.Stub
	var files []string
	for _, i := range slices.Sorted(maps.Keys(job.Result.Conflicts)) {
		if files = append(files, job.Result.Conflicts[i]...); job.Step.Spec.Kind() == ir.MapStep {
			stub.Items = append(stub.Items, job.Sources[i].Index)
		}
	}
	slices.Sort(files)
	stub.Conflict = strings.Join(slices.Compact(files), ", ")
	r.add(job.Step, nameOf(job.Step, -1, ir.RoleMerge), stub)
}
