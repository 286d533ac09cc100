package engine

import (
	"fmt"
	"strings"
	"time"

	"akm/engine/internal/machine"
)

// Update is one piece of news about a run that is being driven.
type Update struct {
	Run string
	// Step is zero for news of the whole run.
	Step Step
	// News is a short phrase. It is empty when the step has just finished.
	News string
	// Routine marks the count of a map's finished items, which comes often.
	Routine bool
}

// narrate tells of one record's events, which s already reflects.
func narrate(s *machine.State, events []machine.Event, tell func(Update)) {
	say := func(st *machine.Step, routine bool, format string, args ...any) {
		step := Step{ID: st.Spec.ID, Status: Pending}
		tell(Update{Run: s.ID, Step: step, News: fmt.Sprintf(format, args...), Routine: routine})
	}
	for _, e := range events {
		switch {
		case e.DriverStarted != nil && s.Epoch == 1:
			tell(Update{Run: s.ID, News: "started " + s.Plan.Ref})
		case e.DriverStarted != nil:
			tell(Update{Run: s.ID, News: fmt.Sprintf("resumed %s, %d of %d steps done", s.Plan.Ref, stepsDone(s), len(s.Steps))})
		case e.StopRequested != nil:
			tell(Update{Run: s.ID, News: fmt.Sprintf("stopping (%s)", e.StopRequested.Cause)})
		case e.StepStarted != nil:
			st := s.Step(e.StepStarted.Step)
			say(st, false, "%s", opening(st, e.StepStarted))
		case e.GateReached != nil:
			say(s.Step(e.GateReached.Step), false, "at its gate")
		case e.UnitDeferred != nil:
			a := s.Attempts[e.UnitDeferred.Attempt-1]
			say(a.Unit.Step, false, "%s", deferral(a, e.UnitDeferred))
		case e.UnitFinished != nil:
			if st := s.Attempts[e.UnitFinished.Attempt-1].Unit.Step; st.Spec.Map != nil && st.Status == machine.Pending && st.Start != nil {
				say(st, true, "%d of %d items done", st.Done, st.Start.Units)
			}
		case e.StepReopened != nil:
			st := s.Step(e.StepReopened.Step)
			say(st, false, "failed (%s), and runs again", st.Result.Reason)
		case e.StepFinished != nil:
			if st := s.Step(e.StepFinished.Step); st.Status != machine.Pending && st.Result == e.StepFinished {
				tell(Update{Run: s.ID, Step: describeStep(st)})
			}
		}
	}
}

func stepsDone(s *machine.State) (n int) {
	for _, st := range s.Steps {
		if st.Status == machine.Completed || st.Status == machine.Skipped {
			n++
		}
	}
	return n
}

func opening(st *machine.Step, start *machine.StepStarted) string {
	switch {
	case st.Spec.Approval != nil:
		return "waiting for approval"
	case start.Redo != nil:
		return fmt.Sprintf("loop %d, on %d of its %d items", st.Loop, len(start.Redo), start.Units) + strings.TrimSuffix(", after: "+oneLine(start.Feedback), ", after: ")
	case start.Feedback != "":
		return fmt.Sprintf("loop %d, after: %s", st.Loop, oneLine(start.Feedback))
	case st.Spec.Map != nil && start.Units == 1:
		return "started on 1 item"
	case st.Spec.Map != nil:
		return fmt.Sprintf("started on %d items", start.Units)
	default:
		return "started"
	}
}

func deferral(a *machine.Attempt, e *machine.UnitDeferred) string {
	news := deferrals[e.For]
	if e.For == machine.ForRetry {
		news = fmt.Sprintf("%s; %s", a.Ended.Failure, news)
	}
	if a.Unit.Step.Spec.Map != nil && a.Unit.Index != machine.JudgeIndex {
		news = fmt.Sprintf("item %d: %s", a.Unit.Index, news)
	}
	if e.Until != 0 {
		news += " until " + instant(e.Until).Format(time.RFC3339)
	}
	return news + providersWords(a, e)
}

// providersWords gives, after a colon, what an engine said of a limit that is waited out.
func providersWords(a *machine.Attempt, e *machine.UnitDeferred) string {
	if e.For != machine.ForRateLimit && (e.For != machine.ForRetry || !a.Ended.Transient) || a.Ended.Detail == "" {
		return ""
	}
	return ": " + oneLine(a.Ended.Detail)
}

// maxSummary bounds a summary, in characters.
const maxSummary = 200

func oneLine(text string) string {
	line := strings.Join(strings.Fields(text), " ")
	if cut := fmt.Sprintf("%.*s", maxSummary, line); cut != line {
		return cut + "…"
	}
	return line
}

// bothEnds is oneLine for a failure that ends in a program's last words, which say most.
func bothEnds(text string) string {
	const head = maxSummary / 4
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) <= maxSummary {
		return string(line)
	}
	return string(line[:head]) + " … " + string(line[len(line)-(maxSummary-head):])
}
