package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/ir"
)

// stepKinds says how a plan shows each kind of step. A new kind needs only an entry here.
var stepKinds = map[ir.StepKind]struct {
	// shape is the format of a Mermaid node, for a step with none inside it.
	shape   string
	summary func(app.PlannedStep) string
	// details, if set, gives the lines that go under the summary.
	details func(app.PlannedStep) []string
}{
	ir.UnitStep:     {shape: `["%s"]`, summary: unitSummary},
	ir.MapStep:      {shape: `[["%s"]]`, summary: unitSummary, details: mapDetails},
	ir.RouteStep:    {shape: `{"%s"}`, summary: func(s app.PlannedStep) string { return "route on " + string(s.Route.Input) }},
	ir.ApprovalStep: {shape: `(["%s"])`, summary: func(app.PlannedStep) string { return "waits for approval" }},
	ir.BlockStep:    {summary: blockSummary},
	ir.LoopStep:     {summary: blockSummary},
	ir.WaitStep:     {shape: `(["%s"])`, summary: waitSummary},
}

func blockSummary(s app.PlannedStep) string {
	text := "runs its steps"
	if s.Loop != nil {
		text = fmt.Sprintf("repeats until %s, up to %s", s.Loop.Until, wording.Count(s.Loop.Max, "round"))
	} else if s.Block.Calls != "" {
		text = "calls " + s.Block.Calls
	}
	if s.Block.Isolation != "" {
		text += " · in a " + s.Block.Isolation
	}
	if s.Block.OnError != "" {
		text += " · on error " + s.Block.OnError
	}
	return text
}

func waitSummary(s app.PlannedStep) string {
	switch {
	case s.Wait.Until != "":
		return "waits until " + string(s.Wait.Until)
	case s.Wait.Signal == "":
		return "waits for " + span(s.Wait.ForMs)
	}
	text := "waits for the signal " + s.Wait.Signal
	if s.Wait.TimeoutMs > 0 {
		text += " · timeout " + span(s.Wait.TimeoutMs)
	}
	if s.Wait.ContinueOnError {
		text += " · on error continue"
	}
	return text
}

// span writes a duration as an author would, such as 2h.
func span(ms int64) string {
	text := (time.Duration(ms) * time.Millisecond).String()
	return strings.Replace(strings.Replace(text, "m0s", "m", 1), "h0m", "h", 1)
}

func mapDetails(s app.PlannedStep) []string {
	line := fmt.Sprintf("for each of %s, %d at a time", s.Map.Over, s.Map.Concurrency)
	if s.Map.Over == ir.OverMatrix {
		line = fmt.Sprintf("for each leg of its matrix, up to %d at a time", s.Map.Concurrency)
	}
	if s.Map.Vote {
		line += ", then a vote"
	}
	if s.Map.FinishAll {
		line += ", to the end even if one fails"
	}
	return []string{line}
}

func unitSummary(s app.PlannedStep) string {
	if s.Block != nil {
		return blockSummary(s)
	}
	parts := []string{workerText(s.PlannedUnit)}
	if s.Title != s.ID {
		parts = slices.Insert(parts, 0, s.Title)
	}
	for _, part := range [][2]string{
		{"as", s.Agent}, {"may use", strings.Join(s.Granted, ", ")}, {"on queue", s.Queue}, {"in a", s.Isolation}, {"on error", s.OnError}, {"on interrupt", s.OnInterrupt},
		{"in the conversation of", s.Session}, {"falls back to", strings.Join(s.Fallback, ", ")},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	if s.TimeoutMs != nil {
		parts = append(parts, "timeout "+span(*s.TimeoutMs))
	}
	if s.Retry != nil {
		parts = append(parts, "up to "+wording.Count(s.Retry.Max+1, "attempt"))
	}
	return strings.Join(parts, " · ")
}

// workerText says what does a unit's work.
func workerText(u *app.PlannedUnit) string {
	if u.Program != "" {
		return "runs " + cmp.Or(u.Uses, u.Program)
	}
	text := "asks " + u.Engine
	if u.Model != "" {
		text += " (" + u.Model + ")"
	}
	if u.Uses != "" {
		text += " with " + u.Uses
	}
	return text
}

func stepDetails(s app.PlannedStep) (lines []string) {
	if s.JobIf != "" {
		lines = append(lines, "its job runs if "+string(s.JobIf))
	}
	if s.JobTimeoutMinutes != "" {
		lines = append(lines, "its job has timeout-minutes: "+string(s.JobTimeoutMinutes))
	}
	if s.JobContinueOnError != "" {
		lines = append(lines, "its job has continue-on-error: "+string(s.JobContinueOnError))
	}
	if s.If != "" {
		lines = append(lines, "if "+string(s.If))
	}
	if details := stepKinds[s.Kind].details; details != nil {
		lines = append(lines, details(s)...)
	}
	if s.Block != nil && s.Block.Result != "" {
		lines = append(lines, "gives "+string(s.Block.Result))
	}
	for _, input := range s.Inputs {
		lines = append(lines, "reads "+string(input))
	}
	for _, b := range branches(s) {
		lines = append(lines, b.Match+" → "+b.Step)
	}
	if s.Gate != nil {
		var judges []string
		for _, unit := range []*app.PlannedUnit{s.Gate.Check, s.Gate.Judge} {
			if unit != nil {
				judges = append(judges, workerText(unit))
			}
		}
		if s.Gate.Approval {
			judges = append(judges, "asks a person")
		}
		check := cmp.Or(strings.Join(judges, ", then "), "checks the output schema")
		lines = append(lines, fmt.Sprintf("gate %s, up to %s", check, wording.Count(s.Gate.MaxLoops, "loop")))
	}
	return lines
}

// branches lists a route's choices, with its default as "otherwise".
func branches(s app.PlannedStep) []ir.Branch {
	if s.Kind != ir.RouteStep {
		return nil
	}
	if s.Route.Default == "" {
		return s.Route.When
	}
	return append(slices.Clip(s.Route.When), ir.Branch{Match: "otherwise", Step: s.Route.Default})
}
