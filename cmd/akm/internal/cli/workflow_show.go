package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
)

func (a *akm) workflowShowCommand() *cobra.Command {
	var step string
	cmd := &cobra.Command{
		Use:   "show <run-or-file>",
		Short: "Show exactly what a run sent, why, and what came back",
		Long: `Show a run's timeline, totals and attempts, from the journal or an exported file.

With --step, or in JSON, each attempt has its exact prompt, persona, argv or HTTP
body, its models, where each setting came from, its output and its cost.`,
		Example: `  akm workflow show 01JFY3Q8
  akm workflow show 01JFY3Q8 --step review
  akm workflow show run.jsonl --format json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			details, err := a.app().Show(cmd.Context(), args[0], step, app.Streamed)
			if inFull := step != "" || a.detail() == "full" || details.OneStep; err == nil && inFull && a.format() == "text" {
				return a.emitFrom(func(w io.Writer) error { return a.writeInFull(cmd.Context(), w, details) })
			}
			return a.finish(withText(details, writeDetails), false, err)
		},
	}
	cmd.Flags().StringVar(&step, "step", "", "show only the step with this `path` or id, and those inside it, in full")
	return cmd
}

// routineEvents add nothing, for a reader, to the table of attempts.
var routineEvents = []string{"unitScheduled", "attemptClaimed", "attemptSent", "attemptSpent", "conversationSaved", "attemptEnded", "unitFinished", "unitReused"}

func writeOverview(w io.Writer, r app.Details) {
	fmt.Fprintf(w, "%s  %s\n%s\n", r.Run.ID, r.Run.Ref, wording.Standing(r.Run))
	if r.Run.Parent != "" {
		fmt.Fprintf(w, "forked from %s, with %s reused\n", r.Run.Parent, wording.Count(r.Totals.ReusedUnits, "unit"))
	}
	if params := string(r.Run.Params); params != "{}" {
		fmt.Fprintf(w, "params %.400s\n", params)
	}
	rows := [][]string{{"EVENT", "TIME", "STEP", ""}}
	for _, m := range r.Timeline {
		if !slices.Contains(routineEvents, m.Type) {
			rows = append(rows, []string{fmt.Sprint(m.Event), m.Time.Local().Format("Jan 02 15:04:05"), m.StepID, m.Text})
		}
	}
	fmt.Fprintln(w)
	writeTable(w, rows)
	for _, step := range r.Steps {
		if step.Question != "" {
			fmt.Fprintf(w, "\nStep %s asks:\n%s\n", asker(step), question(step))
		} else if step.Inputs != nil {
			fmt.Fprintf(w, "\nStep %s showed:\n%s\n", step.ID, indented(inputsText(step)))
		}
	}
	writeAttemptChanges(w, r)
}

// writeInFull reads one attempt at a time.
func (a *akm) writeInFull(ctx context.Context, w io.Writer, r app.Details) error {
	writeOverview(w, r)
	return a.app().ReadRest(ctx, r.Rest, func(report *view.Report) error {
		for _, attempt := range r.Attempts {
			attempt, err := report.Read(ctx, attempt)
			if err != nil {
				return err
			}
			writeAttempt(w, attempt)
		}
		return nil
	})
}

func writeDetails(w io.Writer, r app.Details) {
	writeOverview(w, r)
	if len(r.Attempts) == 0 {
		return
	}
	rows := [][]string{{"ATTEMPT", "STEP", "OUTCOME", "TOOK", "MODEL", "COST"}}
	for _, a := range r.Attempts {
		rows = append(rows, []string{fmt.Sprint(a.Number), attemptStep(a), wording.Outcome(a), wording.AttemptTime(a), wording.Model(a), wording.Spending(a.Usage)})
	}
	fmt.Fprintln(w)
	writeTable(w, rows)
	for _, a := range r.Attempts {
		if a.Exports != nil && a.Exports.Summary != "" {
			fmt.Fprintf(w, "\nSummary of %s:\n%s\n", a.StepID, indented(a.Exports.Summary))
		}
	}
	fmt.Fprintf(w, "\nAdd --step %s to see what a step was sent, and why.\n", view.ShellWord(r.Attempts[0].StepID))
}

func attemptStep(a view.Attempt) string {
	switch {
	case a.Judge:
		return a.StepID + " (judge)"
	case a.Item != nil:
		return fmt.Sprintf("%s %.24s", a.StepID, a.Item)
	default:
		return a.StepID
	}
}

func writeAttempt(w io.Writer, a view.Attempt) {
	fmt.Fprintf(w, "\n── attempt %d, %s: %s\n", a.Number, attemptStep(a), wording.Outcome(a))
	rows := [][]string{
		{"engine", a.Engine}, {"model", wording.Model(a)}, {"fallback", wording.Fallback(a)},
		{"conversation", wording.Conversation(a)}, {"directory", a.Dir}, {"worker", a.Worker},
		{"took", wording.AttemptTime(a)}, {"cost", wording.Spending(a.Usage)}, {"exit status", orBlank(a.ExitCode)},
	}
	if a.Invocation != nil && a.Invocation.HTTP != nil {
		rows = append(rows, []string{"POST", a.Invocation.HTTP.URL})
	}
	writeTable(w, slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	section := func(title, text string) {
		if text != "" {
			fmt.Fprintf(w, "\n%s\n%s\n", title, indented(text))
		}
	}
	if a.Argv != nil {
		section("Argv", strings.Trim(fmt.Sprintf("%q", a.Argv), "[]"))
	}
	section("Persona", a.Persona)
	section("Prompt", a.Prompt)
	section("Output", wording.Text(a.Output))
	for _, altered := range a.Altered {
		section("Altered", strings.TrimPrefix(strings.Join(altered.Path, ".")+": the result "+altered.Detail, ": "))
	}
	if e := a.Exports; e != nil {
		section("Outputs", wording.Assignments(e.Outputs, "\n"))
		section("Variables for later steps", wording.Assignments(e.Env, "\n"))
		section("Added to PATH", strings.Join(e.Path, "\n"))
		section("Summary", e.Summary)
	}
	section("Stderr", a.Stderr)
	section("Diagnostic", a.Diagnostic)
	var why strings.Builder
	writeProvenance(&why, a.Provenance, a.Notices)
	section("Where the settings came from", why.String())
}
