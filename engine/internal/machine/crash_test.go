package machine_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"hash/fnv"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"akm/engine/internal/machine"
	"akm/ir"
)

func TestMain(m *testing.M) {
	// Flags on the command line are parsed later, and so win.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestACrashAfterEveryEventEndsAsAnUndisturbedRunDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		plan, salt := randomPlan(t), rapid.Int().Draw(t, "salt")
		calm := simulate(t, plan, salt, false)
		if crashed := simulate(t, plan, salt, true); crashed != calm {
			t.Fatalf("undisturbed:\n%s\ncrashed:\n%s", calm, crashed)
		}
	})
}

func randomPlan(t *rapid.T) *ir.Plan {
	count := rapid.IntRange(1, 8).Draw(t, "steps")
	id := func(i int) string { return fmt.Sprintf("s%d", i) }
	steps := make([]ir.Step, count)
	for i := range steps {
		step := &steps[i]
		step.ID = id(i)
		for j := range i {
			if rapid.IntRange(0, 2).Draw(t, "needs") == 0 {
				step.Needs = append(step.Needs, id(j))
				if rapid.Bool().Draw(t, "input") {
					step.Inputs = append(step.Inputs, ir.Reference("steps."+id(j)+".output"))
				}
			}
		}
		switch kind := rapid.SampledFrom([]string{"solo", "solo", "map", "map", "route", "approval"}).Draw(t, "kind"); {
		case kind == "route" && i+2 < count:
			step.Route = &ir.Route{Input: "params.word", When: []ir.Branch{{Match: rapid.SampledFrom([]string{"x", "y"}).Draw(t, "match"), Step: id(i + 1)}}, Default: id(i + 2)}
			steps[i+1].Needs, steps[i+2].Needs = append(steps[i+1].Needs, id(i)), append(steps[i+2].Needs, id(i))
		case kind == "approval":
			step.Approval = &ir.Approval{}
		default:
			randomWork(t, step, kind == "map")
		}
		slices.Sort(step.Needs)
		step.Needs = slices.Compact(step.Needs)
	}
	return &ir.Plan{Jobs: []ir.Job{{ID: "main", Steps: steps}}, MaxConcurrency: rapid.IntRange(1, 4).Draw(t, "cap")}
}

func randomWork(t *rapid.T, step *ir.Step, mapped bool) {
	request := ir.Request{Engine: &ir.Engine{Name: "model", Concurrency: 2}}
	step.Unit = &ir.Unit{Request: request, MaxWaitMs: 1 << 40, ContinueOnError: rapid.Bool().Draw(t, "tolerant")}
	if rapid.Bool().Draw(t, "retry") {
		step.Unit.Retry = &ir.Retry{Max: 2, On: []ir.Reason{ir.ReasonTimeout}, BackoffMs: 100}
	}
	if mapped {
		step.Map = &ir.Map{Over: "params.list", Concurrency: rapid.IntRange(1, 3).Draw(t, "width"), Vote: rapid.Bool().Draw(t, "vote")}
	}
	if rapid.Bool().Draw(t, "gate") {
		step.Gate = &ir.Gate{MaxLoops: 3, Judge: &ir.Unit{Request: request, MaxWaitMs: 1 << 40}}
	}
}

// simulate runs the plan to its end and describes that end. With crashes, the
// process dies after every single event, even between two of one decision.
func simulate(t *rapid.T, plan *ir.Plan, salt int, crashes bool) string {
	w := newWorld(t, plan, `{"list":[1,2,2,3],"word":"x"}`, nil)
	succeeded := map[string]bool{}
	drive := func() { w.apply(machine.Event{DriverStarted: &machine.DriverStarted{}}) }
	for w.state.Status == machine.Active {
		if crashes {
			w.refold()
			drive()
		} else if w.state.Driver == nil {
			drive()
		}
		kept := len(w.log) + 1
		if len(w.decide()) > 1 && crashes {
			w.log = w.log[:kept]
			w.refold()
			continue
		}
		open := w.state.OpenAttempts()
		if len(open) > plan.MaxConcurrency {
			t.Fatalf("%d attempts are in flight", len(open))
		}
		asking := slices.IndexFunc(w.state.Steps, (*machine.Step).Asking)
		switch {
		case len(open) > 0:
			a := open[rapid.IntRange(0, len(open)-1).Draw(t, "next")]
			if succeeded[a.Unit.ID] {
				t.Fatalf("unit %s ran again", a.Unit.ID)
			}
			if crashes && len(a.Unit.Attempts) == 1 && rapid.Bool().Draw(t, "worker died") {
				w.claim(a.Number)
				w.apply(machine.Event{AttemptLost: &machine.AttemptLost{Attempt: a.Number}})
				continue
			}
			report := outcome(w, a, salt)
			succeeded[a.Unit.ID] = report.Failure == ""
			w.end(report)
		case w.state.WakeAt(w.now) != 0:
			w.now = w.state.WakeAt(w.now)
		case asking >= 0 && w.state.Status == machine.Active:
			w.apply(machine.Event{ApprovalAnswered: &machine.ApprovalAnswered{Step: w.state.Steps[asking].Spec.ID, Approved: true}})
		}
	}
	return ending(w.state)
}

// outcome depends only on the unit and on how many of its attempts have ended.
func outcome(w *world, a *machine.Attempt, salt int) machine.AttemptEnded {
	ended := 0
	for _, earlier := range a.Unit.Attempts {
		if earlier.Ended != nil {
			ended++
		}
	}
	h := fnv.New64()
	fmt.Fprint(h, salt, a.Unit.ID, ended, a.Unit.Step.Start.Inputs)
	roll := h.Sum64() >> 8 % 16
	report := machine.AttemptEnded{Attempt: a.Number}
	var output any = roll % 2
	switch {
	case roll == 0:
		report.Failure = ir.ReasonTimeout
	case roll == 1:
		report.Failure, report.ResetAt = ir.ReasonRateLimit, w.now+500
	case roll == 2:
		report.Failure, report.Mismatch, report.Detail = ir.ReasonValidation, true, "wrong shape"
	case a.Unit.IsJudge():
		output = machine.Verdict{Complete: roll > 6}
	case roll == 3:
		output = strings.Repeat("large ", 10_000)
	}
	data, err := json.Marshal(output)
	w.must(err)
	report.Output, err = machine.NewValue(data, w.blobs)
	w.must(err)
	return report
}

// ending leaves out what depends on timing even with no crash: which of a
// map's items failed first, and whether a failure elsewhere cut off an approval.
func ending(s *machine.State) string {
	text := fmt.Sprintln(s.Status)
	for _, st := range s.Steps {
		if s.Status != machine.Completed && behindApproval(s, st) {
			continue
		}
		text += fmt.Sprintln(st.Spec.ID, st.Status, st.Loop)
		if st.Status == machine.Completed {
			text += fmt.Sprintln(string(st.Result.Output.JSON), st.Result.Output.Blob)
		}
	}
	return text
}

func behindApproval(s *machine.State, st *machine.Step) bool {
	return st.Spec.Approval != nil || slices.ContainsFunc(st.Spec.Needs, func(id string) bool { return behindApproval(s, s.Step(id)) })
}
