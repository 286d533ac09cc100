package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"akm/cmd/akm/internal/app"
	"akm/cmd/akm/internal/wording"
	"akm/ir"
)

func writePlan(w io.Writer, p app.PlanView) {
	fmt.Fprintf(w, "%s\n%s · %s · plan %.12s\n", p.Title, p.Ref, wording.Count(countSteps(p.Steps), "step"), p.PlanHash)
	if len(p.Params) > 0 {
		fmt.Fprintln(w)
		writeTable(w, paramRows(p.Params))
	}
	fmt.Fprintln(w)
	writeTable(w, treeRows(p.Steps, ""))
	writeRequests(w, p.Steps, "")
	notes := workspaceNotes(p.Workspace)
	for _, name := range slices.Sorted(maps.Keys(p.Outputs)) {
		notes = append(notes, fmt.Sprintf("output: %s = %s", name, p.Outputs[name].Source()))
	}
	if caps := budgetCaps(p.Budget); caps != "" {
		notes = append(notes, "budget: "+caps)
	}
	for _, notice := range p.Notices {
		notes = append(notes, fmt.Sprintf("notice: %s [%s]", notice.Message, notice.Code))
	}
	for _, warning := range p.Warnings {
		notes = append(notes, "warning: "+warning)
	}
	if len(notes) > 0 {
		fmt.Fprintf(w, "\n%s\n", strings.Join(notes, "\n"))
	}
}

func countSteps(steps []app.PlannedStep) (n int) {
	for _, s := range steps {
		n += 1 + countSteps(s.Inner())
	}
	return n
}

func writeRequests(w io.Writer, steps []app.PlannedStep, prefix string) {
	for _, s := range steps {
		if s.PlannedUnit != nil && s.Request != nil {
			fmt.Fprintf(w, "\nRequest of %s:\n%s\n", prefix+s.ID, requestText(*s.Request))
		}
		writeRequests(w, s.Inner(), prefix+s.ID+"/")
		if s.Gate != nil && s.Gate.Check != nil && s.Gate.Check.Request != nil {
			fmt.Fprintf(w, "\nCheck of %s:\n%s\n", prefix+s.ID, requestText(*s.Gate.Check.Request))
		}
	}
}

func budgetCaps(b ir.Budget) string {
	var caps []string
	if b.MaxUnits > 0 {
		caps = append(caps, wording.Count(b.MaxUnits, "unit"))
	}
	if b.MaxTokens > 0 {
		caps = append(caps, wording.Count(int(b.MaxTokens), "token"))
	}
	if b.MaxCostUSD > 0 {
		caps = append(caps, fmt.Sprintf("$%g", b.MaxCostUSD))
	}
	return strings.Join(caps, ", ")
}

func paramRows(params map[string]ir.JSON) (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(params)) {
		var declared struct {
			Type, Default, Required ir.JSON
			Description             string
		}
		_ = json.Unmarshal(params[name], &declared) // The freeze checked it.
		kind := cmp.Or(strings.NewReplacer(`"`, "", "[", "", "]", "", ",", " or ").Replace(string(declared.Type)), "string")
		if declared.Default != nil {
			kind += fmt.Sprintf(" = %.40s", declared.Default)
		} else if string(declared.Required) == "true" {
			kind += ", required"
		}
		rows = append(rows, []string{"--" + name, kind, declared.Description})
	}
	return rows
}

// treeRows lists the steps in an order in which they can run, under their jobs
// if there are several. A step that does not simply follow the one above says so.
func treeRows(steps []app.PlannedStep, indent string) (rows [][]string) {
	severalJobs := steps[0].Job != steps[len(steps)-1].Job
	for i, s := range steps {
		startsJob := i == 0 || steps[i-1].Job != s.Job
		if startsJob && severalJobs {
			rows = append(rows, []string{s.Job, ""})
		}
		branch, trunk := indent+"├─ ", indent+"│  "
		if i+1 == len(steps) || steps[i+1].Job != s.Job {
			branch, trunk = indent+"└─ ", indent+"   "
		}
		var lines []string
		switch {
		case len(s.Needs) == 0 && i > 0:
			lines = append(lines, "starts at once")
		case len(s.Needs) > 0 && (startsJob || !slices.Equal(s.Needs, []string{steps[i-1].ID})):
			lines = append(lines, "after "+strings.Join(s.Needs, ", "))
		}
		rows = append(rows, []string{branch + s.ID, stepKinds[s.Kind].summary(s)})
		for _, line := range append(lines, stepDetails(s)...) {
			rows = append(rows, []string{trunk, line})
		}
		if s.Block != nil {
			rows = append(rows, treeRows(s.Block.Steps, trunk)...)
		}
	}
	return rows
}
