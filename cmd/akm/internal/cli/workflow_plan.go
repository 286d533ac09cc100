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
			return a.print(withText(result, writePlan))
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
	drawSteps(&b, steps, "  ", "s")
	return b.String()
}

// drawSteps draws one list of steps, whose nodes' names begin with prefix. A step
// with others inside it is a subgraph.
func drawSteps(b *strings.Builder, steps []app.PlannedStep, indent, prefix string) {
	node := make(map[string]string, len(steps))
	severalJobs := steps[0].Job != steps[len(steps)-1].Job
	for i, s := range steps {
		node[s.ID] = fmt.Sprint(prefix, i)
		if severalJobs && (i == 0 || steps[i-1].Job != s.Job) {
			fmt.Fprintf(b, "%ssubgraph j%d [\"%s\"]\n", indent, i, mermaidLabel(s.Job))
		}
		if s.Block == nil {
			fmt.Fprintf(b, "%s%s"+stepKinds[s.Kind].shape+"\n", indent, node[s.ID], nodeLabel(s))
		} else {
			fmt.Fprintf(b, "%ssubgraph %s [\"%s\"]\n", indent, node[s.ID], nodeLabel(s))
			drawSteps(b, s.Block.Steps, indent+"  ", node[s.ID]+"_")
			b.WriteString(indent + "end\n")
		}
		if severalJobs && (i+1 == len(steps) || steps[i+1].Job != s.Job) {
			b.WriteString(indent + "end\n")
		}
	}
	chosen := map[[2]string]bool{}
	for _, s := range steps {
		for _, need := range s.Needs {
			if !chosen[[2]string{need, s.ID}] {
				fmt.Fprintf(b, "%s%s --> %s\n", indent, node[need], node[s.ID])
			}
		}
		for _, branch := range branches(s) {
			chosen[[2]string{s.ID, branch.Step}] = true
			fmt.Fprintf(b, "%s%s -.->|\"%s\"| %s\n", indent, node[s.ID], mermaidLabel(branch.Match), node[branch.Step])
		}
	}
}

func nodeLabel(s app.PlannedStep) string {
	var remarks []string
	if s.JobIf != "" {
		remarks = append(remarks, "job if "+string(s.JobIf))
	}
	if s.If != "" {
		remarks = append(remarks, "if "+string(s.If))
	}
	if s.Map != nil && s.Block != nil {
		remarks = append(remarks, "for each of "+string(s.Map.Over))
	}
	if s.Loop != nil || s.Wait != nil || s.Block != nil && s.Block.Calls != "" {
		remarks = append(remarks, stepKinds[s.Kind].summary(s))
	}
	if s.Gate != nil {
		remarks = append(remarks, "gate")
	}
	if remarks == nil {
		return mermaidLabel(s.Title)
	}
	return mermaidLabel(s.Title) + " (" + mermaidLabel(strings.Join(remarks, ", ")) + ")"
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
