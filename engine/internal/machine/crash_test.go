package machine_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"hash/fnv"
	"os"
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
		// Where a run falls short depends on timing even with no crash, as on which of a map's items fails first.
		calm, completed := simulate(t, plan, salt, false)
		if crashed, completedToo := simulate(t, plan, salt, true); completed != completedToo || completed && crashed != calm {
			t.Fatalf("undisturbed:\n%s\ncrashed:\n%s", calm, crashed)
		}
	})
}

func TestARunThatIsStoppedAtRandomAndResumedCompletes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, salt := newWorld(t, randomPlan(t), randomParams, nil), rapid.Int().Draw(t, "salt")
		// Trouble ends after a while, and every result is then the same, so that no vote is tied for ever.
		for turn, trouble := 0, rapid.IntRange(0, 60).Draw(t, "trouble"); w.state.Status != machine.Completed; turn++ {
			if turn > 20_000 {
				t.Fatalf("the run does not end:\n%s", ending(w.state))
			}
			if w.state.Driver == nil || turn < trouble && rapid.IntRange(0, 9).Draw(t, "crash") == 0 {
				reopen := w.state.Reopenable()
				w.apply(machine.Event{DriverStarted: &machine.DriverStarted{}})
				if reopen {
					w.apply(machine.Event{RunReopened: &machine.RunReopened{}})
				}
			}
			if turn < trouble && rapid.IntRange(0, 5).Draw(t, "stop") == 0 {
				cause := rapid.SampledFrom([]machine.Cause{machine.Interrupt, machine.Timeout, machine.Cancel, machine.Abandon}).Draw(t, "cause")
				w.apply(machine.Event{StopRequested: &machine.StopRequested{Cause: cause}})
			}
			w.decide()
			switch open := w.state.OpenAttempts(); {
			case len(open) > 0 && open[0].Stopped:
				w.end(machine.AttemptEnded{Attempt: open[0].Number, Failure: ir.ReasonAborted})
			case len(open) > 0 && turn < trouble:
				w.end(outcome(w, open[0], salt))
			case len(open) > 0:
				w.end(machine.AttemptEnded{Attempt: open[0].Number, Output: machine.Value{JSON: ir.JSON(`{"complete":true}`)}})
			case !relieve(w, turn >= trouble || rapid.Bool().Draw(t, "approve")) && w.state.Driver != nil:
				t.Fatalf("the driver waits for nothing:\n%s", ending(w.state))
			case w.state.Stopped != nil && w.state.Stopped.Detail != "":
				t.Fatalf("%s:\n%s", w.state.Stopped.Detail, ending(w.state))
			}
			if st := w.state.Current(); w.state.Status == machine.Failed && st != nil && st.Status == machine.Failed && st.Result.Reason == machine.ReasonNoMajority {
				return // Tolerated failures and skips can tie a vote whatever the results.
			}
		}
		for _, st := range w.state.Steps {
			if st.Called != "" || st.Status != machine.Completed && st.Status != machine.Skipped {
				t.Fatalf("the run completed without %s:\n%s", st.Path, ending(w.state))
			}
		}
	})
}

const randomParams = `{"list":[1,2,2],"word":"x"}`

// relieve ends one of the run's waits, and reports whether it had any.
func relieve(w *world, approve bool) bool {
	if at := w.state.WakeAt(w.now); at != 0 {
		w.now = at
		return true
	}
	for _, st := range w.state.Waiting() {
		switch {
		case w.state.Status != machine.Active:
		case st.Asking():
			w.apply(machine.Event{ApprovalAnswered: &machine.ApprovalAnswered{Step: st.Path, Approved: approve}})
			return true
		case st.Signal() != "":
			w.apply(machine.Event{SignalSent: &machine.SignalSent{Name: st.Signal(), Data: machine.Value{JSON: ir.JSON("1")}}})
			return true
		}
	}
	return false
}

// simulate runs the plan to its end and describes that end. With crashes, the
// process dies after every single event, even between two of one decision.
func simulate(t *rapid.T, plan *ir.Plan, salt int, crashes bool) (end string, completed bool) {
	w := newWorld(t, plan, randomParams, nil)
	succeeded := map[string]bool{}
	for w.state.Status == machine.Active {
		// Each crash folds the whole log again, so a long run is spared after its start.
		crashing := crashes && len(w.log) < 300
		if crashing {
			w.refold()
		}
		if crashing || w.state.Driver == nil {
			w.apply(machine.Event{DriverStarted: &machine.DriverStarted{}})
		}
		kept := len(w.log) + 1
		if len(w.decide()) > 1 && crashing {
			w.log = w.log[:kept]
			w.refold()
			continue
		}
		open := w.state.OpenAttempts()
		if len(open) > plan.MaxConcurrency {
			t.Fatalf("%d attempts are in flight", len(open))
		} else if len(open) == 0 {
			if !relieve(w, true) && w.state.Status == machine.Active {
				t.Fatalf("the run waits for nothing:\n%s", ending(w.state))
			}
			continue
		}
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
	}
	return ending(w.state), w.state.Status == machine.Completed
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
	case a.Unit.Index == machine.CheckIndex:
		if roll < 5 {
			report.Failure = ir.ReasonNonZeroExit
		}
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

// ending leaves out the inside of a block whose failure was tolerated.
func ending(s *machine.State) string {
	text := fmt.Sprintln(s.Status)
	for st := range s.All() {
		at := st
		for at.Owner() != nil && (s.Status != machine.Completed || at.Frame.Unit.Status == machine.Completed) {
			at = at.Owner()
		}
		if at.Owner() != nil {
			continue
		}
		text += fmt.Sprintln(st.Path, st.Status, st.Loop, st.Called)
		if st.Status == machine.Completed {
			text += fmt.Sprintln(string(st.Result.Output.JSON), st.Result.Output.Blob)
		}
	}
	return text
}
