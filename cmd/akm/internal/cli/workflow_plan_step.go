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
	// shape is the format of a Mermaid node.
	shape   string
	summary func(app.PlannedStep) string
	// details, if set, gives the lines that go under the summary.
	details func(app.PlannedStep) []string
}{
	ir.UnitStep:     {shape: `["%s"]`, summary: unitSummary},
	ir.MapStep:      {shape: `[["%s"]]`, summary: unitSummary, details: mapDetails},
	ir.RouteStep:    {shape: `{"%s"}`, summary: func(s app.PlannedStep) string { return "route on " + string(s.Route.Input) }},
	ir.ApprovalStep: {shape: `(["%s"])`, summary: always("waits for approval")},
	ir.BlockStep:    {shape: `[["%s"]]`, summary: always(blockSummary)},
	ir.LoopStep:     {shape: `[["%s"]]`, summary: always("repeats its steps")},
	ir.WaitStep:     {shape: `(["%s"])`, summary: always("waits")},
}

const blockSummary = "runs its steps"

func always(summary string) func(app.PlannedStep) string {
	return func(app.PlannedStep) string { return summary }
}

func mapDetails(s app.PlannedStep) []string {
	line := fmt.Sprintf("for each of %s, %d at a time", s.Map.Over, s.Map.Concurrency)
	if s.Map.Vote {
		line += ", then a vote"
	}
	return []string{line}
}

func unitSummary(s app.PlannedStep) string {
	if s.PlannedUnit == nil { // It is a map over a block.
		return blockSummary
	}
	parts := []string{workerText(s.PlannedUnit)}
	if s.Title != s.ID {
		parts = slices.Insert(parts, 0, s.Title)
	}
	for _, part := range [][2]string{{"as", s.Agent}, {"on queue", s.Queue}, {"in a", s.Isolation}, {"on error", s.OnError}, {"on interrupt", s.OnInterrupt}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	if s.TimeoutMs != nil {
		limit := (time.Duration(*s.TimeoutMs) * time.Millisecond).String()
		parts = append(parts, "timeout "+strings.Replace(strings.Replace(limit, "m0s", "m", 1), "h0m", "h", 1))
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
	if details := stepKinds[s.Kind].details; details != nil {
		lines = details(s)
	}
	for _, input := range s.Inputs {
		lines = append(lines, "reads "+string(input))
	}
	for _, b := range branches(s) {
		lines = append(lines, b.Match+" → "+b.Step)
	}
	if s.Gate != nil {
		check := "checks the output schema"
		if s.Gate.Judge != nil {
			check = workerText(s.Gate.Judge)
		}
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
