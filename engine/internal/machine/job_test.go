package machine_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"akm/engine/internal/machine"
	"akm/ir"
)

// modelJob and modelStep are a GitHub workflow, as far as it decides what runs.
type modelJob struct {
	ID, If                    string
	Needs                     []int
	Legs                      int
	Tolerant, FailFast, Calls bool
	Steps                     []modelStep
}

type modelStep struct {
	If              string
	Tolerant, Fails bool
}

var conditions = []string{"", "", "", "false", "always()", "failure()", "!cancelled()", "cancelled()", "!success()"}

func randomJobs(t *rapid.T, failFast, tolerant bool) (jobs []modelJob) {
	oneIn := func(n int, what string) bool { return rapid.IntRange(1, n).Draw(t, what) == n }
	for i := range rapid.IntRange(1, 5).Draw(t, "jobs") {
		j := modelJob{
			ID: fmt.Sprint("j", i), If: rapid.SampledFrom(conditions).Draw(t, "job if"), Tolerant: tolerant && oneIn(5, "tolerant"),
			Legs: rapid.SampledFrom([]int{0, 0, 3}).Draw(t, "legs"), FailFast: failFast, Calls: oneIn(4, "calls"),
		}
		for need := range i {
			if oneIn(2, "needs") {
				j.Needs = append(j.Needs, need)
			}
		}
		for range rapid.IntRange(1, 3).Draw(t, "steps") {
			j.Steps = append(j.Steps, modelStep{rapid.SampledFrom(conditions).Draw(t, "if"), tolerant && oneIn(5, "step tolerant"), oneIn(3, "fails")})
		}
		jobs = append(jobs, j)
	}
	return jobs
}

// planOf compiles jobs as the resolver does. A job that Calls has its steps in another workflow.
func planOf(jobs []modelJob) *ir.Plan {
	plan := &ir.Plan{MaxConcurrency: 3}
	for _, j := range jobs {
		var steps []ir.Step
		for i, s := range j.Steps {
			unit := &ir.Unit{ContinueOnError: s.Tolerant, Request: ir.Request{Exec: &ir.Exec{Argv: []string{fmt.Sprint(!s.Fails)}}}}
			if steps = append(steps, ir.Step{ID: fmt.Sprint(j.ID, "-", i), If: ir.Expression(s.If), InJob: &ir.JobStep{}, Unit: unit}); i > 0 {
				steps[i].Needs = []string{steps[i-1].ID}
			}
		}
		settings := &ir.JobSettings{ID: j.ID, If: ir.Expression(j.If), ContinueOnError: ir.Template(fmt.Sprint(j.Tolerant)), Calls: j.Calls}
		if j.Calls {
			steps[0].InJob.Job = &ir.JobSettings{ID: "inner"}
			steps = []ir.Step{{ID: j.ID + "-call", InJob: &ir.JobStep{}, Block: &ir.Block{Steps: steps, Call: &ir.Call{}}}}
		}
		if j.Legs > 0 {
			settings.Strategy = &ir.Strategy{Matrix: []ir.Dimension{{Key: "n", Values: ir.JSON("[0,1,2]")}}}
			steps = []ir.Step{{ID: j.ID, InJob: &ir.JobStep{}, Block: &ir.Block{Steps: steps}, Map: &ir.Map{Over: "matrix", Concurrency: 2, FinishAll: !j.FailFast}}}
		}
		for _, need := range j.Needs {
			needed := plan.Jobs[need]
			settings.Needs, steps[0].Needs = append(settings.Needs, needed.ID), append(steps[0].Needs, needed.Steps[len(needed.Steps)-1].ID)
		}
		steps[0].InJob.Job = settings
		plan.Jobs = append(plan.Jobs, ir.Job{ID: j.ID, Needs: settings.Needs, Steps: steps})
	}
	return plan
}

// onGitHub returns how often each step runs by GitHub's rules, and whether the run succeeds.
func onGitHub(jobs []modelJob, mended bool) (runs map[string]int, succeeds bool) {
	holds := func(condition string, success, failure bool) bool {
		return map[string]bool{"": success, "always()": true, "failure()": failure, "!cancelled()": true, "!success()": !success}[condition]
	}
	runs, succeeds = map[string]int{}, true
	clean, failed := make([]bool, len(jobs)), make([]bool, len(jobs))
	for i, j := range jobs {
		clean[i] = !slices.ContainsFunc(j.Needs, func(need int) bool { return !clean[need] })
		failed[i] = slices.ContainsFunc(j.Needs, func(need int) bool { return failed[need] })
		if !holds(j.If, clean[i], failed[i]) {
			clean[i] = false
			continue
		}
		ok := true
		for k, s := range j.Steps {
			if holds(s.If, ok, !ok) {
				runs[fmt.Sprint(j.ID, "-", k)] = max(j.Legs, 1)
				ok = ok && (mended || !s.Fails || s.Tolerant)
			}
		}
		if !ok && !j.Tolerant {
			clean[i], failed[i], succeeds = false, true, false
		}
	}
	return runs, succeeds
}

