package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/wording"
	"akm/engine"
	"akm/engine/view"
)

func (a *akm) workflowStatusCommand() *cobra.Command {
	var units, allScopes bool
	cmd := &cobra.Command{
		Use:   "status <workflow-or-run>",
		Short: "Show where a run stands",
		Long:  "Show where a run stands. A workflow's ref or path means its latest run in this scope.",
		Example: `  akm workflow status 01JFY3Q8
  akm workflow status ./review.md --units`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.withTarget(ctx, args[0], allScopes, func(e *engine.Engine, id string) error {
				report, err := e.Inspect(ctx, id)
				if err != nil {
					return err
				}
				return a.printStatus(ctx, report, units)
			})
		},
	}
	cmd.Flags().BoolVar(&units, "units", false, "list every unit of every step")
	cmd.Flags().BoolVar(&allScopes, "all-scopes", false, "look for the workflow's runs in every scope")
	return cmd
}

type statusResult struct {
	Run      view.Run        `json:"run"`
	Workflow *workflowStatus `json:"workflow"`
	Units    []view.Unit     `json:"units,omitzero"`
	Warnings []string        `json:"warnings,omitempty"`
}

type workflowStatus struct {
	Ref   string      `json:"ref"`
	Title string      `json:"title"`
	Steps []view.Step `json:"steps"`
}

func (a *akm) printStatus(ctx context.Context, report *view.Report, units bool) error {
	result, err := a.describeStatus(ctx, report, units)
	if err != nil {
		return err
	}
	return a.print(result)
}

func (a *akm) describeStatus(ctx context.Context, report *view.Report, units bool) (result statusResult, err error) {
	result.Warnings = slices.Clone(report.Plan().Warnings)
	if result.Run, err = report.Run(ctx); err != nil {
		return result, err
	}
	if units {
		result.Units = report.Units()
	}
	result.Workflow, err = describeWorkflow(ctx, report, a.format() != "text")
	return result, err
}

func describeWorkflow(ctx context.Context, report *view.Report, evidence bool) (w *workflowStatus, err error) {
	w = &workflowStatus{Ref: report.Plan().Ref, Title: report.Plan().Title}
	w.Steps, err = report.StepsWithInputs(ctx)
	for i := 0; evidence && err == nil && i < len(w.Steps); i++ {
		w.Steps[i].Evidence, err = report.Evidence(ctx, w.Steps[i].ID)
	}
	return w, err
}

func (r statusResult) writeText(w io.Writer) {
	r.writeSteps(w)
	if !r.Run.Imported {
		writeNextMove(w, r.Run, r.Workflow.Steps)
	}
}

func (r statusResult) writeSteps(w io.Writer) {
	fmt.Fprintf(w, "%s  %s\n%s\n\n", r.Run.ID, r.Run.Ref, wording.Standing(r.Run))
	var rows [][]string
	for _, step := range r.Workflow.Steps {
		state := wording.StepState(step)
		rows = append(rows, []string{mark(step) + " " + step.ID, state, wording.Took(step), strings.TrimPrefix(step.Summary, state)})
	}
	writeTable(w, rows)
	if r.Units != nil {
		rows = [][]string{{"UNIT", "STATUS", "ATTEMPTS", "TOKENS", "REASON"}}
		for _, u := range r.Units {
			rows = append(rows, []string{u.ID, string(u.Status), fmt.Sprint(u.Attempts), orBlank(u.Tokens), orBlank(u.FailureReason)})
		}
		fmt.Fprintln(w)
		writeTable(w, rows)
	}
}

func orBlank[T any](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}

// writeNextMove says what holds the run up, and the command that moves it on.
func writeNextMove(w io.Writer, run view.Run, steps []view.Step) {
	if run.Error != "" {
		fmt.Fprintf(w, "\n%s\n", run.Error)
	}
	asking := map[string]view.Step{}
	for _, step := range steps {
		if step.FailureReason != "" {
			fmt.Fprintf(w, "\nStep %s %s [%s]:\n%s\n", step.ID, step.Status, step.FailureReason, indented(step.Notes))
		} else if step.Question != "" {
			asking[step.ID] = step
		}
	}
	for _, advice := range run.Next {
		if step, ok := asking[advice.StepID]; ok {
			fmt.Fprintf(w, "\nStep %s asks:\n%s\n", step.ID, question(step))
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
		text += fmt.Sprintf("%s:\n%s\n\n", reference, indented(wording.Pretty(step.Inputs[reference])))
	}
	return text
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRightFunc(strings.TrimLeft(text, "\r\n"), unicode.IsSpace), "\n", "\n  ")
}
