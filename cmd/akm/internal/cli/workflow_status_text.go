package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
	"akm/ir"
)

func writeDriven(w io.Writer, r app.Outcome) {
	if r.Detached {
		fmt.Fprintf(w, "Run %[1]s is left to `akm serve`. Follow it with:\n  akm workflow watch %[1]s\n", r.Run.ID)
	} else {
		writeOutcome(w, r.Status)
	}
}

// writeWatched gives the result of "status" the text form of "run".
func writeWatched(w io.Writer, r app.Status) {
	if r.Busy {
		fmt.Fprintf(w, "\nRun %[1]s goes on. Come back to it, or stop it, with:\n  akm workflow watch %[1]s\n  akm workflow cancel %[1]s\n", r.Run.ID)
	} else {
		writeOutcome(w, r)
	}
}

// maxShown bounds the output that ends a run's text form, in characters.
const maxShown = 8000

func writeOutcome(w io.Writer, r app.Status) {
	if text := strings.TrimRight(r.Last, "\n"); text != "" {
		if cut := fmt.Sprintf("%.*s", maxShown, text); cut != text {
			text = fmt.Sprintf("%s\n… `akm workflow status %s --format json` has all of it.", cut, r.Run.ID)
		}
		fmt.Fprintf(w, "\n%s\n", text)
	}
	fmt.Fprintf(w, "\nRun %s %s.\n", r.Run.ID, wording.Standing(r.Run))
	writeFiles(w, r)
	if r.Run.Imported {
		return
	}
	writeNextMove(w, r.Run, r.Workflow.Steps)
	if r.Run.Status == view.Completed {
		fmt.Fprintf(w, "See what ran, and why, with:\n  akm workflow show %s\n", r.Run.ID)
	}
}

func writeStatus(w io.Writer, r app.Status) {
	writeSteps(w, r)
	writeFiles(w, r)
	if !r.Run.Imported {
		writeNextMove(w, r.Run, r.Workflow.Steps)
	}
}

func writeSteps(w io.Writer, r app.Status) {
	fmt.Fprintf(w, "%s  %s\n%s\n\n", r.Run.ID, r.Run.Ref, wording.Standing(r.Run))
	var rows [][]string
	for _, branch := range r.Tree {
		row := branchRow(branch)
		row[0] = strings.Repeat("  ", branch.Depth) + row[0]
		rows = append(rows, row)
	}
	writeTable(w, rows)
	if r.Units != nil {
		rows = [][]string{{"UNIT", "STATUS", "ATTEMPTS", "TOKENS", "REASON"}}
		for _, u := range r.Units {
			rows = append(rows, []string{u.ID, u.State(), fmt.Sprint(u.Attempts), orBlank(u.Tokens), orBlank(u.FailureReason)})
		}
		fmt.Fprintln(w)
		writeTable(w, rows)
	}
}

func branchRow(b view.Branch) []string {
	switch {
	case b.Step != nil:
		step, state := *b.Step, wording.StepState(*b.Step)
		return []string{wording.Mark(step) + " " + wording.OwnID(step), state, wording.Took(step), strings.TrimPrefix(strings.TrimPrefix(step.Summary, state), " ")}
	case b.Block != nil:
		return []string{wording.Mark(view.Step{Status: b.Block.Status}) + " " + b.Block.ID, "", "", briefItem(b.Block.Item)}
	case b.Of == ir.LoopStep:
		return []string{"✓ " + wording.Count(b.Folded, "earlier round"), string(view.Completed), "", ""}
	default:
		return []string{"✓ " + wording.Count(b.Folded, "item"), string(view.Completed), "", ""}
	}
}

func briefItem(item ir.JSON) string {
	return wording.Clip(60, strings.Join(strings.Fields(wording.Text(item)), " "))
}

// asker names a step that asks, with the item that it asks about.
func asker(step view.Step) string {
	if step.Item == nil {
		return step.ID
	}
	return fmt.Sprintf("%s (%s)", step.ID, briefItem(step.Item))
}

func orBlank[T any](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

// maxFaults bounds the failures that are told in full.
const maxFaults = 10

// writeNextMove says what holds the run up, and the command that moves it on.
func writeNextMove(w io.Writer, run view.Run, steps []view.Step) {
	if run.Error != "" {
		fmt.Fprintf(w, "\n%s\n", run.Error)
	}
	asking, faults := map[string]view.Step{}, 0
	for _, step := range steps {
		if step.Question != "" {
			asking[step.ID] = step
		}
		if !step.Fault {
			continue
		}
		if faults++; faults <= maxFaults {
			fmt.Fprintf(w, "\nStep %s %s [%s]:\n%s\n", step.ID, step.Status, step.FailureReason, indented(step.Notes))
		}
	}
	if faults > maxFaults {
		fmt.Fprintf(w, "\nAnd %s. `akm workflow status %s` lists them all.\n", wording.Count(faults-maxFaults, "more step"), run.ID)
	}
	for _, advice := range run.Next {
		if step, ok := asking[advice.StepID]; ok {
			fmt.Fprintf(w, "\nStep %s asks:\n%s\n", asker(step), question(step))
		}
		fmt.Fprint(w, "\n", wording.Advice(advice))
	}
}

// question gives what an approval step shows, and then what it asks.
func question(step view.Step) string {
	return indented(inputsText(step) + step.Question)
}

func inputsText(step view.Step) (text string) {
	for _, reference := range slices.Sorted(maps.Keys(step.Inputs)) {
		text += fmt.Sprintf("%s:\n%s\n\n", reference, indented(wording.Readable(step.Inputs[reference])))
	}
	return text
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRightFunc(strings.TrimLeft(text, "\r\n"), unicode.IsSpace), "\n", "\n  ")
}