// finishAny ends one of the open attempts, as its step is to end.
func finishAny(t *rapid.T, w *world, mended bool) {
	open := w.state.OpenAttempts()
	if len(open) == 0 {
		t.Fatalf("the driver waits for nothing:\n%s", ending(w.state))
	}
	for _, a := range open {
		if !a.Stopped && rapid.Bool().Draw(t, "claimed") {
			w.claim(a.Number)
		}
	}
	a := open[rapid.IntRange(0, len(open)-1).Draw(t, "next")]
	report := machine.AttemptEnded{Attempt: a.Number, Output: machine.Value{JSON: ir.JSON("null")}}
	if a.Stopped {
		report.Failure = ir.ReasonAborted
	} else if !mended && a.Unit.Spec().Request.Exec.Argv[0] == "false" {
		report.Failure = ir.ReasonNonZeroExit
	}
	w.end(report)
}

// standing counts, for each step, its instances that have run and count towards how the run ended.
func standing(s *machine.State) map[string]int {
	runs := map[string]int{}
	for st := range s.All() {
		if st.Spec.Unit != nil && (st.Status == machine.Completed || st.Status == machine.Failed) {
			runs[st.Spec.ID]++
		}
	}
	return runs
}

func TestJobsRunTheStepsThatGitHubWouldThroughAnyCrash(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		jobs := randomJobs(t, false, true)
		w := newWorld(t, planOf(jobs), "{}", nil)
		for w.apply(machine.Event{DriverStarted: &machine.DriverStarted{}}); w.state.Driver != nil; {
			kept := len(w.log) + 1
			if len(w.decide()) > 1 && rapid.IntRange(0, 3).Draw(t, "crash") == 3 {
				w.log = w.log[:kept]
				w.refold()
				w.apply(machine.Event{DriverStarted: &machine.DriverStarted{}})
			} else if w.state.Driver != nil {
				finishAny(t, w, false)
			}
		}
		want, succeeds := onGitHub(jobs, false)
		if got := standing(w.state); !maps.Equal(got, want) || succeeds != (w.state.Status == machine.Completed) || w.state.Stopped.Detail != "" {
			t.Fatalf("%+v\nran %v, want %v and success %v:\n%s", jobs, got, want, succeeds, ending(w.state))
		}
	})
}

func TestJobsThatFailAndAreStoppedEndAsIfUndisturbedOnceMended(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A failure that a job or a step continues on is final, so there is none here.
		jobs := randomJobs(t, true, false)
		w := newWorld(t, planOf(jobs), "{}", nil)
		for turn, trouble := 0, rapid.IntRange(0, 30).Draw(t, "trouble"); w.state.Status != machine.Completed; turn++ {
			if turn > 2000 {
				t.Fatalf("the run does not end:\n%s", ending(w.state))
			}
			if w.state.Driver == nil {
				reopen := w.state.Reopenable()
				if w.apply(machine.Event{DriverStarted: &machine.DriverStarted{}}); reopen {
					w.apply(machine.Event{RunReopened: &machine.RunReopened{}})
				}
			}
			if turn < trouble && rapid.IntRange(0, 7).Draw(t, "stop") == 7 {
				cause := rapid.SampledFrom([]machine.Cause{machine.Interrupt, machine.Cancel, machine.Abandon}).Draw(t, "cause")
				w.apply(machine.Event{StopRequested: &machine.StopRequested{Cause: cause}})
			}
			if w.decide(); w.state.Driver != nil {
				finishAny(t, w, turn >= trouble)
			} else if detail := w.state.Stopped.Detail; detail != "" {
				t.Fatalf("%s:\n%s", detail, ending(w.state))
			}
		}
		want, _ := onGitHub(jobs, true)
		got := standing(w.state)
		for st := range w.state.All() {
			// What ran because its leg was cancelled has run.
			if st.Owner() != nil && (st.Spec.If == "cancelled()" || st.Spec.If == "!success()") {
				delete(got, st.Spec.ID)
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("%+v\nran %v, want %v:\n%s", jobs, got, want, ending(w.state))
		}
	})
}
