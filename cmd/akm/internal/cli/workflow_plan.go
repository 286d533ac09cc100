package cli

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"akm/cmd/akm/internal/app"
	"akm/ir"
)

func (a *akm) workflowPlanCommand() *cobra.Command {
	var (
		options            ir.Flags
		graph, showRequest bool
	)
	cmd := &cobra.Command{
		Use:   "plan <workflow>",
		Short: "Check a workflow and show its frozen plan, without running or storing it",
		Example: `  akm workflow plan ./review.md
  akm workflow plan workflows/release --graph > release.mmd`,
		RunE: func(_ *cobra.Command, args []string) error {
			options.Target = args[0]
			result, err := a.app().Preview(options, a.planDetail(showRequest))
			if err != nil {
				return err
			}
			if graph {
				result.Graph = mermaid(result.Steps)
			}
			if graph && cmp.Or(a.flags.format.value, "text") == "text" {
				for _, warning := range result.Warnings {
					a.warnf("%s", warning)
				}
				return a.emit([]byte(result.Graph))
			}
			return a.print(planResult(result))
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&graph, "graph", false, "print the steps as a Mermaid flowchart")
	flags.BoolVar(&showRequest, "show-request", false, "add each step's resolved request, with its prompt")
	declareFreezeFlags(cmd, &options)
	return cmd
}

func (a *akm) planDetail(showRequest bool) app.PlanDetail {
	return app.PlanDetail{Requests: showRequest, Provenance: a.detail() == "full"}
}

// mermaid draws the steps. Nodes are numbered, since an id such as "end" is
// Mermaid's own, and an author's text appears only inside labels.
func mermaid(steps []app.PlannedStep) string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	node := make(map[string]int, len(steps))
	severalJobs := steps[0].Job != steps[len(steps)-1].Job
	for i, s := range steps {
		node[s.ID] = i
		if severalJobs && (i == 0 || steps[i-1].Job != s.Job) {
			fmt.Fprintf(&b, "  subgraph j%d [\"%s\"]\n", i, mermaidLabel(s.Job))
		}
		label := mermaidLabel(s.Title)
		if s.Gate != nil {
			label += " (gate)"
		}
		fmt.Fprintf(&b, "  s%d"+stepKinds[s.Kind].shape+"\n", i, label)
		if severalJobs && (i+1 == len(steps) || steps[i+1].Job != s.Job) {
			b.WriteString("  end\n")
		}
	}
	chosen := map[[2]string]bool{}
	for i, s := range steps {
		for _, need := range s.Needs {
			if !chosen[[2]string{need, s.ID}] {
				fmt.Fprintf(&b, "  s%d --> s%d\n", node[need], i)
			}
		}
		for _, branch := range branches(s) {
			chosen[[2]string{s.ID, branch.Step}] = true
			fmt.Fprintf(&b, "  s%d -.->|\"%s\"| s%d\n", i, mermaidLabel(branch.Match), node[branch.Step])
		}
	}
	return b.String()
}

// mermaidLabel writes all but plain words as Mermaid's entity codes.
func mermaidLabel(text string) string {
	var b strings.Builder
	for _, r := range cmp.Or(strings.Join(strings.Fields(text), " "), "(empty)") {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -_.,/", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
