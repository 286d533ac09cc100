package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/wording"
	"akm/engine/view"
)

func (a *akm) workflowDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff <a> <b>",
		Short: "Show what differs between two runs, the first cause first",
		Long: `Show what differs between two runs, each an id or an exported file: sources,
params, settings, prompts, argv, outputs, changed files, cost and time.`,
		Example: `  akm workflow diff 01JFY3Q8 01JG0B7M
  akm workflow diff worked.jsonl 01JG0B7M`,
		RunE: func(cmd *cobra.Command, args []string) error {
			difference, err := a.app().Diff(cmd.Context(), args[0], args[1])
			return a.finish(withText(difference, writeDifference), false, err)
		},
	}
}

// maxHunkLines bounds each diff in the text form.
const maxHunkLines = 60

func writeDifference(w io.Writer, r *view.Difference) {
	if r.Cause != nil {
		fmt.Fprint(w, "First cause: ")
	}
	fmt.Fprintf(w, "%s\n\n", r.Summary)
	for _, change := range r.Changes {
		fmt.Fprintln(w, "•", change)
		lines := strings.SplitAfterN(change.Diff, "\n", maxHunkLines+1)
		if len(lines) > maxHunkLines && lines[maxHunkLines] != "" {
			lines[maxHunkLines] = "… --format json has the rest."
		}
		if change.Diff != "" {
			fmt.Fprintln(w, indented(strings.Join(lines, "")))
		}
	}
	if len(r.Changes) > 0 {
		fmt.Fprintln(w)
	}
	row := func(name string, s view.Spending) []string {
		return []string{name, wording.Duration(time.Duration(s.DurationMs) * time.Millisecond), wording.Spending(s.Usage)}
	}
	writeTable(w, [][]string{row("a "+r.A.RunID, r.A), row("b "+r.B.RunID, r.B), row("b less a", r.Delta)})
}
