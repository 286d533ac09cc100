package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/internal/diag"
)

func (a *akm) workflowTestCommand() *cobra.Command {
	var (
		run, file string
		force     bool
	)
	cmd := &cobra.Command{
		Use:   "test [case...]",
		Short: "Run test cases with stubs in place of models and programs",
		Long: `Run the test cases in these files and folders. The default is tests/ in this
directory, or else in the working bundle. builtin//<name> stands for the cases of
a built-in workflow, and builtin// for all of them.

A case calls no model, runs no program, skips time and stores nothing. The exit
status is 1 if one fails.

--from-run makes a passing case from a real run. It goes to --output, or to stdout.`,
		Example: `  akm workflow test
  akm workflow test builtin//implement
  akm workflow test --from-run workflows/fix --output tests/fix.yml`,
		// A case's folder is made if it is missing, which the usual check of --output would refuse.
		PersistentPreRunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("from-run") {
				file = a.takeOutput()
			}
			return a.checkFlags(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch recording := cmd.Flags().Changed("from-run"); {
			case recording && len(args) > 0:
				return usageError(cmd, diag.InvalidFlagValue, "--from-run makes a case, and runs no other. Name its file with --output.")
			case recording:
				recorded, err := a.app().RecordCase(cmd.Context(), run, file, force)
				if err == nil && recorded.Path == "" {
					return a.emit([]byte(recorded.Text))
				}
				const wrote = "Wrote %s, which passes. It holds the run's params and outputs, so read it before you share it."
				return a.finish(withLine(recorded, wrote, recorded.Path), false, err)
			case force:
				return usageError(cmd, diag.InvalidFlagValue, "--force needs --from-run.")
			}
			report, err := a.app().TestWorkflows(cmd.Context(), args)
			return a.finish(listing("cases", report, writeCases), !report.OK, err)
		},
	}
	cmd.Flags().StringVar(&run, "from-run", "", "make a case from this `run`, or from a workflow's latest")
	cmd.Flags().BoolVar(&force, "force", false, "with --from-run, replace the file that --output names")
	return cmd
}

func writeCases(w io.Writer, r app.TestReport) {
	for _, c := range r.Cases {
		mark := map[bool]string{true: "✓", false: "✗"}[c.OK]
		fmt.Fprintln(w, strings.TrimSpace(mark+" "+c.Path+"  "+strings.Join(strings.Fields(c.Description), " ")))
		for _, f := range c.Failures {
			text := f.String()
			if f.Expected != "" {
				const under = "\n            "
				text += "\n  expected: " + strings.ReplaceAll(f.Expected, "\n", under) + "\n  got:      " + strings.ReplaceAll(f.Got, "\n", under)
			}
			fmt.Fprintln(w, indented(text))
		}
	}
	fmt.Fprintf(w, "\n%d of %s passed.\n", r.Passed, wording.Count(len(r.Cases), "case"))
	for _, u := range r.Unreached {
		fmt.Fprintf(w, "No case reached, in %s: %s\n", u.Workflow, strings.Join(u.Steps, ", "))
	}
}
